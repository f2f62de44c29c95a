"""REMOTE, RECV and MIGRATE: cells move between nodes over a network that repeats and reorders."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import structs

from ..ir.agents import CANCEL, DUP, EFFECT, ERA, NARROW, PENDING, REQUEST, SCOPE
from .net import Cell, Net, Packet
from .transition import RuleId, Transition


def remote(net: Net, message: Cell, receiver: Cell) -> Iterator[Transition]:
    """REMOTE: of two cells that would interact on different nodes, the message leaves for the other."""
    if not _is_message(net, message, receiver):
        return
    packet = _packet(net, message, receiver.node)

    def fire(net: Net) -> None:
        _send(net, packet)
        net.replace(structs.replace(message, node=receiver.node, in_flight=True, sent=message.sent + 1))

    yield Transition("REMOTE", (message, receiver), fire, packet=packet)


def _is_message(net: Net, cell: Cell, other: Cell) -> bool:
    if other.agent.waiter:
        return other.agent is not PENDING or cell.agent is CANCEL
    rules = net.world.program.rules
    claims = [
        (
            (receiver.agent, sender.agent) in rules,
            sender.agent is REQUEST,
            _faces_effect(sender, receiver),
            sender.node,
        )
        for sender, receiver in ((cell, other), (other, cell))
    ]
    return claims[0] > claims[1]


def _faces_effect(cell: Cell, other: Cell) -> bool:
    return cell.agent in (ERA, DUP, SCOPE, NARROW) and other.agent is EFFECT


def resend(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """REMOTE/resend: a sender that has seen no acknowledgement sends its packet again."""
    if not net.duplicates_left:
        return

    def fire(net: Net) -> None:
        net.duplicates_left -= 1
        _send(net, packet)

    yield Transition("REMOTE/resend", (packet.payload,), fire, choice, packet=packet)


def receive(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """RECV, RECV/duplicate, RECV/fenced: a packet's cell is injected, unless it is a repeat or is stale."""
    rule: RuleId = "RECV"
    if net.world.dedup and is_duplicate(net, packet):
        rule = "RECV/duplicate"
    elif net.world.fencing and is_stale(net, packet):
        rule = "RECV/fenced"

    def fire(net: Net) -> None:
        _take(net, packet)
        if rule == "RECV":
            _inject(net, packet)

    yield Transition(rule, (packet.payload,), fire, choice, packet=packet)


def is_duplicate(net: Net, packet: Packet) -> bool:
    return (packet.wire, packet.seq) in net.delivered


def is_stale(net: Net, packet: Packet) -> bool:
    return packet.epoch < net.epochs.get(packet.wire, 0)


def migrate(net: Net, cell: Cell, nodes: Sequence[str]) -> Iterator[Transition]:
    """MIGRATE: another node takes a cell's lease, under a new epoch.

    The old owner may only have been paused. When it wakes it writes its own copy, under the old epoch.
    """
    if not net.migrations_left or cell.in_flight:
        return
    late_write = _packet(net, cell, cell.node)

    def fire(node: str, net: Net) -> None:
        net.migrations_left -= 1
        net.epochs = {**net.epochs, cell.name: late_write.epoch + 1}
        net.replace(structs.replace(cell, node=node, sent=cell.sent + 1))
        _send(net, late_write)

    for choice, node in enumerate(nodes):
        if node != cell.node:
            lease = structs.replace(late_write, epoch=late_write.epoch + 1, destination=node)
            yield Transition("MIGRATE", (cell,), partial(fire, node), choice, packet=lease)


def _packet(net: Net, cell: Cell, destination: str) -> Packet:
    return Packet(cell.name, cell.sent, net.epochs.get(cell.name, 0), destination, cell)


def _send(net: Net, packet: Packet) -> None:
    net.packets[packet.wire] = (*net.packets.get(packet.wire, ()), packet)


def _take(net: Net, packet: Packet) -> None:
    others = list(net.packets.pop(packet.wire))
    others.remove(packet)
    if others:
        net.packets[packet.wire] = tuple(others)
        net.touched.append(packet.wire)
    # The receiver remembers a (wire, seq) for as long as a copy of it may come.
    seen = {(packet.wire, packet.seq)}
    net.delivered = net.delivered | seen if packet in others else net.delivered - seen


def _inject(net: Net, packet: Packet) -> None:
    awaited = net.cells.get(packet.wire)
    if awaited and awaited.in_flight:
        net.replace(structs.replace(awaited, node=packet.destination, in_flight=False))
    else:  # its wires already hold the first copy, or are gone: the net is no longer linear
        net.second_copies += (packet,)
