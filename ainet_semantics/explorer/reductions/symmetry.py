"""A key under which the inputs of a last Join are interchangeable, and their values forgotten.

No rule will ever look at the Tuple of a Join whose output is a free port. States with equal keys therefore
have the same faults, cycles and events ahead, but not the same outcomes.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.agents import ERA, Agent
from ...oracle.net import INTERFACE, Cell, Net
from ..identity import state_key
from .parts import whole_value

_INPUT = Agent("ain.Input", ("p",), ("of",))
_REST = Agent("ain.Rest", ("p",), ("has_era",))


def has_last_join(start: Net) -> bool:
    """Or may come to have one."""
    rules = start.world.program.rules.values()
    made = (cell for rule in rules for case in rule.cases for cell in case.body.cells)
    return any(_last_joins(start)) or any(cell.agent.name == "Join" for cell in made)


def _last_joins(net: Net) -> Iterator[tuple[int, Cell]]:
    """With the index of the free port."""
    for port in net.cells[INTERFACE].ports:
        name, index = net.wires[port]
        if net.cells[name].agent.name == "Join" and index == net.cells[name].agent.principal:
            yield port[1], net.cells[name]


def symmetric_key(net: Net) -> bytes:
    joins = list(_last_joins(net))
    view = net.copy() if joins else net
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
    return state_key(view)
