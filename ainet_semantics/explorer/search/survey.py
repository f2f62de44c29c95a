"""A search of a net's states that notes its outcomes and faults, and can be paused."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from ...ir.agents import PENDING
from ...ir.limits import Cutoff
from ...ir.results import FAULTS
from ...oracle.net import Net
from ...oracle.status import judge
from ...oracle.transition import Identity, Transition
from ..reductions.symmetry import has_amb
from ..reductions.undecided import owed, spelt_out
from . import storing
from .graph import Vertex, is_trap, shortest_cycle
from .model import NetModel, State
from .outcomes import Outcomes
from .search import Misled, Search
from .watchdog import Bounds, Watchdog
from .weights import NOTHING, Span

_WORK_WITH_EVERY_STATE_JUDGED = 20_000
_STATES_BETWEEN_JUDGEMENTS = 32

PlaceT = TypeVar("PlaceT")


class Findings(Generic[PlaceT]):
    """What a search has found, in Python or in compiled code. A place is one of its states."""

    def __init__(self, model: NetModel, outcomes_to_keep: int) -> None:
        self.model = model
        self.faults: dict[str, PlaceT] = {}  # the first state found with each
        may_be_products = model.reductions.delay or model.reductions.subnets
        self.outcomes = Outcomes(outcomes_to_keep, may_be_products=may_be_products)
        self.finished = False
        self.cutoff: str | None = None

    @property
    def can_go_on(self) -> bool:
        return not self.finished and self.cutoff is None

    @property
    def counts(self) -> tuple[int, int, int]:
        raise NotImplementedError

    @property
    def work(self) -> int:
        return self.model.meter.work

    def path_to(self, place: PlaceT) -> list[PlaceT]:
        raise NotImplementedError

    def loop(self, *, trapped: bool) -> tuple[list[PlaceT], list[PlaceT]] | None:
        """A path to a cycle and once round it; if `trapped`, one with no way out."""
        raise NotImplementedError

    def states_along(self, path: Sequence[PlaceT], weights: Sequence[Any]) -> Iterator[State]:
        raise NotImplementedError

    def steps_along(self, path: Sequence[PlaceT], weights: Sequence[Any] = ()) -> list[list[Identity]]:
        """The steps into each state of a path."""
        with self.retracing():
            return spelt_out([state.records for state in self.states_along(path, weights)])

    @contextmanager
    def retracing(self) -> Iterator[None]:
        """No bound applies, and no step counts: the search has already been this way."""
        fired = self.model.meter.fired
        with self.model.watchdog.suspended():
            yield
        self.model.meter.fired = fired

    def steps_to(self, place: PlaceT) -> list[Identity]:
        return [step for steps in self.steps_along(self.path_to(place)) for step in steps]

    def judge(self, place: PlaceT, net: Net, transitions: Sequence[Transition]) -> bytes | None:
        """The key of its outcome, if it is one."""
        finding = judge(net, transitions)
        if finding and finding.status in FAULTS:
            self.faults.setdefault(finding.status, place)
        if finding is None or transitions or finding.status == "violation":
            return None
        self.model.meter.has_forgotten |= self.model.reductions.symmetry and has_amb(net)
        return self.outcomes.add(net, finding.status, self.model.watchdog.check)


class Survey(Findings[Vertex]):
    """A permanent fault is still there in an outcome or a trap. So most other states need no judging."""

    def __init__(self, model: NetModel, outcomes_to_keep: int = 0) -> None:
        super().__init__(model, outcomes_to_keep)
        self.search = Search(model, model.watchdog.check_states, every_cycle=model.observer is not None)
        self.visits = self.search.visits()
        self.ends: dict[Vertex, bytes] = {}  # each state that is an outcome, and which
        self.owed: dict[Vertex, Span] = {}  # by the undecided cells of an end
        self._unjudged = 0
        model.watchdog.searches.append(self)

    @classmethod
    def basic(cls, start: Net, bounds: Bounds, outcomes_to_keep: int = 0) -> Survey:
        return cls(NetModel(start, Watchdog(bounds)), outcomes_to_keep)

    @property
    def counts(self) -> tuple[int, int, int]:
        return len(self.search.vertices), self.model.meter.fired, len(self.outcomes.keys)

    @property
    def memory(self) -> int:
        return self.search.memory + self.outcomes.memory

    def advance(self, *, work: float = math.inf, until: Callable[[], bool] = lambda: False) -> None:
        """Search on, and pause once the model has done so much work in all, or `until` says so."""
        try:
            for vertex, state in self.visits:
                self.note(vertex, state)
                is_last = not state.offers and not self.search.has_waiting
                if not is_last and (self.model.meter.work > work or until()):
                    return
            self.finished = self.cutoff is None
        except Cutoff as cutoff:
            self.cutoff = str(cutoff)
        self._judge_cycles()

    def note(self, vertex: Vertex, state: State) -> None:
        net = state.net
        self._unjudged += 1
        if state.offers and not self._is_due(state):
            return
        self._unjudged = 0
        if key := self.judge(vertex, net, state.transitions):
            self.ends[vertex] = key
            if self.model.weighs and (span := owed(net.members())) != NOTHING:
                self.owed[vertex] = span

    def stored(self) -> Any:
        return storing.stored(self.search, self.model.meter, [*self.faults.values(), *self.ends])

    def take_up(self, stored: Any) -> None:
        for vertex, state in storing.restore(self.search, self.model, stored):
            self._unjudged = _STATES_BETWEEN_JUDGEMENTS
            self.note(vertex, state)

    def path_to(self, place: Vertex) -> list[Vertex]:
        return place.path()

    def loop(self, *, trapped: bool) -> tuple[list[Vertex], list[Vertex]] | None:
        cycles = self.search.cycles()
        component = next(filter(is_trap, cycles) if trapped else reversed(cycles), None)
        return (component[0].path(), shortest_cycle(component)) if component else None

    def states_along(self, path: Sequence[Vertex], weights: Sequence[Any]) -> Iterator[State]:
        return self.search.states_along(path, weights)

    def _is_due(self, state: State) -> bool:
        subjects = (offered[0].cells[0] for offered in state.offers.values())
        return (
            self.model.meter.work < _WORK_WITH_EVERY_STATE_JUDGED
            or self._unjudged >= _STATES_BETWEEN_JUDGEMENTS
            or state.is_violation
            or any(cell.agent is PENDING and self.model.offers.has_gap(cell) for cell in subjects)
        )

    def _judge_cycles(self) -> None:
        cycles = self.search.cycles()
        if cycles and self.model.meter.has_guessed:
            raise Misled  # a guess may shut the way out of a loop
        with self.retracing():
            for vertex, state in self.search.rebuilt({trap[0] for trap in cycles if is_trap(trap)}):
                self.judge(vertex, state.net, state.transitions)
