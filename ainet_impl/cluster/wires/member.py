"""A site or a performer, made durable: log what has come, act on it, send. Its log alone brings it back."""

from __future__ import annotations

import asyncio
import zlib
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import Protocol

import msgspec

from ainet_semantics.ir.limits import Cutoff

from .channels import Channels
from .logs import MemberLog, Turn
from .messages import Message, Outbox, Packet

_SLICE = 0.02  # seconds for which a replay keeps the event loop


class Machine(Protocol):
    outbox: Outbox
    clock: int

    def take(self, packets: Sequence[Packet]) -> Iterator[None]: ...


class Member:
    def __init__(
        self, net: str, address: str, machine: Machine, log: MemberLog, transmit: Callable[[Packet], None]
    ) -> None:
        self.channels = Channels(net, address, monotonic)
        self.log = log
        self.is_busy = False
        self._net, self._address, self._machine, self._transmit = net, address, machine, transmit
        self._turns = self._checksum = 0
        self._own: list[Message] = []
        self._wake = asyncio.Event()

    def accept(self, packet: Packet) -> None:
        if self.channels.accept(packet):
            self._wake.set()

    def post(self, message: Message) -> None:
        """From the world outside, to itself."""
        self._own.append(message)
        self._wake.set()

    def resend(self) -> None:
        for packet in self.channels.overdue():
            self._transmit(packet)

    async def catch_up(self) -> None:
        """With its log. It sends nothing."""
        pause_at = monotonic() + _SLICE
        while turns := self.log.page(self._turns):
            for turn in turns:
                if turn.packets and turn.sent_before != self._checksum:
                    raise Cutoff("its log was written by a release that sends other packets")
                await self._take(turn)
                if monotonic() > pause_at:
                    await asyncio.sleep(0)
                    pause_at = monotonic() + _SLICE

    async def run(self, at_rest: Callable[[], None]) -> None:
        """For ever, once it has caught up."""
        self.channels.hurry()
        self.resend()
        while True:
            self._wake.clear()
            packets = self.channels.due()
            if self._own:
                packets.append(Packet(self._net, (self._address, self._address), 0, 0, self._own))
                self._own = []
            if packets:
                self.log.append(turn := Turn(packets, self._checksum))
                for packet in await self._take(turn):
                    self._transmit(self.channels.stamped(packet))
                await asyncio.sleep(0)
            else:
                at_rest()
                await self._wake.wait()

    async def _take(self, turn: Turn) -> list[Packet]:
        self._turns += 1
        if not turn.packets:
            return []
        self.is_busy = True
        for packet in turn.packets:
            if packet.seq:
                self.channels.note(packet)
        for _ in self._machine.take(turn.packets):
            await asyncio.sleep(0)
        packets = self.channels.number(self._machine.outbox, self._machine.clock)
        self._checksum = zlib.crc32(msgspec.json.encode(packets), self._checksum)
        self.is_busy = False
        return packets
