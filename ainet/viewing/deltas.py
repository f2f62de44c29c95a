"""What each step changes in a net. A page holds these, and not the nets, so it grows linearly."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.isomorphism import Port
from ainet_semantics.ir.terms import arguments
from ainet_semantics.oracle.net import INTERFACE, Cell, Net
from ainet_semantics.oracle.transition import Transition

from .tables import Tables

_DATA_WIDTH = 120
_CONDITIONS = {"in_flight": "in flight", "hung": "never answers", "in_doubt": "in doubt"}


class Delta(NamedTuple):
    """Cells go by their number, and the lists are flat."""

    gone: list[int]
    put: list[int]  # for each cell that is new or has changed: number, kind, data, place, node, condition
    wires: list[int]  # for each new wire: cell, port, cell, port


class Differ:
    def __init__(self, net: Net, tables: Tables) -> None:
        self._net, self._tables = net, tables
        self._live: dict[int, Cell] = {}
        self._numbers: dict[int, int] = {}
        self._suspects: list[Cell] = []
        self._far_ends: list[Port] = []

    def number(self, cell: Cell) -> int:
        """The interface is 0."""
        return self._numbers.setdefault(cell.name, len(self._numbers))

    def before(self, transition: Transition) -> None:
        if transition.cells[0].name == INTERFACE:  # what befalls a node may touch anything there
            self._suspects = list(self._live.values())
        else:
            self._suspects = [self._live[cell.name] for cell in transition.cells if cell.name in self._live]
        self._far_ends = [self._net.wires[port] for cell in self._suspects for port in cell.ports]

    def after(self) -> Delta:
        """The first is the whole net."""
        cells, live = self._net.cells, self._live
        born = [cells[name] for name in takewhile(lambda name: name not in live, reversed(cells))][::-1]
        gone = [live.pop(cell.name) for cell in self._suspects if cell.name not in cells]
        changed = [cells[old.name] for old in self._suspects if cells.get(old.name, old) is not old]
        live.update((cell.name, cell) for cell in born + changed)
        put = [field for cell in born + changed for field in self._fields(cell)]
        rewired = [*(port for cell in born for port in cell.ports), *(self._far_ends if gone else ())]
        return Delta(list(map(self.number, gone)), put, self._wires(rewired))

    def _fields(self, cell: Cell) -> tuple[int, ...]:
        tables = self._tables
        data = abridge(", ".join(arguments(cell.data)), _DATA_WIDTH)
        condition = ", ".join(words for flag, words in _CONDITIONS.items() if getattr(cell, flag))
        return (
            self.number(cell),
            tables.kinds[cell.agent],
            tables.texts[data],
            tables.place(cell.origin.path if cell.origin else None),
            tables.texts[cell.node],
            tables.texts[condition],
        )

    def _wires(self, ports: Iterable[Port]) -> list[int]:
        peers = self._net.wires
        wires = {tuple(sorted((port, peers[port]))): None for port in ports if port[0] in self._live}
        return [field for wire in wires for name, index in wire for field in (self._numbers[name], index)]
