"""The status of a net in which nothing can fire."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ainet_semantics.ir import document
from ainet_semantics.ir.agents import PENDING, built_in
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Status
from ainet_semantics.ir.terms import cells_by_principal_wire

_NEED_ALL = ("Join", "Barrier")


def status_of(program: Program, net: document.Net, *, all_hang_from_free_ports: bool) -> Status:
    arrivals = cells_by_principal_wire(net)
    awaited: set[str] = set()
    if not all_hang_from_free_ports:
        principal = [cell.ports[: _inputs(cell) or 1] for cell in net.cells]
        if _is_stuck(net, principal):
            return "stuck"
        if not _all_anchored(program, net, principal, arrivals):
            return "deadlock"
        awaited = {wire for wires in principal for wire in wires}
    linked = {port for link in net.links for port in link}
    waits = any(port not in arrivals and port not in awaited and port not in linked for port in net.free)
    outputs = set(program.document.net.outputs)
    has_hole = False
    wires = list(outputs)
    for wire in wires:
        cell = arrivals.get(wire)
        if cell is None:
            has_hole = True
        elif cell.agent == "Era":
            return "starved"
        else:
            wires += cell.ports[1:]
    if has_hole and len(outputs) == len(net.free):
        return "starved"
    return "waiting" if waits or has_hole else "done"


def _inputs(cell: document.Cell) -> int:
    """How many principal ports a waiter has; 0 for any other cell."""
    agent = built_in(cell.agent, len(cell.ports))
    return agent.principal if agent and agent.waiter else 0


def _is_stuck(net: document.Net, principal: list[tuple[str, ...]]) -> bool:
    facing: dict[tuple[str, bool], int] = {}
    for number, cell in enumerate(net.cells):
        if cell.agent == PENDING.name:
            return True
        if any(facing.setdefault((wire, _inputs(cell) > 0), number) != number for wire in principal[number]):
            return True
    return False


def _all_anchored(
    program: Program,
    net: document.Net,
    principal: list[tuple[str, ...]],
    arrivals: Mapping[str, document.Cell],
) -> bool:
    agents = program.document.agents
    waiting_on: defaultdict[str, list[int]] = defaultdict(list)
    lacks = {}
    held = list(net.free)  # wires with an end at a free port or an anchored cell
    for number, cell in enumerate(net.cells):
        if cell.agent in agents and agents[cell.agent].idle:
            held += cell.ports
            continue
        wires = [wire for wire in principal[number] if cell.agent not in _NEED_ALL or wire not in arrivals]
        lacks[number] = len(wires) if cell.agent in _NEED_ALL else 1
        for wire in wires:
            waiting_on[wire].append(number)
    for wire in held:
        for number in waiting_on.pop(wire, ()):
            lacks[number] -= 1
            if lacks[number] == 0:
                held += net.cells[number].ports
    return all(count <= 0 for count in lacks.values())
