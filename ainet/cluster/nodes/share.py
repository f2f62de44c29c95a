"""A node's share of one net: its performer, and the sites that the driver has given it."""

from __future__ import annotations

import asyncio
import logging
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

from ainet_impl.cluster.performer import Performer
from ainet_impl.cluster.placement import locations
from ainet_impl.cluster.sites.site import Site
from ainet_impl.cluster.wires.logs import Fenced, Logs, MemberLog
from ainet_impl.cluster.wires.member import Member
from ainet_impl.cluster.wires.messages import Packet
from ainet_impl.runtime.handlers import Human
from ainet_semantics.files import loader
from ainet_semantics.files.diagnostics import InputError, listing
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.source import Source

from ...durable.binding import Handlers, bind_those_known
from .. import orders
from ..bus import Bus
from ..orders import Collect, Collected, Duty, Fetch, Job, Offer, Order, Page, Seat, Standing, member_subject
from .tenancy import Tenancy

T = TypeVar("T")

CALLS = "calls"  # the end of the name of a performer's log
LOST_LOG = "it has lost its log of this run"
_LEAST_MEMORY = 5  # seconds for which a silent driver is remembered, however short its patience
_LONGEST_REPLY = 0.2  # seconds that the reply to an order waits for sites to start
_logger = logging.getLogger("ainet")


def log_name(seat: Seat, member: str = "") -> str:
    return f"{seat.net}-{seat.address}-{member}"


def _site_log(key: tuple[int, int]) -> str:
    return f"{key[0]}-{key[1]}"


