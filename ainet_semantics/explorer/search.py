"""Breadth-first search of a transition system. It knows nothing of nets."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Generic, Protocol, TypeVar

from ..ir.limits import Cutoff
from .graph import Vertex, cyclic_components, is_trap

# What waiting states may weigh together. A cell in one of them takes about 200 bytes.
MAX_HELD_SIZE = 20_000_000

StateT = TypeVar("StateT")


class Model(Protocol[StateT]):
    def initial(self) -> StateT: ...

    def key(self, state: StateT) -> bytes:
        """Equal for states that count as the same."""

    def size(self, state: StateT) -> int: ...

    def weight(self, state: StateT) -> object:
        """What to note of the step that led to it; None, always, if nothing."""

    def successors(self, state: StateT, *, fully: bool) -> tuple[Iterable[StateT], bool]:
        """The successors, and whether a reduction left any out; it must not, if `fully`."""


class Search(Generic[StateT]):
    def __init__(self, model: Model[StateT], max_states: int) -> None:
        self.model = model
        self.vertices: dict[bytes, Vertex] = {}
        self._max_states = max_states
        self._queue: deque[tuple[Vertex, StateT]] = deque()
        self._partly_expanded: dict[Vertex, StateT] = {}
        self._held_size = 0
        self._components: list[list[Vertex]] | None = []

    def visits(self) -> Iterator[tuple[Vertex, StateT]]:
        """Each state, once, just before it is expanded. The caller may stop or pause at any of them."""
        self._discover(self.model.initial(), None)
        while self._queue:
            vertex, state = self._queue.popleft()
            self._held_size -= self.model.size(state)
            yield vertex, state
            self._expand(vertex, state, fully=False)
            if not self._queue:
                self._apply_cycle_proviso()

    @property
    def has_waiting(self) -> bool:
        return bool(self._queue)

    def cycles(self) -> list[list[Vertex]]:
        """The strongly connected components that have a cycle."""
        if self._components is None:
            self._components = cyclic_components(self.vertices.values())
        return self._components

    def states_along(self, path: list[Vertex], weights: Sequence[object] = ()) -> Iterator[StateT]:
        """States are not kept, so a path from the initial one is walked again, by edges of these weights."""
        state = self.model.initial()
        yield state
        for vertex, weight in zip_longest(path[1:], weights):
            # Only the proviso, or a twin of the state that was expanded, needs the full set.
            attempts = (self.model.successors(state, fully=fully)[0] for fully in (False, True))
            state = next(
                later
                for attempt in attempts
                for later in attempt
                if weight in (None, self.model.weight(later)) and self.model.key(later) == vertex.key
            )
            yield state

    def _expand(self, vertex: Vertex, state: StateT, *, fully: bool) -> None:
        known = len(self.vertices)
        successors, partly = self.model.successors(state, fully=fully)
        found = [
            (self._discover(successor, vertex), self.model.weight(successor)) for successor in successors
        ]
        vertex.successors = [later for later, _ in found]
        vertex.weights = [weight for _, weight in found] if found and found[0][1] is not None else ()
        vertex.partly = partly
        # The last state of a trap to be expanded finds nothing new, so only such states need keeping.
        if partly and len(self.vertices) == known and any(later.successors for later in vertex.successors):
            self._hold(state)
            self._partly_expanded[vertex] = state

    def _discover(self, state: StateT, parent: Vertex | None) -> Vertex:
        key = self.model.key(state)
        if key in self.vertices:
            self._components = None
            return self.vertices[key]
        if len(self.vertices) == self._max_states:
            raise Cutoff(f"the search reached its bound of {self._max_states:,} states")
        self._hold(state)
        vertex = self.vertices[key] = Vertex(key, parent)
        self._queue.append((vertex, state))
        return vertex

    def _apply_cycle_proviso(self) -> None:
        """A reduction could circle for ever and put the rest off. So each trap gets a full expansion."""
        for trap in [trap for trap in self.cycles() if is_trap(trap) and all(each.partly for each in trap)]:
            vertex = next(each for each in trap if each in self._partly_expanded)
            self._components = None
            self._expand(vertex, self._partly_expanded.pop(vertex), fully=True)

    def _hold(self, state: StateT) -> None:
        self._held_size += self.model.size(state)
        if self._held_size > MAX_HELD_SIZE:
            raise Cutoff(f"the states still to expand take as much memory as {MAX_HELD_SIZE:,} cells")
