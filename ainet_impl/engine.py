"""One run: pairs until none is left, then one decision, and so on to the end."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from operator import attrgetter
from time import monotonic

from ainet_semantics.ir import document
from ainet_semantics.ir.agents import EFFECT, NARROW, PENDING, REQUEST, SCOPE, WATCH
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import Admission, Cancellation, Entry, Log, ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run, RunStatus
from ainet_semantics.ir.values import size_of

from .fairness import Turns
from .machine import snapshots
from .machine.accounts import Accounts
from .machine.cells import Cells, Waiter
from .machine.decisions import Decider, Replay, Simulation
from .machine.interpreter import Interpreter
from .machine.readback import Readback
from .machine.snapshots import Snapshot
from .machine.status import status_of
from .machine.waiting import Waiting
from .native.threads.pacing import Pacing, Tuning
from .native.tier import NativeTier
from .words import PORT, TAG_BITS, TAG_MASK, WAIT

MAX_STEPS = 10_000_000_000
MAX_INTERPRETED_STEPS = 10_000_000  # bounds only a run with no `max_steps` of its own
MAX_CELLS = 100_000_000
MAX_BYTES = 4 * 2**30
MAX_RESULT_CELLS = 5_000_000
MAX_UNFINISHED_CELLS = 100_000
WARM_UP = 2_000

_TURN = 64  # steps in Python, before machine code gets its turn
_WORK_BETWEEN_CHECKS = 1_024
_SECONDS_BETWEEN_LOOKS = 0.05  # for steps that are slow or make many cells
_CHOOSERS = ("Select", "Amb", WATCH.name)
_NAME = attrgetter("name")
_OBJECT_BYTES = 550  # of a waiter or a log entry, as measured


class Engine:
    """Calls are answered from their `outcomes` by seed or, given a log, as the log says.

    Rules are compiled after `warm_up` steps in Python, which is about when compiling starts to pay.
    While it pays, they run on up to `threads` threads, or by default on one for each core.
    """

    def __init__(
        self,
        program: Program,
        *,
        seed: int = 0,
        max_steps: int | None = None,
        max_cells: int | None = None,
        progress: Callable[[int], None] | None = None,
        log: Log | None = None,
        warm_up: int = WARM_UP,
        threads: int | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self.program = program
        self.interactions = 0
        self.interpreted = 0
        self.entries: list[Entry] = []
        self.cells = Cells(program)
        self.interpreter = Interpreter(program, self.cells, self._count_step)
        self.accounts = Accounts(program)
        self.waiting = Waiting(self.cells, self.accounts, self._count_step)
        self.native = NativeTier(program, self.cells, warm_up, Pacing(threads, tuning))
        self._heap = self.cells.heap
        self._stuck: list[tuple[int, int]] = []
        self._handed_back: list[tuple[int, int]] = []  # by machine code, for Python to fire
        self._chance = random.Random(seed)
        self._log = log
        self._decider: Decider = (
            Replay(log, self.accounts) if log else Simulation(program, self.accounts, self._chance)
        )
        self._max_steps = MAX_STEPS if max_steps is None else max_steps
        self._max_interpreted = MAX_INTERPRETED_STEPS if max_steps is None else max_steps
        self._max_cells = MAX_CELLS if max_cells is None else max_cells
        self._progress = progress
        self._next_look = 0.0
        self._answered_size = 0
        self._left_undecided = 0  # by the last decision; the waiters after those are new
        self._work_since_check = _WORK_BETWEEN_CHECKS
        self._turns = Turns(_WORK_BETWEEN_CHECKS)
        self._interface = self._heap.allocate(len(program.document.net.free) or 1)

    def run(self) -> Run:
        try:
            return self._run()
        except MemoryError:
            return self._result(document.Net(), "incomplete", "Stopped early: memory ran out.")

    def _run(self) -> Run:
        try:
            self.load()
        except Cutoff as cutoff:
            return self._result(document.Net(), "incomplete", f"Stopped early: {cutoff}.")
        try:
            self.advance()
            self._check_nothing_waits()
            return self.finished()
        except Cutoff as cutoff:
            return self.unfinished(str(cutoff))

    def snapshot(self) -> Snapshot:
        """Only at rest, with a decider that leaves nothing open but calls."""
        return snapshots.take(self.cells, self.accounts, self._stuck)

    def restore(self, snapshot: Snapshot, interactions: int) -> None:
        """In place of `load`."""
        snapshots.restore(snapshot, self.program, self.cells, self.accounts)
        self._stuck, self.interactions = snapshot.stuck, interactions
        assert self._log
        self.hand_over(Replay(self._log, self.accounts, self.cells.waiters.values()))

    def advance(self, until: float = math.inf) -> bool:
        """Until nothing can fire, or be decided. False if the monotonic clock comes to `until` first.

        All that could be decided then has been, so that a long reduction holds up no call and no timeout.
        """
        while self._reduce(until):
            if not self._decide():
                return True
            if monotonic() > until:
                break
        if self.waiting.undecided:
            self._heap.pairs[:0] = self.native.take_back()
            settled = self._settle_waiters(0)
            while self._decide():
                settled = self._settle_waiters(settled)
        return False

    def hand_over(self, decider: Decider) -> None:
        """It is asked about all that was left undecided."""
        self._decider = decider
        for waiter in (*self.waiting.asking, *self.cells.waiters.values()):
            if waiter.agent in (REQUEST, PENDING) or (waiter.arrived and waiter.agent.name in _CHOOSERS):
                self.waiting.queue(waiter)

    def finished(self) -> Run:
        if self._heap.cells > MAX_RESULT_CELLS:
            raise Cutoff(f"the result has more than {MAX_RESULT_CELLS:,} cells")
        readback = Readback(self.cells, self.program.document.net.free)
        net = readback.net(self._interface, self._stuck)
        status = status_of(self.program, net, all_hang_from_free_ports=readback.all_hang_from_free_ports)
        return self._result(net, status)

    def load(self) -> None:
        free = range(self._interface, self._interface + len(self.program.document.net.free))
        owners = [[slot << TAG_BITS | PORT for slot in free]]
        for place, cell in enumerate(self.program.net.cells):
            scopes = [self.accounts.outermost] if cell.agent is EFFECT else []
            owners.append(self.cells.build(cell.agent, [*cell.data.values(), *scopes], 0, place))
        for (one, port), (other, other_port) in self.program.net.wiring:
            self._heap.link(owners[one][port], owners[other][other_port])

    def _reduce(self, until: float) -> bool:
        """Whether no pair is left. Only then is every waiter's slot up to date, so that a choice is safe."""
        pairs, native = self._heap.pairs, self.native
        while True:
            for _ in range(_TURN):
                if not pairs:
                    break
                if native.take(*pairs[-1]):
                    pairs.pop()
                else:
                    self._fire_last(pairs)
            if native.has_work:
                self._run_native()
            self.waiting.fire_ready()
            self.cells.forget_unheld_values()
            if self._work_since_check >= _WORK_BETWEEN_CHECKS:
                self._check()
            if not pairs and not native.has_work:
                return True
            if monotonic() > until:
                return False

    def _settle_waiters(self, start: int) -> int:
        """Bring their slots up to date with the pairs from `start` on. Returns how many pairs are left."""
        pairs = self._heap.pairs
        looked_at, pairs[start:] = pairs[start:], []
        for pair in looked_at:
            if WAIT in (pair[0] & TAG_MASK, pair[1] & TAG_MASK):
                self.waiting.arrive(*pair)
            else:
                pairs.append(pair)
        return len(pairs)

    def _run_native(self) -> None:
        steps, self._handed_back = self.native.run(
            self._max_steps - self.interactions, self._max_cells - self._heap.cells
        )
        self.interactions += steps
        self._work_since_check += 1 + steps // 256
        while self._handed_back:
            self._fire_last(self._handed_back)

    def _fire_last(self, pairs: list[tuple[int, int]]) -> None:
        one, other = pair = pairs.pop()
        self._work_since_check += 1
        if one & TAG_MASK == WAIT or other & TAG_MASK == WAIT:
            self.waiting.arrive(one, other)
            return
        try:
            prepared = self.interpreter.prepared(one, other)
            if prepared and self.interpreter.fire(prepared, one, other):
                self.native.count(prepared.plan)
                return
            if not prepared and (self._by_kernel(one, other) or self._by_kernel(other, one)):
                return
        except Cutoff:
            pairs.append(pair)
            raise
        self._stuck.append(pair)

    def _by_kernel(self, subject: int, other: int) -> bool:
        agent, partner = self.cells.kind(subject).agent, self.cells.kind(other).agent
        if agent is SCOPE and partner not in (SCOPE, NARROW):
            return self.waiting.open(subject, other)
        return agent is REQUEST and partner is EFFECT and self.waiting.request(subject, other)

    def _decide(self) -> bool:
        """Admit or end one call, cancel one scope, or pick one winner."""
        undecided = self.waiting.undecided
        if released := self._decider.released():
            self.waiting.queue(released)
        if self._may_have_used_threads and len(undecided) > self._left_undecided + 1:
            undecided[self._left_undecided :] = sorted(undecided[self._left_undecided :], key=_NAME)
        while undecided:
            index = int(self._chance.random() * len(undecided))
            undecided[index], undecided[-1] = undecided[-1], undecided[index]
            waiter = undecided.pop()
            waiter.queued, self._left_undecided = False, len(undecided)
            if entry := self._carry_out(waiter):
                self.entries.append(entry)
                return True
        return False

    @property
    def _may_have_used_threads(self) -> bool:
        """From then on a seed picks by name and port, since the order of arrival is the threads' doing."""
        return self.interactions >= self.native.pacing.tuning.first_try

    def _carry_out(self, waiter: Waiter) -> Entry | None:
        decider, waiting = self._decider, self.waiting
        if waiter.agent is PENDING:
            if call := decider.call(waiter):
                waiting.end(waiter, call)
                self._answered_size += size_of(call.value)
            return call
        if waiter.agent is REQUEST:
            job = waiter.job
            admission = Admission(job, self.accounts.verdict(waiter.scopes, waiter.price))
            if not decider.permits(admission, waiter):
                return None
            waiting.admit(waiter, admission.verdict)
            return admission
        if waiter.agent is WATCH:
            cancellation = Cancellation(f"{waiter.name:016x}")
            if not decider.permits(cancellation, waiter):
                return None
            waiting.cancel_scope(waiter)
            return cancellation
        if self._may_have_used_threads and isinstance(decider, Simulation):
            waiter.arrived.sort()
        if choice := decider.choice(waiter):
            waiting.decide(waiter, choice.winner)
        return choice

    def _count_step(self) -> None:
        """Called just before a STEP in Python changes anything."""
        if monotonic() > self._next_look:
            self._look_around()
        if self.interactions >= self._max_steps:
            raise Cutoff(f"the run reached its bound of {self._max_steps:,} interactions")
        if self._heap.cells > self._max_cells:
            raise Cutoff(f"the net grew past its bound of {self._max_cells:,} cells")
        if self.interpreted >= self._max_interpreted:
            raise Cutoff(
                f"the run reached its bound of {self._max_interpreted:,} interactions outside machine code"
            )
        self.interactions += 1
        self.interpreted += 1

    def _look_around(self) -> None:
        """Report progress, which may end the run, and hold the memory to its cap."""
        self._next_look = monotonic() + _SECONDS_BETWEEN_LOOKS
        if self._progress:
            self._progress(self.interactions)
        heap = self._heap
        objects = len(self.cells.waiters) + len(self.entries) + (len(heap.pairs) + len(self._stuck)) // 4
        values = self.waiting.requested_size + self._answered_size
        if 8 * len(heap.words) + self.native.bytes_held + _OBJECT_BYTES * objects + values > MAX_BYTES:
            raise Cutoff(f"the net and its log take more than {MAX_BYTES / 2**30:g} GiB")

    def _check(self) -> None:
        self._look_around()
        if self._turns.is_due(self._work_since_check, len(self._heap.pairs), self._heap.cells):
            self._heap.pairs.reverse()
        self._work_since_check = 0

    def _check_nothing_waits(self) -> None:
        """A replay may come to rest only where the logged run did, not for want of an entry."""
        if self._log is None:
            return
        error = Cutoff if self._log.status == "incomplete" else ReplayError
        for asking in self.waiting.asking:
            raise error(f"the log does not say whether a call of {asking.data[0]} starts")
        waiters = list(self.cells.waiters.values())
        for waiter in waiters:
            if waiter.arrived and waiter.agent.name in _CHOOSERS:
                raise error(
                    f"the log does not say whether an input of {waiter.agent.name} {waiter.name:016x} wins"
                )
        for waiter in waiters:
            # A stuck run may leave a call that has no possible answer.
            if waiter.agent is PENDING and (waiter.arrived or self._log.status != "stuck"):
                raise error(f"the log does not say how a call of {waiter.data[0]} ends")

    def unfinished(self, why: str) -> Run:
        if self._heap.cells > MAX_UNFINISHED_CELLS or self.cells.kinds.exhausted:
            left_out = f"The net, of {self._heap.cells:,} cells, is left out."
            return self._result(document.Net(), "incomplete", f"Stopped early: {why}.", left_out)
        self._heap.pairs += [*self._handed_back, *self.native.take_back(), *self.waiting.asking.values()]
        self._settle_waiters(0)
        self._stuck += self._heap.pairs
        net = Readback(self.cells, self.program.document.net.free).net(self._interface, self._stuck)
        return self._result(net, "incomplete", f"Stopped early: {why}.")

    def _result(self, net: document.Net, status: RunStatus, *explanation: str) -> Run:
        return Run(net, status, self.interactions, tuple(self.entries), explanation)
