"""Breadth-first search of a transition system. It knows nothing of nets."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, Generic, Protocol, TypeVar

from .graph import Vertex, cyclic_components, is_trap

# As measured.
_BYTES_OF_A_VERTEX, _BYTES_OF_AN_EDGE, _BYTES_OF_A_WEIGHT = 450, 10, 350

StateT = TypeVar("StateT")


class Misled(Exception):
    """A reduction does not suit this net. A search without it will do."""


class TooCoarse(Exception):
    """This search cannot stand for the real one."""


class TooWide(Exception):
    """So many cells contend at once that this search is unlikely to end."""


class Model(Protocol[StateT]):
    def initial(self) -> StateT: ...

    def key(self, state: StateT) -> bytes:
        """Equal for states that count as the same."""

    def size(self, state: StateT) -> int:
        """In bytes."""

    def arrival(self, state: StateT) -> tuple[Any, Any]:
        """The name of the move that led to it; and its weight, which is None for every edge or for none."""

    def successors(self, state: StateT, *, fully: bool) -> tuple[Iterable[StateT], bool]:
        """The successors, and whether a reduction left any out; it must not, if `fully`."""

    def take(self, state: StateT, move: Any) -> StateT:
        """Make the move of this name again."""

    def find(self, state: StateT, is_wanted: Callable[[StateT], bool], place: int = 0) -> StateT:
        """A successor, in a twin of the state among whose successors it had this place. Raises Misled."""


class Search(Generic[StateT]):
    """A reduction could circle for ever and put the rest off. So each trap gets a full expansion.

    With `every_cycle`, as temporal properties need, each cycle does.
    """

    def __init__(
        self, model: Model[StateT], check_states: Callable[[int], None], *, every_cycle: bool = False
    ) -> None:
        self.model = model
        self.vertices: dict[bytes, Vertex] = {}
        self.memory = 0
        self.kept: dict[Vertex, StateT] = {}  # partly expanded, and perhaps on a cycle
        # It is shown the states that wait, before the first of them is taken.
        self.look_ahead: Callable[[deque[tuple[Vertex, StateT]]], None] | None = None
        self._check_states = check_states
        self._every_cycle = every_cycle
        self._queue: deque[tuple[Vertex, StateT]] = deque()
        self._components: list[list[Vertex]] | None = None

    @property
    def root(self) -> Vertex:
        return next(iter(self.vertices.values()))

    def visits(self) -> Iterator[tuple[Vertex, StateT]]:
        """Each state, once, just before it is expanded. The caller may stop or pause at any of them."""
        if not self.vertices:
            self._discover(self.model.initial(), None)
        while self._queue or self._apply_cycle_proviso():
            while self._queue:
                if self.look_ahead:
                    self.look_ahead(self._queue)
                vertex, state = self._queue.popleft()
                self.memory -= self.model.size(state)
                yield vertex, state
                self._expand(vertex, state, fully=False)

    @property
    def has_waiting(self) -> bool:
        return bool(self._queue)

    def cycles(self) -> list[list[Vertex]]:
        """The strongly connected components that have a cycle."""
        if self._components is None:
            self._components = cyclic_components(self.vertices.values())
        return self._components

    def states_along(self, path: Sequence[Vertex], weights: Sequence[object] = ()) -> Iterator[StateT]:
        """States are not kept, so a path from the initial one is walked again, by edges of these weights."""
        model, is_twin = self.model, False
        state = model.initial()
        yield state
        for before, vertex, weight in zip_longest(path[:-1], path[1:], weights):

            def is_wanted(later: StateT, key: bytes = vertex.key, weight: object = weight) -> bool:
                return weight in (None, model.arrival(later)[1]) and model.key(later) == key

            if not is_twin and vertex.parent is before and is_wanted(later := model.take(state, vertex.move)):
                state = later
            else:
                state, is_twin = model.find(state, is_wanted, _place_of(before, vertex, weight)), True
            yield state

    def restore(
        self, vertices: Sequence[Vertex], kept: Iterable[Vertex], wanted: Iterable[Vertex]
    ) -> Iterator[tuple[Vertex, StateT]]:
        """Take up an earlier search. Offers the states of the `wanted` vertices. Raises Misled."""
        waiting = [vertex for vertex in vertices if vertex.successors is None]
        kept, wanted = set(kept), set(wanted)
        self.vertices = {vertex.key: vertex for vertex in vertices}
        states = {}
        for vertex, state in self.rebuilt({*waiting, *kept, *wanted}):
            if vertex in wanted and vertex.successors is not None:
                yield vertex, state
            if vertex in kept or vertex.successors is None:
                states[vertex] = state
                self.memory += self.model.size(state)
        self.memory += sum(_BYTES_OF_A_VERTEX + _bytes_of_edges(vertex) for vertex in vertices)
        self._queue.extend((vertex, states[vertex]) for vertex in waiting)
        self.kept = {vertex: states[vertex] for vertex in kept}

    def rebuilt(self, wanted: set[Vertex]) -> Iterator[tuple[Vertex, StateT]]:
        """Their states. What their paths have in common is walked once."""
        children: dict[Vertex, list[Vertex]] = {}
        for vertex in filter(wanted.__contains__, self.vertices.values()):
            is_new = vertex not in children
            children.setdefault(vertex, [])
            while is_new and vertex.parent:
                is_new = vertex.parent not in children
                children.setdefault(vertex.parent, []).append(vertex)
                vertex = vertex.parent
        to_visit: list[tuple[Vertex, StateT | None]] = [(self.root, None)] if wanted else []
        while to_visit:
            vertex, before = to_visit.pop()
            state = self.model.initial() if before is None else self.model.take(before, vertex.move)
            if vertex in wanted:
                if self.model.key(state) != vertex.key:
                    raise Misled
                yield vertex, state
            to_visit += ((child, state) for child in children.get(vertex, ()))

    def _expand(self, vertex: Vertex, state: StateT, *, fully: bool) -> None:
        known = len(self.vertices)
        successors, partly = self.model.successors(state, fully=fully)
        found = [(self._discover(later, vertex), self.model.arrival(later)[1]) for later in successors]
        vertex.successors = [later for later, _ in found]
        vertex.weights = [weight for _, weight in found] if found and found[0][1] is not None else ()
        vertex.partly = partly
        self.memory += _bytes_of_edges(vertex)
        self._components = None
        # The last state of a cycle to be expanded leads back; that of a trap also finds nothing new.
        leads_back = any(later.successors for later in vertex.successors)
        if partly and leads_back and (self._every_cycle or len(self.vertices) == known):
            self.memory += self.model.size(state)
            self.kept[vertex] = state

    def _discover(self, state: StateT, parent: Vertex | None) -> Vertex:
        key = self.model.key(state)
        if key not in self.vertices:
            self._check_states(len(self.vertices) + 1)
            self.memory += _BYTES_OF_A_VERTEX + self.model.size(state)
            self.vertices[key] = Vertex(key, parent, self.model.arrival(state)[0])
            self._queue.append((self.vertices[key], state))
        return self.vertices[key]

    def _apply_cycle_proviso(self) -> bool:
        """Whether it had anything to do."""
        if not self.kept:
            return False
        if self._every_cycle:
            circling = cyclic_components(self.kept, among=lambda vertex: vertex.partly)
            due = [each for component in circling for each in component if each in self.kept]
        else:
            traps = [each for each in self.cycles() if is_trap(each) and all(one.partly for one in each)]
            due = [next(each for each in trap if each in self.kept) for trap in traps]
        for vertex in due:
            self._expand(vertex, self.kept[vertex], fully=True)
            self.memory -= self.model.size(self.kept.pop(vertex))
        return bool(due)


def _place_of(before: Vertex, vertex: Vertex, weight: object) -> int:
    edges = enumerate(zip_longest(before.successors or (), before.weights))
    return next((place for place, (end, its) in edges if end is vertex and weight in (None, its)), 0)


def _bytes_of_edges(vertex: Vertex) -> int:
    return _BYTES_OF_AN_EDGE * len(vertex.successors or ()) + _BYTES_OF_A_WEIGHT * len(vertex.weights)
