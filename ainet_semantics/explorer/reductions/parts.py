"""The parts of a net that hang by one wire, or by none."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from ...ir.isomorphism import Port
from ...oracle.net import INTERFACE, Cell, Net


class Part(NamedTuple):
    cells: list[Cell]
    hook: Port | None  # its own end of that wire: an auxiliary port, on which a value is to come


class _Span(NamedTuple):
    """Of cells in the order of a depth-first walk."""

    start: int
    end: int
    hook: Port | None


def offer_parts(net: Net, subjects: Collection[int], is_settled: Callable[[Part], bool]) -> None:
    """Those with some of the subjects, but not all, and none that overlaps one that `is_settled`.

    Islands come first, and then the smallest: a larger one is simpler once those inside it are done.
    """
    order, spans = _walk(net)
    before = [0, *accumulate(cell.name in subjects for cell in order)]
    taken = bytearray(len(order))
    for start, end, hook in sorted(spans, key=lambda span: span.hook is not None):
        is_open = 0 < before[end] - before[start] < len(subjects) and taken.find(1, start, end) < 0
        if is_open and is_settled(Part(order[start:end], hook)):
            taken[start:end] = b"\1" * (end - start)


def _walk(net: Net) -> tuple[list[Cell], list[_Span]]:
    """A wire is all that holds a subtree of the walk if no other wire leads out of it."""
    order: list[Cell] = []
    numbers: dict[int, int] = {}
    low: list[int] = []
    spans = []
    calls: list[tuple[int, Port | None, Iterator[Port]]] = []

    def enter(name: int, port: Port | None) -> None:
        numbers[name] = len(order)
        calls.append((len(order), port, iter(net.cells[name].ports)))
        low.append(len(order))
        order.append(net.cells[name])

    for root in net.cells:
        if root not in numbers:
            enter(root, None)
        while calls:
            number, entry, ports = calls[-1]
            for port in ports:
                far = net.wires[port]
                if far[0] not in numbers:
                    enter(far[0], far)
                    break
                if port != entry:
                    low[number] = min(low[number], numbers[far[0]])
            else:
                calls.pop()
                if calls:
                    low[calls[-1][0]] = min(low[calls[-1][0]], low[number])
                is_hook = entry[1] >= order[number].agent.principal if entry else root != INTERFACE
                if low[number] == number and is_hook:
                    spans.append(_Span(number, len(order), entry))
    return order, spans


def whole_value(net: Net, port: Port) -> list[Cell] | None:
    """The tree of cells that has arrived at a port, root first, if it has no hole."""
    cells = []
    ports = [port]
    for each in ports:
        cell = net.arrived(each)
        if cell is None or cell.in_flight:
            return None
        cells.append(cell)
        ports += cell.ports[1:]
    return cells
