"""When threads pay. All is counted in steps of machine code, which take a few nanoseconds each.

Threads have a purse. Every step adds a little to it and every step that they save adds more; sharing out the
work is paid from it. When it is empty the run goes on with one thread, for twice as long as last time.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..worker import SLICE

MOST_THREADS = 64
MOST_THREADS_BY_DEFAULT = 8  # every round stops them all, so more gain little
_FEW_BRIDGES = 16


class Tuning(NamedTuple):
    first_try: int = 2**22  # steps on one thread before more are tried
    longest_wait: int = 2**28  # between two tries
    first_purse: int = 2**20
    fullest_purse: int = 2**27
    risk: float = 1 / 128  # the share of a run that tries may waste
    boldness: int = 4  # the first purse and the risk are so many times larger if a number of threads is given
    stake: float = 3 / 4  # the share of a gain that may be spent again
    slice: int = SLICE  # steps between two looks at whether the round is over
    most_slices: int = 48  # in a round
    most_shortfalls: int = 12  # rounds in a row that leave a thread short of work and gain nothing
    most_stolen: int = 16  # pairs at a time, roughly
    light: int = 1_024  # slots: a pair with more is stolen only after a shortfall
    most_copied: int = 32  # cells of a tree that changes hands, after its root
    round_cost: int = 60_000
    bridge_cost: int = 4_000  # to make one and take it away
    look_cost: int = 150  # at one end of a bridge
    survey_cost: int = 1_200
    slot_cost: float = 0.5  # in a survey
    copy_cost: int = 800  # of a cell


class Pacing:
    def __init__(self, threads: int | None, tuning: Tuning | None = None) -> None:
        if threads is not None and (type(threads) is not int or threads < 1):
            raise ValueError(f"`threads` cannot be {threads!r}: give a whole number of at least 1")
        self.tuning = tuning = tuning or Tuning()
        self.is_trying = False
        self.tries = self.rounds = 0
        self.saved = 0  # steps that ran beside those of a round's busiest thread
        self.spent = 0.0
        self._asked = threads
        boldness = tuning.boldness if threads else 1
        self._purse: float = tuning.first_purse * boldness
        self._risk = tuning.risk * boldness
        self._wait = self._last_wait = tuning.first_try
        self._profit_before = 0.0
        self._shortfalls = 0  # rounds in a row in which a thread had little or nothing to do

    @cached_property
    def threads(self) -> int:
        if self._asked:
            return min(self._asked, MOST_THREADS)
        from .cores import usable_cores

        return min(usable_cores(), MOST_THREADS_BY_DEFAULT)

    @property
    def least_slices(self) -> int:
        """A round ends when a thread is out of work; but the less there was to steal, the later."""
        return 1 << self._shortfalls // 3

    @property
    def heaviest_to_steal(self) -> int:
        """In slots. Light pairs come first, since they cost next to nothing to survey."""
        return self.affordable if self._shortfalls else self.tuning.light

    @property
    def affordable(self) -> int:
        """Slots to survey at once, for about half the purse."""
        return max(self.tuning.light, int(self._purse))

    @property
    def affordable_bridges(self) -> int:
        return max(_FEW_BRIDGES, self.affordable // self.tuning.bridge_cost)

    def wants_threads(self, pairs: int) -> bool:
        return self.is_trying or (self._wait <= 0 and pairs > 1 and self._purse >= 0 and self.threads > 1)

    def note_steps_alone(self, steps: int) -> None:
        self._wait -= steps
        self._earn(steps * self._risk)

    def begin(self) -> None:
        self.is_trying, self._shortfalls = True, 0
        self.tries += 1
        self._profit_before = self.saved - self.spent

    def charge(self, steps: float) -> None:
        self._purse -= steps
        self.spent += steps

    def note_round(self, steps: Sequence[int]) -> bool:
        """Given the steps of each thread that had work: whether another round is worth it."""
        tuning, saved = self.tuning, sum(steps) - max(steps)
        self.rounds += 1
        self.saved += saved
        self.charge(tuning.round_cost)
        # A round's own cost is met in full, so that a small but steady gain keeps the threads going.
        met = min(saved, tuning.round_cost)
        self._earn(max(steps) * self._risk + met + (saved - met) * tuning.stake)
        fell_short = len(steps) < self.threads or min(steps) < tuning.slice
        self._shortfalls = min(self._shortfalls + 1, tuning.most_shortfalls) if fell_short else 0
        return self._purse >= 0 and (saved > tuning.round_cost or self._shortfalls < tuning.most_shortfalls)

    def end(self) -> None:
        self.is_trying = False
        if self.saved - self.spent > self._profit_before:
            self._wait = self._last_wait = min(self.tuning.first_try, 4 * self.tuning.slice)
        else:
            self._wait = self._last_wait = min(2 * self._last_wait, self.tuning.longest_wait)

    def _earn(self, steps: float) -> None:
        self._purse = min(self._purse + steps, self.tuning.fullest_purse)