class Share:
    """`on_fenced` is called if a log finds that another process has become this node."""

    def __init__(
        self,
        bus: Bus,
        logs: Logs,
        token: int,
        handlers: Handlers,
        order: Order,
        on_fenced: Callable[[], None],
    ) -> None:
        assert order.job
        self.run, self.seat = order.run, order.seat
        self.problem = ""
        self.offers: dict[str, Offer] = {}
        self.performer = Performer({})
        self._bus, self._logs, self._token, self._on_fenced = bus, logs, token, on_fenced
        self._job: Job = order.job
        self._serial, self._heard_at = -1, monotonic()
        self._tenancies: dict[tuple[int, int], Tenancy] = {}  # by site and moves
        self._tasks: dict[tuple[int, int] | None, asyncio.Task[None]] = {}
        self._open_logs: dict[str, MemberLog] = {}
        self._calls: Member | None = None
        self._is_listening = asyncio.Event()
        self._guarded(self._begin, handlers, order)

    @property
    def is_forgotten(self) -> bool:
        """Its driver has given up by now, or died."""
        silence = monotonic() - self._heard_at
        return silence > max(2 * self._job.patience, _LEAST_MEMORY) and not self.calls_under_way

    @property
    def calls_under_way(self) -> int:
        return len(self.performer.open) if self._makes_calls else 0

    @property
    def running(self) -> list[tuple[int, int]]:
        return [key for key, tenancy in self._tenancies.items() if tenancy.is_running.is_set()]

    @property
    def _makes_calls(self) -> bool:
        return None in self._tasks and not self._tasks[None].done()

    def standing(self, *, is_draining: bool) -> Standing:
        return Standing(
            self._token,
            is_draining,
            offers=self.offers,
            running=self.running,
            makes_calls=self._makes_calls,
            problem=self.problem,
        )

    def summary(self) -> orders.Share:
        held = [self._locations[site] for site, _ in self.running]
        return orders.Share(self.seat.net, self.run, held, self.calls_under_way)

    async def obey(self, order: Order) -> None:
        self._heard_at = monotonic()
        if order.serial <= self._serial or self.problem:
            return
        self._serial = order.serial
        duties = {(duty.site, duty.moves): duty for duty in order.duties}
        for key in self._tenancies.keys() - duties.keys():
            self._evict(key)
        for key in duties.keys() - self._tenancies.keys():
            self._guarded(self._take_in, duties[key])
        starting = [
            self._tenancies[key] for key in duties if key in self._tenancies and not duties[key].has_begun
        ]
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_REPLY):
                for event in (self._is_listening, *(each.is_running for each in starting)):
                    await event.wait()

    def fetch(self, request: Fetch) -> Page | None:
        key = request.site, request.moves
        if self.problem or key not in self._tenancies:
            return None
        if request.hands_over:
            self._tasks[key].cancel()
            self._guarded(self._tenancies[key].leave)
        return None if self.problem else self._guarded(self._tenancies[key].page, request.start)

    def collect(self, request: Collect) -> Collected | None:
        tenancy = self._tenancies.get((request.site, request.moves))
        if not (tenancy and tenancy.is_running.is_set()):
            return None
        return Collected(self._guarded(tenancy.site.ending), self.problem)

    def tick(self) -> None:
        if self._calls and self._is_listening.is_set():
            self._calls.resend()
        for tenancy in self._tenancies.values():
            tenancy.tick()

    def keep_only_calls(self) -> None:
        """It is forgotten as soon as they have ended."""
        self._heard_at = -math.inf
        for key in list(self._tenancies):
            self._evict(key)

    async def close(self) -> None:
        tasks = [*self._tasks.values(), *self.performer.abandon()]
        for task in self._tasks.values():
            task.cancel()
        for log in self._open_logs.values():
            log.close()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _begin(self, handlers: Handlers, order: Order) -> None:
        self._program = loader.load(Source("<the run's program>", self._job.program))
        self._locations = locations(self._program)
        bindings = bind_those_known(
            self._program, {op: handlers[op] for op in self._job.ops if op in handlers}
        )
        if missing := [op for op in order.ops if op not in bindings]:
            raise Cutoff(f"it no longer has a handler for {listing(missing)}")
        self.offers = {
            op: Offer(each.handler.concurrency, isinstance(each.handler, Human))
            for op, each in bindings.items()
        }
        self.performer = Performer(bindings)
        log = self._open_log(CALLS, may_be_new=not order.has_begun)
        self._calls = Member(self.seat.net, self.seat.address, self.performer, log, self._bus.send_packet)
        self._calls.channels.epoch = 0, self._token
        self._spawn(None, self._make_calls(self._calls))

    async def _make_calls(self, member: Member) -> None:
        subscription = await self._bus.listen(
            member_subject(self.seat.net, self.seat.address), Packet, member.accept
        )
        try:
            await member.catch_up()
            self.performer.go_live(member.post)
            self._is_listening.set()
            await member.run(lambda: None)
        finally:
            await self._bus.stop_listening(subscription)

    def _take_in(self, duty: Duty) -> None:
        job, key = self._job, (duty.site, duty.moves)
        log = self._open_log(_site_log(key), may_be_new=not duty.has_begun)
        bounds: dict[str, Any] = {
            "max_steps": job.max_steps,
            "max_cells": job.max_cells,
            "threads": job.threads,
        }
        site = Site(self._program, duty.site, is_traced=job.is_traced, **bounds)
        self._tenancies[key] = Tenancy(
            self._bus, self.seat.net, duty, site, log, self._token, self._bus.send_packet
        )
        self._spawn(key, self._tenancies[key].stay())

    def _open_log(self, name: str, *, may_be_new: bool) -> MemberLog:
        log = self._logs.open(self.run, log_name(self.seat, name), may_be_new=may_be_new)
        if log is None:
            raise Cutoff(LOST_LOG)
        self._open_logs[name] = log
        return log

    def _evict(self, key: tuple[int, int]) -> None:
        del self._tenancies[key]
        self._tasks.pop(key).cancel()
        name = _site_log(key)
        self._open_logs.pop(name).close()
        self._logs.remove(self.run, log_name(self.seat, name))

    def _spawn(self, key: tuple[int, int] | None, work: Coroutine[Any, Any, None]) -> None:
        task = self._tasks[key] = asyncio.create_task(work)
        task.add_done_callback(lambda task: task.cancelled() or self._guarded(task.result))

    def _guarded(self, work: Callable[..., T], *arguments: Any) -> T | None:
        """What goes wrong with one net stops that net, and not the node."""
        try:
            return work(*arguments)
        except Fenced:
            self.problem = "another process has become this node"
            self._on_fenced()
        except Cutoff as cutoff:
            self.problem = self.problem or str(cutoff)
        except InputError as error:
            self.problem = self.problem or "; ".join(each.message for each in error.diagnostics)
        except Exception as error:
            _logger.exception("A run has failed on this node")
            self.problem = (
                self.problem or f"it has failed with {type(error).__name__}; its own output has more"
            )
        return None
