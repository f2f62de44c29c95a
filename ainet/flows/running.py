"""Running a flow with the mocks, and again from its trace."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any

from ainet_lang.mailboxes.checks import used_edges
from ainet_lang.mailboxes.compiler import FlowSource
from ainet_lang.mailboxes.streams import BUDGET_EXCEEDED
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import Diagnostic, diagnose_at, quote
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.ir import values
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import ReplayError
from ainet_semantics.oracle import ledger
from ainet_semantics.oracle.net import Answer, Cell, Net, World
from ainet_semantics.oracle.simulation import simulated_world

from ..arguments import require_at_least
from ..loading import ProgramLike
from . import traces
from .reading import load_flow
from .results import Event, Failure, FlowRun
from .scheduler import Scheduler

MAX_STEPS = 100_000
_ABSENT = object()


def run_flow(
    flow: ProgramLike,
    *,
    save_trace: disk.FilePath | None = None,
    max_steps: int = MAX_STEPS,
    progress: Callable[[int], None] | None = None,
) -> FlowRun:
    """Follow the fixed schedule. A spent budget or a broken protocol is a result, not an exception.

    Raises Cutoff past `max_steps`, which bounds the memory of a flow whose own budget does not.
    """
    require_at_least(0, max_steps=max_steps)
    program, source = load_flow(flow)
    if save_trace is not None:
        disk.check_not_source(save_trace, source)
    scheduler = Scheduler(source.flow, simulated_world(program))
    with no_cycle_collection():
        events = tuple(_watched(scheduler, max_steps, progress))
    if save_trace is not None:
        traces.write_trace(source.flow, events, save_trace)
    return _result(source, scheduler, events)


def replay_flow(
    flow: ProgramLike, trace: disk.FilePath, *, progress: Callable[[int], None] | None = None
) -> FlowRun:
    """Run it again with the responses of the trace. Raises ReplayError at the first difference."""
    program, source = load_flow(flow)
    recorded, text = traces.read_trace(trace)
    responses = [each.get("response") for each in recorded.events if each.get("event") == "effect"]

    def answers(net: Net, call: Cell) -> list[Answer]:
        # Whether it is the response to this request shows as soon as the events are compared.
        response = responses[scheduler.effects] if scheduler.effects < len(responses) else None
        return [Answer(True, values.from_json(response), True, ledger.price(program, **call.data))]

    scheduler = Scheduler(source.flow, World(program, answers))
    is_same_flow = recorded.flow_hash == traces.flow_hash(source.flow)
    cause = "the trace is damaged" if is_same_flow else "the trace is of another flow"
    events = []
    with no_cycle_collection():
        made = _watched(scheduler, len(recorded.events) + 1, progress)
        for index, (expected, event) in enumerate(zip_longest(recorded.events, made)):
            if expected is None:
                raise ReplayError(f"{cause}: it ends where the run goes on with {quote(event['event'])}")
            if difference := _difference(expected, event):
                line = text.place(("events", index)).line
                raise ReplayError(f"{cause}: at event {index + 1} ({text.name}:{line}), {difference}")
            events.append(event)
    if not is_same_flow:
        raise ReplayError(f"{cause}: its events fit, but its `flow_hash` does not")
    return _result(source, scheduler, tuple(events))


def diagnose_failure(source: FlowSource, failure: Failure) -> Diagnostic:
    flow = source.flow
    message = f"{failure.error}: {f'in {quote(failure.agent)}, ' if failure.agent else ''}{failure.message}"
    if failure.error == BUDGET_EXCEEDED:
        place = source.at(("budget",) if flow.budget else ())
        remedy = "raise the budget" if flow.budget else "give the flow a budget above the default"
        fix = f"{remedy}; but if its edges form a cycle, no budget is enough"
    else:
        place = source.at(("edges", used_edges(flow)[str(failure.agent)], "protocol"))
        fix = "give the edge the tag that is sent, or none"
    return diagnose_at([place], failure.code, message, fix)


def _watched(scheduler: Scheduler, max_steps: int, progress: Callable[[int], None] | None) -> Iterator[Event]:
    for event in scheduler.events():
        if scheduler.steps > max_steps:
            raise Cutoff(f"the run reached its bound of {max_steps:,} steps")
        if progress:
            progress(scheduler.steps)
        yield event


def _result(source: FlowSource, scheduler: Scheduler, events: tuple[Event, ...]) -> FlowRun:
    failure = scheduler.failure
    return FlowRun(
        outputs=scheduler.outputs,
        steps=scheduler.steps,
        effects=scheduler.effects,
        tokens=int(scheduler.spent.tokens),
        usd=scheduler.spent.usd,
        state_hash=scheduler.state_hash,
        failure=failure,
        events=events,
        diagnostics=source.warnings + ((diagnose_failure(source, failure),) if failure else ()),
    )


def _difference(expected: Event, event: Event | None) -> str | None:
    if event is None:
        return "the run has already finished"
    for key in event | expected:
        recorded, made = (_spelt(each.get(key, _ABSENT)) for each in (expected, event))
        if recorded != made:
            # Long values often differ only near their ends.
            same = next(at for at, pair in enumerate(zip_longest(recorded, made)) if pair[0] != pair[1])
            recorded, made = (
                abridge(each if same < 60 else f"...{each[same - 30 :]}") for each in (recorded, made)
            )
            return f"{quote(key)} is {recorded} in the trace, but {made} in the run"
    return None


def _spelt(data: Any) -> str:
    return "absent" if data is _ABSENT else json_text.encode(data, sort_keys=True).decode()
