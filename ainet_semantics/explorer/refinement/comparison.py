"""Following two programs through the same observations, until one can show what the other cannot."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from ...ir.limits import Cutoff
from ..search.graph import Vertex
from ..search.watchdog import Watchdog
from ..traces import Trace
from .behaviours import Behaviour, Key, Possible
from .observations import Observation
from .stepping import Stepper
from .witnesses import witness

# After a difference one way, a search goes on for so many states, to settle the other way if that is cheap.
_PATIENCE = 2_000
_BYTES_OF_A_PAIR, _BYTES_OF_A_MEMBER = 700, 50

_Pair: TypeAlias = tuple[Possible, Possible]


class Difference(Struct, frozen=True):
    """Both programs can show all of `observed` but the last. No shorter sequence is only this one's."""

    observed: tuple[Observation, ...]
    instead: tuple[Observation, ...]  # all that the other program can show in place of the last
    trace: Trace


class Refinement(Struct, frozen=True, kw_only=True):
    only_a: Difference | None
    only_b: Difference | None
    complete: bool  # whether both directions are settled
    endless: bool  # why one is not: a run may be unable to end, and what it holds is not compared
    cutoff: str | None
    states: int
    transitions: int

    @property
    def verdict(self) -> Literal["same", "different", "incomplete"]:
        return "different" if self.only_a or self.only_b else "same" if self.complete else "incomplete"

    @property
    def a_refines_b(self) -> bool | None:
        """Whether B can show all that A can. None if that is not known."""
        return False if self.only_a else self.complete or None

    @property
    def b_refines_a(self) -> bool | None:
        return False if self.only_b else self.complete or None


def compare(a: Stepper, b: Stepper, watchdog: Watchdog, *, keep_going: bool = False) -> Refinement:
    comparison = _Comparison(a, b, watchdog)
    watchdog.searches.append(comparison)
    complete, cutoff, last_state = False, None, None
    try:
        for _ in comparison.visits():
            if comparison.found and not keep_going:
                last_state = last_state or comparison.counts[0] + _PATIENCE
                if comparison.counts[0] > last_state:
                    break
        else:
            complete = True
    except Cutoff as stop:
        cutoff = str(stop)
    with watchdog.suspended():
        only_a, only_b = map(comparison.difference, (0, 1))
        endless = complete and not comparison.can_always_end()
    states, transitions, _ = comparison.counts
    return Refinement(
        only_a=only_a,
        only_b=only_b,
        complete=complete and not endless,
        endless=endless,
        cutoff=cutoff,
        states=states,
        transitions=transitions,
    )


class _Comparison:
    """A breadth-first search of pairs: where each program may be after the same observations."""

    def __init__(self, a: Stepper, b: Stepper, watchdog: Watchdog) -> None:
        self.found: dict[int, tuple[list[Key], list[Key]]] = {}  # by side: what is observed, and what instead
        self._sides = Behaviour(a, watchdog), Behaviour(b, watchdog)
        self._watchdog = watchdog
        self._memory = 0

    @property
    def counts(self) -> tuple[int, int, int]:
        a, b = self._sides
        return a.states + b.states, a.transitions + b.transitions, len(a.outcomes) + len(b.outcomes)

    @property
    def memory(self) -> int:
        return self._memory + sum(side.memory for side in self._sides)

    def visits(self) -> Iterator[None]:
        """Pauses before each pair. Ends when both directions are settled."""
        a, b = self._sides
        queue = deque([Vertex((a.initial(), b.initial()), None)])
        known: set[_Pair] = {queue[0].key}
        while queue and len(self.found) < 2:
            yield
            self._watchdog.check()
            vertex = queue.popleft()
            offers = a.next_after(vertex.key[0]), b.next_after(vertex.key[1])
            for side, (own, other) in enumerate((offers, offers[::-1])):
                if side not in self.found and (extra := next((key for key in own if key not in other), None)):
                    self.found[side] = [*(each.move for each in vertex.path()[1:]), extra], list(other)
            for key in offers[0]:
                if key not in offers[1] or a.observations[key].is_last:
                    continue
                if (pair := (offers[0][key], offers[1][key])) not in known:
                    known.add(pair)
                    queue.append(Vertex(pair, vertex, key))
                    self._memory += _BYTES_OF_A_PAIR + _BYTES_OF_A_MEMBER * sum(map(len, pair))

    def can_always_end(self) -> bool:
        """Of each program that has shown nothing of its own: only those have been searched whole."""
        return all(self._sides[side].can_always_end() for side in (0, 1) if side not in self.found)

    def difference(self, side: int) -> Difference | None:
        if side not in self.found:
            return None
        own, other = self._sides[side], self._sides[1 - side]
        observed = tuple(own.observations[key] for key in self.found[side][0])
        instead = tuple(other.observations[key] for key in self.found[side][1])
        return Difference(observed, instead, witness(own.stepper, observed))
