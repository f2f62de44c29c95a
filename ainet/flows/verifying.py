"""Questions about all the schedules of a flow."""

from __future__ import annotations

from itertools import islice
from typing import Any

from msgspec import structs

from ainet_lang.mailboxes.behaviours import KINDS
from ainet_lang.mailboxes.checks import broken_protocols
from ainet_semantics.explorer.traces import Trace, trace_to_fault
from ainet_semantics.files.diagnostics import diagnose_at
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Ending
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.schedule import schedule
from ainet_semantics.oracle.simulation import simulated_world
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.status import outcome_status
from ainet_types.report import Report

from ..arguments import require_at_least
from ..exploring import MAX_OUTCOMES, explore
from ..loading import ProgramLike
from .reading import load_flow
from .results import Schedules, digest, failure_of, outputs_of
from .running import diagnose_failure, run_flow

_SAMPLES = 8
_STEPS_OF_SAMPLES = 100_000
# A check is meant to be quick. A state costs as much as it has cells, and more if many calls are under way.
_CELLS_FOR_A_CHECK = 200_000
_INPUTS_FOR_A_CHECK = 50


def explore_flow(flow: ProgramLike, *, max_outcomes: int = MAX_OUTCOMES, **options: Any) -> Schedules:
    """Would another schedule change the outputs? The options are those of `explore`."""
    require_at_least(0, max_outcomes=max_outcomes)
    program, source = load_flow(flow)
    found = explore(program, max_outcomes=max(max_outcomes, MAX_OUTCOMES), **options)
    ends: list[Ending] = [*found.outcomes]
    if found.verdict == "incomplete":
        samples, fault = _sample(program)
        ends += samples
        found = structs.replace(found, verdict="starved", counterexample=fault) if fault else found
    if found.counterexample:
        ends.append(found.counterexample.end)
    failures = tuple(dict.fromkeys(filter(None, (failure_of(each.net) for each in ends))))
    finished = [] if found.counterexample else [outputs_of(each.net) for each in ends]
    if finished:  # then so does the fixed schedule, in as many steps
        finished.insert(0, run_flow(program, max_steps=source.flow.limits.steps).outputs)
    distinct = tuple({digest(outputs): outputs for outputs in finished}.values())
    differ = len(distinct) > 1
    is_settled = found.verdict == "ok" and not found.outcomes_truncated
    return Schedules(
        exploration=structs.replace(found, outcomes=found.outcomes[:max_outcomes]),
        schedule_dependent=differ if differ or is_settled else None,
        outputs=distinct[: max(max_outcomes, 2)],
        failures=failures,
        diagnostics=source.warnings + tuple(diagnose_failure(source, each) for each in failures[:1]),
    )


def _sample(program: Program) -> tuple[list[Ending], Trace | None]:
    """The ends of a few random runs, or one that fails. A search cut short has often reached no end."""
    start = initial_net(simulated_world(program))
    ends = []
    steps_left = _STEPS_OF_SAMPLES
    for seed in range(_SAMPLES):
        net = start.copy()
        net.touched += net.cells
        steps = [each.identity for each in islice(schedule(net, seed), steps_left)]
        steps_left -= len(steps)
        if not steps_left:
            break
        if (status := outcome_status(net).status) != "done":
            assert status == "starved"
            return [], trace_to_fault(start, steps, status)
        ends.append(Ending(snapshot(net)))
    return ends, None


def check_flow(flow: Program, seconds: float) -> Report:
    """The dialect has no types, and its rules are not the user's; so a search stands in for the proofs."""
    program, source = load_flow(flow)
    diagnostics = broken_protocols(source.flow, source.at) + source.warnings
    is_proved = len(source.flow.inputs) <= _INPUTS_FOR_A_CHECK and _never_hangs(program, seconds)
    if not is_proved:
        message = "this flow has too many states for a check to rule out deadlock"
        doubt = diagnose_at([source.at(())], "E-DEADLOCK-02", message, "`ain explore` searches further")
        diagnostics += (structs.replace(doubt, severity="warning"),)
    return Report(
        diagnostics=diagnostics,
        deadlock="proved" if is_proved else "unknown",
        proof="search" if is_proved else None,
        effects=tuple(sorted({op for agent in source.flow.agents for op in KINDS[agent.kind].ops})),
    )


def _never_hangs(program: Program, seconds: float) -> bool:
    states = max(1, _CELLS_FOR_A_CHECK // len(program.net.cells))
    found = explore(program, keep_going=True, max_outcomes=0, max_states=states, max_seconds=seconds)
    return found.complete and found.verdict in ("ok", "starved")
