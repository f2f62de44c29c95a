"""The loop of a real run: reduce, write what happened and what is about to, start calls, wait for one."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

from msgspec import structs

from ainet_semantics.ir.costs import DENIED, Cost, total
from ainet_semantics.ir.limits import MAX_LOGGED_NESTING, Cutoff
from ainet_semantics.ir.log import ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run
from ainet_semantics.ir.values import depth, from_json

from ..engine import Engine
from ..machine import snapshots
from . import performing
from .dispatch import Dispatcher
from .handlers import Human, Request
from .jobs import Job, Jobs
from .journal import Journal
from .performing import Binding
from .plain import to_plain
from .records import Answer, Batch, History, Intent, latest_intents
from .tally import Activity, Tally

_WARM_UP = 20_000  # between calls, compiling pays later than in a pure net
_LEAST_BETWEEN_CHECKPOINTS = 1_000  # entries
_INTERACTIONS_TO_AN_ENTRY = 10_000
_TICK = 0.2  # seconds between looks for people's answers and for Ctrl-C
_LONGEST_UNWRITTEN = 0.05  # seconds for which a long reduction may keep an answer from the disk


class LiveRun:
    """It first replays the history, which is empty for a new run."""

    def __init__(
        self,
        program: Program,
        journal: Journal,
        history: History,
        bindings: Mapping[str, Binding],
        dispatcher: Dispatcher,
        watch: Callable[[Activity], None] | None = None,
        checkpoint_every: int | None = None,
        **bounds: Any,
    ) -> None:
        self._effects, self._journal, self._header = program.document.effects, journal, history.header
        self._bindings, self._dispatcher, self._watch = bindings, dispatcher, watch
        self._logged, self._checkpoint = history.log_of(history.recent), history.checkpoint
        self._engine = Engine(
            program, log=self._logged, progress=self._during_reduction, warm_up=_WARM_UP, **bounds
        )
        held = {answer.job: _with_value(answer) for batch in history.recent for answer in batch.answers}
        self._jobs = Jobs(self._engine.accounts, latest_intents(history.recent), held)
        self._deadlines = {scope: at for batch in history.recent for scope, at in batch.deadlines.items()}
        self._tally = Tally(self._engine.entries, self._engine.accounts, history.checkpoint)
        self._checkpoint_every = checkpoint_every
        self._work_kept = (
            history.recent[0].interactions // _INTERACTIONS_TO_AN_ENTRY if history.checkpoint else 0
        )
        self._batch = Batch()
        self._written = len(self._logged.entries)
        self._placed: list[Job] = []  # by the dispatcher
        self._starting: list[Job] = []  # once their intents are on the disk
        self._running: set[Job] = set()
        self._asked: dict[str, Job] = {}  # of a person
        self._timers: list[Job] = []  # that have yet to start
        self._unwritten: list[Job] = []  # answered since the last write
        self._wake = asyncio.Event()
        self._awake_since = self._next_look = 0.0
        self._is_stopping = False
        self._latest = ""

    async def run(self) -> Run:
        try:
            result = await self._run()
        except asyncio.CancelledError:
            await self._stop(lambda job: True, self._write)
            raise
        finally:
            await self._stop(lambda job: True)
        self._tally.catch_up()
        overruns = [
            f"A call of {op} cost more than its effect's `cost`, so budgets did not bound it."
            for op in self._tally.overruns
        ]
        return structs.replace(result, explanation=(*result.explanation, *overruns))

    async def _run(self) -> Run:
        engine = self._engine
        try:
            if self._checkpoint:
                engine.restore(self._checkpoint.snapshot, self._checkpoint.still_open.interactions)
            else:
                engine.load()
            engine.advance()
            if len(engine.entries) < self._written:
                missing = next(each for each in self._logged.entries if each not in engine.entries)
                raise ReplayError(f"the run has no place for this entry of the log: {missing}")
            self._tally.catch_up()  # before the entries are put in the order of the log
            engine.entries[:] = self._logged.entries
            engine.hand_over(self._jobs)
            while await self._turn():
                pass
            result = engine.finished()
        except Cutoff as cutoff:
            await self._stop(lambda job: job.op not in self._bindings, self._write)
            return engine.unfinished(str(cutoff))
        self._batch.status = result.status
        if self._logged.status == "incomplete":
            self._write(always=True)
        return result

    async def _turn(self) -> bool:
        """False when the run has ended."""
        self._wake.clear()
        self._awake_since = time.monotonic()
        self._engine.advance()
        if not self._jobs.open:
            return False
        new, self._jobs.new = self._jobs.new, []
        for job in new:
            if not job.has_ended:
                self._begin(job)
        self._start_timers()
        self._dispatcher.offer_places()
        self._announce_placed()
        self._write()
        self._start_announced()
        self._keep_checkpoint_if_due()
        if self._awake_since >= self._next_look or (self._asked and not self._running):
            self._look_around()
        if self._engine.waiting.undecided:
            await asyncio.sleep(0)
        elif not self._running and len(self._asked) + len(self._timers) == len(self._jobs.open):
            raise Cutoff("it waits for a person")
        else:
            tick = asyncio.get_running_loop().call_later(_TICK, self._wake.set)
            await self._wake.wait()
            tick.cancel()
        return True

    def _begin(self, job: Job) -> None:
        effect = self._effects[job.op]
        if depth(job.input) > MAX_LOGGED_NESTING:
            raise Cutoff(f"the input of a call of {job.op} is nested more than {MAX_LOGGED_NESTING} deep")
        if effect.kind == "input":
            self._answer(job, Answer(job.id, "ok", from_json(self._header.inputs[job.op])))
        elif effect.kind == "clock":
            self._answer(job, performing.read_clock(job.id, job.input))
        elif effect.kind == "timer":
            intent = job.intent or self._announce(job)
            # Just after a deadline there is no more to wait for: the calls that it cuts off have ended.
            job.rings_at = min(
                performing.end_of_timer(job.id, job.input, intent.at),
                (self._deadline_of(job) or math.inf) + _TICK,
            )
            self._timers.append(job)
        else:
            if deadline := self._deadline_of(job):
                job.deadline = deadline
                job.alarm = asyncio.get_running_loop().call_later(deadline - time.time(), self._expire, job)
            is_human = isinstance(self._bindings[job.op].handler, Human)
            if is_human and not job.intent:
                self._announce(job).human = True
            if job.intent and (is_human or not effect.idempotent):
                self._asked[job.id] = job
                job.is_in_doubt = not job.intent.human
                self._batch.doubts += [(job.id, job.intent.retries)] * job.is_in_doubt
                self._next_look = 0
            else:
                self._queue(job)

    def _start_timers(self) -> None:
        """Not while a call is in doubt: its timeout would hide what has become of it."""
        timers, self._timers = [job for job in self._timers if not job.has_ended], []
        if timers and any(job.is_in_doubt for job in self._asked.values()):
            self._timers = timers
            return
        for job in timers:
            self._start(job, performing.wait_out(job.id, job.rings_at))

    def _deadline_of(self, job: Job) -> float | None:
        """A scope's time counts from its first call, and goes on while no process runs."""
        ends = []
        for scope, wall in self._engine.accounts.walls(job.pending.scopes).items():
            if (name := f"{scope:016x}") not in self._deadlines:
                self._deadlines[name] = self._batch.deadlines[name] = performing.now() + wall
            ends.append(float(self._deadlines[name]))
        return min(ends, default=None)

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
        self._wake.set()
        return True

    def _announce_placed(self) -> None:
        while self._placed:
            placed, self._placed = self._placed, []
            for job in placed:
                if job.deadline and job.deadline <= time.time():
                    self._expire(job)
                if job.has_ended or job.answer:
                    self._dispatcher.release(job.op)
                else:
                    self._announce(job)
                    self._starting.append(job)
            self._dispatcher.offer_places()
        self._wake.clear()

    def _announce(self, job: Job) -> Intent:
        retries = job.intent.retries + 1 if job.intent else 0
        job.intent = Intent(job.id, job.op, job.input, self._key(job), performing.now(), retries)
        self._batch.intents.append(job.intent)
        return job.intent

    def _key(self, job: Job) -> str:
        if job.intent:
            return job.intent.key
        deed = job.pending.deed or job.id
        return sha256(f"{self._header.run} {deed}".encode()).hexdigest()[:32]

    def _start_announced(self) -> None:
        starting, self._starting = self._starting, []
        for job in starting:
            assert job.intent
            request = Request(
                job.op, to_plain(job.input), job.id, job.intent.key, job.pending.price, self._show
            )
            self._start(
                job, performing.perform(self._bindings[job.op], request, job.deadline, self._dispatcher.pause)
            )

    def _start(self, job: Job, work: Coroutine[Any, Any, Answer]) -> None:
        job.task = asyncio.create_task(work)
        job.task.add_done_callback(partial(self._on_done, job))
        self._running.add(job)

    def _on_done(self, job: Job, task: asyncio.Task[Answer]) -> None:
        job.task = None
        self._running.remove(job)
        if job.op in self._bindings:
            self._dispatcher.release(job.op)
        if task.cancelled() and job.is_told_to_stop:
            self._engine.waiting.queue(job.pending)
            self._wake.set()
            return
        error = asyncio.CancelledError() if task.cancelled() else task.exception()
        self._answer(job, Answer(job.id, "error", performing.raised(error)) if error else task.result())

    def _answer(self, job: Job, answer: Answer) -> None:
        job.answer = answer
        self._unwritten.append(job)
        self._engine.waiting.queue(job.pending)
        self._wake.set()

    def _write(self, *, always: bool = False) -> None:
        """An answer and the intents that follow from it share a write, so a call costs one sync."""
        batch, entries = self._batch, self._engine.entries
        batch.entries = entries[self._written :]
        batch.answers = [
            job.answer for job in self._unwritten if job.answer and not job.has_ended and job.intent
        ]
        if always or batch.entries or batch.intents or batch.answers or batch.doubts or batch.deadlines:
            batch.at, batch.interactions = performing.now(), self._engine.interactions
            self._journal.append(batch)
            self._batch, self._written = Batch(), self._written + len(batch.entries)
        self._unwritten.clear()

    def _keep_checkpoint_if_due(self) -> None:
        """Seldom enough that checkpoints cost a small share of the work that they save."""
        engine = self._engine
        work = len(engine.entries) + engine.interactions // _INTERACTIONS_TO_AN_ENTRY
        if work - self._work_kept < (
            self._checkpoint_every
            or _LEAST_BETWEEN_CHECKPOINTS + 4 * snapshots.size(engine.cells, engine.accounts)
        ):
            return
        self._work_kept = work
        begun = [job for job in self._jobs.open.values() if job.intent]
        still_open = Batch(interactions=engine.interactions, deadlines=self._deadlines)
        still_open.intents = [job.intent for job in begun if job.intent]
        still_open.answers = [job.answer for job in begun if job.answer]
        still_open.doubts = [(job.id, job.intent.retries) for job in begun if job.intent and job.is_in_doubt]
        self._journal.keep(engine.snapshot(), still_open, self._tally)

    @property
    def cost(self) -> Cost:
        """With the calls that have begun and not ended."""
        return self._tally.cost().plus(total(job.bill[1] for job in self._jobs.open.values()))

    def _during_reduction(self, interactions: int) -> None:
        if time.monotonic() - self._awake_since > _LONGEST_UNWRITTEN:
            self._write()
        self._report()

    def _look_around(self) -> None:
        self._next_look = time.monotonic() + _TICK / 2
        self._asked = {name: job for name, job in self._asked.items() if not job.has_ended}
        answers = self._journal.answers() if self._asked else []
        # What was due before an answer was given comes first, even if no process was running then.
        first_timer = (
            min((job.rings_at for job in self._jobs.open.values()), default=math.inf) if answers else 0
        )
        for answer in answers:
            job = self._asked.get(answer.job)
            if not job or (not job.is_in_doubt and answer.at > min(first_timer, job.deadline or math.inf)):
                continue
            if job.intent and job.intent.retries == answer.retries:
                del self._asked[job.id]
                job.is_in_doubt = False
                if answer.end == "again":
                    self._queue(job)
                    self._engine.waiting.queue(job.pending)  # it may have been cancelled meanwhile
                else:
                    self._answer(job, _with_value(answer))
        for job in self._asked.values():
            if job.deadline and job.deadline <= time.time():
                self._expire(job)
        self._report()

    def _report(self) -> None:
        if self._watch:
            under_way = sum(job.op in self._bindings for job in self._running)
            asked = [job.intent for job in self._asked.values() if job.intent and self._running]
            self._watch(
                Activity(
                    self._engine.interactions,
                    under_way,
                    self._tally.cost(),
                    self._latest,
                    self._journal.path,
                    asked,
                )
            )

    def _show(self, piece: str) -> None:
        self._latest = (self._latest + piece)[-200:]

    async def _stop(
        self, is_cut_short: Callable[[Job], bool], then: Callable[[], None] = lambda: None
    ) -> None:
        """Start nothing more, and wait for what is under way."""
        self._is_stopping = True
        for job in (*self._placed, *self._starting):
            self._dispatcher.release(job.op)
        self._placed, self._starting = [], []
        for job in self._running:
            if is_cut_short(job):
                job.stop()
        then()
        while self._running:
            self._wake.clear()
            await self._wake.wait()
            then()
        self._dispatcher.offer_places()


def _with_value(answer: Answer) -> Answer:
    return structs.replace(answer, value=from_json(answer.value))
