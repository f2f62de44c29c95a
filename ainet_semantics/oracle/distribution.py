"""Cells move between nodes that may crash, over a network that repeats, reorders, loses and splits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import structs

from ..ir.agents import CANCEL, DUP, EFFECT, ERA, NARROW, PENDING, REQUEST, SCOPE
from .net import INTERFACE, Cell, Net, Packet
from .transition import RuleId, Transition


def remote(net: Net, message: Cell, receiver: Cell) -> Iterator[Transition]:
    """REMOTE: Two cells that would interact are on different nodes.
    => The message leaves for the other's node.
    """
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
    return _claim_to_travel(net, cell, other) > _claim_to_travel(net, other, cell)


def _claim_to_travel(net: Net, cell: Cell, other: Cell) -> tuple[bool, bool, bool, str]:
    """The weightiest reason first. The two nodes differ, so there is no tie."""
    is_right_of_a_rule = (other.agent, cell.agent) in net.world.program.rules
    faces_effect = cell.agent in (ERA, DUP, SCOPE, NARROW) and other.agent is EFFECT
    return is_right_of_a_rule, cell.agent is REQUEST, faces_effect, cell.node


def resend(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """REMOTE/resend: A packet is on its way; at most `--duplicates` times in a run.
    => So is a copy of it.
    """
    if not net.faults_left.duplicates or packet.lost:
        return

    def fire(net: Net) -> None:
        net.faults_left = net.faults_left.less("duplicates")
        _send(net, packet)

    yield Transition("REMOTE/resend", (packet.payload,), fire, choice, packet=packet)


def lose(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """REMOTE/lose: A packet is on its way; at most `--losses` times in a run.
    => It is lost.
    """
    if not net.faults_left.losses or packet.lost:
        return

    def fire(net: Net) -> None:
        net.faults_left = net.faults_left.less("losses")
        _mark(net, packet, lost=True)

    yield Transition("REMOTE/lose", (packet.payload,), fire, choice, packet=packet)


def retransmit(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """REMOTE/retransmit: A packet is lost, and neither of its ends is cut off.
    => It is on its way again.
    """
    if not packet.lost or not net.world.safeguards.retransmission or _is_cut_off(net, packet):
        return
    fire = partial(_mark, packet=packet, lost=False)
    yield Transition("REMOTE/retransmit", (packet.payload,), fire, choice, packet=packet)


def is_lost_for_good(net: Net, cell: Cell) -> bool:
    return not net.world.safeguards.retransmission and all(
        each.lost for each in net.packets.get(cell.name, ())
    )


def miss(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """RECV/unreachable: A packet is on its way to or from a node that is cut off.
    => It is lost.
    """
    if packet.lost or not _is_cut_off(net, packet):
        return
    fire = partial(_mark, packet=packet, lost=True)
    yield Transition("RECV/unreachable", (packet.payload,), fire, choice, packet=packet)


def receive(net: Net, packet: Packet, choice: int) -> Iterator[Transition]:
    """RECV: A packet arrives, and is neither a duplicate nor fenced.
    => Its cell is injected at that node.

    RECV/duplicate: A packet arrives whose `(wire, seq)` has arrived before.
    => It is dropped.

    RECV/fenced: A packet arrives whose epoch is older than the cell's lease.
    => It is dropped.
    """
    if packet.lost or _is_cut_off(net, packet):
        return
    rule: RuleId = "RECV"
    if net.world.safeguards.dedup and is_duplicate(net, packet):
        rule = "RECV/duplicate"
    elif net.world.safeguards.fencing and is_stale(net, packet):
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
    """MIGRATE: Any cell with an owner; at most `--migrations` times in a run.
    => Another of the program's nodes owns it, under the next epoch. The old owner, which may only have been
    paused, writes its own copy back under the old epoch, as a packet.
    """
    if not net.faults_left.migrations or cell.in_flight:
        return
    late_write = _packet(net, cell, cell.node)

    def fire(node: str, net: Net) -> None:
        net.faults_left = net.faults_left.less("migrations")
        net.epochs = {**net.epochs, cell.name: late_write.epoch + 1}
        net.replace(structs.replace(cell, node=node, sent=cell.sent + 1))
        _send(net, late_write)

    for choice, node in enumerate(nodes):
        if node != cell.node:
            lease = structs.replace(late_write, epoch=late_write.epoch + 1, destination=node)
            yield Transition("MIGRATE", (cell,), partial(fire, node), choice, packet=lease)


def partition(net: Net, node: str, choice: int) -> Iterator[Transition]:
    """PARTITION: Any node; at most `--partitions` times in a run.
    => It is cut off from the others.
    """
    if not net.faults_left.partitions or node in net.cut_off:
        return

    def fire(net: Net) -> None:
        net.faults_left = net.faults_left.less("partitions")
        net.cut_off |= {node}
        net.touched += (INTERFACE, *net.packets)

    yield Transition("PARTITION", (net.cells[INTERFACE],), fire, choice)


def heal(net: Net, node: str, choice: int) -> Iterator[Transition]:
    """HEAL: A node is cut off.
    => It no longer is.
    """
    if node not in net.cut_off:
        return

    def fire(net: Net) -> None:
        net.cut_off -= {node}
        net.touched += (INTERFACE, *net.packets)

    yield Transition("HEAL", (net.cells[INTERFACE],), fire, choice)


def crash(net: Net, node: str, choice: int) -> Iterator[Transition]:
    """CRASH: Any node; at most `--crashes` times in a run.
    => It restarts from its log, with all its cells. Packets to it are lost, and those from it are sent again.
    Each call under way there that is not `idempotent` is *in doubt*: it may also fail with `"In doubt"`,
    performed or not, as when a person gives up on it.
    """
    if not net.faults_left.crashes:
        return

    def fire(net: Net) -> None:
        for cell in [cell for cell in net.members() if cell.node == node and may_be_doubted(net, cell)]:
            net.replace(structs.replace(cell, in_doubt=True))
        for packet in [packet for packets in net.packets.values() for packet in packets if not packet.lost]:
            if packet.destination == node:
                _mark(net, packet, lost=True)
            elif packet.payload.node == node:
                _send(net, packet)
        net.faults_left = net.faults_left.less("crashes")

    yield Transition("CRASH", (net.cells[INTERFACE],), fire, choice)


def may_be_doubted(net: Net, cell: Cell) -> bool:
    """After a crash, an idempotent call is just sent again under the same key."""
    if not net.faults_left.crashes or cell.agent is not PENDING or cell.hung or cell.in_doubt:
        return False
    return cell.data["op"] in net.world.program.unrepeatable_ops


def _is_cut_off(net: Net, packet: Packet) -> bool:
    ends = {packet.payload.node, packet.destination}
    return len(ends) > 1 and not net.cut_off.isdisjoint(ends)


def _mark(net: Net, packet: Packet, *, lost: bool) -> None:
    packets = list(net.packets[packet.wire])
    packets[packets.index(packet)] = structs.replace(packet, lost=lost)
    net.packets[packet.wire] = tuple(packets)
    net.touched.append(packet.wire)


def _packet(net: Net, cell: Cell, destination: str) -> Packet:
    return Packet(cell.name, cell.sent, net.epochs.get(cell.name, 0), destination, cell)


def _send(net: Net, packet: Packet) -> None:
    net.packets[packet.wire] = (*net.packets.get(packet.wire, ()), packet)
    net.touched.append(packet.wire)


def _take(net: Net, packet: Packet) -> None:
    others = list(net.packets.pop(packet.wire))
    others.remove(packet)
    if others:
        net.packets[packet.wire] = tuple(others)
        net.touched.append(packet.wire)
    # The receiver remembers a (wire, seq) for as long as a copy of it may come.
    seen = {(packet.wire, packet.seq)}
    may_come = any(other.seq == packet.seq for other in others)
    net.delivered = net.delivered | seen if may_come else net.delivered - seen


def _inject(net: Net, packet: Packet) -> None:
    awaited = net.cells.get(packet.wire)
    if awaited and awaited.in_flight:
        net.replace(structs.replace(awaited, node=packet.destination, in_flight=False))
    else:  # its wires already hold the first copy, or are gone: the net is no longer linear
        net.second_copies += (packet,)
