"""A hub, joined to its crew: its packets, and the calls that it has nodes make."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

from ainet_impl.cluster.hub import Hub
from ainet_impl.cluster.wires import messages
from ainet_impl.cluster.wires.channels import Channels
from ainet_impl.cluster.wires.messages import HUB, Ended, Outbox, Packet, Status
from ainet_impl.runtime.handlers import Request
from ainet_impl.runtime.plain import from_plain
from ainet_semantics.files import json_text
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run

from .. import orders
from ..bus import Bus
from ..orders import Description, Job, Migrate, Offer, cluster_error, member_subject
from .crew import Crew, Hand
from .seating import Seating

_TICK = 0.05  # seconds


class Driver:
    hub: Hub

    def __init__(self, bus: Bus, program: Program, run: str, job: Job) -> None:
        self.program = program
        self.wake: Callable[[], None] = lambda: None
        self.crew = Crew(bus, run, job, Seating(program, run, job.ops), self._on_problem)
        self.has_lost_calls = False
        self._bus, self._job = bus, job
        self._channels = Channels(self.crew.net, HUB, monotonic)
        self._calls: dict[str, tuple[Hand, asyncio.Future[Ended]]] = {}  # by job
        self._for_performers = Outbox()
        self._has_hub = False

    def new_hub(self, **options: Any) -> Hub:
        self.hub = Hub(self.program, self._channels, is_traced=self._job.is_traced, **options)
        self.hub.stopped, self._has_hub = self.crew.problem, True
        return self.hub

    def offer(self, op: str) -> Offer:
        """The most modest of its nodes'."""
        offers = [each.offers[op] for each in self.crew.hands.values() if op in each.offers]
        limits = [each.concurrency for each in offers if each.concurrency]
        return Offer(min(limits, default=None), any(each.is_human for each in offers))

    def send_decisions(self) -> None:
        self._transmit(self.hub.decisions())

    async def finished(self) -> Run:
        self.hub.endings = await self.crew.endings()
        return self.hub.finished()

    def perform(self, request: Request) -> asyncio.Future[Ended]:
        hand = self.crew.hand_for(self.hub.waiting.sites_of_jobs[request.job], request.op)
        ended = asyncio.get_running_loop().create_future()
        self._calls[request.job] = hand, ended
        hand.calls += 1
        data = messages.pack([from_plain(request.input), *request.reserved])
        self._tell(hand, messages.Perform(request.job, request.op, request.key, data))
        if hand.is_lost:
            self.lose_calls(hand)
        return ended

    def stop(self, job: str) -> None:
        if job in self._calls:
            self._tell(self._calls[job][0], messages.Stop(job))

    def lose_calls(self, hand: Hand | None = None) -> None:
        """Wait no more for those of this hand, or for any."""
        for job in [job for job, (holder, _) in self._calls.items() if hand in (None, holder)]:
            self.has_lost_calls = True
            self._end(Ended(job, "lost"))

    def hear(self, signal: Packet | Status) -> None:
        if not self._has_hub:
            return
        if isinstance(signal, Status):
            self.hub.hear(signal)
        elif self._channels.accept(signal):
            for packet in self._channels.due():
                self._channels.note(packet)
                self.hub.take(packet)
                for message in (each for each in packet.messages if isinstance(each, Ended)):
                    self._end(message)
        self.wake()

    async def resend_for_ever(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            for packet in self._channels.overdue():
                self._bus.send_packet(packet)
            self.wake()

    def _tell(self, hand: Hand, message: messages.Message) -> None:
        """The calls of one turn of the event loop share a packet, and so a write."""
        if not self._for_performers:
            asyncio.get_running_loop().call_soon(
                lambda: self._transmit(self._channels.number(self._for_performers, 0))
            )
        self._for_performers[hand.seat.address].append(message)

    def _transmit(self, packets: list[Packet]) -> None:
        for packet in packets:
            self._bus.send_packet(self._channels.stamped(packet))

    def _end(self, ended: Ended) -> None:
        if ended.job in self._calls:
            hand, future = self._calls.pop(ended.job)
            hand.calls -= 1
            future.set_result(ended)

    def _on_problem(self, problem: str, hand: Hand) -> None:
        if self._has_hub:
            self.hub.stopped = self.hub.stopped or problem
        if hand.is_lost:
            self.lose_calls(hand)
        self.wake()


@asynccontextmanager
async def driving(
    bus: Bus,
    nodes: Mapping[str, Description],
    program: Program,
    run: str,
    ops: Collection[str],
    **job: Any,
) -> AsyncIterator[Driver]:
    """With all its sites running. `ops` are those that nodes serve, and `job` is the rest of a Job."""
    driver = Driver(bus, program, run, Job(json_text.encode(program.document).decode(), sorted(ops), **job))
    net, has_ended_well = driver.crew.net, False
    await bus.listen(member_subject(net, HUB), Packet | Status, driver.hear)
    resending = asyncio.create_task(driver.resend_for_ever())
    try:
        try:
            await driver.crew.muster(nodes)
        except Cutoff as cutoff:
            has_ended_well = True
            raise cluster_error("E-CLUSTER-02", f"the run cannot start: {cutoff}", "mend that node") from None
        await bus.listen(orders.driver_subject(net), Migrate, driver.crew.migrate)
        yield driver
        has_ended_well = not driver.has_lost_calls
    finally:
        resending.cancel()
        # An answer that is not in the run's log may still be in a node's.
        await driver.crew.dismiss(keep_logs=not has_ended_well)
