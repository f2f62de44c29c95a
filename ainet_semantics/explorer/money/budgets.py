"""Searches that keep the balance of the net's budget out of the state. Each is confirmed afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import count
from typing import Any

from msgspec import structs

from ...ir.costs import Cost, Policy, root_policy
from ...ir.limits import Cutoff
from ...ir.program import Program
from ...ir.values import Number
from ...oracle.names import ROOT
from ...oracle.net import Account, Net
from ..chance.runs import run_at_random
from ..expedition import SLICE, Attempt
from ..reductions import Reductions
from ..results import Exploration
from ..search.graph import Vertex, components
from ..search.model import Move, NetModel, State
from ..search.outcomes import Outcomes
from ..search.search import TooCoarse
from ..search.survey import Survey
from ..search.weights import Weight, has_limit_to_check
from . import paths
from .balances import Balances

# A loop that only the budget ends has no end without it. So the search gives up this far past the limit.
_OVERDRAFT = 4
_WIDEST = 14  # moves; each doubles the states, at least
_STEPS_OF_SAMPLES = 150_000
_FRUITLESS_SAMPLES = 400


class _WithoutBalance(NetModel):
    limit: Decimal | None = None

    def __init__(self, start: Net, *others: Any) -> None:
        self.policy = start.accounts[ROOT].policy
        usd, tokens = (None if each is None else self.limit for each in self.policy[:2])
        start = start.copy()
        start.accounts[ROOT] = Account(self.policy._replace(usd=usd, tokens=tokens))
        super().__init__(start, *others)

    def exceeds(self, amounts: Sequence[Number], factor: int = 1) -> bool:
        pairs = zip(self.policy[:2], amounts, strict=False)
        return any(limit is not None and amount > limit * factor for limit, amount in pairs)


class Ample(_WithoutBalance):
    """No call is denied. That is right if no run asks for more than the budget has."""

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        if self.exceeds(state.asked):
            raise TooCoarse
        return super().successors(state, fully=fully)


class Open(_WithoutBalance):
    """Any call may start or be denied. `Balances` then says which of these runs are real."""

    limit = Decimal("Infinity")
    may_deny = True

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        if self.exceeds(state.net.accounts[ROOT].spent, _OVERDRAFT):
            raise TooCoarse
        return super().successors(state, fully=fully)

    def after(self, before: State, move: Move) -> State:
        state, first = super().after(before, move), move[1][0]
        if state.weight and any(first.price[:2]) and before.offers[first.cells[0].name][0].rule == "EFF-REQ":
            demand = before.net.accounts[ROOT].reserved.plus(first.price)
            state.weight = structs.replace(state.weight, demand=demand, is_denial=first.rule == "EFF-DENY")
        return state


class Lenient(_WithoutBalance):
    """Any call may be denied, whatever the others do. It has all real runs, so what it rules out is out."""

    may_deny = True


def plan(program: Program, reductions: Reductions, *, for_a_property: bool = False) -> list[Attempt]:
    """The last always stands."""
    policy = root_policy(program.document.net.budget) or Policy()
    is_priced = any(effect.cost for effect in program.document.effects.values())
    if not reductions.budgets or not is_priced or policy[:2] == (None, None):
        return [Attempt(NetModel)]
    if has_limit_to_check(program):
        return [Attempt(Ample), Attempt(NetModel)]
    exact: list[type[NetModel]] = [NetModel] if for_a_property else [Open, NetModel]
    hasty = [Attempt(each, 40 * SLICE, _WIDEST) for each in exact]
    return [Attempt(Ample), *hasty, Attempt(Lenient, 100 * SLICE), *map(Attempt, exact)]


def confirm(survey: Survey, *, must_terminate: bool) -> Balances | None:
    """Raises TooCoarse. With Balances, the search has found no fault, and they tell its real part."""
    confirm_ample(survey)
    model, cycles = survey.model, survey.search.cycles()
    if not isinstance(model, Open | Lenient):
        return None
    if survey.faults or (cycles and (must_terminate or isinstance(model, Lenient))):
        raise TooCoarse
    if not survey.finished:
        raise TooCoarse
    if isinstance(model, Lenient):
        return None
    unlimited = [part for part, limit in enumerate(model.policy[:2]) if limit is None]

    def is_paid_from_no_budget(weight: Weight) -> int:
        billed = weight.billed
        return any(billed[part] for part in unlimited) and not any(billed[1 - part] for part in unlimited)

    if paths.heavy_loop(cycles, is_paid_from_no_budget):
        raise TooCoarse
    try:
        balances = Balances(survey.search.vertices.values(), model.policy)
    except OverflowError:
        raise TooCoarse from None
    if not balances.every_run_can_end():
        raise TooCoarse
    return balances


def confirm_ample(survey: Survey) -> None:
    """Raises TooCoarse."""
    model, vertices = survey.model, survey.search.vertices.values()
    if isinstance(model, Ample) and model.weight_at_start and vertices:
        order = list(components(vertices))[::-1]
        most = (
            _most_asked(order, part) if limit is not None else 0
            for part, limit in enumerate(model.policy[:2])
        )
        if model.exceeds(Cost(*most).plus(model.weight_at_start.span.asked)):
            raise TooCoarse


def with_real_outcomes(start: Net, survey: Survey, result: Exploration, max_outcomes: int) -> Exploration:
    """Those of random runs. They are all there are, if each other end of a Lenient search costs too much."""
    model = survey.model
    assert isinstance(model, Lenient)
    assert model.weight_at_start
    first, root = model.weight_at_start.span.least, survey.search.root
    least = [paths.lightest(root, lambda weight, part=part: weight.span.least[part]) for part in (0, 1)]  # type: ignore[misc]
    affordable = {
        key
        for end, key in survey.ends.items()
        if not model.exceeds([least[part][end] + first[part] for part in (0, 1)])
    }
    possible, real = survey.outcomes.count(affordable), Outcomes(max_outcomes)
    wanted = possible if possible <= max(max_outcomes, _FRUITLESS_SAMPLES) else max_outcomes
    steps_left, last_find = _STEPS_OF_SAMPLES, 0
    for seed in count():
        if real.count() >= wanted or steps_left <= 0 or seed > last_find + _FRUITLESS_SAMPLES:
            break
        try:
            run = run_at_random(start, seed, _STEPS_OF_SAMPLES, model.watchdog.check)
        except Cutoff:
            break
        steps_left -= len(run.steps)
        if run.has_ended and run.finding and run.finding.status != "violation":
            known = real.count()
            real.add(run.net, run.finding.status, lambda: None)
            last_find = seed if real.count() > known else last_find
    return structs.replace(
        result,
        outcomes=real.listed(max_outcomes),
        outcome_count=real.count(),
        more_outcomes_may_exist=real.count() < possible or model.meter.has_forgotten,
    )


def _most_asked(order: Sequence[Sequence[Vertex]], part: int) -> Number:
    def asked(weight: Weight) -> Number:
        return weight.span.asked[part]

    if paths.heavy_loop(order, asked):
        raise TooCoarse
    return max(length for length, _ in paths.heaviest(order, asked).values())
