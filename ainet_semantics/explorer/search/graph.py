"""The graph of states that a search leaves behind: paths and cycles."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any


class Vertex:
    __slots__ = ("key", "move", "parent", "partly", "successors", "weights")

    def __init__(self, key: Any, parent: Vertex | None, move: Any = None) -> None:
        self.key = key
        self.parent = parent
        self.move = move  # from the parent
        self.successors: list[Vertex] | None = None  # until it is expanded
        self.weights: Sequence[Any] = ()  # of the edges, if the model gives any
        self.partly = False  # a reduction left successors out

    def path(self) -> list[Vertex]:
        """A shortest way here from the initial state."""
        path = [self]
        while path[-1].parent:
            path.append(path[-1].parent)
        return path[::-1]


def cyclic_components(
    vertices: Iterable[Vertex], among: Callable[[Vertex], bool] | None = None
) -> list[list[Vertex]]:
    found = components(vertices, among)
    return [each for each in found if len(each) > 1 or each[0] in (each[0].successors or ())]


def components_in_order(vertices: Iterable[Vertex]) -> list[list[Vertex]]:
    """Each comes before those that it leads to."""
    return list(components(vertices))[::-1]


def components(
    vertices: Iterable[Vertex], among: Callable[[Vertex], bool] | None = None
) -> Iterator[list[Vertex]]:
    """Tarjan's algorithm without recursion. A component comes after those that it leads to."""
    low: dict[Vertex, float] = {}  # the least depth in `open_vertices` that it reaches; infinite once closed
    open_vertices: list[Vertex] = []
    calls: list[tuple[Vertex, int, Iterator[Vertex]]] = []

    def onward(vertex: Vertex) -> Iterator[Vertex]:
        return filter(among, vertex.successors or ())

    def enter(vertex: Vertex) -> None:
        low[vertex] = len(open_vertices)
        calls.append((vertex, len(open_vertices), onward(vertex)))
        open_vertices.append(vertex)

    for root in vertices:
        if root not in low:
            enter(root)
        while calls:
            vertex, depth, successors = calls[-1]
            if unseen := next((successor for successor in successors if successor not in low), None):
                enter(unseen)
                continue
            calls.pop()
            low[vertex] = min([depth, *(low[successor] for successor in onward(vertex))])
            if low[vertex] == depth:
                component = open_vertices[depth:]
                del open_vertices[depth:]
                low.update(dict.fromkeys(component, float("inf")))
                yield component


def leading_to(goals: Iterable[Vertex], edges: Iterable[tuple[Vertex, Vertex]]) -> set[Vertex]:
    """The goals, and each vertex from which these edges lead to one."""
    earlier = defaultdict(list)
    for start, end in edges:
        earlier[end].append(start)
    found = list(goals)
    for vertex in found:
        found += earlier.pop(vertex, ())
    return set(found)


def is_trap(component: list[Vertex]) -> bool:
    """No edge leaves it."""
    inside = set(component)
    return all(inside.issuperset(vertex.successors or ()) for vertex in component)


def shortest_cycle(component: list[Vertex]) -> list[Vertex]:
    """The vertices after the component's first, on a shortest way back to it."""
    start, inside = component[0], set(component)
    came_from: dict[Vertex, Vertex] = {}
    frontier = [start]
    for vertex in frontier:
        for successor in vertex.successors or ():
            if successor in inside and successor not in came_from:
                came_from[successor] = vertex
                frontier.append(successor)
    cycle = [start]
    while came_from[cycle[-1]] is not start:
        cycle.append(came_from[cycle[-1]])
    return cycle[::-1]
