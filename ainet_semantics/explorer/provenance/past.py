"""Watching a run, and folding it into the calls and decisions behind one free port."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from ...ir.costs import Cost, total
from ...ir.log import Call
from ...ir.results import Run, RunStatus
from ...oracle.names import child_name
from ...oracle.net import INTERFACE, Cell, Net
from ...oracle.transition import ENDS_OF_CALLS, Identity, Transition
from ..causality import Event, History
from .causes import Cause, cause_of, kind_of
from .scopes import ScopeCauses

# More than so many nearest causes are merged. Else n calls that each follow n others would take n * n edges.
_MOST_NEAREST = 8


class Provenance(Struct, frozen=True, kw_only=True):
    output: str
    value: str
    status: RunStatus  # of the whole run
    explanation: tuple[str, ...]  # of that status
    causes: tuple[Cause, ...]  # each after its own causes
    after: tuple[int, ...]  # the nearest causes of the output
    steps: tuple[Identity, ...]  # a run of the oracle that rebuilds the output
    steps_in_run: int
    calls_in_run: int

    @property
    def calls(self) -> list[Call]:
        return [cause.entry for cause in self.causes if isinstance(cause.entry, Call)]

    @property
    def cost(self) -> Cost:
        return total(call.cost for call in self.calls)

    def __repr__(self) -> str:
        return f"<Provenance of {self.output}: {len(self.causes)} causes>"


class Past(NamedTuple):
    """Steps go by their index in the run."""

    causes: list[Cause]
    step_of_cause: list[int | None]  # a merge has none
    after: tuple[int, ...]
    steps: set[int]


class Recorder:
    """It fires each step of a run on a net of its own."""

    def __init__(self, start: Net) -> None:
        self._program = start.world.program
        self._history = History(start, orders_scopes=False)
        self._scopes = ScopeCauses()
        self._steps: list[Identity] = []
        self._notable: dict[int, Transition] = {}

    def note(self, transition: Transition) -> None:
        index, net = len(self._steps), self._history.net
        self._steps.append(transition.identity)
        if kind_of(self._program, transition):
            self._notable[index] = transition
        cancellation = self._scopes.note(net, index, transition)
        self._history.fire(transition)
        net.touched.clear()
        if cancellation is not None:
            self._history.add_cause(index, cancellation)

    def past(self, output: str) -> Past:
        events, steps = self._past_of(self._value_on(output))
        return Past(*self._fold(events, self._shown(steps)), steps)

    def provenance(self, output: str, run: Run) -> Provenance:
        """`run` is the one whose steps were noted."""
        causes, _, after, past = self.past(output)
        return Provenance(
            output=output,
            value=run.terms()[output],
            status=run.status,
            explanation=run.explanation,
            causes=tuple(causes),
            after=after,
            steps=tuple(self._steps[index] for index in sorted(past)),
            steps_in_run=len(self._steps),
            calls_in_run=sum(isinstance(entry, Call) for entry in run.entries),
        )

    def _value_on(self, output: str) -> list[Cell]:
        """The tree of cells, under an interface that has only this port."""
        net = self._history.net
        ports = [(INTERFACE, self._program.document.net.free.index(output))]
        cells = [structs.replace(net.cells[INTERFACE], ports=ports[:])]
        for port in ports:
            if cell := net.arrived(port):
                cells.append(cell)
                ports += cell.ports[1:]
        return cells

    def _past_of(self, cells: Sequence[Cell]) -> tuple[list[Event], set[int]]:
        """What a budget adds may hold further denials, so it is asked until it adds nothing."""
        added: set[tuple[int, int]] = set()
        while True:
            events = self._history.events_behind(cells)
            past = {event.index for event in events if event.index is not None}
            if not (more := set(self._scopes.of_money(past)) - added):
                return events, past
            added |= more
            for step, cause in sorted(more):
                self._history.add_cause(step, cause)

    def _shown(self, past: set[int]) -> dict[int | None, Transition]:
        """The end of a call stands for its start too."""
        notable = {index: each for index, each in self._notable.items() if index in past}
        ended = {each.cells[0].name for each in notable.values() if each.rule in ENDS_OF_CALLS}
        return {
            index: each
            for index, each in notable.items()
            if each.rule != "EFF-REQ" or child_name(each.cells[0].name, 0) not in ended
        }

    def _fold(
        self, events: Sequence[Event], shown: dict[int | None, Transition]
    ) -> tuple[list[Cause], list[int | None], tuple[int, ...]]:
        causes: list[Cause] = []
        steps: list[int | None] = []
        nearest: dict[Event, tuple[int, ...]] = {}
        for event in events:
            behind = {number for cause in event.causes for number in nearest[cause]}
            if 1 < len(behind) <= _MOST_NEAREST:  # drop those that another of them already follows from
                behind.difference_update(*[causes[number].after[-_MOST_NEAREST:] for number in behind])
            after = nearest[event] = tuple(sorted(behind))
            if transition := shown.get(event.index):
                causes.append(cause_of(self._program, transition, after))
            elif len(after) > _MOST_NEAREST:
                causes.append(Cause("merge", after))
            else:
                continue
            steps.append(event.index if transition else None)
            nearest[event] = (len(causes) - 1,)
        return causes, steps, nearest[events[-1]]
