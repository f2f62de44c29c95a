"""The numbers that formulas come to."""

from __future__ import annotations

import decimal
from collections.abc import Mapping
from decimal import Decimal

import sympy

from ainet_semantics.files.diagnostics import Diagnostic, InputError, did_you_mean, listing, quote
from ainet_semantics.ir.values import EXACT, Number, number

from . import bills
from .bills import UNBOUNDED, Formula

ROUNDED = decimal.Context(prec=6)
_NEARLY = sympy.Rational(1, 10**30)


class Valuation:
    """The formulas of stages share most of their parts, and each part is worked out once."""

    def __init__(self, stated: Mapping[Formula, Formula | None], settings: Mapping[str, Number]) -> None:
        values = _values(stated, settings)
        self._exact: dict[Formula, Formula | None] = {**values, UNBOUNDED: None}
        # Chances are a hair off, so that the sum of a geometric series is never 0/0.
        self._nearly = self._exact | {
            symbol: sympy.Float(value * (1 - _NEARLY), 60)
            for symbol, value in values.items()
            if _is_chance(symbol)
        }

    def exact(self, formula: Formula) -> Number | None:
        """None if it has no bound, or a symbol has no value."""
        result = _finite(formula, self._exact)
        return (
            None if result is None else number(decimal.Context(prec=100).divide(int(result.p), int(result.q)))
        )

    def rounded(self, formula: Formula) -> Number | None:
        """To six digits."""
        if (result := _finite(formula, self._nearly)) is None:
            return None
        return number(
            ROUNDED.plus(Decimal(str(sympy.Float(result, 20))).quantize(Decimal("1e-18"), context=EXACT))
        )


def _finite(formula: Formula, known: dict[Formula, Formula | None]) -> Formula | None:
    result = _worked_out(formula, known)
    return result if result is not None and result.is_finite else None


def _worked_out(formula: Formula, known: dict[Formula, Formula | None]) -> Formula | None:
    if formula not in known:
        parts = [_worked_out(part, known) for part in formula.args]
        if formula.is_Symbol or any(part is None for part in parts):
            known[formula] = None
        else:
            known[formula] = formula.func(*parts) if parts else formula
    return known[formula]


def _is_chance(symbol: Formula) -> bool:
    return str(symbol.name).startswith(("fail_", "if_line_"))


def _values(
    stated: Mapping[Formula, Formula | None], settings: Mapping[str, Number]
) -> dict[Formula, Formula]:
    by_name = {str(symbol): symbol for symbol in stated}
    values = {symbol: value for symbol, value in stated.items() if value is not None}
    for name, value in settings.items():
        if name not in by_name:
            fix = did_you_mean(name, by_name, f"the symbols are {listing(sorted(by_name))}")
            raise InputError(
                Diagnostic(code="E-USAGE-01", message=f"there is no symbol {quote(name)}", help=fix)
            )
        values[by_name[name]] = bills.exactly(value)
    for symbol, value in values.items():
        if value < 0 or (value > 1 and _is_chance(symbol)):
            message = f"{quote(str(symbol))} cannot be {value}"
            raise InputError(
                Diagnostic(
                    code="E-USAGE-01",
                    message=message,
                    help="a chance is from 0 to 1, and no amount is negative",
                )
            )
    return values
