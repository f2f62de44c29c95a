"""Expressions, kept in the form that `net.json` gives them, and their meaning."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from . import values
from .values import EXACT, ListValue, Number, RecordValue, Value

Expression: TypeAlias = Any
Scope: TypeAlias = "Mapping[str, Value | Mapping[str, Value]]"

# How many operands each operator takes; None for any number.
OPERAND_COUNTS: dict[str, int | None] = {
    **dict.fromkeys(["+", "-", "*", "div", "mod", "<", "<=", ">", ">=", "==", "!="], 2),
    "and": None,
    "or": None,
    "not": 1,
    "if": 3,
    "cat": None,
    **dict.fromkeys(["ain.text", "ain.len"], 1),
    **dict.fromkeys(["ain.get", "ain.pluck", "ain.append"], 2),
    "ain.slice": 3,
}
COMMUTATIVE = frozenset(["+", "*", "==", "!="])
_HAVE_FIELDS = (dict, RecordValue)
_NUMBERS = (int, Decimal)


class NoValue(Exception):
    """An expression has no value. The text names the expression and the cause."""

    def __init__(self, expression: Expression, cause: str) -> None:
        super().__init__(f"`{abridge(show(expression))}` has no value: {cause}")


def evaluate(expression: Expression, scope: Scope) -> Value:
    if type(expression) is list:
        return ListValue([evaluate(item, scope) for item in expression])
    if type(expression) is not dict:
        scalar: Value = expression
        return scalar
    [(name, operands)] = expression.items()
    match name:
        case "var":
            return _look_up(operands, scope)
        case "record":
            return RecordValue({field: evaluate(part, scope) for field, part in operands.items()})
        case "if":
            return evaluate(operands[1] if holds(operands[0], scope) else operands[2], scope)
        case "not":
            return not holds(operands[0], scope)
        case "and" | "or":
            decisive: bool = name == "or"
            for operand in operands:
                if holds(operand, scope) == decisive:
                    return decisive
            return not decisive
        case "cat":
            return _concatenate(expression, [evaluate(operand, scope) for operand in operands])
    if name.startswith("ain."):
        return _on_parts(expression, name, [evaluate(operand, scope) for operand in operands])
    return _binary(expression, name, evaluate(operands[0], scope), evaluate(operands[1], scope))


def holds(condition: Expression, scope: Scope) -> bool:
    value = evaluate(condition, scope)
    if not isinstance(value, bool):
        raise NoValue(condition, f"a condition must be true or false, not {_brief(value)}")
    return value


def _look_up(path: str, scope: Scope) -> Value:
    found: Any = scope
    for name in path.split("."):
        if type(found) not in _HAVE_FIELDS or name not in found:
            raise NoValue({"var": path}, _why_missing(name, found, is_root=found is scope))
        found = found[name]
    value: Value = RecordValue(found) if type(found) is dict else found
    return value


def _why_missing(name: str, holder: Any, *, is_root: bool) -> str:
    if not isinstance(holder, Mapping):
        return f"{_brief(holder)} is not a record"
    present = abridge(", ".join(f"`{key}`" for key in holder)) or "none"
    return f"there is no {'variable' if is_root else 'field'} `{name}` (there is {present})"


def _concatenate(expression: Expression, parts: Sequence[Any]) -> str:
    for part in parts:
        if not isinstance(part, str):
            raise NoValue(expression, f"{_brief(part)} is not a text")
    return values.concatenate(parts)


def _on_parts(expression: Expression, name: str, operands: Sequence[Value]) -> Value:
    match name, *operands:
        case "ain.text", value:
            return values.to_text(value)
        case "ain.len", (ListValue() | str()) as whole:
            return len(whole)
        case "ain.get", RecordValue() as record, str(field) if field in record:
            return record[field]
        case "ain.get", ListValue() as items, int(index) if _is_index(index) and index < len(items):
            item: Value = items[index]
            return item
        case "ain.pluck", ListValue() as items, str(field):
            return ListValue([_on_parts(expression, "ain.get", [item, field]) for item in items])
        case "ain.append", ListValue() as first, ListValue() as second:
            return ListValue([*first, *second])
        case "ain.slice", (ListValue() | str()) as whole, int(start), int(end) if _is_index(start, end):
            return whole[start:end] if isinstance(whole, str) else ListValue(whole[start:end])
    raise NoValue(expression, f"`{name}` does not apply to {' and '.join(map(_brief, operands))}")


def _is_index(*numbers: int) -> bool:
    return all(type(number) is int and number >= 0 for number in numbers)


def _binary(expression: Expression, name: str, left: Any, right: Any) -> Value:
    if name in ("==", "!="):
        return values.equal(left, right) == (name == "==")
    for operand in (left, right):
        if type(operand) not in _NUMBERS:
            raise NoValue(expression, f"{_brief(operand)} is not a number")
    if name in _COMPARISONS:
        return _COMPARISONS[name](left, right)
    if name in ("div", "mod") and right == 0:
        raise NoValue(expression, "the divisor is zero")
    on_integers, on_decimals = _ARITHMETIC[name]
    both_whole = type(left) is type(right) is int
    return values.number(on_integers(left, right) if both_whole else on_decimals(left, right))


def _decimal_div(left: Number, right: Number) -> Number:
    # Decimal's own division rounds towards zero, not down.
    return Fraction(left) // Fraction(right)


def _decimal_mod(left: Number, right: Number) -> Number:
    return EXACT.subtract(left, EXACT.multiply(right, _decimal_div(left, right)))


_Arithmetic: TypeAlias = Callable[[Number, Number], Number]
_ARITHMETIC: dict[str, tuple[_Arithmetic, _Arithmetic]] = {
    "+": (operator.add, EXACT.add),
    "-": (operator.sub, EXACT.subtract),
    "*": (operator.mul, EXACT.multiply),
    "div": (operator.floordiv, _decimal_div),
    "mod": (operator.mod, _decimal_mod),
}
_COMPARISONS: dict[str, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def show(expression: Expression, *, nested: bool = False) -> str:
    """An expression as a person would write it."""
    if type(expression) is list:
        return "[" + ", ".join(map(show, expression)) + "]"
    if type(expression) is not dict:
        return values.to_json(expression)
    [(name, operands)] = expression.items()
    if name == "var":
        return str(operands)
    if name == "record":
        return "{" + ", ".join([f"{field}: {show(part)}" for field, part in operands.items()]) + "}"
    if name in ("not", "if", "cat") or name.startswith("ain.") or len(operands) < 2:
        return f"{name.removeprefix('ain.')}({', '.join(map(show, operands))})"
    infix = f" {name} ".join([show(operand, nested=True) for operand in operands])
    return f"({infix})" if nested else infix


def abridge(text: str, width: int = 100) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _brief(value: Value) -> str:
    return abridge(values.to_json(value), 60)
