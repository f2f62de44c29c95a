"""When two states, or two outcomes, are the same. Causal names and job ids are part of neither."""

from __future__ import annotations

from ..ir.isomorphism import canonical_key
from ..ir.values import token
from ..oracle.distribution import is_duplicate, is_stale
from ..oracle.net import INTERFACE, Cell, Net


def state_key(net: Net) -> bytes:
    """Isomorphism that keeps each cell's node, the packets on the way, and the faults still allowed."""
    if not (net.packets or net.duplicates_left or net.migrations_left or net.second_copies):
        return canonical_key(net.cells, net.wires, INTERFACE, _placed)
    key = canonical_key(
        net.cells, net.wires, INTERFACE, lambda cell: _placed(cell) + _packets(net, cell.name)
    )
    orphans = sorted(_packets(net, wire) for wire in net.packets if wire not in net.cells)
    return key + repr((orphans, net.duplicates_left, net.migrations_left, len(net.second_copies))).encode()


def outcome_key(net: Net) -> bytes:
    """Isomorphism, wherever the cells are."""
    return canonical_key(net.cells, net.wires, INTERFACE, _unplaced)


def named_key(net: Net) -> bytes:
    """Isomorphism that keeps causal names too, and so every job id to come."""
    return canonical_key(net.cells, net.wires, INTERFACE, lambda cell: f"{cell.name}{_placed(cell)}")


def _unplaced(cell: Cell) -> str:
    return f"{cell.agent.name!r}{len(cell.ports)} {' '.join(map(token, cell.data.values()))}"


def _placed(cell: Cell) -> str:
    if not cell.label:
        cell.label = f"{_unplaced(cell)} {cell.node!r}{'>' * cell.in_flight}"
    return cell.label


def _packets(net: Net, wire: int) -> str:
    """What a receiver can tell of them. The numbers themselves grow without end, and are left out."""
    packets = net.packets.get(wire, ())
    seen = [
        (packets.index(packet), packet.destination, is_duplicate(net, packet), is_stale(net, packet))
        for packet in packets
    ]
    return repr(seen)
