"""The calls of a real run that have not ended, and the decisions that the engine asks for."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ainet_semantics.ir.costs import Cost
from ainet_semantics.ir.log import Admission, Call, Cancellation, Choice
from ainet_semantics.ir.values import Value

from ..machine.accounts import Accounts
from ..machine.cells import Waiter
from .records import Answer, Batch, Intent, bill, latest_intents, with_value


@dataclass(slots=True, eq=False)
class Job:
    id: str
    op: str
    input: Value
    pending: Waiter
    intent: Intent | None = None  # from then on it may have been performed
    answer: Answer | None = None
    task: asyncio.Task[None] | None = None
    deadline: float | None = None
    alarm: asyncio.TimerHandle | None = None  # for the deadline, while there is no task
    rings_at: float = math.inf  # for a timer
    is_in_doubt: bool = False  # nothing but a person's answer ends it
    is_told_to_stop: bool = False
    has_ended: bool = False

    @property
    def bill(self) -> tuple[bool, Cost]:
        return bill(self.intent, self.answer, self.pending.price)

    def stop(self) -> bool:
        """Whether it is still winding down. What follows it, such as its compensation, must wait for that."""
        if self.task and not self.is_told_to_stop:
            self.is_told_to_stop = True
            self.task.cancel()
        return self.task is not None


class Jobs:
    def __init__(self, accounts: Accounts, batches: Sequence[Batch]) -> None:
        self.open: dict[Waiter, Job] = {}
        self.new: list[Job] = []
        self._accounts, self._intents = accounts, latest_intents(batches)
        self._answers = {each.job: with_value(each) for batch in batches for each in batch.answers}

    def call(self, pending: Waiter) -> Call | None:
        job = self.open.get(pending) or self._open(pending)
        if job.is_in_doubt:
            return None
        if self._accounts.is_cancelled(pending.scopes):
            return None if job.stop() else self._end(job, is_late=True)
        if job.answer:
            return self._end(job, is_late=False)
        # A Cancel on the wire would make the call free, so one that costs is let finish once begun.
        if pending.arrived and not (job.intent and any(pending.price[:2])) and not job.stop():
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
        name = pending.job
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
        call, (performed, cost) = (job.id, job.op, job.input), job.bill
        if is_late or not job.answer:
            return (
                Call(*call, "cancelled", None, True, *cost)
                if performed or any(cost[:2])
                else Call(*call, "cancelled", None)
            )
        if job.answer.end == "ok":
            return Call(*call, "ok", job.answer.value, False, *cost)
        return Call(*call, "error", job.answer.value, performed, *cost)
