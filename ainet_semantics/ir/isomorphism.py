"""A key that two port graphs share exactly when they are isomorphic.

Ports are ordered, so a walk from one cell numbers its whole component in only one way. The component
of the root is walked from the root. For any other, a starting cell is chosen by structure alone.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Generic, Protocol, TypeAlias, TypeVar

import msgspec

Port: TypeAlias = tuple[int, int]
"""A cell's name and the index of one of its ports."""

_Code: TypeAlias = list[str | int]
_encode = msgspec.msgpack.Encoder().encode


class HasPorts(Protocol):
    @property
    def ports(self) -> Sequence[Port]: ...


CellT = TypeVar("CellT", bound=HasPorts)


def canonical_key(
    cells: Mapping[int, CellT],
    wires: Mapping[Port, Port],
    root: int,
    label: Callable[[CellT], str],
) -> bytes:
    """A 128-bit digest of the graph's canonical form. A label must fix its cell's number of ports."""
    graph = _Graph(cells, wires, label)
    code, reached = graph.walk(root)
    islands = []
    known: dict[bytes, bytes] = {}  # equal islands are common: spent pairs, idle workers
    for some_code, component in graph.others(reached):
        if (shape := _encode(some_code)) not in known:
            known[shape] = _encode(graph.walk(graph.canonical_start(component))[0])
        islands.append(known[shape])
    return hashlib.blake2b(_encode([code, sorted(islands)]), digest_size=16).digest()


def canonical_order(
    cells: Mapping[int, CellT], wires: Mapping[Port, Port], root: int, label: Callable[[CellT], str]
) -> list[int]:
    """The names of the cells, in the order of the canonical form."""
    graph = _Graph(cells, wires, label)
    _, order = graph.walk(root)
    islands = [graph.walk(graph.canonical_start(component)) for _, component in graph.others(order)]
    return order + [name for _, names in sorted(islands, key=lambda each: _encode(each[0])) for name in names]


class _Graph(Generic[CellT]):
    def __init__(
        self, cells: Mapping[int, CellT], wires: Mapping[Port, Port], label: Callable[[CellT], str]
    ) -> None:
        self.cells = cells
        self.wires = wires
        self.label = label

    def walk(self, start: int, reach: int | None = None) -> tuple[_Code, list[int]]:
        """Describe the cells in breadth-first order, at most `reach` of them."""
        cells, wires, label = self.cells, self.wires, self.label
        order = [start]
        numbers = {start: 0}
        code: _Code = []
        for count, name in enumerate(order):
            if count == reach:
                break
            cell = cells[name]
            code.append(label(cell))
            for port in cell.ports:
                neighbour, index = wires[port]
                if neighbour not in numbers:
                    numbers[neighbour] = len(order)
                    order.append(neighbour)
                code += (numbers[neighbour], index)
        return code, order

    def others(self, reached: list[int]) -> Iterator[tuple[_Code, list[int]]]:
        """A walk of each of the remaining components."""
        if len(reached) == len(self.cells):
            return
        seen = set(reached)
        for name in self.cells:
            if name not in seen:
                code, component = self.walk(name)
                seen.update(component)
                yield code, component

    def canonical_start(self, component: list[int]) -> int:
        """Keep the cells with the rarest surroundings, looking twice as far each time.

        Trying every start would take quadratic time on a long ring.
        """
        starts = self._rarest(component, reach=1)
        symmetries: list[dict[int, int]] = []
        reach = 2
        while len(starts) > 1:
            starts = self._rarest(self._without_twins(starts, symmetries), reach)
            reach *= 2
        return starts[0]

    def _rarest(self, starts: list[int], reach: int) -> list[int]:
        groups: defaultdict[bytes, list[int]] = defaultdict(list)
        for start in starts:
            groups[_encode(self.walk(start, reach)[0])].append(start)
        return groups[min(groups, key=lambda code: (len(groups[code]), code))]

    def _without_twins(self, starts: list[int], symmetries: list[dict[int, int]]) -> list[int]:
        """Drop starts that a symmetry maps to another, for as long as the first two are such twins.

        A symmetry of a connected port graph moves every cell, so each group of `_rarest` shrinks by
        the same factor, and which group is rarest does not depend on the symmetries found.
        """
        code, order = self.walk(starts[0])
        kept = starts
        while len(kept) > 1:
            twin_code, twin_order = self.walk(kept[1])
            if twin_code != code:
                break
            symmetries.append(dict(zip(order, twin_order, strict=True)))
            kept = _one_for_each_orbit(kept, symmetries)
        return kept


def _one_for_each_orbit(starts: list[int], symmetries: list[dict[int, int]]) -> list[int]:
    kept = []
    seen = set()
    for start in starts:
        if start not in seen:
            kept.append(start)
            seen.add(start)
            orbit = [start]
            for name in orbit:
                images = {symmetry[name] for symmetry in symmetries} - seen
                seen |= images
                orbit += images
    return kept
