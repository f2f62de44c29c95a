"""What calls cost, and what a scope allows. Money is exact."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

from msgspec import UNSET, UnsetType

from . import document
from .values import EXACT, Number, RecordValue, Value, number

DENIED = "Denied"
"""The reason of the Error that a call gets if a budget refuses it, or a deadline cuts it off."""


class Cost(NamedTuple):
    usd: Number = 0
    tokens: Number = 0
    latency: Number = 0

    def plus(self, other: Cost) -> Cost:
        return Cost(*map(number, map(EXACT.add, self, other))) if any(other) else self

    def minus(self, other: Cost) -> Cost:
        return Cost(*map(number, map(EXACT.subtract, self, other))) if any(other) else self


FREE = Cost()


def total(costs: Iterable[Cost]) -> Cost:
    return reduce(Cost.plus, costs, FREE)


def is_amount(value: object) -> bool:
    return type(value) in (int, Decimal) and value >= 0  # type: ignore[operator]


def has_prices(written: document.Document) -> bool:
    return any(effect.cost for effect in written.effects.values())


class Policy(NamedTuple):
    usd: Number | None = None
    tokens: Number | None = None
    wall: Number | None = None
    shield: bool = False  # the cancellations and deadlines of outer scopes stop here
    retries: bool = False  # it holds all the attempts at one job
    attempt: bool = False  # it holds one attempt of the `retries` scope around it

    @property
    def has_limits(self) -> bool:
        """On what its calls spend."""
        return self.usd is not None or self.tokens is not None


def policy_of(value: Value) -> Policy | None:
    """None if the value is not the record of a policy."""
    if type(value) is not RecordValue or not value.keys() <= set(Policy._fields):
        return None
    given: dict[str, Any] = dict(value)
    flags = ("shield", "retries", "attempt")
    valid = all(type(each) is bool if key in flags else is_amount(each) for key, each in given.items())
    return Policy(**given) if valid else None


def attempts(scopes: Sequence[int], policy: Callable[[int], Policy]) -> dict[int, int | None]:
    """Each `retries` scope of a call, outermost first, with its attempt. None: each call is one."""
    found: dict[int, int | None] = {}
    for scope in dict.fromkeys(scopes):
        if found and policy(scope).attempt and found[innermost := next(reversed(found))] is None:
            found[innermost] = scope
        if policy(scope).retries:
            found[scope] = None
    return found


def root_policy(budget: document.Budget | UnsetType) -> Policy | None:
    """That of the scope around the whole net, if there is one."""
    if budget is UNSET or not budget.enforced:
        return None
    usd, tokens, wall = (
        None if limit is UNSET else limit for limit in (budget.usd, budget.tokens, budget.wall)
    )
    return None if usd is tokens is wall is None else Policy(usd, tokens, wall)
