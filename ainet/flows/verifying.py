"""Questions about all the schedules of a flow."""

from __future__ import annotations

from typing import Any

from msgspec import structs

from ainet_lang.mailboxes.checks import broken_protocols
from ainet_semantics.files.diagnostics import diagnose_at
from ainet_semantics.ir.program import Program
from ainet_types.report import Report

from ..arguments import require_at_least
from ..exploring import MAX_OUTCOMES, explore
from ..loading import ProgramLike
from .reading import load_flow
from .results import Schedules, digest, failure_of, outputs_of
from .running import diagnose_failure, run_flow

# A check is meant to be quick, and each state costs as much as it has cells.
_CELLS_FOR_A_CHECK = 100_000


def explore_flow(flow: ProgramLike, *, max_outcomes: int = MAX_OUTCOMES, **options: Any) -> Schedules:
    """Would another schedule change the outputs? The options are those of `explore`."""
    require_at_least(0, max_outcomes=max_outcomes)
    program, source = load_flow(flow)
    found = explore(program, max_outcomes=max(max_outcomes, MAX_OUTCOMES), **options)
    failures = tuple(dict.fromkeys(filter(None, (failure_of(each.net) for each in found.outcomes))))
    if found.counterexample and not failures:  # a scout has found it, ahead of the search
        failures = tuple(filter(None, [failure_of(found.counterexample.end.net)]))
    finished = [outputs_of(each.net) for each in found.outcomes if each.status == "done"]
    if finished:  # then the fixed schedule finishes too, in no more steps than the search has taken
        finished.insert(0, run_flow(program, max_steps=source.flow.limits.steps).outputs)
    distinct = tuple({digest(outputs): outputs for outputs in finished}.values())
    return Schedules(
        exploration=structs.replace(found, outcomes=found.outcomes[:max_outcomes]),
        schedule_dependent=True if distinct[1:] else False if found.verdict == "ok" else None,
        outputs=distinct[: max(max_outcomes, 2)],
        failures=failures,
        diagnostics=source.warnings + tuple(diagnose_failure(source, each) for each in failures[:1]),
    )


def check_flow(flow: Program, seconds: float) -> Report:
    """The dialect has no types, and its rules are not the user's; so a search stands in for the proofs."""
    program, source = load_flow(flow)
    diagnostics = broken_protocols(source.flow, source.at) + source.warnings
    states = max(1, _CELLS_FOR_A_CHECK // len(program.net.cells))
    found = explore(program, keep_going=True, max_outcomes=0, max_states=states, max_seconds=seconds)
    assert found.verdict in ("ok", "starved", "incomplete"), "a flow has been lowered to a net that can hang"
    if not found.complete:
        message = "this flow has too many schedules for a check to rule out deadlock"
        doubt = diagnose_at([source.at(())], "E-DEADLOCK-02", message, "`ain explore` searches further")
        diagnostics += (structs.replace(doubt, severity="warning"),)
    return Report(
        diagnostics=diagnostics,
        deadlock="proved" if found.complete else "unknown",
        proof="search" if found.complete else None,
        effects=tuple(sorted({str(cell.data["op"]) for cell in program.capabilities()})),
    )
