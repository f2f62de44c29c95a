"""A state in the form of the file's `net`, and back."""

from __future__ import annotations

from itertools import count

from ..ir import document
from ..ir.agents import built_in
from ..ir.isomorphism import Port
from ..ir.program import DEFAULT_NODE
from .names import ROOT
from .net import INTERFACE, Net, World, empty_net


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


def restore(world: World, written: document.Net) -> Net:
    """The state of a final net, so that the oracle can judge what another engine has made."""
    net = empty_net(world)
    ends = list(zip(written.free, net.cells[INTERFACE].ports, strict=True))
    for place, cell in enumerate(written.cells):
        agent = built_in(cell.agent, len(cell.ports)) or world.program.agents[cell.agent]
        ends += zip(cell.ports, net.add(ROOT, place, agent, DEFAULT_NODE, cell.data).ports, strict=True)
    joined = dict(written.links)
    first_ends: dict[str, Port] = {}
    for wire, port in ends:
        if (first := first_ends.setdefault(joined.get(wire, wire), port)) != port:
            net.link(first, port)
    return net
