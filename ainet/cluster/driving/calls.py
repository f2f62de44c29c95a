"""Calls that nodes make, as the driver's own runtime sees them."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from time import monotonic

from ainet_impl.cluster.performer import answer_in
from ainet_impl.runtime.handlers import Failure, Handler, Reply, Request
from ainet_impl.runtime.journal import Journal
from ainet_impl.runtime.performing import InDoubt, now
from ainet_impl.runtime.plain import to_plain
from ainet_impl.runtime.records import Batch, History, latest_intents, settled_jobs
from ainet_semantics.files.diagnostics import quote

from ..bus import Bus
from ..orders import Recall, Recalled, node_subject
from .driver import Driver

_REPLY_SECONDS = 10
_logger = logging.getLogger("ainet")


class Remote(Handler):
    def __init__(self, driver: Driver, concurrency: int | None) -> None:
        self._driver, self.concurrency = driver, concurrency

    async def __call__(self, request: Request) -> Reply:
        ending = self._driver.perform(request)
        try:
            await asyncio.shield(ending)
        except asyncio.CancelledError:
            self._driver.stop(request.job)
            while not ending.done():  # what follows it, such as its compensation, must wait
                with suppress(asyncio.CancelledError):
                    await asyncio.shield(ending)
            if ending.result().end == "stopped":
                raise
        if not (answer := answer_in(ending.result())):
            raise InDoubt
        value, usd, tokens = to_plain(answer.value), answer.usd, answer.tokens
        if answer.end == "ok":
            return Reply(value, usd, tokens)
        pause = ending.result().retry_after
        raise Failure(value, performed=answer.performed, usd=usd, tokens=tokens, retry_after=pause)


async def recover_answers(
    bus: Bus, nodes: Collection[str], journal: Journal, history: History, patience: float
) -> None:
    """Write to the log what nodes have answered since the run's last driver died, and let them forget it."""

    async def recall(request: Recall) -> dict[str, Recalled]:
        replies = await asyncio.gather(
            *(bus.ask(node_subject(each), request, Recalled, _REPLY_SECONDS) for each in nodes)
        )
        silence = Recalled([], 0, f"it has not answered for {_REPLY_SECONDS} s")
        return {node: reply or silence for node, reply in zip(nodes, replies, strict=True)}

    run, batches, give_up_at = history.header.run, history.batches, monotonic() + patience
    recalled = await recall(Recall(run))
    while any(each.under_way for each in recalled.values()) and monotonic() < give_up_at:
        await asyncio.sleep(0.2)
        recalled = await recall(Recall(run))
    wanted = latest_intents(batches).keys() - settled_jobs(batches)
    found = (answer_in(ended) for each in recalled.values() for ended in each.ends if ended.job in wanted)
    if answers := list(filter(None, found)):
        journal.append(Batch(now(), batches[-1].interactions, answers=answers))
    for node, each in recalled.items():
        if each.problem:
            _logger.warning(
                "The node %s may have answers that it cannot give: %s.", quote(node), each.problem
            )
        elif each.under_way:
            _logger.warning("The node %s is still making calls of this run. Resume it later.", quote(node))
    nodes = [node for node, each in recalled.items() if not (each.under_way or each.problem)]
    await recall(Recall(run, then_forget=True))
