"""From what a search has found to a verdict."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import structs

from ..explaining.cells import case_text
from ..ir.results import FAULTS
from ..oracle.net import Net
from ..oracle.transition import Identity
from . import supersets
from .expedition import Question
from .money import budgets, spending
from .results import Exploration, Verdict
from .search.survey import Findings, Survey
from .traces import Trace, round_trip, trace_to_fault


def conclude(
    start: Net, question: Question, survey: Survey, scouted: Mapping[str, Sequence[Identity]]
) -> Exploration:
    """Raises TooCoarse."""
    supersets.confirm(survey)
    if balances := budgets.confirm(survey, must_terminate=question.must_terminate):
        possible = {key for vertex, key in survey.ends.items() if balances.is_reached(vertex)}
        free_loop = balances.free_loop()
        return structs.replace(
            summary(survey, question, "ok", possible),
            cycle=spending.along(start, survey, *free_loop) if free_loop else None,
            spend=spending.within(start, survey, balances),
        )
    result = by_faults_and_loops(start, question, survey, scouted)
    if not result.counterexample and (
        trace := spending.endless(start, survey) or spending.past_limit(start, survey)
    ):
        result = structs.replace(result, verdict="violation", counterexample=trace, cycle=None)
    if survey.model.is_superset:
        return supersets.with_real_outcomes(start, survey, result, question.max_outcomes)
    # The answers that it has forgotten may not have been paid for yet.
    return (
        result
        if survey.model.meter.has_forgotten
        else structs.replace(result, spend=spending.of_runs(start, survey))
    )


def by_faults_and_loops(
    start: Net, question: Question, found: Findings[Any], scouted: Mapping[str, Sequence[Identity]]
) -> Exploration:
    def at_fault(verdict: Verdict, trace: Trace) -> Exploration:
        return structs.replace(summary(found, question, verdict), counterexample=trace)

    for verdict in FAULTS:
        if (
            verdict == "violation"
            and not start.world.program.document.service
            and (trap := found.loop(trapped=True))
        ):
            return at_fault(
                "livelock",
                _headed(round_trip(start, found, *trap), "Once a run is in this loop, it can never end."),
            )
        if verdict in found.faults or verdict in scouted:
            steps = found.steps_to(found.faults[verdict]) if verdict in found.faults else scouted[verdict]
            return at_fault(verdict, trace_to_fault(start, steps, verdict))
    loop = found.loop(trapped=False)
    cycle = round_trip(start, found, *loop) if loop else None
    if cycle and question.must_terminate:
        return at_fault("violation", _headed(cycle, "`terminates` fails: a run may loop for ever."))
    return structs.replace(summary(found, question, "ok" if found.finished else "incomplete"), cycle=cycle)


def summary(
    found: Findings[Any], question: Question, verdict: Verdict, only: Collection[bytes] | None = None
) -> Exploration:
    states, transitions, _ = found.counts
    is_real = not found.model.is_superset
    program = found.model.start.world.program
    cases = ((rule, case) for rule in program.rules.values() if not rule.implicit for case in rule.cases)
    unfired = (case_text(program, *each) for each in cases if each[1] not in found.model.meter.fired_cases)
    return Exploration(
        verdict=verdict,
        states=states,
        transitions=transitions,
        outcomes=found.outcomes.listed(question.max_outcomes * is_real, only),
        outcome_count=found.outcomes.count(only),
        products=found.outcomes.products(only) if is_real else (),
        more_outcomes_may_exist=found.model.meter.has_forgotten and bool(found.outcomes.keys),
        complete=found.finished,
        cutoff=found.cutoff,
        unfired_rules=tuple(unfired) if found.finished else (),
    )


def _headed(trace: Trace, headline: str) -> Trace:
    return structs.replace(trace, explanation=(headline, *trace.explanation))
