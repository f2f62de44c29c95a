"""The calls of a real run that have not ended, and the decisions that the engine asks for."""

from __future__ import annotations

import asyncio
import math
from dataclasses import dataclass

from ainet_semantics.ir.costs import FREE
from ainet_semantics.ir.log import Admission, Call, Cancellation, Choice
from ainet_semantics.ir.values import Value

from ..machine.accounts import Accounts
from ..machine.cells import Waiter
from ..rules import names
from .records import Answer, Intent


@dataclass(slots=True, eq=False)
class Job:
    id: str
    op: str
    input: Value
    pending: Waiter
    intent: Intent | None = None  # from then on it may have been performed
    answer: Answer | None = None
    task: asyncio.Task[Answer] | None = None
    deadline: float | None = None
    alarm: asyncio.TimerHandle | None = None  # for the deadline, while there is no task
    rings_at: float = math.inf  # for a timer
    has_ended: bool = False


class Jobs:
    def __init__(self, accounts: Accounts, intents: dict[str, Intent], answers: dict[str, Answer]) -> None:
        self.open: dict[Waiter, Job] = {}
        self.new: list[Job] = []
        self.overruns: dict[str, None] = {}  # the ops that cost more than was reserved
        self._accounts, self._intents, self._answers = accounts, intents, answers

    def call(self, pending: Waiter) -> Call | None:
        job = self.open.get(pending) or self._open(pending)
        if self._accounts.is_cancelled(pending.scopes):
            return None if _is_winding_down(job) else self._end(job, is_late=True)
        if job.answer:
            return self._end(job, is_late=False)
        # A Cancel on the wire would make the call free, so one that costs is let finish once begun.
        if pending.arrived and not (job.intent and any(pending.price[:2])) and not _is_winding_down(job):
            job.intent = None
            return self._end(job, is_late=True)
        return None

    def choice(self, waiter: Waiter) -> Choice | None:
        return Choice(f"{waiter.name:016x}", waiter.arrived[0])

    def permits(self, entry: Admission | Cancellation, waiter: Waiter) -> bool:
        return True

    def released(self) -> Waiter | None:
        return None

    def _open(self, pending: Waiter) -> Job:
        op, request = str(pending.data[0]), pending.data[1]
        name = names.job(pending.name, op, request)
        job = self.open[pending] = Job(
            name, op, request, pending, self._intents.pop(name, None), self._answers.pop(name, None)
        )
        self.new.append(job)
        return job

    def _end(self, job: Job, *, is_late: bool) -> Call:
        del self.open[job.pending]
        job.has_ended = True
        if job.alarm:
            job.alarm.cancel()
        answer = job.answer or Answer(job.id, "error", performed=bool(job.intent and not job.intent.human))
        price = job.pending.price
        unless_stated = price if answer.performed else FREE
        usd = unless_stated.usd if answer.usd is None else answer.usd
        tokens = unless_stated.tokens if answer.tokens is None else answer.tokens
        if 0 < price.usd < usd or 0 < price.tokens < tokens:
            self.overruns[job.op] = None
        call, cost = (job.id, job.op, job.input), (usd, tokens, answer.latency)
        if is_late:
            is_billed = answer.performed or bool(usd or tokens)
            return (
                Call(*call, "cancelled", None, True, *cost) if is_billed else Call(*call, "cancelled", None)
            )
        if answer.end == "ok":
            return Call(*call, "ok", answer.value, False, *cost)
        return Call(*call, "error", answer.value, answer.performed, *cost)


def _is_winding_down(job: Job) -> bool:
    """Its task is told to stop, once. What follows the call, such as its compensation, must wait for that."""
    if job.task and not job.task.cancelling():
        job.task.cancel()
    return job.task is not None
