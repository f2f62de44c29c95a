"""The cost of a program: formulas, their numbers, and each stage's share."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from itertools import islice

import sympy
from msgspec import Struct
from sympy.printing.str import StrPrinter

from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.values import Number

from ..compiler import Compilation
from . import bills, knowledge
from .bills import UNBOUNDED, Formula
from .knowledge import Capability, Known
from .valuation import ROUNDED, Valuation
from .walking import Context, Walk

_FEW_PARTS = 1_000


class Figure(Struct, frozen=True):
    formula: Formula  # of sympy
    value: Number | None  # None if it has no bound, or a price depends on what only a run can know

    def text(self, *, whole: bool) -> str:
        """A long one is left unsorted, since sorting takes far longer than all the rest."""
        if next(islice(sympy.preorder_traversal(self.formula), _FEW_PARTS, None), None) is None:
            return str(self.formula)
        return str((StrPrinter if whole else _BriefPrinter)({"order": "none"}).doprint(self.formula))


class _BriefPrinter(StrPrinter):  # type: ignore[misc]
    _parts_left = _FEW_PARTS

    def _print(self, part: Formula, **options: object) -> str:
        self._parts_left -= 1
        return str(super()._print(part, **options)) if self._parts_left > 0 else "..."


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
    values = Valuation(walk.named.values, settings)
    budget = compilation.program.document.net.budget
    limits = (
        dict(zip(worst, (budget.usd, budget.tokens, budget.wall), strict=True))
        if budget and budget.enforced
        else {}
    )

    def figure(key: str, formula: Formula, *, is_exact: bool) -> Figure:
        value, limit = (values.exact if is_exact else values.rounded)(formula), limits.get(key)
        if isinstance(limit, int | Decimal) and (value is None or value > limit):
            return Figure(bills.least(formula, bills.exactly(limit)), limit)
        return Figure(formula, value)

    used = {symbol for formula in (*worst.values(), *expected.values()) for symbol in formula.free_symbols}
    return Estimate(
        {key: figure(key, formula, is_exact=True) for key, formula in worst.items()},
        {key: figure(key, formula, is_exact=False) for key, formula in expected.items()},
        {str(symbol): values.exact(symbol) for symbol in sorted(used, key=str)},
        _shares(bill, values),
        tuple(walk.unpriced),
    )


def _shares(bill: bills.Bill, values: Valuation) -> tuple[Share, ...]:
    part = 0 if bill.expected.usd != 0 else 1
    whole = values.rounded(bill.expected[part])
    shares = []
    for name, stage in bill.stages.items():
        if any(stage.worst[:2]):
            own = values.rounded(stage.expected[part])
            share = ROUNDED.divide(own, whole) if own is not None and whole else None
            shares.append(
                Share(
                    name,
                    values.exact(stage.worst.usd),
                    values.rounded(stage.expected.usd),
                    share,
                )
            )
    return tuple(shares)
