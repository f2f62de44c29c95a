"""The status of an outcome, and the faults that are permanent even in a state that can go on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ..ir.agents import ERA, PENDING
from ..ir.isomorphism import Port
from ..ir.results import FAULTS, Status
from . import monitors
from .distribution import is_lost_for_good
from .net import INTERFACE, Cell, Deed, Net
from .simulation import outcomes_without_value
from .transition import Transition


class Finding(Struct, frozen=True):
    status: Status | Literal["violation"]
    cells: Sequence[Cell] = ()  # those at fault
    output: str | None = None  # the one that is starved
    deed: Deed | None = None  # the call that was repeated, or not undone


def judge(net: Net, transitions: Sequence[Transition]) -> Finding | None:
    """The status of an outcome; for any other state, its permanent fault if it has one."""
    if net.second_copies:
        return Finding("violation", [net.second_copies[0].payload])
    if deed := monitors.repeated(net):
        return Finding("violation", deed=deed)
    if transitions:
        return permanent_fault(net, transitions)
    finding = outcome_status(net)
    deed = monitors.not_undone(net) if finding.status not in FAULTS else None
    return Finding("violation", deed=deed) if deed else finding


def outcome_status(net: Net) -> Finding:
    for cell in net.members():
        if cell.agent is PENDING or cell.in_flight:
            return Finding("stuck", [cell])
    if pair := next(_meetings(net), None):
        return Finding("stuck", pair)
    if waiting := _unanchored(net, _at_rest(net)):
        return Finding("deadlock", waiting)
    return _output_status(net)


def permanent_fault(net: Net, transitions: Sequence[Transition]) -> Finding | None:
    """A stuck pair or a closed wait cycle: no later transition can mend it."""
    busy = {transition.cells[0].name for transition in transitions}
    # The scope of a hung call may yet be cancelled, and a partition may yet heal.
    busy |= {cell.name for cell in net.cells.values() if cell.hung or cell.in_flight}
    for cell in net.members():
        if cell.agent is PENDING and outcomes_without_value(net.world.program, cell):
            return Finding("stuck", [cell])
        if cell.in_flight and is_lost_for_good(net, cell):
            return Finding("stuck", [cell])
    meetings = list(_meetings(net))
    # A waiter may yet fire on another input, and so free the one that it faces.
    some_wait = any(cell.agent.waiter for cell, _ in meetings)
    never_fire = {cell.name for cell in _unanchored(net, busy)} if some_wait else set()
    for pair in meetings:
        names = {cell.name for cell in pair}
        is_stuck = (names <= never_fire) if pair[0].agent.waiter else names.isdisjoint(busy)
        if is_stuck:
            return Finding("stuck", pair)
    waiting = _unanchored(net, busy | _at_rest(net))
    return Finding("deadlock", waiting) if waiting else None


def _at_rest(net: Net) -> set[int]:
    """What may wait for ever without fault."""
    return {INTERFACE, *(cell.name for cell in net.cells.values() if cell.agent.idle)}


def _meetings(net: Net) -> Iterator[tuple[Cell, Cell]]:
    """Two non-waiters, or two waiters, that meet on principal ports."""
    for cell in net.cells.values():
        for port in cell.ports[: cell.agent.principal]:
            other = net.facing(port)
            if other and other is not cell and other.agent.waiter == cell.agent.waiter:
                yield cell, other


def awaited_ports(net: Net, cell: Cell) -> list[Port]:
    """The principal ports on which a cell waits."""
    principal = cell.ports[: cell.agent.principal]
    return [port for port in principal if not net.arrived(port)] if needs_all(cell) else list(principal)


def needs_all(cell: Cell) -> bool:
    return cell.agent.name in ("Join", "Barrier")


def _unanchored(net: Net, anchors: set[int]) -> list[Cell]:
    """What is left after the least fixed point that starts from these anchors."""
    missing = {cell.name: len(awaited_ports(net, cell)) if needs_all(cell) else 1 for cell in net.members()}
    anchored = [cell for cell in net.cells.values() if cell.name in anchors or missing.get(cell.name) == 0]
    for cell in anchored:
        missing.pop(cell.name, None)
    for anchor in anchored:
        for port in anchor.ports:
            name = net.wires[port][0]
            if name not in missing or not (waiting := net.facing(port)):
                continue
            if needs_all(waiting) and net.arrived(net.wires[port]):
                continue
            missing[name] -= 1
            if not missing[name]:
                del missing[name]
                anchored.append(waiting)
    return [net.cells[name] for name in missing]


def _output_status(net: Net) -> Finding:
    written = net.world.program.document.net
    ports = dict(zip(written.free, net.cells[INTERFACE].ports, strict=True))
    closed = set(written.outputs) == set(written.free)
    incomplete = any(not net.facing(port) and net.wires[port][0] != INTERFACE for port in ports.values())
    for output in written.outputs:
        for port, cell in _tree(net, ports[output]):
            if cell and cell.agent is ERA:
                return Finding("starved", [cell], output)
            if cell is None and closed:
                return Finding("starved", [net.cells[net.wires[port][0]]], output)
            incomplete = incomplete or cell is None
    return Finding("waiting" if incomplete else "done")


def _tree(net: Net, root: Port) -> Iterator[tuple[Port, Cell | None]]:
    """The cells that hang from a port, each with the port that it hangs from; None for a hole."""
    ports = [root]
    for port in ports:
        cell = net.arrived(port)
        yield port, cell
        ports += cell.ports[1:] if cell else ()
