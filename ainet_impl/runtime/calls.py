"""The life of a call in a real run: it is queued, announced in the log, made, and answered."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256

from ainet_semantics.ir.costs import DENIED
from ainet_semantics.ir.limits import MAX_LOGGED_NESTING, Cutoff
from ainet_semantics.ir.values import depth, from_json

from ..engine import Engine
from . import performing
from .dispatch import Dispatcher
from .handlers import Human, Request
from .jobs import Job, Jobs
from .performing import Binding
from .plain import to_plain
from .recorder import Recorder
from .records import Answer, Header, Intent, with_value

TICK = 0.2  # seconds between looks for people's answers and for Ctrl-C


class Calls:
    """`wake` tells the loop that there is something to do."""

    def __init__(
        self,
        engine: Engine,
        jobs: Jobs,
        recorder: Recorder,
        header: Header,
        bindings: Mapping[str, Binding],
        dispatcher: Dispatcher,
        wake: Callable[[], None],
    ) -> None:
        self.running: set[Job] = set()  # timers too
        self.under_way = 0  # without timers
        self.asked: dict[str, Job] = {}  # of a person
        self.latest = ""  # the end of the answer that is streaming in
        self.offer_places = dispatcher.offer_places
        self._engine, self._jobs, self._recorder, self._header = engine, jobs, recorder, header
        self._bindings, self._dispatcher, self._wake = bindings, dispatcher, wake
        self._effects = engine.program.document.effects
        self._placed: list[Job] = []  # by the dispatcher
        self._starting: list[Job] = []  # once their intents are on the disk
        self._timers: list[Job] = []  # that have yet to start
        self._has_new_question = self._is_stopping = False

    @property
    def wants_answers(self) -> bool:
        return self._has_new_question or bool(self.asked and not self.running)

    @property
    def all_wait_for_people(self) -> bool:
        return not self.running and len(self.asked) + len(self._timers) == len(self._jobs.open)

    def announce(self) -> None:
        """Take up the new jobs, and note the intents of those that may start."""
        if self._is_stopping:
            return
        new, self._jobs.new = self._jobs.new, []
        for job in new:
            if not job.has_ended:
                self._begin(job)
        if self._timers:
            self._start_timers()
        self.offer_places()
        while self._placed:
            placed, self._placed = self._placed, []
            for job in placed:
                if job.deadline and job.deadline <= time.time():
                    self._expire(job)
                if job.has_ended or job.answer:
                    self._dispatcher.release(job.op)
                else:
                    self._note_intent(job)
                    self._starting.append(job)
            self.offer_places()

    def start_announced(self) -> None:
        """Only once their intents are on the disk."""
        starting, self._starting = self._starting, []
        for job in starting:
            assert job.intent
            request = Request(
                job.op, to_plain(job.input), job.id, job.intent.key, job.pending.price, self._show
            )
            self.under_way += 1
            binding, pause = self._bindings[job.op], self._dispatcher.pause
            self._start(job, partial(performing.perform, binding, request, job.deadline, pause))

    def take_answers(self, read: Callable[[], Sequence[Answer]]) -> None:
        """Those that people have given."""
        self._has_new_question = False
        self.asked = {name: job for name, job in self.asked.items() if not job.has_ended}
        answers = read() if self.asked else []
        # What was due before an answer was given comes first, even if no process was running then.
        first_timer = (
            min((job.rings_at for job in self._jobs.open.values()), default=math.inf) if answers else 0
        )
        for answer in answers:
            job = self.asked.get(answer.job)
            if not job or (not job.is_in_doubt and answer.at > min(first_timer, job.deadline or math.inf)):
                continue
            if job.intent and job.intent.retries == answer.retries:
                del self.asked[job.id]
                job.is_in_doubt = False
                if answer.end == "again":
                    self._queue(job)
                    self._engine.waiting.queue(job.pending)  # it may have been cancelled meanwhile
                else:
                    self._answer(job, with_value(answer))
        for job in self.asked.values():
            if job.deadline and job.deadline <= time.time():
                self._expire(job)

    def start_no_more(self) -> None:
        self._is_stopping = True
        for job in (*self._placed, *self._starting):
            self._dispatcher.release(job.op)
        self._placed, self._starting = [], []

    def cut_short(self, *, only_timers: bool) -> None:
        for job in self.running:
            if not (only_timers and job.op in self._bindings):
                job.stop()

    def _begin(self, job: Job) -> None:
        effect = self._effects[job.op]
        if depth(job.input) > MAX_LOGGED_NESTING:
            raise Cutoff(f"the input of a call of {job.op} is nested more than {MAX_LOGGED_NESTING} deep")
        if effect.kind == "input":
            self._answer(job, Answer(job.id, "ok", from_json(self._header.inputs[job.op])))
        elif effect.kind == "clock":
            self._answer(job, performing.read_clock(job.id, job.input))
        elif effect.kind == "timer":
            intent = job.intent or self._note_intent(job)
            # Just after a deadline there is no more to wait for: the calls that it cuts off have ended.
            job.rings_at = min(
                performing.end_of_timer(job.id, job.input, intent.at),
                (self._deadline_of(job) or math.inf) + TICK,
            )
            self._timers.append(job)
        else:
            if deadline := self._deadline_of(job):
                job.deadline = deadline
                job.alarm = asyncio.get_running_loop().call_later(deadline - time.time(), self._expire, job)
            is_human = isinstance(self._bindings[job.op].handler, Human)
            if is_human and not job.intent:
                self._note_intent(job).human = True
            if job.intent and (is_human or not effect.idempotent):
                self.asked[job.id], self._has_new_question = job, True
                job.is_in_doubt = not job.intent.human
                self._recorder.batch.doubts += [(job.id, job.intent.retries)] * job.is_in_doubt
            else:
                self._queue(job)

    def _begin_again(self, job: Job) -> None:
        """As if the run had been resumed."""
        job.is_told_to_stop = False
        if job.alarm:
            job.alarm.cancel()
        self._begin(job)
        self._engine.waiting.queue(job.pending)
        self._wake()

    def _start_timers(self) -> None:
        """Not while a call is in doubt: its timeout would hide what has become of it."""
        self._timers = [job for job in self._timers if not job.has_ended]
        if not any(job.is_in_doubt for job in self.asked.values()):
            for job in self._timers:
                self._start(job, partial(performing.wait_out, job.id, job.rings_at))
            self._timers = []

    def _deadline_of(self, job: Job) -> float | None:
        walls = job.pending.scopes and self._engine.accounts.walls(job.pending.scopes)
        return min(self._recorder.deadline(*each) for each in walls.items()) if walls else None

    def _expire(self, job: Job) -> None:
        if not (job.task or job.answer or job.is_in_doubt or self._is_stopping):
            performed, _ = job.bill
            self._answer(job, Answer(job.id, "error", DENIED, performed))

    def _queue(self, job: Job) -> None:
        limit = self._bindings[job.op].handler.concurrency
        self._dispatcher.ask(
            job.op, limit, self._header.tenant, job.deadline or math.inf, partial(self._take, job)
        )

    def _take(self, job: Job) -> bool:
        if job.has_ended or job.answer or self._is_stopping:
            return False
        self._placed.append(job)
        self._wake()
        return True

    def _note_intent(self, job: Job) -> Intent:
        if job.intent:
            key, retries = job.intent.key, job.intent.retries + 1
        else:
            key, retries = (
                sha256(f"{self._header.run} {job.pending.deed or job.id}".encode()).hexdigest()[:32],
                0,
            )
        job.intent = Intent(job.id, job.op, job.input, key, performing.now(), retries)
        self._recorder.batch.intents.append(job.intent)
        if retries:
            self._recorder.tally.warn_of_resending(job.intent)
        return job.intent

    def _start(self, job: Job, work: Callable[[], Awaitable[Answer]]) -> None:
        on_done = partial(self._on_done, job)

        async def answering() -> None:
            answer = await work()
            task.remove_done_callback(on_done)  # which would take one more round of the event loop
            self._let_go(job)
            if answer.end == "again":
                self._begin_again(job)
            else:
                self._answer(job, answer)

        task = job.task = asyncio.create_task(answering())
        task.add_done_callback(on_done)
        self.running.add(job)

    def _on_done(self, job: Job, task: asyncio.Task[None]) -> None:
        """It was cancelled, or has raised what no handler should."""
        self._let_go(job)
        if task.cancelled() and job.is_told_to_stop:
            self._engine.waiting.queue(job.pending)
            self._wake()
        else:
            error = None if task.cancelled() else task.exception()
            self._answer(job, Answer(job.id, "error", performing.raised(error or asyncio.CancelledError())))

    def _let_go(self, job: Job) -> None:
        job.task = None
        self.running.remove(job)
        if job.op in self._bindings:
            self.under_way -= 1
            self._dispatcher.release(job.op)

    def _answer(self, job: Job, answer: Answer) -> None:
        job.answer = answer
        self._recorder.answered.append(job)
        self._engine.waiting.queue(job.pending)
        self._wake()

    def _show(self, piece: str) -> None:
        self.latest = (self.latest + piece)[-200:]
