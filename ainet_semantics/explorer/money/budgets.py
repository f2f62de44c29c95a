"""Two searches that keep the balance of the net's budget out of the state. Each is confirmed afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from msgspec import UNSET

from ...ir.costs import Cost, Policy, root_policy
from ...ir.program import Program
from ...ir.values import Number
from ...oracle import effects
from ...oracle.names import ROOT
from ...oracle.net import Account, Net
from ...oracle.transition import Transition
from ..graph import Vertex, components
from ..model import NetModel, State
from ..survey import Survey
from ..weights import Weight
from . import paths
from .balances import Balances

# A loop that only the budget ends has no end without it. So the search gives up this far past the limit.
_OVERDRAFT = 4


class TooCoarse(Exception):
    """This search cannot stand for the real one."""


class _WithoutBalance(NetModel):
    def __init__(self, start: Net, limit: Decimal | None, **options: Any) -> None:
        self.policy = start.accounts[ROOT].policy
        usd, tokens = (None if each is None else limit for each in self.policy[:2])
        start = start.copy()
        start.accounts[ROOT] = Account(self.policy._replace(usd=usd, tokens=tokens))
        super().__init__(start, **options)

    def exceeds(self, amounts: Cost, factor: int = 1) -> bool:
        pairs = zip(self.policy[:2], amounts, strict=False)
        return any(limit is not None and amount > limit * factor for limit, amount in pairs)


class Ample(_WithoutBalance):
    """No call is denied. That is right if no run asks for more than the budget has."""

    def __init__(self, start: Net, **options: Any) -> None:
        super().__init__(start, None, **options)

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        if self.exceeds(state.asked):
            raise TooCoarse
        return super().successors(state, fully=fully)


class Open(_WithoutBalance):
    """Any call may start or be denied. `Balances` then says which of these runs are real."""

    def __init__(self, start: Net, **options: Any) -> None:
        super().__init__(start, Decimal("Infinity"), **options)

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        account = state.net.accounts[ROOT]
        if self.exceeds(account.spent, _OVERDRAFT):
            raise TooCoarse
        asking = {each.cells[0].name for each in state.transitions if _draws_on_root(each)}
        successors, partly = super().successors(state, fully=fully)

        def with_demand(later: State) -> State:
            first = later.weight and later.weight.first
            if later.weight and first and first.cells[0].name in asking:
                later.weight.demand = account.reserved.plus(first.price)
            return later

        return map(with_demand, successors), partly

    def moves(
        self, net: Net, confluent: list[Transition], choices: list[Transition], *, fully: bool
    ) -> list[Sequence[Transition]]:
        moves = super().moves(net, confluent, choices, fully=fully)
        starts = (move[0] for move in moves if _draws_on_root(move[0]))
        return moves + [
            [effects.deny("EFF-DENY", each.cells[0], each.cells[1], each.price)] for each in starts
        ]


def _draws_on_root(transition: Transition) -> bool:
    return transition.rule == "EFF-REQ" and any(transition.price[:2])


def models(program: Program, *, reduce: bool) -> list[type[NetModel]]:
    """In the order in which to try them. The last always stands."""
    budget = program.document.net.budget
    policy = root_policy(budget) or Policy()
    is_priced = any(effect.cost for effect in program.document.effects.values())
    if not reduce or not is_priced or policy[:2] == (None, None):
        return [NetModel]
    return [Ample, NetModel] if budget and budget.interactions is not UNSET else [Ample, Open, NetModel]


def confirm(survey: Survey, *, must_terminate: bool) -> Balances | None:
    """Raises TooCoarse. With Balances, the search has found no fault, and they tell its real part."""
    model, vertices = survey.model, survey.search.vertices.values()
    if isinstance(model, Ample) and model.weight_at_start and vertices:
        order = list(components(vertices))[::-1]
        most = Cost(
            *(
                _most_asked(order, part) if limit is not None else 0
                for part, limit in enumerate(model.policy[:2])
            )
        )
        if model.exceeds(most.plus(model.weight_at_start.asked)):
            raise TooCoarse
    if not isinstance(model, Open):
        return None
    unlimited = [part for part, limit in enumerate(model.policy[:2]) if limit is None]

    def is_paid_from_no_budget(weight: Weight) -> int:
        billed = weight.billed
        return any(billed[part] for part in unlimited) and not any(billed[1 - part] for part in unlimited)

    cycles = survey.search.cycles()
    if survey.faults or not survey.finished or paths.heavy_loop(cycles, is_paid_from_no_budget):
        raise TooCoarse
    try:
        balances = Balances(vertices, model.policy)
    except OverflowError:
        raise TooCoarse from None
    if not balances.every_run_can_end() or (must_terminate and cycles):
        raise TooCoarse
    return balances


def _most_asked(order: Sequence[Sequence[Vertex]], part: int) -> Number:
    def asked(weight: Weight) -> Number:
        return weight.asked[part]

    if paths.heavy_loop(order, asked):
        raise TooCoarse
    return max(length for length, _ in paths.heaviest(order, asked).values())
