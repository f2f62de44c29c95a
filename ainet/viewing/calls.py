"""The calls of a run along an axis: seconds for a real run, and steps for any other."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from ainet_impl.runtime.records import History
from ainet_semantics.ir.costs import FREE, Cost
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.program import DEFAULT_NODE, Program
from ainet_semantics.ir.values import Value, to_json
from ainet_semantics.oracle.schedule import log_entry
from ainet_semantics.oracle.transition import ENDS_OF_CALLS, Transition

from ..durable.ledgers import agent_of, billed, job_asked_for

VALUE_WIDTH = 1_000
_FIRST_STATES = {"EFF-REQ": "open", "EFF-DENY": "denied", "EFF-DENY/cancelled": "cancelled"}


class Span(Struct):
    job: str
    op: str
    input: str
    node: str = DEFAULT_NODE
    agent: str = "unknown"  # if the replay has not come to its request
    end: str = "open"
    value: str = ""
    cost: Cost = FREE
    retries: int = 0
    first_step: int | None = None
    last_step: int | None = None
    start: float = 0
    stop: float | None = None  # None while it is open
    lane: int = 0  # among the calls of its node and agent; those of one lane do not overlap

    def close(self, call: Call) -> None:
        self.end, self.cost = call.end, call.cost
        self.value = "" if call.end == "cancelled" else _text(call.value)


class Timeline(Struct, frozen=True):
    spans: list[Span]  # by their start
    length: float
    is_real: bool


class CallWatcher:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._spans: dict[str, Span] = {}
        self._steps = 0

    def note(self, transition: Transition) -> None:
        step, self._steps = self._steps, self._steps + 1
        if end := _FIRST_STATES.get(transition.rule):
            (request, effect), job = transition.cells, job_asked_for(transition)
            where = request.node, agent_of(self._program, request)
            span = Span(job, str(effect.data["op"]), _text(request.data["input"]), *where, end)
            span.start = span.first_step = step
            if end != "open":
                span.stop = span.last_step = step
            self._spans[job] = span
        elif transition.rule in ENDS_OF_CALLS and isinstance(call := log_entry(transition), Call):
            span = self._spans[call.job]
            span.close(call)
            span.stop = span.last_step = step

    def timeline(self, history: History | None = None) -> Timeline:
        length = self._steps if history is None else self._take_times(history)
        spans = sorted(self._spans.values(), key=lambda span: span.start)
        _assign_lanes(spans)
        return Timeline(spans, length, history is not None)

    def _take_times(self, history: History) -> float:
        """Returns how long the run took. Costs are the ledger's, so an open call has its full price."""
        made = list(billed(self._program, history))
        moments = [*(batch.at for batch in history.batches), *(each.intent.at for each in made)]
        origin, timed = min(moments, default=0), set()
        for intent, given, call, ended_at, cost in made:
            span = self._spans.setdefault(intent.job, Span(intent.job, intent.op, _text(given)))
            span.start, span.cost, span.retries = float(intent.at - origin), cost, intent.retries
            if call:
                span.close(call)
                span.stop = max(span.start, float(ended_at - origin))  # a clock may be set back
            timed.add(intent.job)
        written_at = {
            job: float(batch.at - origin)
            for batch in history.batches
            for entry in batch.entries
            if (job := getattr(entry, "job", None))
        }
        length = float(max(moments, default=0) - origin)
        for span in self._spans.values():
            if span.job not in timed:  # it never reached a handler
                span.start = written_at.get(span.job, length)
                span.stop = None if span.end == "open" else span.start
        return length


def _assign_lanes(spans: Iterable[Span]) -> None:
    free_from: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
    for span in spans:
        lanes = free_from[span.node, span.agent]
        span.lane = heapq.heappop(lanes)[1] if lanes and lanes[0][0] <= span.start else len(lanes)
        heapq.heappush(lanes, (float("inf") if span.stop is None else span.stop, span.lane))


def _text(value: Value) -> str:
    return abridge(to_json(value), VALUE_WIDTH)
