"""A search as plain data. Its states are not stored: the moves that led to them are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from .graph import Vertex
from .model import Meter, NetModel, State
from .search import Search
from .weights import Weight


class _Vertex(Struct, array_like=True):
    key: bytes
    parent: int | None
    move: tuple[str, int, int] | str | None
    successors: list[int] | None
    weights: list[int]
    partly: bool


class _Search(Struct):
    vertices: list[_Vertex]
    weights: list[Weight]
    kept: list[int]
    noted: list[int]  # faults and ends
    fired: int
    work: int
    fired_cases: list[tuple[str | int, ...]]
    has_guessed: bool
    has_forgotten: bool


def stored(search: Search[State], meter: Meter, noted: Iterable[Vertex]) -> Any:
    numbers = {vertex: number for number, vertex in enumerate(search.vertices.values())}
    weights: dict[Weight, int] = {}
    vertices = [
        _Vertex(
            vertex.key,
            numbers[vertex.parent] if vertex.parent else None,
            vertex.move,
            None if vertex.successors is None else [numbers[each] for each in vertex.successors],
            [weights.setdefault(each, len(weights)) for each in vertex.weights],
            vertex.partly,
        )
        for vertex in numbers
    ]
    kept, marked = ([numbers[each] for each in group] for group in (search.kept, noted))
    cases = sorted(case.path for case in meter.fired_cases if case)
    return _Search(
        vertices,
        list(weights),
        kept,
        marked,
        meter.fired,
        meter.work,
        cases,
        meter.has_guessed,
        meter.has_forgotten,
    )


def restore(search: Search[State], model: NetModel, data: msgspec.Raw) -> Iterator[tuple[Vertex, State]]:
    """Offers the states that were noted. Raises Misled."""
    found = msgspec.json.decode(data, type=_Search)
    vertices: list[Vertex] = []
    for each in found.vertices:
        vertices.append(Vertex(each.key, None if each.parent is None else vertices[each.parent], each.move))
    for vertex, each in zip(vertices, found.vertices, strict=True):
        vertex.successors = None if each.successors is None else [vertices[one] for one in each.successors]
        vertex.weights, vertex.partly = [found.weights[one] for one in each.weights], each.partly
    meter, paths = model.meter, set(found.fired_cases)
    meter.has_guessed, meter.has_forgotten = found.has_guessed, found.has_forgotten
    if vertices:
        model.initial()
        yield from search.restore(
            vertices, *([vertices[one] for one in each] for each in (found.kept, found.noted))
        )
    meter.fired, meter.work = found.fired, found.work
    rules = model.start.world.program.rules.values()
    meter.fired_cases.update(case for rule in rules for case in rule.cases if case.path in paths)
