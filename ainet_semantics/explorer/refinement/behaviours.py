"""What a program can be seen to do next, after each sequence of observations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import TypeAlias

from ...ir.values import size_of
from ..search.graph import Vertex, cyclic_components, leading_to
from ..search.watchdog import Watchdog
from .observations import DIVERGES, Observation, last_observations
from .stepping import Rest, Stepper

_BYTES_OF_A_VERTEX, _BYTES_OF_AN_EDGE, _BYTES_OF_A_CELL = 500, 80, 200

Key: TypeAlias = tuple[object, ...]
Possible: TypeAlias = frozenset[Vertex]
"""The states in which a sequence of observations may have left a program."""


class Behaviour:
    """A graph of states, built as it is asked for. A vertex's successors are those of its silent steps."""

    def __init__(self, stepper: Stepper, watchdog: Watchdog) -> None:
        self.stepper = stepper
        self.observations: dict[Key, Observation] = {DIVERGES.key: DIVERGES}
        self.states = self.transitions = self.memory = 0
        self.outcomes: list[Vertex] = []
        self._watchdog = watchdog
        self._vertices: dict[bytes, Vertex] = {}
        self._unexpanded: dict[Vertex, tuple[Rest, int]] = {}
        self._seen_from: dict[Vertex, list[tuple[Key, Vertex]]] = {}

    def initial(self) -> Possible:
        return frozenset([self._vertex(self.stepper.first())])

    def next_after(self, possible: Possible) -> dict[Key, Possible]:
        """Every observation that can come next, with where it leads. Raises Cutoff."""
        reached = self._silently_from(possible)
        following: dict[Key, set[Vertex]] = defaultdict(set)
        for vertex in reached:
            for key, later in self._seen_from[vertex]:
                following[key].add(later)
        if cyclic_components(reached):
            following[DIVERGES.key] = set()
        return {key: frozenset(vertices) for key, vertices in following.items()}

    def can_always_end(self) -> bool:
        """Whether each state can reach an outcome. All of them must have been visited."""
        silent = ((vertex, later) for vertex in self._seen_from for later in vertex.successors or ())
        seen = ((vertex, later) for vertex, steps in self._seen_from.items() for _, later in steps)
        return len(leading_to(self.outcomes, chain(silent, seen))) == self.states

    def _silently_from(self, vertices: Iterable[Vertex]) -> list[Vertex]:
        reached = sorted(vertices, key=lambda vertex: vertex.key)  # so that each run finds the same trace
        known = set(reached)
        for vertex in reached:
            if vertex.successors is None:
                self._expand(vertex)
            for later in vertex.successors or ():
                if later not in known:
                    known.add(later)
                    reached.append(later)
        return reached

    def _expand(self, vertex: Vertex) -> None:
        rest, size = self._unexpanded.pop(vertex)
        silent = [vertex] if rest.loop_length else []
        seen = [(self._key(each), vertex) for each in last_observations(rest.net, is_outcome=rest.is_outcome)]
        for choice in rest.choices:
            later = self._vertex(self.stepper.after(rest, choice))
            if event := self.stepper.event(choice):
                seen.append((self._key(event), later))
            else:
                silent.append(later)
        vertex.successors, self._seen_from[vertex] = silent, seen
        self.transitions += len(rest.choices)
        self.outcomes += [vertex] * rest.is_outcome
        self.memory += _BYTES_OF_AN_EDGE * len(rest.choices) - size

    def _vertex(self, rest: Rest) -> Vertex:
        if rest.key not in self._vertices:
            self._watchdog.check_states(self.states + 1)
            values = {id(each): each for cell in rest.net.cells.values() for each in cell.data.values()}
            size = _BYTES_OF_A_CELL * (len(rest.net.cells) + len(rest.choices))
            size += sum(map(size_of, values.values()))
            vertex = self._vertices[rest.key] = Vertex(rest.key, None)
            self._unexpanded[vertex] = rest, size
            self.states += 1
            self.memory += _BYTES_OF_A_VERTEX + size
        return self._vertices[rest.key]

    def _key(self, observation: Observation) -> Key:
        if (key := observation.key) not in self.observations:
            self.observations[key] = observation
            self.memory += _BYTES_OF_A_VERTEX + len(repr(observation))
        return key
