"""A run's calls in Chrome's Trace Event Format, which Perfetto reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ainet_semantics.ir.costs import FREE
from ainet_semantics.ir.program import Program

from .calls import Span, Timeline

Event = dict[str, Any]

_MICROSECONDS_OF_A_STEP = 1_000
_SPEND_PROCESS = 1


def trace_events(program: Program, timeline: Timeline) -> dict[str, Any]:
    """A node is a process, and each lane of an agent is a thread."""
    events = [_name("process_name", _SPEND_PROCESS, 0, "spend"), *_counters(timeline)]
    nodes = sorted({span.node for span in timeline.spans})
    processes = {node: number for number, node in enumerate(nodes, _SPEND_PROCESS + 1)}
    lanes = sorted({(span.node, span.agent, span.lane) for span in timeline.spans})
    # A thread with the number of a process would be taken for its main thread.
    threads = {lane: number for number, lane in enumerate(lanes, _SPEND_PROCESS + 1 + len(nodes))}
    events += (_name("process_name", number, 0, node) for node, number in processes.items())
    for (node, agent, lane), number in threads.items():
        events.append(_name("thread_name", processes[node], number, agent + f" ({lane + 1})" * bool(lane)))
    for span in timeline.spans:
        start = _microseconds(timeline, span.start)
        events.append(
            {
                "ph": "X",
                "name": span.op,
                "cat": program.document.effects[span.op].kind,
                "pid": processes[span.node],
                "tid": threads[span.node, span.agent, span.lane],
                "ts": start,
                "dur": _stop(timeline, span) - start,
                "args": _details(span),
            }
        )
    clock = "time since the run began" if timeline.is_real else "one millisecond for each step"
    about = {"program": program.source.name, "clock": clock}
    return {"traceEvents": events, "displayTimeUnit": "ms", "otherData": about}


def _counters(timeline: Timeline) -> Iterator[Event]:
    spent, totals = FREE, {0: FREE}
    for span in sorted(timeline.spans, key=lambda span: _stop(timeline, span)):
        if any(span.cost[:2]):
            spent = totals[_stop(timeline, span)] = spent.plus(span.cost)
    for moment, total in totals.items():
        for name in ("usd", "tokens"):
            values = {"spent": getattr(total, name)}
            yield {"ph": "C", "name": name, "pid": _SPEND_PROCESS, "tid": 0, "ts": moment, "args": values}


def _details(span: Span) -> dict[str, Any]:
    named = {name: getattr(span, name) for name in ("job", "end", "input", "value", "retries")}
    return named | {"usd": span.cost.usd, "tokens": span.cost.tokens}


def _name(kind: str, process: int, thread: int, name: str) -> Event:
    return {"ph": "M", "name": kind, "cat": "__metadata", "pid": process, "tid": thread, "ts": 0} | {
        "args": {"name": name}
    }


def _stop(timeline: Timeline, span: Span) -> int:
    return _microseconds(timeline, timeline.length if span.stop is None else span.stop)


def _microseconds(timeline: Timeline, moment: float) -> int:
    return round(moment * (1_000_000 if timeline.is_real else _MICROSECONDS_OF_A_STEP))
