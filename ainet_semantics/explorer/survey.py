"""A search of a net's states that notes its outcomes and faults, and can be paused."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from ..ir.limits import Cutoff
from ..ir.results import FAULTS, Status
from ..oracle.net import Net
from ..oracle.status import judge
from ..oracle.transition import Identity
from .graph import Vertex
from .identity import outcome_key
from .model import NetModel, State
from .search import Search

_RACES = ("EFF-CANCEL", "STEP/cancel", "EFF-DENY")


class Bounds(Struct, frozen=True, kw_only=True):
    """Reaching one of these makes the verdict `incomplete`, unless a fault has been found."""

    max_states: int = 1_000_000
    max_cells: int = 500_000  # that a net may have beyond its initial ones
    max_seconds: float = 300
    seconds_used: float = 0  # by an earlier search for the same answer


class Progress(Struct, frozen=True):
    states: int
    transitions: int
    outcomes: int
    seconds: float


class Survey:
    def __init__(
        self,
        start: Net,
        bounds: Bounds,
        *,
        reduce: bool = True,
        outcomes_to_keep: int = 0,
        progress: Callable[[Progress], None] | None = None,
        model_class: Callable[..., NetModel] = NetModel,
    ) -> None:
        max_cells = bounds.max_cells + len(start.cells) - 1
        self.model = model_class(start, reduce=reduce, max_cells=max_cells, check=self._check)
        self.search = Search(self.model, bounds.max_states)
        self.visits = self.search.visits()
        self.faults: dict[str, Vertex] = {}  # the first state found with each
        self.outcomes: defaultdict[Status, list[Net]] = defaultdict(list)
        self.outcome_keys: set[bytes] = set()
        self.ends: dict[Vertex, bytes] = {}  # each state that is an outcome, and which
        self.has_decisions = False  # somewhere the schedule, and not an answer, picks the way
        self.finished = False
        self.cutoff: str | None = None
        self._outcomes_to_keep = outcomes_to_keep
        self._is_placed = len(start.world.program.nodes()) > 1
        self._bounds = bounds
        self._progress = progress
        self._started = time.monotonic() - bounds.seconds_used

    @property
    def can_go_on(self) -> bool:
        return not self.finished and self.cutoff is None

    def advance(self, *, work: float = math.inf, until: Callable[[], bool] = lambda: False) -> None:
        """Search on, and pause once the model has done so much work in all, or `until` says so."""
        try:
            for vertex, state in self.visits:
                self._note(vertex, state)
                is_last = not state.transitions and not self.search.has_waiting
                if not is_last and (self.model.work > work or until()):
                    return
            self.finished = self.cutoff is None
        except Cutoff as cutoff:
            self.cutoff = str(cutoff)

    def steps_along(self, path: list[Vertex], weights: Sequence[object] = ()) -> list[list[Identity]]:
        """The steps into each state of a path. No bound applies: the search has already been this way."""
        bounds = self.model.check, self.model.max_cells
        self.model.check, self.model.max_cells = lambda: None, math.inf
        try:
            return [state.steps for state in self.search.states_along(path, weights)]
        finally:
            self.model.check, self.model.max_cells = bounds

    def steps_to(self, vertex: Vertex) -> list[Identity]:
        return [step for steps in self.steps_along(vertex.path()) for step in steps]

    def _note(self, vertex: Vertex, state: State) -> None:
        self.has_decisions = self.has_decisions or _has_decision(state)
        finding = judge(state.net, state.transitions)
        if finding is None:
            return
        if finding.status in FAULTS:
            self.faults.setdefault(finding.status, vertex)
        if not state.transitions and finding.status != "violation":
            has_more = self._is_placed or state.net.accounts or state.net.deeds
            key = outcome_key(state.net) if has_more else vertex.key
            self.ends[vertex] = key
            if key not in self.outcome_keys and len(self.outcomes[finding.status]) < self._outcomes_to_keep:
                self.outcomes[finding.status].append(state.net)
            self.outcome_keys.add(key)

    def _check(self) -> None:
        seconds = time.monotonic() - self._started
        if seconds > self._bounds.max_seconds:
            raise Cutoff(f"the search reached its bound of {self._bounds.max_seconds:g} seconds")
        if self._progress:
            self._progress(
                Progress(len(self.search.vertices), self.model.fired, len(self.outcome_keys), seconds)
            )


def _has_decision(state: State) -> bool:
    deciders = [each.cells[0].name for each in state.transitions if each.rule in ("STEP/select", "STEP/amb")]
    return len(set(deciders)) < len(deciders) or any(each.rule in _RACES for each in state.transitions)
