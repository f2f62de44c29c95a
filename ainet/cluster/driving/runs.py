"""A run on a cluster, real or simulated."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from ainet_impl.engine import Engine
from ainet_impl.runtime.dispatch import Dispatcher
from ainet_impl.runtime.handlers import Human
from ainet_impl.runtime.journal import Journal
from ainet_impl.runtime.live import LiveRun
from ainet_impl.runtime.performing import Binding
from ainet_impl.runtime.records import History
from ainet_impl.runtime.tally import Activity
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import InputError
from ainet_semantics.files.writer import result_net
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run

from ...conformance.traces.reading import VERSION as TRACE_VERSION
from ...durable.binding import bind_those_known, called_ops
from ...loading import dumps
from .. import local
from ..bus import Bus, connected
from ..directory import running_nodes, staying
from ..orders import Description
from ..venue import NotStarted, Venue
from .calls import Remote, recover_answers
from .driver import Driver, driving
from .seating import placed

_FOR_SITES = ("max_steps", "max_cells", "threads")
_LAST_WORD_SECONDS = 2  # for nodes to confirm that they have stopped their calls


class ClusterRun(LiveRun):
    def __init__(
        self, driver: Driver, venue: Venue, program: Program, *arguments: Any, **bounds: Any
    ) -> None:
        self._driver, self._venue, self._as_written = driver, venue, program
        bounds["checkpoint_every"] = sys.maxsize  # one would have to hold every site
        super().__init__(program, *arguments, **bounds)
        driver.wake = self._wake.set

    def _new_engine(self, program: Program, **options: Any) -> Engine:
        return self._driver.new_hub(**options)

    async def _breathe(self) -> None:
        self._driver.send_decisions()
        if not self._engine.waiting.undecided:
            await self._wake.wait()
            self._wake.clear()

    async def _finished(self) -> Run:
        return await _finished(self._driver, self._venue, self._as_written)

    async def _wind_down(self, then: Callable[[], None], *, cut_calls_short: bool) -> None:
        seconds = _LAST_WORD_SECONDS if cut_calls_short else 2**30
        timer = asyncio.get_running_loop().call_later(seconds, self._driver.lose_calls)
        try:
            await super()._wind_down(then, cut_calls_short=cut_calls_short)
        finally:
            timer.cancel()


@asynccontextmanager
async def live_run(
    venue: Venue,
    program: Program,
    journal: Journal,
    history: History,
    bindings: Mapping[str, Binding],
    dispatcher: Dispatcher,
    watch: Callable[[Activity], None] | None,
    **bounds: Any,
) -> AsyncIterator[LiveRun]:
    """The ops that `bindings` lack are served by nodes."""
    ops = called_ops(program).keys() - bindings.keys()
    async with AsyncExitStack() as stack:
        try:
            folder = Path(journal.path, local.FOLDER).absolute()
            bus, nodes = await stack.enter_async_context(_cluster(venue, program, folder))
            if history.count:
                await recover_answers(bus, nodes, journal, history, venue.patience)
                whole = journal.read()
                history = History(whole.header, whole.count, whole.batch)
            run = history.header.run
            driver = await stack.enter_async_context(_driving(bus, nodes, venue, program, run, ops, bounds))
        except InputError as error:
            raise NotStarted(*error.diagnostics) from None
        offers = {op: driver.offer(op) for op in ops}
        remote = {
            op: Human() if each.is_human else Remote(driver, each.concurrency) for op, each in offers.items()
        }
        bindings = {**bind_those_known(program, remote), **bindings}
        yield ClusterRun(driver, venue, program, journal, history, bindings, dispatcher, watch, **bounds)


async def simulate(venue: Venue, program: Program, **options: Any) -> Run:
    """The hub answers calls from their outcomes. `options` are those of an engine."""
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ainet-"))
        bus, nodes = await stack.enter_async_context(_cluster(venue, program, Path(folder, local.FOLDER)))
        run = os.urandom(16).hex()
        driver = await stack.enter_async_context(_driving(bus, nodes, venue, program, run, set(), options))
        hub, news = driver.new_hub(**options), asyncio.Event()
        driver.wake = news.set
        hub.load()
        try:
            while not hub.advance():
                driver.send_decisions()
                await news.wait()
                news.clear()
            return await _finished(driver, venue, program)
        except Cutoff as cutoff:
            return hub.unfinished(str(cutoff))


@asynccontextmanager
async def _cluster(
    venue: Venue, program: Program, folder: Path
) -> AsyncIterator[tuple[Bus, dict[str, Description]]]:
    cluster = local.started(venue, program, folder) if venue.is_local else connected(venue.cluster)
    async with cluster as bus:
        yield bus, await running_nodes(bus)


def _driving(
    bus: Bus,
    nodes: Mapping[str, Description],
    venue: Venue,
    program: Program,
    run: str,
    ops: set[str],
    bounds: Mapping[str, Any],
) -> AbstractAsyncContextManager[Driver]:
    nodes = staying(nodes)
    job = {name: bounds.get(name) for name in _FOR_SITES}
    program = placed(program, nodes, venue.place) if nodes else program
    return driving(bus, nodes, program, run, ops, patience=venue.patience, is_traced=bool(venue.trace), **job)


async def _finished(driver: Driver, venue: Venue, as_written: Program) -> Run:
    result = await driver.finished()
    if venue.trace:
        trace = {
            "format": "ainet-trace",
            "version": TRACE_VERSION,
            "status": result.status,
            "interactions": result.interactions,
            "net": result_net(result.net),
            "steps": driver.hub.steps(),
        }
        disk.write(venue.trace, json_text.encode(trace) + b"\n")
        if driver.program is not as_written:
            disk.write(venue.placed_net, dumps(driver.program).encode())
    return result
