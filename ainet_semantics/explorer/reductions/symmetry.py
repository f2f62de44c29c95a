"""A key under which the inputs of an Amb, and those of a last Join, are interchangeable.

An Amb treats its inputs alike. And no rule will ever look at the Tuple of a Join whose output is a free port,
so the values that have come to it are forgotten too. States with equal keys have the same faults, cycles and
events ahead, but perhaps not the same outcomes.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from ...ir.agents import AMB, ERA, Agent
from ...ir.isomorphism import Port
from ...oracle.net import INTERFACE, Cell, Net
from ..identity import placed, state_key
from .parts import whole_value

_INPUT = Agent("ain.Input", ("p",), ("of",))
_REST = Agent("ain.Rest", ("p",), ("has_era",))


def may_have_symmetry(start: Net) -> bool:
    return any(agent.name in ("Join", "Amb") for agent in start.world.program.written_agents)


def has_amb(net: Net) -> bool:
    return any(cell.agent is AMB for cell in net.members())


def _last_joins(net: Net) -> Iterator[tuple[int, Cell]]:
    """With the index of the free port."""
    for port in net.cells[INTERFACE].ports:
        name, index = net.wires[port]
        if net.cells[name].agent.name == "Join" and index == net.cells[name].agent.principal:
            yield port[1], net.cells[name]


def symmetric_key(net: Net) -> tuple[bytes, bool]:
    """And whether it has a last Join."""
    joins, view = list(_last_joins(net)), net.copy()
    for free, join in joins:
        *inputs, out = join.ports
        values = [whole_value(net, port) if net.present(port) else None for port in inputs]
        view.remove(join)
        for place, (port, value) in enumerate(zip(inputs, values, strict=True), 1):
            if value:
                view.remove(*value)
            else:
                view.link(port, view.add(join.name, place, _INPUT, join.node, {"of": free}).ports[0])
        has_era = any(cell.agent is ERA for value in values for cell in value or ())
        view.link(out, view.add(join.name, 0, _REST, join.node, {"has_era": has_era}).ports[0])
    if has_amb(view):
        _orient(view)
    return state_key(view), bool(joins)


def _orient(net: Net) -> None:
    """Make the first input of each Amb the one that a walk meets first. A tie only keeps two states apart."""
    counts = Counter(map(placed, net.members()))
    numbers: dict[int, int] = {}

    def rank(port: Port) -> tuple[float, str, int]:
        name, index = net.wires[port]
        return numbers.get(name, math.inf), placed(net.cells[name]), index

    for start in [
        net.cells[INTERFACE],
        *sorted(net.members(), key=lambda cell: (counts[cell.label], cell.label)),
    ]:
        order = [] if start.name in numbers else [start]
        numbers.setdefault(start.name, len(numbers))
        for cell in order:
            if cell.agent is AMB and rank(cell.ports[1]) < rank(cell.ports[0]):
                first, second = cell.ports[:2]
                if (one := net.wires[first]) != second:
                    other = net.wires[second]
                    net.wires |= {first: other, other: first, second: one, one: second}
            for name in (net.wires[port][0] for port in cell.ports):
                if name not in numbers:
                    numbers[name] = len(numbers)
                    order.append(net.cells[name])
