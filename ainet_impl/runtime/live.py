"""The loop of a real run: reduce, write what happened and what is about to, start calls, wait for one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import structs

from ainet_semantics.ir.costs import Cost, total
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run

from ..engine import Engine
from .calls import TICK, Calls
from .dispatch import Dispatcher
from .jobs import Jobs
from .journal import Journal
from .performing import Binding
from .recorder import Recorder
from .records import History
from .tally import Activity

_WARM_UP = 20_000  # between calls, compiling pays later than in a pure net
_SLICE = 0.05  # seconds for which a reduction may keep the event loop, and an answer from the disk
_BREATH = 0.002  # seconds that calls under way get between two slices


class LiveRun:
    """It first replays the history, which is empty for a new run. `watch` may raise Cutoff to stop it."""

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
        self.history = history
        self._journal, self._watch = journal, watch
        self._logged, self._checkpoint = history.log_of(history.recent), history.checkpoint
        self._engine = self._new_engine(program, log=self._logged, **bounds)
        self._jobs = Jobs(self._engine.accounts, history.recent)
        self._recorder = Recorder(self._engine, self._jobs, journal, history, checkpoint_every)
        self._wake = asyncio.Event()
        self._calls = Calls(
            self._engine, self._jobs, self._recorder, history.header, bindings, dispatcher, self._wake.set
        )
        self._next_look = 0.0
        self._interruption: Cutoff | None = None

    @property
    def cost(self) -> Cost:
        """With the calls that have begun and not ended."""
        return self._recorder.tally.cost().plus(total(job.bill[1] for job in self._jobs.open.values()))

    async def run(self) -> Run:
        self._tick()
        try:
            result = await self._run()
        except asyncio.CancelledError:
            await self._wind_down(self._recorder.write, cut_calls_short=True)
            raise
        finally:
            self._ticker.cancel()
            await self._wind_down(lambda: None, cut_calls_short=True)
        return structs.replace(result, explanation=(*result.explanation, *self._recorder.tally.warnings()))

    async def _run(self) -> Run:
        try:
            await self._replay()
            while await self._turn():
                pass
            result = await self._finished()
        except Cutoff as cutoff:
            await self._wind_down(self._recorder.write, cut_calls_short=False)
            return self._engine.unfinished(str(cutoff))
        if self._logged.status == "incomplete":
            self._recorder.write_ending(result.status)
        return result

    async def _replay(self) -> None:
        engine, entries = self._engine, self._logged.entries
        if self._checkpoint:
            engine.restore(self._checkpoint.snapshot, self._checkpoint.still_open.interactions)
        else:
            engine.load()
        while not engine.advance(time.monotonic() + _SLICE) and len(engine.entries) < len(entries):
            self._report()
            if self._interruption:
                raise self._interruption
            await self._breathe()
        if len(engine.entries) < len(entries):
            missing = next(each for each in entries if each not in engine.entries)
            raise ReplayError(f"the run has no place for this entry of the log: {missing}")
        self._recorder.tally.catch_up()  # before the entries are put in the order of the log
        engine.entries[:] = entries
        engine.hand_over(self._jobs)

    async def _turn(self) -> bool:
        """False when the run has ended. It goes on when interrupted, so that timeouts still fire."""
        calls = self._calls
        is_at_rest = self._engine.advance(time.monotonic() + _SLICE)
        if is_at_rest and not self._jobs.open:
            return False
        calls.announce()
        self._recorder.write()
        calls.start_announced()
        if is_at_rest:
            self._recorder.keep_checkpoint_if_due()
        self._wake.clear()
        if time.monotonic() >= self._next_look or calls.wants_answers:
            self._next_look = time.monotonic() + TICK / 2
            calls.take_answers(self._journal.answers)
            self._report()
        if self._interruption and not calls.under_way:
            raise self._interruption
        if not is_at_rest:
            await self._breathe()
        elif self._engine.waiting.undecided:
            await asyncio.sleep(0)
        elif calls.all_wait_for_people:
            raise Cutoff("it waits for a person")
        else:
            await self._wake.wait()
        return True

    def _new_engine(self, program: Program, **options: Any) -> Engine:
        return Engine(program, warm_up=_WARM_UP, **options)

    async def _breathe(self) -> None:
        """Between two slices of reduction. All that has been decided is in the log."""
        await asyncio.sleep(_BREATH if self._calls.running else 0)

    async def _finished(self) -> Run:
        return self._engine.finished()

    def _tick(self) -> None:
        self._wake.set()
        self._ticker = asyncio.get_running_loop().call_later(TICK, self._tick)

    def _report(self) -> None:
        if not self._watch or self._interruption:
            return
        calls, cost = self._calls, self._recorder.tally.cost()
        asked = [job.intent for job in calls.asked.values() if job.intent and calls.running]
        try:
            self._watch(
                Activity(
                    self._engine.interactions, calls.under_way, cost, calls.latest, self._journal.path, asked
                )
            )
        except Cutoff as cutoff:
            self._interruption = cutoff
            calls.start_no_more()

    async def _wind_down(self, then: Callable[[], None], *, cut_calls_short: bool) -> None:
        """The engine is not run again: it may have stopped in the middle of a step."""
        self._calls.start_no_more()
        self._calls.cut_short(only_timers=not cut_calls_short)
        then()
        while self._calls.running:
            self._wake.clear()
            await self._wake.wait()
            then()
        self._calls.offer_places()
