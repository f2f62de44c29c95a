"""Looking in a state graph for a fair run that satisfies a formula.

A run is fair if no cell stays able to fire for ever without firing. States are merged up to isomorphism, so
such a cell is followed from state to state by its canonical number: that is a *thread*.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...ir.formulas import Atom, Formula, Reaches
from ...ir.values import Number
from ..search.graph import Vertex, cyclic_components
from ..search.weights import Note, Weight, add
from .automata import Automaton, Obligations

_BYTES_OF_A_NODE = 600
_NODES_BETWEEN_CHECKS = 256


class Hop(NamedTuple):
    """An edge of the state graph; with no weight, the standing still of a run that has ended."""

    end: Vertex
    weight: Weight | None


class Witness(NamedTuple):
    stem: list[Hop]
    loop: list[Hop]  # none if the run has ended, or if whatever follows will do


class _Place(NamedTuple):
    vertex: Vertex
    sums: tuple[Number, ...]  # none is counted far past its bounds
    present: int
    obligations: Obligations


class _Edge(NamedTuple):
    end: Vertex
    marks: int
    weight: Weight | None

    def onward(self, thread: int | None) -> int | None:
        """None once it has been served."""
        return (
            next((later for number, later in self.weight.threads if number == thread), None)
            if self.weight
            else None
        )


class Product:
    """`ends` has the atoms that hold where a run ends. `check` is given the memory in use."""

    def __init__(
        self,
        atoms: Sequence[Atom | None],
        formula: Formula,
        ends: Mapping[Vertex, int],
        check: Callable[[int], None],
    ) -> None:
        self._automaton, self._ends, self._check = Automaton(formula, lambda: check(0)), ends, check
        self._bounds = [(index, atom) for index, atom in enumerate(atoms) if isinstance(atom, Reaches)]

    def witness(self, root: Vertex, first: Sequence[Note]) -> Witness | None:
        """`first` starts with the note of the initial net, and leads to the root."""
        start = _Place(root, (0,) * len(self._bounds), first[0].present, self._automaton.initial)
        nodes = {place: Vertex(place, None) for place, _ in self._read(start, root, first)}
        order = list(nodes.values())
        for count, node in enumerate(order):
            if not node.key.obligations:
                return Witness(_stem(node), [])
            if count % _NODES_BETWEEN_CHECKS == 0:
                self._check(_BYTES_OF_A_NODE * len(order))
            edges = []
            for place, marks, weight in self._successors(node.key):
                if place not in nodes:
                    order.append(nodes.setdefault(place, Vertex(place, node, weight)))
                edges.append(_Edge(nodes[place], marks, weight))
            node.successors, node.weights = [edge.end for edge in edges], edges
        for component in sorted(
            cyclic_components(order), key=lambda each: each[0].key.vertex not in self._ends
        ):
            if loop := _fair_loop(component, self._automaton.all_marks):
                return Witness(
                    _stem(component[0]),
                    [Hop(each.end.key.vertex, each.weight) for each in loop if each.weight],
                )
        return None

    def _successors(self, place: _Place) -> Iterator[tuple[_Place, int, Weight | None]]:
        vertex = place.vertex
        if vertex in self._ends:
            yield from ((*each, None) for each in self._read(place, vertex, (), self._ends[vertex]))
        for later, weight in zip(vertex.successors or (), vertex.weights, strict=True):
            yield from ((*each, weight) for each in self._read(place, later, weight.notes))

    def _read(
        self, place: _Place, vertex: Vertex, notes: Sequence[Note], final: int = 0
    ) -> Iterator[tuple[_Place, int]]:
        """An event is followed by a letter without it, so that steps which no atom sees change nothing."""
        sums, present, letters = place.sums, place.present, []
        for note in notes:
            sums, present = self._added(sums, note), note.present
            quiet = present | self._reached(sums)
            letters += [quiet | note.events, quiet] if note.events else [quiet]
        options = {place.obligations: {0}}
        for letter in letters or [present | self._reached(sums) | final]:
            later: defaultdict[Obligations, set[int]] = defaultdict(set)
            for obligations, so_far in options.items():
                for left, marks in self._automaton.step(obligations, letter):
                    later[left].update(marks | each for each in so_far)
            options = later
        return (
            (_Place(vertex, sums, present, left), each)
            for left, marks in options.items()
            for each in sorted(marks)
        )

    def _added(self, sums: tuple[Number, ...], note: Note) -> tuple[Number, ...]:
        def more(counter: int | str) -> Number:
            return note.events >> counter & 1 if isinstance(counter, int) else getattr(note, counter)

        pairs = zip(sums, self._bounds, strict=True)
        return tuple(min(add(so_far, more(atom.counter)), add(atom.bound, 1)) for so_far, (_, atom) in pairs)

    def _reached(self, sums: Sequence[Number]) -> int:
        pairs = zip(sums, self._bounds, strict=True)
        return sum(
            1 << index
            for value, (index, atom) in pairs
            if (value > atom.bound if atom.must_pass else value >= atom.bound)
        )


def _stem(node: Vertex) -> list[Hop]:
    return [Hop(each.key.vertex, each.move) for each in node.path() if each.move]


def _fair_loop(component: Sequence[Vertex], all_marks: int) -> list[_Edge] | None:
    """From its first node: past every mark, until each thread there is served, and back."""
    inside, start = set(component), component[0]

    def route(
        node: Vertex, thread: int | None, is_goal: Callable[[_Edge, int | None], bool]
    ) -> list[_Edge] | None:
        came_by: dict[tuple[Vertex, int | None], tuple[tuple[Vertex, int | None], _Edge] | None] = {
            (node, thread): None
        }
        waiting = [(node, thread)]
        for here in waiting:
            for edge in (each for each in here[0].weights if each.end in inside):
                there = edge.end, edge.onward(here[1])
                if is_goal(edge, there[1]):
                    path = [edge]
                    while step := came_by[here]:
                        here, edge = step
                        path.append(edge)
                    return path[::-1]
                if there not in came_by:
                    came_by[there] = here, edge
                    waiting.append(there)
        return None

    loop: list[_Edge] = []
    marks = [1 << bit for bit in range(all_marks.bit_length())]
    threads = sorted({number for edge in start.weights if edge.weight for number, _ in edge.weight.threads})
    for mark, first_thread in [*((each, None) for each in marks), *((0, each) for each in threads)]:
        thread = first_thread
        for edge in loop:
            thread = edge.onward(thread)
        if any(edge.marks & mark for edge in loop) if mark else thread is None:
            continue
        more = route(
            loop[-1].end if loop else start,
            thread,
            lambda edge, left, mark=mark: bool(edge.marks & mark) if mark else left is None,  # type: ignore[misc]
        )
        if more is None:
            return None
        loop += more
    is_closed = loop and loop[-1].end is start
    return (
        loop
        if is_closed
        else loop + (route(loop[-1].end if loop else start, None, lambda edge, _: edge.end is start) or [])
    )
