"""A state in the form of the file's `net`."""

from __future__ import annotations

from itertools import count

from ..ir import document
from ..ir.isomorphism import Port
from .net import INTERFACE, Net


def snapshot(net: Net) -> document.Net:
    """Cells come in the order in which a walk from the free ports meets them, and then oldest first."""
    free = net.world.program.document.net.free
    taken = set(free)
    fresh = (name for number in count(1) if (name := f"w{number}") not in taken)
    names: dict[Port, str] = {}  # for the far end of each wire met so far
    links = []
    cells = []
    unvisited = dict(net.cells)
    for start in net.cells:
        order = [unvisited.pop(start)] if start in unvisited else []
        for cell in order:
            wires = []
            for port in cell.ports:
                far = net.wires[port]
                if far[0] in unvisited:
                    order.append(unvisited.pop(far[0]))
                if port in names:
                    wires.append(names.pop(port))
                else:
                    names[far] = free[port[1]] if cell.name == INTERFACE else next(fresh)
                    wires.append(names[far])
            if cell.name == INTERFACE:
                links = [(wire, name) for wire, name in zip(wires, free, strict=True) if wire != name]
            else:
                cells.append(document.Cell(cell.agent.name, tuple(wires), dict(cell.data)))
    return document.Net(free=free, cells=tuple(cells), links=tuple(links))
