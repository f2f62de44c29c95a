"""Looking ahead for faults that the exhaustive search would reach late, or never.

It fires confluent steps first, so a part that runs for ever without repeating a state keeps it from every
choice. And it is breadth-first, so it meets the end of a wide workflow last.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...ir.limits import Cutoff
from ...ir.results import FAULTS
from ...oracle.net import Net
from ...oracle.transition import Identity
from ..reductions.persistent import persistent_set
from ..search.model import Move, NetModel, State, one_by_one
from ..search.survey import Survey
from ..search.watchdog import Watchdog
from .runs import run_at_random

_MOST_STATES = 50_000
_LONGEST_RUN = 10_000
_WORK_OF_A_STEP = 3


class _ChoicesFirst(NetModel):
    def moves(self, state: State, *, fully: bool) -> tuple[Sequence[Move], bool]:
        _, choices = self.split(state)
        if fully or not choices or state.is_violation:
            return super().moves(state, fully=fully)
        taken = dict.fromkeys([*persistent_set(state.net, choices), next(iter(choices))])
        return one_by_one(each for name in taken for each in choices[name]), len(taken) < len(state.offers)


class Scout:
    def __init__(self, start: Net, watchdog: Watchdog) -> None:
        self.faults: dict[str, list[Identity]] = {}
        self._start, self._watchdog = start, watchdog
        self._survey: Survey | None = None
        self._runs = self._work_of_runs = 0

    def advance(self, work: int) -> None:
        """Try random runs, and search with choices first, until each has done so much work in all."""
        while self._work_of_runs <= work and not self.faults:
            self._work_of_runs += len(self._start.cells) + _WORK_OF_A_STEP * self._run_at_random()
        survey = self._survey = self._survey or Survey(_ChoicesFirst(self._start, self._watchdog))
        if self.faults or len(survey.search.vertices) > _MOST_STATES or survey.model.meter.work > work:
            return
        survey.advance(work=work, until=lambda: bool(survey.faults))
        self.faults = {status: survey.steps_to(vertex) for status, vertex in survey.faults.items()}

    def _run_at_random(self) -> int:
        self._runs += 1
        try:
            run = run_at_random(self._start, self._runs, _LONGEST_RUN, lambda: None)
        except Cutoff:
            return _LONGEST_RUN
        if run.finding and run.finding.status in FAULTS:
            self.faults[run.finding.status] = run.steps
        return len(run.steps)
