"""Scopes: which are cancelled, and what their budgets have left."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from ainet_semantics.ir import document
from ainet_semantics.ir.costs import FREE, Cost, Policy, is_amount, root_policy
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import ListValue, Number, Value

from ..rules import formulas
from .cells import Waiter
from .deeds import Deeds

_ROOT = 0


class Accounts:
    def __init__(self, program: Program) -> None:
        self.prices = {op: pricer(effect.cost) for op, effect in program.document.effects.items()}
        self.policies: dict[int, Policy] = {}
        self.committed: dict[int, Cost] = {}  # spent or reserved, in the scopes that have a limit
        self.cancelled: set[int] = set()
        self.deeds = Deeds(program.document.effects, self.policies)
        self._calls: defaultdict[int, dict[Waiter, None]] = defaultdict(dict)
        if policy := root_policy(program.document.net.budget):
            self.open(_ROOT, policy)
        self.outermost = ListValue(list(self.policies))

    def open(self, scope: int, policy: Policy) -> None:
        self.policies[scope] = policy
        if policy.has_limits:
            self.committed[scope] = FREE

    def cancel(self, scope: int) -> list[Waiter]:
        """The calls that are under way in it."""
        self.cancelled.add(scope)
        return list(self._calls.get(scope, ()))

    def is_cancelled(self, scopes: Sequence[int]) -> bool:
        return bool(self.cancelled) and not self.cancelled.isdisjoint(self._exposed(scopes))

    def walls(self, scopes: Sequence[int]) -> dict[int, Number]:
        """The scopes whose deadlines bind a call, with the seconds that each allows."""
        walls = ((scope, self.policies[scope].wall) for scope in self._exposed(scopes))
        return {scope: wall for scope, wall in walls if wall is not None}

    def verdict(self, scopes: Sequence[int], price: Cost) -> Literal["started", "denied", "cancelled"]:
        if self.is_cancelled(scopes):
            return "cancelled"
        for scope in self.committed.keys() & scopes:
            after = self.committed[scope].plus(price)
            limits = zip(self.policies[scope][:2], after, strict=False)
            if any(limit is not None and amount > limit for limit, amount in limits):
                return "denied"
        return "started"

    def start(self, call: Waiter) -> None:
        for scope in set(call.scopes):
            self._calls[scope][call] = None
            if scope in self.committed:
                self.committed[scope] = self.committed[scope].plus(call.price)

    def end(self, call: Waiter, cost: Cost) -> None:
        for scope in set(call.scopes):
            del self._calls[scope][call]
            if not self._calls[scope]:
                del self._calls[scope]
            if scope in self.committed:
                self.committed[scope] = self.committed[scope].plus(cost).minus(call.price)

    def _exposed(self, scopes: Sequence[int]) -> Iterator[int]:
        """From the innermost scope out, up to a shield."""
        for scope in reversed(scopes):
            yield scope
            if self.policies[scope].shield:
                break


def pricer(price: document.Price | UnsetType) -> Callable[[Value], Cost]:
    """From a call's input to a cost. It may raise Undefined."""
    if price is UNSET:
        return lambda request: FREE
    parts = [of_input(getattr(price, key)) for key in Cost._fields]

    def cost(request: Value) -> Cost:
        amounts = [part([request]) for part in parts]
        if not all(map(is_amount, amounts)):
            raise formulas.Undefined
        return Cost(*amounts)

    return cost


def of_input(expression: Any) -> formulas.Evaluator:
    return formulas.evaluator(formulas.resolve(expression, {"input": formulas.Field(0)}))
