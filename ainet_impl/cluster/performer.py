"""The calls that one node makes for one run. The hub's request, once in the node's log, is the intent."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from ainet_semantics.ir.costs import Cost

from ..runtime import performing
from ..runtime.handlers import Request
from ..runtime.performing import Binding
from ..runtime.plain import to_plain
from ..runtime.records import Answer
from .wires import messages
from .wires.messages import HUB, Ended, Outbox, Packet, Perform, Stop


class Performer:
    def __init__(self, bindings: Mapping[str, Binding]) -> None:
        self.outbox, self.clock = Outbox(), 0
        self.open: dict[str, asyncio.Task[Ended] | None] = {}  # until its end is in the log; by job
        self._bindings = bindings
        self._post: Callable[[Ended], None] | None = None  # None while its log is replayed
        self._stopped: set[str] = set()

    def go_live(self, post: Callable[[Ended], None]) -> None:
        """A call that the log leaves open may or may not have been made."""
        self._post = post
        for job in self.open:
            post(Ended(job, "lost"))

    def take(self, packets: Sequence[Packet]) -> Iterator[None]:
        for message in (message for packet in packets for message in packet.messages):
            match message:
                case Perform(job):
                    self.open[job] = self._post and self._start(message)
                case Stop(job) if task := self.open.get(job):
                    self._stopped.add(job)
                    task.cancel()
                case Ended(job):
                    del self.open[job]
                    self._stopped.discard(job)
                    self.outbox[HUB].append(message)
        return iter(())

    def abandon(self) -> list[asyncio.Task[Ended]]:
        """Its calls stay open in the log."""
        self._post = None
        tasks = list(filter(None, self.open.values()))
        for task in tasks:
            task.cancel()
        return tasks

    def _start(self, call: Perform) -> asyncio.Task[Ended]:
        task = asyncio.create_task(self._perform(call))
        task.add_done_callback(partial(self._on_done, call.job))
        return task

    async def _perform(self, call: Perform) -> Ended:
        given, *price = messages.unpack(call.data)
        request = Request(call.op, to_plain(given), call.job, call.key, Cost(*price), lambda piece: None)
        pauses = [0.0]
        answer = await performing.perform(
            self._bindings[call.op], request, None, lambda op, seconds: pauses.append(seconds)
        )
        return ended_by(answer, pauses[-1])

    def _on_done(self, job: str, task: asyncio.Task[Ended]) -> None:
        if task.cancelled() and job in self._stopped:
            ended = Ended(job, "stopped")
        elif error := asyncio.CancelledError() if task.cancelled() else task.exception():
            ended = ended_by(Answer(job, "error", performing.raised(error)))
        else:
            ended = task.result()
        if self._post:
            self._post(ended)


def ended_by(answer: Answer, retry_after: float = 0) -> Ended:
    data = messages.pack([answer.value, answer.performed, answer.usd, answer.tokens, answer.latency])
    return Ended(answer.job, "ok" if answer.end == "ok" else "error", data, retry_after)


def answer_in(ended: Ended) -> Answer | None:
    if ended.end != "ok" and ended.end != "error":
        return None
    return Answer(ended.job, ended.end, *messages.unpack(ended.data))
