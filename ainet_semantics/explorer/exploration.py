"""From a program to a verdict."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

from msgspec import Struct, structs

from ..explaining.cells import case_text
from ..ir.results import Outcome, Status
from ..oracle.net import Net
from ..oracle.snapshot import snapshot
from .graph import Vertex, is_trap, shortest_cycle
from .identity import outcome_key
from .money import budgets, spending
from .money.balances import Balances
from .money.spending import Spend
from .scouting import Scout
from .survey import Bounds, Progress, Survey
from .traces import Trace, lasso, trace_to_fault

Verdict: TypeAlias = Literal["stuck", "deadlock", "starved", "livelock", "violation", "incomplete", "ok"]

# In units of NetModel.work, of which a second has about 150,000.
_GRACE = 10_000
_SLICE = 400_000
_SCOUT_SLICE = 40_000


class Exploration(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    states: int
    transitions: int
    outcomes: tuple[Outcome, ...]  # faults first
    outcome_count: int
    complete: bool  # every state was reached, or shown not to matter
    cutoff: str | None  # the bound that ended the search
    counterexample: Trace | None
    cycle: Trace | None  # one that is no fault: a run may leave it, or the program is a service
    spend: Spend | None  # of a program with prices, if the search is complete
    unfired_rules: tuple[str, ...]  # known only when the search is complete

    @property
    def outcomes_truncated(self) -> bool:
        return len(self.outcomes) < self.outcome_count


def explore(
    start: Net,
    bounds: Bounds,
    *,
    keep_going: bool,
    reduce: bool,
    max_outcomes: int,
    must_terminate: bool,
    progress: Callable[[Progress], None] | None,
) -> Exploration:
    scout = Scout(start, bounds)
    began = time.monotonic()
    balances: Balances | None = None
    spend: Spend | None
    # A budget that is part of the state multiplies the states, so two cheaper searches go first.
    for model in budgets.models(start.world.program, reduce=reduce):
        left = structs.replace(bounds, seconds_used=time.monotonic() - began)
        survey = Survey(
            start, left, reduce=reduce, outcomes_to_keep=max_outcomes, progress=progress, model_class=model
        )
        try:
            _search(survey, scout, keep_going=keep_going)
            balances = budgets.confirm(survey, must_terminate=must_terminate)
        except budgets.TooCoarse:
            continue
        break
    fired = survey.model.fired
    if balances:
        verdict: Verdict = "ok"
        counterexample, cycle, spend = (
            None,
            _free_loop(start, survey, balances),
            spending.within(survey, balances),
        )
        possible = {key for vertex, key in survey.ends.items() if balances.is_reached(vertex)}
    else:
        verdict, counterexample = _worst_fault(start, survey, scout, must_terminate=must_terminate)
        cycles = survey.search.cycles()
        cycle = _round_trip(start, survey, cycles[-1]) if cycles and not counterexample else None
        spend, possible = spending.of_runs(survey), survey.outcome_keys
    kept = [
        (status, net)
        for status in get_args(Status)
        for net in survey.outcomes[status]
        if not balances or outcome_key(net) in possible
    ]
    return Exploration(
        verdict=verdict,
        states=len(survey.search.vertices),
        transitions=fired,
        outcomes=tuple(Outcome(snapshot(net), status) for status, net in kept[:max_outcomes]),
        outcome_count=len(possible),
        complete=survey.finished,
        cutoff=survey.cutoff,
        counterexample=counterexample,
        cycle=cycle,
        spend=spend,
        unfired_rules=_unfired_rules(survey) if survey.finished else (),
    )


def _search(survey: Survey, scout: Scout, *, keep_going: bool) -> None:
    """A long search gives part of its time to the scout."""

    def enough() -> bool:
        # A small net is finished even after a fault, so that it gets the same verdict in every mode.
        return not keep_going and bool(survey.faults or scout.faults) and survey.model.work > _GRACE

    slices = 0
    while survey.can_go_on and not enough():
        slices += 1
        survey.advance(work=slices * _SLICE, until=enough)
        if survey.model.reduce and not survey.finished and not survey.faults and not scout.faults:
            scout.advance(slices * _SCOUT_SLICE)


def _worst_fault(
    start: Net, survey: Survey, scout: Scout, *, must_terminate: bool
) -> tuple[Verdict, Trace | None]:
    cycles = survey.search.cycles()
    traps = [] if start.world.program.document.service else [each for each in cycles if is_trap(each)]
    verdict: Verdict
    for verdict in ("stuck", "deadlock", "starved", "livelock", "violation"):
        if verdict in survey.faults:
            return verdict, trace_to_fault(start, survey.steps_to(survey.faults[verdict]), verdict)
        if verdict in scout.faults:
            return verdict, trace_to_fault(start, scout.faults[verdict], verdict)
        if verdict == "livelock" and traps:
            return verdict, _round_trip(
                start, survey, traps[0], "Once a run is in this loop, it can never end."
            )
        if verdict == "violation" and must_terminate and cycles:
            return verdict, _round_trip(
                start, survey, cycles[-1], "`terminates` fails: a run may loop for ever."
            )
    if overspending := spending.endless(start, survey) or spending.past_limit(start, survey):
        return "violation", overspending
    return "ok" if survey.finished else "incomplete", None


def _round_trip(start: Net, survey: Survey, component: list[Vertex], *headline: str) -> Trace:
    stem = component[0].path()
    steps = survey.steps_along(stem + shortest_cycle(component))
    trace = lasso(
        start,
        [step for part in steps[: len(stem)] for step in part],
        [step for part in steps[len(stem) :] for step in part],
    )
    return structs.replace(trace, explanation=(*headline, *trace.explanation))


def _free_loop(start: Net, survey: Survey, balances: Balances) -> Trace | None:
    found = balances.free_loop()
    return spending.along(start, survey, *found) if found else None


def _unfired_rules(survey: Survey) -> tuple[str, ...]:
    program = survey.model.start.world.program
    return tuple(
        case_text(program, rule, case)
        for rule in program.rules.values()
        for case in rule.cases
        if case not in survey.model.fired_cases and not rule.implicit
    )
