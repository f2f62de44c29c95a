"""Searches that keep the balance of the net's budget out of the state. Each is confirmed afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from msgspec import structs

from ...ir.costs import Cost, Policy, has_prices, root_policy
from ...ir.program import Program
from ...ir.values import EXACT, Number
from ...oracle.names import ROOT
from ...oracle.net import Account, Net
from ..reductions import Reductions
from ..search.graph import Vertex, components_in_order
from ..search.model import Move, NetModel, State
from ..search.search import TooCoarse
from ..search.survey import Survey
from ..search.weights import Weight, has_limit_to_check
from . import paths
from .balances import Balances

# A loop that only the budget ends has no end without it. So the search gives up this far past the limit.
_OVERDRAFT = 4


class WithoutBalance(NetModel):
    limit: Decimal | None = None

    def __init__(self, start: Net, *others: Any) -> None:
        self.policy = start.accounts[ROOT].policy
        usd, tokens = (None if each is None else self.limit for each in self.policy[:2])
        start = start.copy()
        start.accounts[ROOT] = Account(self.policy._replace(usd=usd, tokens=tokens))
        super().__init__(start, *others)

    def exceeds(self, amounts: Sequence[Number], factor: int = 1) -> bool:
        pairs = zip(self.policy[:2], amounts, strict=False)
        return any(limit is not None and amount > EXACT.multiply(limit, factor) for limit, amount in pairs)


class Ample(WithoutBalance):
    """No call is denied. That is right if no run asks for more than the budget has."""

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        if self.exceeds(state.asked):
            raise TooCoarse
        return super().successors(state, fully=fully)


class Open(WithoutBalance):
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


def exact_models(
    program: Program, reductions: Reductions, *, for_a_property: bool = False
) -> list[type[NetModel]]:
    if not (reductions.budgets and can_run_out(program)):
        return [NetModel]
    return [Ample, NetModel] if for_a_property or has_limit_to_check(program) else [Ample, Open, NetModel]


def can_run_out(program: Program) -> bool:
    policy = root_policy(program.document.net.budget) or Policy()
    return policy.has_limits and has_prices(program.document)


def confirm(survey: Survey, *, must_terminate: bool) -> Balances | None:
    """Raises TooCoarse. With Balances, the search has found no fault, and they tell its real part."""
    confirm_ample(survey)
    model, cycles = survey.model, survey.search.cycles()
    if not isinstance(model, Open):
        return None
    if survey.faults or not survey.finished or (cycles and must_terminate):
        raise TooCoarse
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
        order = components_in_order(vertices)
        most = (
            _most_asked(order, part) if limit is not None else 0
            for part, limit in enumerate(model.policy[:2])
        )
        if model.exceeds(Cost(*most).plus(model.weight_at_start.span.asked)):
            raise TooCoarse


def _most_asked(order: Sequence[Sequence[Vertex]], part: int) -> Number:
    def asked(weight: Weight) -> Number:
        return weight.span.asked[part]

    if paths.heavy_loop(order, asked):
        raise TooCoarse
    return max(length for length, _ in paths.heaviest(order, asked).values())
