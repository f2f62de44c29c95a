"""A site's stay on one node: it arrives or recovers, runs, and perhaps moves on."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from time import monotonic

from ainet_impl.cluster.placement import locations
from ainet_impl.cluster.sites.site import Site
from ainet_impl.cluster.wires.logs import MemberLog, Turn
from ainet_impl.cluster.wires.member import Member
from ainet_impl.cluster.wires.messages import HUB, Packet, Status
from ainet_semantics.ir.limits import Cutoff

from ..bus import Bus
from ..orders import Duty, Fetch, Page, member_subject, node_subject

_SHORT_TAIL = 16  # turns; with no more left to copy, the site is stopped and handed over
_MOST_ROUNDS = 8  # of copying all there is, if the tail stays longer
_STATUSES_A_SECOND = 1_000  # the most that the turns of all sites together send the hub
_STATUS_INTERVAL = 0.25  # seconds, with no turn


class Tenancy:
    def __init__(
        self,
        bus: Bus,
        net: str,
        duty: Duty,
        site: Site,
        log: MemberLog,
        token: int,
        send: Callable[[Packet], None],
    ) -> None:
        self.site = site
        self.is_running = asyncio.Event()
        self.member = Member(net, str(duty.site), site, log, send)
        self.member.channels.epoch = duty.moves, token
        self._bus, self._net, self._duty, self._log = bus, net, duty, log
        self._status_at = 0.0
        self._status_delay = len(locations(site.program)) / _STATUSES_A_SECOND
        self._status_timer: asyncio.TimerHandle | None = None

    @property
    def has_left(self) -> bool:
        return self._last_move() == self._duty.moves

    async def stay(self) -> None:
        """Until it is cancelled."""
        if self.has_left:
            return
        # It listens from the start, so that what is sent while it moves need not be sent again.
        subscription = await self._bus.listen(
            member_subject(self._net, str(self._duty.site)), Packet, self.member.accept
        )
        try:
            await self.member.catch_up()
            if self._duty.source:
                await self._copy_from_source()
            self.is_running.set()
            await self.member.run(self._report_soon)
        except Cutoff:
            self._report()  # how far it has come
            raise
        finally:
            self.is_running.clear()
            await self._bus.stop_listening(subscription)

    def tick(self) -> None:
        if self.is_running.is_set():
            self.member.resend()
            if monotonic() > self._status_at + _STATUS_INTERVAL:
                self._report()

    def leave(self) -> None:
        """Its task must be cancelled along with this."""
        self.is_running.clear()
        if not self.has_left:
            self._log.append(Turn(leaves=self._duty.moves))

    def page(self, start: int) -> Page:
        turns = self._log.page(start)
        return Page(turns, len(self._log) - start - len(turns))

    async def _copy_from_source(self) -> None:
        """The site goes on there until little is left to copy, so its pause does not grow with its past."""
        duty, rounds, hands_over = self._duty, 0, False
        assert duty.source
        has_arrived = any(turn.leaves == duty.moves - 1 for turn in self._log.turns())
        while not has_arrived:
            request = Fetch(duty.source, duty.site, duty.moves - 1, len(self._log), hands_over)
            page = await self._bus.insist(node_subject(duty.source.node), request, Page)
            self._log.extend(page.turns)
            await self.member.catch_up()
            has_arrived = self._last_move() == duty.moves - 1
            rounds += not page.left
            hands_over |= not page.left and (len(page.turns) <= _SHORT_TAIL or rounds >= _MOST_ROUNDS)

    def _last_move(self) -> int | None:
        return self._log.page(len(self._log) - 1)[0].leaves if len(self._log) else None

    def _report_soon(self) -> None:
        """One status stands for a burst of turns."""
        if not self._status_timer:
            self._status_timer = asyncio.get_running_loop().call_later(self._status_delay, self._report)

    def _report(self) -> None:
        self._status_at, self._status_timer = monotonic(), None
        counts = None if self.member.is_busy else self.member.channels.counts()
        self._bus.send(
            member_subject(self._net, HUB), Status(str(self._duty.site), self.site.interactions, counts)
        )
