"""The life of a node: take the lease, serve every run that asks, and drain."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from ainet_impl.cluster.wires.logs import Fenced, Logs
from ainet_impl.cluster.wires.messages import Ended
from ainet_impl.runtime.handlers import Handler
from ainet_semantics.files.diagnostics import InputError, file_error, quote
from ainet_semantics.files.disk import FilePath

from ...arguments import require_text, usage_error
from ...durable.binding import Handlers, known_handlers
from .. import orders
from ..bus import Bus, connected
from ..orders import Description, Done, NodeRequest, Order, Recall, Recalled, Seat, Standing, cluster_error
from ..venue import LEASE_SECONDS, require_seconds
from .lease import CutOff, Lease
from .share import CALLS, LOST_LOG, Share, log_name

_TICK = 0.05  # seconds


async def serve(
    name: str,
    cluster: str,
    *,
    handlers: Handlers | None = None,
    config: FilePath | None = None,
    logs: FilePath | None = None,
    lease: float = LEASE_SECONDS,
    drain: asyncio.Event | None = None,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Be the node `name` until it has been drained, by `ain cluster drain` or by setting `drain`.

    Raises InputError if it is cut off, or if another process takes its place.
    """
    require_text(name=name)
    if not name:
        raise usage_error("a node needs a name", "give that of the location that it is to hold")
    require_seconds(lease=lease)
    known = known_handlers(handlers or {}, config)
    default = platformdirs.user_state_path("ainet", appauthor=False) / "nodes" / orders.key_of(name)
    folder, drain = Path(logs or default), drain or asyncio.Event()
    with _explaining(folder):
        kept = Logs(folder, name)
    async with connected(cluster) as bus:
        held = Lease(bus, name, lease)
        if (token := await _unless(drain, held.acquire(kept.latest_token()))) is None:
            return
        try:
            with _explaining(folder):
                kept.take_over(token)
            await _Node(name, bus, kept, token, known, drain).serve(held, lease, on_ready)
        except CutOff:
            raise cluster_error(
                "E-CLUSTER-03",
                f"the node {quote(name)} is cut off: it could not reach {bus.url} for {lease:g} s",
                "start it again with the same --logs, and its runs go on",
            ) from None
        except Fenced:
            raise cluster_error(
                "E-CLUSTER-03",
                f"the node {quote(name)} has lost its lease: another process has taken its place",
                "nothing is lost; start it again only as a standby",
            ) from None
        finally:
            for handler in {id(each): each for each in known.values() if isinstance(each, Handler)}.values():
                await handler.close()


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot use the folder of the logs: {error.strerror}"
        raise file_error(str(folder), "E-FILE-01", message, "check the path and its permissions") from None


