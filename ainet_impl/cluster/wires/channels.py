"""Sequence numbers, acknowledgements and resending, between one member and each of the others."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from .messages import Outbox, Packet

FIRST_WAIT = 0.25  # seconds until a packet is sent again; each further wait is twice as long
LONGEST_WAIT = 2.0
_RESENT_AT_ONCE = 512


@dataclass(slots=True)
class _Channel:
    sent: int = 0
    acknowledged: int = 0
    unacknowledged: deque[Packet] = field(default_factory=deque)
    resend_at: float = 0
    wait: float = FIRST_WAIT
    received: int = 0
    early: dict[int, Packet] = field(default_factory=dict)
    owes_ack: bool = False
    epoch: tuple[int, int] = (0, 0)


class Channels:
    """A packet counts as received once it is `note`d, which a member does when it is in its log."""

    def __init__(self, net: str, address: str, now: Callable[[], float]) -> None:
        self.epoch = (0, 0)
        self._net, self._address, self._now = net, address, now
        self._channels: defaultdict[str, _Channel] = defaultdict(_Channel)

    def accept(self, packet: Packet) -> bool:
        """Whether it is new."""
        channel = self._channels[packet.wire[0]]
        if packet.epoch < channel.epoch:
            return False
        if packet.epoch > channel.epoch:  # a new owner may have missed what its forerunner was sent
            channel.epoch, channel.wait = packet.epoch, FIRST_WAIT
            channel.resend_at = min(channel.resend_at, self._now() + FIRST_WAIT)
        self._acknowledge(channel, packet.ack)
        if not packet.seq:
            return False
        if packet.seq <= channel.received or packet.seq in channel.early:
            channel.owes_ack = True
            return False
        channel.early[packet.seq] = packet
        return True

    def due(self) -> list[Packet]:
        """Those that come next, in order."""
        due = []
        for channel in self._channels.values():
            seq = channel.received + 1
            while packet := channel.early.get(seq):
                due.append(packet)
                seq += 1
        return due

    def note(self, packet: Packet) -> None:
        channel = self._channels[packet.wire[0]]
        channel.early.pop(packet.seq, None)
        channel.received, channel.owes_ack = packet.seq, True
        self._acknowledge(channel, packet.ack)

    def number(self, outbox: Outbox, clock: int) -> list[Packet]:
        """Empties the outbox into packets, and keeps each until it is acknowledged."""
        packets = []
        for address in sorted(outbox):
            channel = self._channels[address]
            channel.sent += 1
            packets.append(Packet(self._net, (self._address, address), channel.sent, clock, outbox[address]))
            if channel.sent > channel.acknowledged:
                if not channel.unacknowledged:
                    channel.resend_at = self._now() + channel.wait
                channel.unacknowledged.append(packets[-1])
        outbox.clear()
        return packets

    def stamped(self, packet: Packet) -> Packet:
        """As it is to leave now."""
        channel = self._channels[packet.wire[1]]
        packet.ack, packet.epoch, channel.owes_ack = channel.received, self.epoch, False
        return packet

    def overdue(self) -> Iterator[Packet]:
        """What has to be sent again, and the acknowledgements that no packet has carried."""
        now = self._now()
        for address, channel in self._channels.items():
            if channel.unacknowledged and channel.resend_at <= now:
                channel.wait = min(2 * channel.wait, LONGEST_WAIT)
                channel.resend_at = now + channel.wait
                yield from map(self.stamped, list(islice(channel.unacknowledged, _RESENT_AT_ONCE)))
            elif channel.owes_ack:
                yield self.stamped(Packet(self._net, (self._address, address), 0, 0, []))

    def hurry(self) -> None:
        """Make all that is unacknowledged overdue."""
        for channel in self._channels.values():
            channel.resend_at, channel.owes_ack = 0, True

    def counts(self) -> tuple[dict[str, int], dict[str, int]]:
        channels = self._channels.items()
        return (
            {address: each.sent for address, each in channels if each.sent},
            {address: each.received for address, each in channels if each.received},
        )

    def _acknowledge(self, channel: _Channel, ack: int) -> None:
        if ack > channel.acknowledged:
            channel.acknowledged, channel.wait = ack, FIRST_WAIT
            channel.resend_at = self._now() + FIRST_WAIT
            while channel.unacknowledged and channel.unacknowledged[0].seq <= ack:
                channel.unacknowledged.popleft()
