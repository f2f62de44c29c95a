"""Costs as formulas, and the ways in which they combine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import sympy

from ainet_semantics.ir.values import Number

Formula: TypeAlias = Any
ZERO, ONE, UNBOUNDED = sympy.S.Zero, sympy.S.One, sympy.oo


class Amounts(NamedTuple):
    usd: Formula = ZERO
    tokens: Formula = ZERO
    busy: Formula = ZERO  # seconds, summed over calls

    def times(self, factor: Formula) -> Amounts:
        return Amounts(
            *(each if each == 0 else UNBOUNDED if factor is UNBOUNDED else each * factor for each in self)
        )


def _each(combine: Callable[..., Formula], amounts: Iterable[Amounts]) -> Amounts:
    return Amounts(*(combine(*parts) for parts in zip(*amounts, strict=True)))


class Bill(NamedTuple):
    worst: Amounts = Amounts()
    expected: Amounts = Amounts()
    stages: Mapping[str, Bill] = {}

    @property
    def is_free(self) -> bool:
        return self.worst == Amounts()

    def repeated(self, most: Formula, mean: Formula) -> Bill:
        stages = {name: each.repeated(most, mean) for name, each in self.stages.items()}
        return Bill(self.worst.times(most), self.expected.times(mean), stages)

    def capped(self, limits: Mapping[str, Formula]) -> Bill:
        def lower(amounts: Amounts) -> Amounts:
            known = amounts._asdict()
            return amounts._replace(
                **{key: least(known[key], limit) for key, limit in limits.items() if known[key] != 0}
            )

        return Bill(lower(self.worst), lower(self.expected), self.stages)


def total(bills: Sequence[Bill], worst: Callable[..., Formula] = sympy.Add) -> Bill:
    """Of all together; or, with `greatest`, of one of them. Each expectation already has its own chance."""
    bills = [each for each in bills if not each.is_free]
    if len(bills) < 2:
        return bills[0] if bills else Bill()
    names = dict.fromkeys(name for each in bills for name in each.stages)
    stages = {
        name: total([each.stages[name] for each in bills if name in each.stages], worst) for name in names
    }
    return Bill(
        _each(worst, (each.worst for each in bills)),
        _each(sympy.Add, (each.expected for each in bills)),
        stages,
    )


def greatest(*formulas: Formula) -> Formula:
    """sympy's own Max compares its arguments, which takes seconds for long ones."""
    kept: list[Formula] = []
    for each in dict.fromkeys(formulas):
        if not any(_covers(other, each) for other in kept):
            kept = [other for other in kept if not _covers(each, other)] + [each]
    return kept[0] if len(kept) == 1 else sympy.Max(*kept, evaluate=False) if kept else ZERO


def least(formula: Formula, limit: Formula) -> Formula:
    return limit if formula is UNBOUNDED else sympy.Min(formula, limit, evaluate=False)


def _covers(one: Formula, other: Formula) -> bool:
    """Has it all the other's terms? No term is negative."""
    if one is UNBOUNDED or other == 0:
        return True
    mine = one.as_coefficients_dict()
    return other is not UNBOUNDED and all(
        mine.get(term, 0) >= count for term, count in other.as_coefficients_dict().items()
    )


def geometric(ratio: Formula, terms: Formula) -> Formula:
    """1 + ratio + ... with so many terms."""
    return terms if ratio == 1 else ONE if ratio == 0 else (1 - ratio**terms) / (1 - ratio)


class Symbols:
    """The symbols of the formulas, each with its value in this program, if that is known."""

    def __init__(self) -> None:
        self.values: dict[Formula, Formula | None] = {}

    def named(self, name: str, value: Number | None) -> Formula:
        """Things of one name but different values get different symbols."""
        exact = None if value is None else exactly(value)
        name = "".join(char if char.isalnum() else "_" for char in name)
        for number in range(1, len(self.values) + 2):
            symbol = sympy.Symbol(name if number == 1 else f"{name}_{number}")
            if self.values.setdefault(symbol, exact) == exact:
                break
        return symbol


def exactly(value: Number) -> Formula:
    return sympy.Rational(*Decimal(value).as_integer_ratio())
