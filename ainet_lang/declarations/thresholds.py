"""Where an expression that is linear in one field is zero."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.values import EXACT, Number, number

_DIGITS = 12

_Line = tuple[Fraction, Fraction]  # a slope, and an offset


def roots(
    expression: Expression,
    field: str,
    others: Mapping[str, Number],
    fields: Callable[[Expression], Sequence[str]],
) -> list[Number]:
    """`fields` names what an expression reads. A `div` rounds, so its step has two ends."""

    def line(part: Expression, slack: int) -> _Line | None:
        match part:
            case bool():
                return None
            case int() | Decimal():
                return Fraction(0), Fraction(part)
            case {"+": _} | {"-": _} | {"*": _} | {"div": _}:
                [(operator, operands)] = part.items()
                left, right = (line(each, slack) for each in operands)
                return _combined(operator, left, right, slack) if left and right else None
            case {"var": _} | {"ain.len": _} | {"ain.get": _} if len(read := fields(part)) == 1:
                return (
                    (Fraction(1), Fraction(0))
                    if read[0] == field
                    else (Fraction(0), Fraction(others[read[0]]))
                )
        return None

    lines = dict.fromkeys(filter(None, (line(expression, slack) for slack in (0, 1))))
    return [_decimal(-offset / slope) for slope, offset in lines if slope]


def _combined(operator: str, left: _Line, right: _Line, slack: int) -> _Line | None:
    if operator in "+-":
        sign = 1 if operator == "+" else -1
        return left[0] + sign * right[0], left[1] + sign * right[1]
    if operator == "*" and not (left[0] and right[0]):
        return left[0] * right[1] + right[0] * left[1], left[1] * right[1]
    if operator == "div" and right[1] and not right[0]:
        return left[0] / right[1], left[1] / right[1] - slack
    return None


def _decimal(exact: Fraction) -> Number:
    return number(EXACT.scaleb(round(exact * 10**_DIGITS), -_DIGITS))
