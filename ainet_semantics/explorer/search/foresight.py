"""A crew finds where the moves of waiting states lead. The search then makes only those that find a new one.

States are not sent: a worker makes again the moves that led to them, as after a checkpoint.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

from msgspec import structs

from ...files.diagnostics import InputError
from ...ir.limits import Cutoff
from ...ir.program import Case
from ...oracle.net import Net
from ..reductions import Reductions
from ..reductions.offers import Observer
from .crews import Crew
from .graph import Vertex
from .model import Move, MoveName, NetModel, State
from .search import Misled, Search
from .survey import Survey
from .watchdog import Bounds, Watchdog
from .weights import Weight

LEAST_BATCH_STATES, MOST_BATCH_STATES = 32, 256
# A batch is not sent if a worker must make more moves than this for each of its states, to come to them.
MOST_ANCESTORS_OF_A_STATE = 8
# With fewer on average, coming to the states costs the workers more than they save the search.
LEAST_MOVES_OF_A_STATE = 3

_Edge: TypeAlias = tuple[bytes, Weight | None, int, int]
"""The key that a move leads to, its weight, and the steps and the work that it takes."""
_Edges: TypeAlias = Mapping[MoveName, _Edge]


class Recipe(NamedTuple):
    model_class: type[NetModel]
    start: Net
    reductions: Reductions
    observer: Observer | None

    def model(self, watchdog: Watchdog) -> NetModel:
        return self.model_class(self.start, watchdog, self.reductions, self.observer)


class _Batch(NamedTuple):
    tree: list[tuple[bytes, bytes | None, MoveName | None]]  # each key with its parent's, which comes first
    wanted: list[bytes]
    fired_cases: list[int]
    has_forgotten: bool


class Foresight:
    def __init__(self, survey: Survey, recipe: Recipe, crew: Crew) -> None:
        model = self._model = survey.model
        self._search = survey.search
        # Which parts are summarised depends on the search so far, so a worker leaves that out.
        plain = recipe._replace(reductions=recipe.reductions.without("subnets"))
        seer = partial(_Seer, plain, model.watchdog.bounds, model.has_threads)
        self._team = crew.team(seer, model.watchdog)
        self._cases = {case: number for number, case in enumerate(_cases_of(model))}
        self._under_way: deque[tuple[Vertex, Callable[[], dict[bytes, _Edges]]]] = deque()
        self._passed = 0  # so many of the first states that wait have been considered for a batch
        self._foreseen: dict[bytes, _Edges] = {}
        self._in_hand: tuple[State | None, _Edges] = None, {}
        self._has_namesakes = False
        self._expansions = self._moves = 0
        model.make_moves = self._make_moves

    def __call__(self, waiting: deque[tuple[Vertex, State]]) -> None:
        vertex, state = waiting[0]
        is_retraceable = not (self._has_namesakes or self._model.meter.has_summarised)
        if is_retraceable and self._moves >= LEAST_MOVES_OF_A_STATE * self._expansions:
            self._hand_out(waiting)
        if self._under_way and self._under_way[0][0] is vertex:
            self._foreseen = self._under_way.popleft()[1]()
        self._in_hand = state, self._foreseen.pop(vertex.key, {})
        self._passed = max(0, self._passed - 1)

    def _hand_out(self, waiting: deque[tuple[Vertex, State]]) -> None:
        capacity, meter = self._team.capacity, self._model.meter
        size = max(LEAST_BATCH_STATES, min(len(waiting) // (capacity + 1), MOST_BATCH_STATES))
        while len(self._under_way) < capacity and self._passed + size <= len(waiting):
            vertices = [vertex for vertex, _ in islice(waiting, self._passed, self._passed + size)]
            tree = _with_ancestors(vertices)
            self._passed += size
            if len(tree) > size * (1 + MOST_ANCESTORS_OF_A_STATE):
                return
            batch = _Batch(
                [(each.key, each.parent.key if each.parent else None, each.move) for each in tree],
                [each.key for each in vertices],
                [self._cases[case] for case in meter.fired_cases if case in self._cases],
                meter.has_forgotten,
            )
            self._under_way.append((vertices[0], self._team.submit(batch)))

    def _make_moves(self, state: State, moves: Sequence[Move]) -> Iterator[State]:
        model, meter = self._model, self._model.meter
        self._expansions, self._moves = self._expansions + 1, self._moves + len(moves)
        self._has_namesakes |= len(dict(moves)) < len(moves)
        edges = self._in_hand[1] if self._in_hand[0] is state and not self._has_namesakes else {}
        for move in moves:
            if move[0] not in edges:
                yield model.after(state, move)
                continue
            key, weight, steps, work = edges[move[0]]
            counts = meter.fired + steps, meter.work + work
            if key in self._search.vertices:  # then the search reads only the key and the weight
                later = State(state.net, model, None)
                later.weight = weight
            else:
                later = model.after(state, move)
            later.key = key
            meter.fired, meter.work = counts
            yield later
        if edges:
            model.watchdog.check()


class _Seer:
    """On a worker. A move with news for the meter, or with any trouble, is left to the search."""

    def __init__(self, recipe: Recipe, bounds: Bounds, has_threads: bool) -> None:
        self._model = recipe.model(Watchdog(structs.replace(bounds, max_seconds=math.inf)))
        self._model.has_threads = has_threads
        self._cases = _cases_of(self._model)

    def __call__(self, batch: _Batch) -> dict[bytes, _Edges]:
        search = Search(self._model, lambda _: None)
        vertices = search.vertices
        for key, parent, move in batch.tree:
            vertices[key] = Vertex(key, vertices[parent] if parent else None, move)
        known = {self._cases[number] for number in batch.fired_cases}
        found: dict[bytes, _Edges] = {}
        with suppress(Cutoff, InputError, Misled):
            for vertex, state in search.rebuilt({vertices[key] for key in batch.wanted}):
                found[vertex.key] = dict(self._edges(state, known, batch.has_forgotten))
        return found

    def _edges(
        self, state: State, known: set[Case | None], has_forgotten: bool
    ) -> Iterator[tuple[MoveName, _Edge]]:
        model, meter = self._model, self._model.meter
        moves, _ = model.moves(state, fully=False)
        for move in moves if len(dict(moves)) == len(moves) else ():
            meter.fired, meter.work, meter.fired_cases, meter.has_forgotten = 0, 0, set(), has_forgotten
            later = model.after(state, move)
            key = model.key(later)
            if meter.fired_cases <= known and meter.has_forgotten == has_forgotten:
                yield move[0], (key, later.weight, meter.fired, meter.work)


def _cases_of(model: NetModel) -> list[Case | None]:
    return [None, *(case for rule in model.start.world.program.rules.values() for case in rule.cases)]


def _with_ancestors(vertices: Sequence[Vertex]) -> list[Vertex]:
    """Parents first."""
    tree: dict[Vertex, None] = {}
    for last in vertices:
        path: list[Vertex] = []
        vertex: Vertex | None = last
        while vertex and vertex not in tree:
            path.append(vertex)
            vertex = vertex.parent
        tree |= dict.fromkeys(reversed(path))
    return list(tree)