async def _unless(event: asyncio.Event, work: Any) -> Any:
    """Its result; or None, if the event comes first."""
    tasks = [asyncio.ensure_future(work), asyncio.ensure_future(event.wait())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return tasks[0].result() if tasks[0].done() else None
    finally:
        for task in tasks:
            task.cancel()


class _Node:
    def __init__(
        self, name: str, bus: Bus, logs: Logs, token: int, handlers: Handlers, drain: asyncio.Event
    ) -> None:
        self._name, self._bus, self._logs, self._token, self._handlers = name, bus, logs, token, handlers
        self._drain = drain
        self._shares: dict[Seat, Share] = {}
        self._released: deque[Seat] = deque(maxlen=1_000)  # a late order must not bring one back
        self._is_fenced = False

    async def serve(self, lease: Lease, seconds: float, on_ready: Callable[[], None]) -> None:
        subscription = await self._bus.listen(orders.node_subject(self._name), NodeRequest, self._answer)
        await self._bus.flush()
        on_ready()
        keeping = asyncio.create_task(lease.keep())
        try:
            while self._shares or not self._drain.is_set():
                await asyncio.wait([keeping], timeout=_TICK)
                if self._is_fenced:
                    raise Fenced
                if keeping.done():
                    keeping.result()
                for seat, share in list(self._shares.items()):
                    share.tick()
                    if share.is_forgotten:
                        await self._release(seat)
            keeping.cancel()
            await asyncio.wait([keeping])
            await lease.give_up()
        except CutOff:
            await self._let_calls_end(seconds)
            raise
        finally:
            keeping.cancel()
            await self._bus.stop_listening(subscription)
            for seat in list(self._shares):
                await self._release(seat)

    async def _let_calls_end(self, seconds: float) -> None:
        """Their answers are paid for, and a successor can deliver them."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self._is_fenced and any(each.calls_under_way for each in self._shares.values()):
                    await asyncio.sleep(_TICK)

    def _answer(self, request: NodeRequest) -> Any:
        if self._is_fenced:
            return None
        match request:
            case orders.Drain():
                self._drain.set()
                return self._description()
            case orders.Describe():
                return self._description()
            case Order():
                return self._obey(request)
            case orders.Release(_, seat):
                self._released.append(seat)
                return self._dismiss(request)
            case orders.Fetch(seat) if seat in self._shares:
                return self._shares[seat].fetch(request)
            case orders.Collect(seat) if seat in self._shares:
                return self._shares[seat].collect(request)
            case Recall():
                return self._recall(request)
        return None

    def _description(self) -> Description:
        shares = [each.summary() for each in self._shares.values()]
        return Description(
            orders.PROTOCOL, self._name, self._token, self._drain.is_set(), sorted(self._handlers), shares
        )

    async def _obey(self, order: Order) -> Standing | None:
        if order.seat in self._released:
            return None
        if order.seat not in self._shares:
            # Markers fence only within a folder. So an owner with another one must never take the seat.
            if order.folder not in ("", self._logs.identity):
                return Standing(self._token, problem=LOST_LOG)
            if not (order.job and order.folder):
                return Standing(self._token, lacks_job=True, folder=self._logs.identity)
            self._shares[order.seat] = Share(
                self._bus, self._logs, self._token, self._handlers, order, self._fence
            )
        share = self._shares[order.seat]
        await share.obey(order)
        if self._is_fenced:
            return None
        return share.standing(is_draining=self._drain.is_set())

    async def _release(self, seat: Seat) -> None:
        if share := self._shares.pop(seat, None):
            await share.close()

    async def _dismiss(self, request: orders.Release) -> Done:
        """The logs may be there without a share, if the node has just restarted."""
        share = self._shares.get(request.seat)
        if share and share.calls_under_way and request.keeps_logs:
            share.keep_only_calls()  # they are paid for, and a resumed run fetches their answers
            return Done()
        await self._release(request.seat)
        if not request.keeps_logs:
            self._remove_logs(request.run, log_name(request.seat))
        return Done()

    async def _recall(self, request: Recall) -> Recalled | None:
        earlier = [seat for seat, share in self._shares.items() if share.run == request.run]
        under_way = sum(self._shares[seat].calls_under_way for seat in earlier)
        if request.then_forget:
            for seat in earlier:
                await self._release(seat)
            self._remove_logs(request.run)
            return Recalled([], 0)
        try:
            names = (name for name in self._logs.names(request.run) if name.endswith(CALLS))
            return Recalled([each for name in names for each in self._ends_in(request.run, name)], under_way)
        except Fenced:
            self._fence()
            return None
        except OSError as error:
            return Recalled([], 0, f"cannot read its logs: {error.strerror}")
        except InputError as error:
            return Recalled([], 0, "; ".join(each.message for each in error.diagnostics))

    def _ends_in(self, run: str, name: str) -> list[Ended]:
        if (log := self._logs.open(run, name, may_be_new=False)) is None:
            return []
        with log:
            packets = (packet for turn in log.turns() for packet in turn.packets)
            return [each for packet in packets for each in packet.messages if isinstance(each, Ended)]

    def _remove_logs(self, run: str, prefix: str = "") -> None:
        for name in self._logs.names(run):
            if name.startswith(prefix):
                self._logs.remove(run, name)

    def _fence(self) -> None:
        self._is_fenced = True
