"""The nodes of one net. Each is told again and again what it is to hold, so it may restart at any time."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import Any

from msgspec import structs

from ainet_impl.cluster.endings import Ending
from ainet_semantics.files.diagnostics import InputError, listing, quote
from ainet_semantics.ir.limits import Cutoff

from .. import orders
from ..bus import Bus
from ..directory import running_nodes, staying
from ..orders import (
    Collected,
    Description,
    Done,
    Duty,
    Job,
    Migrate,
    Moved,
    Offer,
    Seat,
    Standing,
    node_subject,
)
from .seating import Seating

_BEAT = 0.25  # seconds between two orders to a node
_REPLY_SECONDS = 1.0
_WARNING_SECONDS = 3
_logger = logging.getLogger("ainet")


@dataclass(eq=False)
class Hand:
    seat: Seat
    token: int = 0
    folder: str = ""  # the identity of its node's logs, from its first answer
    has_begun: bool = False
    offers: dict[str, Offer] = field(default_factory=dict)
    calls: int = 0  # under way
    is_draining: bool = False
    is_lost: bool = False
    is_waited_for: bool = False
    silent_since: float | None = None  # from the first order that went unanswered
    poke: asyncio.Event = field(default_factory=asyncio.Event)


class Crew:
    """`on_problem` is told why the run cannot go on, and which hand is lost."""

    def __init__(
        self, bus: Bus, run: str, job: Job, seating: Seating, on_problem: Callable[[str, Hand], None]
    ) -> None:
        self.net = os.urandom(12).hex()
        self.hands: dict[str, Hand] = {}  # by node
        self.problem = ""
        self._bus, self._run, self._job, self._seating, self._on_problem = bus, run, job, seating, on_problem
        self._posts: list[tuple[Hand, Duty]] = []  # by site
        self._addresses, self._serials = count(), count()
        self._tasks: list[asyncio.Task[None]] = []
        self._requested: dict[Migrate, asyncio.Task[None]] = {}
        self._endings: dict[int, Ending] = {}  # by site
        self._news = asyncio.Condition()
        self._moving = asyncio.Lock()

    async def muster(self, nodes: Mapping[str, Description]) -> None:
        """Returns when every site runs."""
        seats = self._seating.first_seats(nodes)
        self._posts = [(self._hand(node), Duty(site, 0)) for site, node in enumerate(seats)]
        self._cover_ops(nodes, [nodes[node] for node in seats])
        await self._until(lambda: self._is_settled)
        offered = {op for each in self.hands.values() for op in each.offers}
        if missing := [op for op in self._job.ops if op not in offered]:  # a node has restarted meanwhile
            raise Cutoff(f"no node has a handler for {listing(missing)} any more")
        self._spawn(self._follow_drains())

    def hand_for(self, site: int, op: str) -> Hand:
        """The one that holds the site, if it can; and none that is leaving, if another can."""
        able = (each for each in (self._posts[site][0], *self.hands.values()) if op in each.offers)
        return min(able, key=lambda each: each.is_draining)

    async def migrate(self, request: Migrate) -> Moved:
        """It answers soon, to be asked again. So whoever asks can tell a long move from a dead driver."""
        if request not in self._requested:
            site = self._seating.locations.index(request.location)
            self._requested[request] = self._spawn(self._move(site, request.node))
        if (await asyncio.wait([self._requested[request]], timeout=_BEAT))[1]:
            return Moved("moving")
        self._requested.pop(request, None)
        return Moved("ended" if self.problem else "moved")

    async def endings(self) -> list[Ending]:
        async with self._moving:
            for post in self._posts:
                self._spawn(self._collect(*post))
            await self._until(lambda: len(self._endings) == len(self._posts))
        return [self._endings[site] for site in range(len(self._posts))]

    async def dismiss(self, *, keep_logs: bool) -> None:
        await self._tell_of("the run has ended")
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(
            *(self._release(each, keep_logs or each.is_lost) for each in self.hands.values())
        )

    @property
    def _is_settled(self) -> bool:
        return all(duty.has_begun for _, duty in self._posts) and all(
            each.has_begun for each in self.hands.values()
        )

    def _hand(self, node: str) -> Hand:
        if node not in self.hands:
            self.hands[node] = Hand(Seat(node, self.net, f"p{next(self._addresses)}"))
            self._spawn(self._instruct(self.hands[node]))
        return self.hands[node]

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    def _cover_ops(self, nodes: Mapping[str, Description], enlisted: list[Description]) -> None:
        for op in self._job.ops:
            if not any(op in each.ops for each in enlisted) and (node := self._seating.provider(op, nodes)):
                self._hand(node)
                enlisted.append(nodes[node])

    async def _until(self, holds: Callable[[], bool]) -> None:
        async with self._news:
            await self._news.wait_for(lambda: self.problem or holds())
        if self.problem:
            raise Cutoff(self.problem)

    async def _tell_of(self, problem: str = "") -> None:
        self.problem = self.problem or problem
        async with self._news:
            self._news.notify_all()

    async def _move(self, site: int, node: str) -> None:
        async with self._moving:
            hand, duty = self._posts[site]
            if hand.seat.node == node or self.problem:
                return
            target = self._hand(node)
            self._posts[site] = target, Duty(site, duty.moves + 1, hand.seat)
            target.poke.set()
            with suppress(Cutoff):
                await self._until(lambda: self._is_settled)
            hand.poke.set()

    async def _follow_drains(self) -> None:
        """A site that has nowhere to go stays, and its node with it."""
        with suppress(Cutoff):
            while not self.problem:
                await self._until(lambda: any(each.is_draining for each in self.hands.values()))
                with suppress(InputError):
                    nodes = staying(await running_nodes(self._bus))
                    for site in range(len(self._posts)):
                        if self._posts[site][0].is_draining and (
                            node := self._seating.next_seat(site, nodes)
                        ):
                            await self._move(site, node)
                    self._cover_ops(nodes, [nodes[name] for name in self.hands if name in nodes])
                await asyncio.sleep(_BEAT)

    def _duties_of(self, hand: Hand) -> list[Duty]:
        """A site that has left stays among them until it runs elsewhere, as its log is needed."""
        held = [duty for holder, duty in self._posts if holder is hand]
        leaving = (duty for _, duty in self._posts if duty.source == hand.seat)
        return [*held, *(Duty(duty.site, duty.moves - 1, None, True) for duty in leaving)]

    def _is_needed(self, hand: Hand) -> bool:
        """One that is leaving cannot stand in for one that stays."""
        others = (each for each in self.hands.values() if each.is_draining <= hand.is_draining)
        elsewhere = {op for each in others if each is not hand for op in each.offers}
        return bool(
            not hand.has_begun or hand.calls or self._duties_of(hand) or hand.offers.keys() - elsewhere
        )

    async def _instruct(self, hand: Hand) -> None:
        lacks_job = False
        while self._is_needed(hand):
            hand.poke.clear()
            duties = self._duties_of(hand)
            order = orders.Order(
                self._run,
                hand.seat,
                next(self._serials),
                duties,
                hand.has_begun,
                hand.folder,
                sorted(hand.offers),
                self._job if lacks_job else None,
            )
            lacks_job = False  # it may take longer to arrive than a reply is waited for
            standing = await self._bus.ask(node_subject(hand.seat.node), order, Standing, _REPLY_SECONDS)
            if standing and standing.token >= hand.token:
                hand.silent_since, hand.is_waited_for = None, False
                hand.token, hand.folder = standing.token, hand.folder or standing.folder
                if lacks_job := standing.lacks_job:
                    continue
                self._take(hand, standing)
                problem = standing.problem and f"on the node {quote(hand.seat.node)}, {standing.problem}"
            else:
                problem = self._mind_silence(hand)
            if problem:
                # Its calls may still end, if it is only a site that has reached a bound.
                hand.is_lost = not standing or not standing.makes_calls
                self._on_problem(problem, hand)
            await self._tell_of(problem)
            if hand.is_lost:
                return
            if not standing or problem or all(each.has_begun for each in self._duties_of(hand)):
                with suppress(TimeoutError):
                    async with asyncio.timeout(_BEAT):
                        await hand.poke.wait()
        del self.hands[hand.seat.node]
        await self._release(hand, keeps_logs=False)

    def _take(self, hand: Hand, standing: Standing) -> None:
        hand.has_begun, hand.is_draining = True, standing.is_draining
        hand.offers |= standing.offers  # a node that cannot go on offers none, but calls may be on their way
        for site, moves in standing.running:
            holder, duty = self._posts[site]
            if holder is hand and duty.moves == moves:
                self._posts[site] = hand, structs.replace(duty, source=None, has_begun=True)

    def _mind_silence(self, hand: Hand) -> str:
        """Not since its last answer: it may be this process that has stood still."""
        hand.silent_since = hand.silent_since or monotonic()
        node, seconds = quote(hand.seat.node), monotonic() - hand.silent_since
        what = f"the node {node}" if self._bus.is_connected else f"the server at {self._bus.url}"
        if seconds > self._job.patience:
            return f"{what} has not answered for {self._job.patience:g} s"
        if seconds > _WARNING_SECONDS and not hand.is_waited_for:
            hand.is_waited_for = True
            _logger.warning("Waiting up to %g s for %s.", self._job.patience, what)
        return ""

    async def _collect(self, hand: Hand, duty: Duty) -> None:
        request = orders.Collect(hand.seat, duty.site, duty.moves)
        collected = await self._bus.insist(node_subject(hand.seat.node), request, Collected)
        if collected.ending:
            self._endings[duty.site] = collected.ending
        await self._tell_of(collected.problem)

    async def _release(self, hand: Hand, keeps_logs: bool) -> None:
        """A node that misses this lets go by itself, later."""
        request = orders.Release(self._run, hand.seat, keeps_logs)
        for _ in range(1 if hand.is_lost else 3):
            if await self._bus.ask(node_subject(hand.seat.node), request, Done, _REPLY_SECONDS):
                return
            await asyncio.sleep(_BEAT)
