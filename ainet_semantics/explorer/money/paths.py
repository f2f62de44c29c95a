"""Light and heavy paths in a state graph whose edges have weights."""

from __future__ import annotations

import decimal
import heapq
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ...ir.values import EXACT, Number
from ..search.graph import Vertex
from ..search.weights import Weight

Measure: TypeAlias = Callable[[Weight], Number]


class Edge(NamedTuple):
    start: Vertex
    end: Vertex
    weight: Weight


def edges(vertex: Vertex) -> Iterator[Edge]:
    return (Edge(vertex, *each) for each in zip(vertex.successors or (), vertex.weights, strict=True))


def lightest(root: Vertex, measure: Measure) -> dict[Vertex, Number]:
    found: dict[Vertex, Number] = {}
    order = itertools.count()
    waiting: list[tuple[Number, int, Vertex]] = [(0, next(order), root)]
    with decimal.localcontext(EXACT):
        while waiting:
            length, _, vertex = heapq.heappop(waiting)
            if vertex not in found:
                found[vertex] = length
                for edge in edges(vertex):
                    heapq.heappush(waiting, (length + measure(edge.weight), next(order), edge.end))
    return found


def heavy_loop(components: Iterable[Sequence[Vertex]], measure: Measure) -> list[Edge] | None:
    """A cycle that weighs something."""
    for component in components:
        inside = set(component)
        for edge in (edge for vertex in component for edge in edges(vertex)):
            if edge.end in inside and measure(edge.weight):
                return [edge, *(route(edge.end, edge.start) or ())]
    return None


def heaviest(
    components: Sequence[Sequence[Vertex]], measure: Measure
) -> dict[Vertex, tuple[Number, Edge | None]]:
    """The weight of the heaviest path to each vertex, and its last edge. No loop may weigh anything."""
    found: dict[Vertex, tuple[Number, Edge | None]] = {components[0][0]: (0, None)}
    with decimal.localcontext(EXACT):
        for component in components:
            inside = set(component)
            waiting = deque(vertex for vertex in component if vertex in found)
            while waiting:
                vertex = waiting.popleft()
                for edge in edges(vertex):
                    length = found[vertex][0] + measure(edge.weight)
                    if edge.end not in found or length > found[edge.end][0]:
                        found[edge.end] = length, edge
                        waiting += [edge.end] * (edge.end in inside)
    return found


def path_to(vertex: Vertex, last_edges: Mapping[Vertex, tuple[Number, Edge | None]]) -> list[Edge]:
    path = []
    while edge := last_edges[vertex][1]:
        path.append(edge)
        vertex = edge.start
    return path[::-1]


def route(start: Vertex, end: Vertex, allowed: Callable[[Edge], bool] = lambda _: True) -> list[Edge] | None:
    """With the fewest edges."""
    came_by: dict[Vertex, tuple[Number, Edge | None]] = {start: (0, None)}
    waiting = [start]
    for vertex in waiting:
        if vertex is end:
            return path_to(end, came_by)
        for edge in filter(allowed, edges(vertex)):
            if edge.end not in came_by:
                came_by[edge.end] = 0, edge
                waiting.append(edge.end)
    return None
