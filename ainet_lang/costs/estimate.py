"""The cost of a program: formulas, their numbers, and each stage's share."""

from __future__ import annotations

import decimal
from collections.abc import Mapping
from decimal import Decimal

import sympy
from msgspec import Struct

from ainet_semantics.files.diagnostics import Diagnostic, InputError, did_you_mean, listing, quote
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.values import EXACT, Number, number

from ..compiler import Compilation
from . import bills, knowledge
from .bills import UNBOUNDED, Formula
from .knowledge import Capability, Known
from .walking import Context, Walk

_ROUNDED = decimal.Context(prec=6)
_NEARLY = sympy.Rational(1, 10**30)


class Figure(Struct, frozen=True):
    formula: Formula  # of sympy
    value: Number | None  # None if it has no bound, or a price depends on what only a run can know


class Share(Struct, frozen=True):
    stage: str
    worst_usd: Number | None  # before any budget caps it
    expected_usd: Number | None
    share: Number | None  # of the expected money; of the tokens, if that is zero


class Estimate(Struct, frozen=True):
    worst: dict[str, Figure]  # `usd`, `tokens` and `latency`
    expected: dict[str, Figure]
    symbols: dict[str, Number | None]
    stages: tuple[Share, ...]
    unpriced: tuple[str, ...]


def estimate(compilation: Compilation, settings: Mapping[str, Number]) -> Estimate:
    """`settings` give symbols other values."""
    symbols, declarations, net = compilation.terms
    assert net
    walk = Walk(symbols, declarations)
    ports = {name.name: symbols.port(written) for name, written, *_ in net.ports if written}
    names = {
        name: Known(callable=Capability(port.capability) if port and port.capability else None)
        for name, port in ports.items()
    }
    try:
        result = walk.body(net.body, Context(names))
        walk.escape([result], Context())
    except RecursionError:
        raise Cutoff("the program is nested too deeply to work out its cost") from None
    bill, ended = bills.total(walk.bills), knowledge.latest([result.moment, *walk.ends])
    latency = (ended.worst, ended.usual) if walk.is_ordered else (bill.worst.busy, bill.expected.busy)
    worst = dict(zip(("usd", "tokens", "latency"), (*bill.worst[:2], latency[0]), strict=True))
    expected = dict(zip(worst, (*bill.expected[:2], latency[1]), strict=True))
    worst, expected = (
        {key: UNBOUNDED if each.has(UNBOUNDED) else each for key, each in case.items()}
        for case in (worst, expected)
    )
    values = _values(walk.named.values, settings)
    budget = compilation.program.document.net.budget
    limits = (
        dict(zip(worst, (budget.usd, budget.tokens, budget.wall), strict=True))
        if budget and budget.enforced
        else {}
    )

    def figure(key: str, formula: Formula, *, is_exact: bool) -> Figure:
        value, limit = _number(formula, values, is_exact=is_exact), limits.get(key)
        if isinstance(limit, int | Decimal) and (value is None or value > limit):
            return Figure(bills.least(formula, bills.exactly(limit)), limit)
        return Figure(formula, value)

    used = {symbol for formula in (*worst.values(), *expected.values()) for symbol in formula.free_symbols}
    return Estimate(
        {key: figure(key, formula, is_exact=True) for key, formula in worst.items()},
        {key: figure(key, formula, is_exact=False) for key, formula in expected.items()},
        {str(symbol): _number(symbol, values, is_exact=True) for symbol in sorted(used, key=str)},
        _shares(bill, values),
        tuple(walk.unpriced),
    )


def _shares(bill: bills.Bill, values: Mapping[Formula, Formula]) -> tuple[Share, ...]:
    part = 0 if bill.expected.usd != 0 else 1
    whole = _number(bill.expected[part], values)
    shares = []
    for name, stage in bill.stages.items():
        if any(stage.worst[:2]):
            own = _number(stage.expected[part], values)
            share = _ROUNDED.divide(own, whole) if own is not None and whole else None
            shares.append(
                Share(
                    name,
                    _number(stage.worst.usd, values, is_exact=True),
                    _number(stage.expected.usd, values),
                    share,
                )
            )
    return tuple(shares)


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
        if value < 0 or (value > 1 and str(symbol).startswith(("fail_", "if_line_"))):
            message = f"{quote(str(symbol))} cannot be {value}"
            raise InputError(
                Diagnostic(
                    code="E-USAGE-01",
                    message=message,
                    help="a chance is from 0 to 1, and no amount is negative",
                )
            )
    return values


def _number(formula: Formula, values: Mapping[Formula, Formula], *, is_exact: bool = False) -> Number | None:
    """An expectation is rounded to six digits."""
    if formula.has(UNBOUNDED) or not formula.free_symbols <= values.keys():
        return None
    if not is_exact:  # a hair off, so that the sum of a geometric series is never 0/0
        values = {
            symbol: sympy.Float(value * (1 - _NEARLY), 60)
            if str(symbol).startswith(("fail_", "if_line_"))
            else value
            for symbol, value in values.items()
        }
    result = formula.xreplace(values).doit() if formula.free_symbols else formula.doit()
    if not result.is_finite:
        return None
    if not is_exact:
        return number(
            _ROUNDED.plus(Decimal(str(sympy.Float(result, 20))).quantize(Decimal("1e-18"), context=EXACT))
        )
    return number(decimal.Context(prec=100).divide(int(result.p), int(result.q)))
