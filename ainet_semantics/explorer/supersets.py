"""Searches in which calls do not contend, for nets where too many do.

Whether a budget has room for a call, or its scope is cancelled yet, depends on the order of all the calls.
These searches let each call have it either way. They have every real run and more, so they can only show
that there is no fault. Their outcomes are then sought by real runs.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import count

from msgspec import structs

from ..ir.agents import SCOPE
from ..ir.limits import Cutoff
from ..ir.program import Program
from ..oracle.net import Net
from .chance.runs import run_at_random
from .expedition import SLICE, Plan
from .money import budgets, paths, spending
from .reductions import Reductions
from .reductions.offers import Cancelling
from .results import Exploration
from .search.model import NetModel, State
from .search.outcomes import Outcomes
from .search.search import TooCoarse
from .search.survey import Survey
from .search.weights import add, has_limit_to_check

# A loop that only a budget or a cancellation ends may have no end here. And the finer ones give way soon.
_PATIENCE = {"exact": 200 * SLICE, "late": 8 * SLICE, "early": 200 * SLICE}
_STEPS_OF_SAMPLES = 100_000
_FRUITLESS_SAMPLES = 200


class _Superset(NetModel):
    is_superset = True

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        if self.meter.work > _PATIENCE[self.cancelling]:
            raise TooCoarse
        return super().successors(state, fully=fully)


class Lenient(budgets.WithoutBalance):
    may_deny = True


@cache
def _superset(base: type[NetModel], cancelling: Cancelling) -> type[NetModel]:
    return type(f"{base.__name__}, {cancelling}", (_Superset, base), {"cancelling": cancelling})


def plan(program: Program, reductions: Reductions, *, for_a_property: bool = False) -> Plan:
    exact = budgets.exact_models(program, reductions, for_a_property=for_a_property)
    if not reductions.supersets or has_limit_to_check(program):
        return Plan(exact)
    bases = [budgets.Ample, Lenient] if budgets.can_run_out(program) else [NetModel]
    ways: list[Cancelling] = ["late", "early"] if SCOPE in program.written_agents else []
    supersets = [_superset(base, cancelling) for cancelling in ways for base in bases]
    return Plan(exact, supersets + [_superset(Lenient, "exact")] * (Lenient in bases))


def confirm(survey: Survey) -> None:
    """Raises TooCoarse. A way out of a loop may not be real."""
    if survey.model.is_superset and (survey.faults or not survey.finished or survey.search.cycles()):
        raise TooCoarse


def with_real_outcomes(start: Net, survey: Survey, result: Exploration, max_outcomes: int) -> Exploration:
    """Those of random runs. They are all there are, if each other end of the search costs too much."""
    possible, real = survey.outcomes.count(_affordable(survey)), Outcomes(max_outcomes)
    wanted = possible if possible <= max(max_outcomes, _FRUITLESS_SAMPLES) else max_outcomes
    steps_left, last_find = _STEPS_OF_SAMPLES, 0
    for seed in count():
        known = real.count()
        if known >= wanted or steps_left <= 0 or seed > last_find + _FRUITLESS_SAMPLES:
            break
        try:
            run = run_at_random(start, seed, _STEPS_OF_SAMPLES, survey.model.watchdog.check)
        except Cutoff:
            break
        steps_left -= len(run.steps)
        if run.has_ended and run.finding and run.finding.status != "violation":
            real.add(run.net, run.finding.status, lambda: None)
        last_find = seed if real.count() > known else last_find
    has_forgotten = survey.model.meter.has_forgotten
    return structs.replace(
        result,
        outcomes=real.listed(max_outcomes),
        outcome_count=real.count(),
        more_outcomes_may_exist=real.count() < possible or has_forgotten,
        spend=None if has_forgotten else spending.of_runs(start, survey),
    )


def _affordable(survey: Survey) -> set[bytes] | None:
    model = survey.model
    if not (isinstance(model, Lenient) and model.weight_at_start):
        return None
    least = [paths.lightest(survey.search.root, spending.least_of(name)) for name in ("usd", "tokens")]
    first = model.weight_at_start.span.least
    return {
        key
        for end, key in survey.ends.items()
        if not model.exceeds([add(least[part][end], first[part]) for part in (0, 1)])
    }
