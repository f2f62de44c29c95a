"""What a model's tokens cost."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from ainet_semantics.ir.agents import SCOPE
from ainet_semantics.ir.costs import is_amount
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import EXACT, Number, RecordValue, number

from .. import settings

_NO_LIMIT = 10**15  # what the library's `Subnet` gives for one that is not stated


class Price(NamedTuple):
    """In dollars for a million tokens."""

    input: Decimal
    output: Decimal
    cached_input: Decimal

    def of(self, prompt: int, completion: int, cached: int = 0) -> Number:
        total = Decimal(0)
        for rate, tokens in zip(self, (prompt - cached, completion, cached), strict=True):
            total = EXACT.fma(rate, tokens, total)
        return number(total.scaleb(-6, EXACT))

    def longest_completion(self, usd: Number, prompt: int) -> int | None:
        """None if it may have any length."""
        left = EXACT.subtract(usd, max(self.of(prompt, 0), self.of(prompt, 0, prompt)))
        if left < 0:
            return 0
        return int(EXACT.divide_int(left.scaleb(6, EXACT), self.output)) if self.output else None


def price_table(given: object) -> dict[str, Price]:
    return {model: _price(rates) for model, rates in settings.table("prices", given).items()}


def _price(rates: object) -> Price:
    if not isinstance(rates, Mapping) or rates.keys() - {"cached_input"} != {"input", "output"}:
        fix = "write `{ input = 0.15, output = 0.60 }`, in dollars for a million tokens"
        raise settings.SettingError("prices", "has an entry that is not a price", fix)
    return Price(*(settings.money("prices", rates.get(name, rates["input"])) for name in Price._fields))


def is_limited(program: Program, unit: str) -> bool:
    """Does the net's budget, or may any scope, have a limit in `usd`, or in `tokens`?"""
    if is_amount(getattr(program.document.net.budget, unit, None)):
        return True
    bodies = [program.net, *(case.body for rule in program.rules.values() for case in rule.cases)]
    scopes = (cell for body in bodies for cell in body.cells if cell.agent is SCOPE)
    return any(_may_limit(scope.data["policy"], unit) for scope in scopes)


def _may_limit(policy: Any, unit: str) -> bool:
    if not isinstance(policy, RecordValue):
        if not (isinstance(policy, Mapping) and "record" in policy):
            return True
        policy = policy["record"]
    return unit in policy and policy[unit] != _NO_LIMIT
