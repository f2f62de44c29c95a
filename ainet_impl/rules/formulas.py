"""Expressions with their variables resolved to fields, and turned into Python closures."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

from msgspec import Struct

from ainet_semantics.ir.values import (
    EXACT,
    ListValue,
    RecordValue,
    Value,
    concatenate,
    equal,
    number,
    to_text,
)


class Constant(Struct, frozen=True):
    value: Value


class Field(Struct, frozen=True):
    position: int  # among the left cell's fields, then the right cell's


class Apply(Struct, frozen=True):
    """An operator of the format; or `list`, `record` or `get`, with the `keys` that they need."""

    operator: str
    operands: tuple[Formula, ...]
    keys: tuple[str, ...] = ()


Formula: TypeAlias = Constant | Field | Apply
Evaluator: TypeAlias = Callable[[Sequence[Value]], Any]
Variables: TypeAlias = Mapping[str, Formula | Mapping[str, Field]]


class Undefined(Exception):
    """A formula has no value."""


def resolve(expression: Any, variables: Variables) -> Formula:
    if isinstance(expression, list):
        return _gather("list", [resolve(item, variables) for item in expression], ())
    if not isinstance(expression, dict):
        return Constant(expression)
    [(name, argument)] = expression.items()
    if name == "var":
        return _variable(argument.split("."), variables)
    if name == "record":
        return _gather("record", [resolve(part, variables) for part in argument.values()], tuple(argument))
    return Apply(name, tuple([resolve(operand, variables) for operand in argument]))


def _variable(path: list[str], variables: Variables) -> Formula:
    bound = variables.get(path.pop(0), Apply("get", (Constant(None),), ("",)))
    if isinstance(bound, Mapping):
        whole = Apply("record", tuple(bound.values()), tuple(bound))
        bound = bound[path.pop(0)] if path and path[0] in bound else whole
    return Apply("get", (bound,), tuple(path)) if path else bound


def _gather(shape: str, parts: list[Formula], keys: tuple[str, ...]) -> Formula:
    """A list or record of constants is a constant, which machine code can copy."""
    formula = Apply(shape, tuple(parts), keys)
    return Constant(evaluator(formula)(())) if all(isinstance(part, Constant) for part in parts) else formula


def evaluator(formula: Formula) -> Evaluator:
    if isinstance(formula, Constant):
        value = formula.value
        return lambda fields: value
    if isinstance(formula, Field):
        return operator.itemgetter(formula.position)
    parts, keys = list(map(evaluator, formula.operands)), formula.keys
    match formula.operator:
        case "list":
            return lambda fields: ListValue([part(fields) for part in parts])
        case "record":
            return lambda fields: RecordValue({key: parts[at](fields) for at, key in enumerate(keys)})
        case "get":
            return lambda fields: _get(parts[0](fields), keys)
        case "if":
            return lambda fields: parts[1 if truth(parts[0](fields)) else 2](fields)
        case "not":
            return lambda fields: not truth(parts[0](fields))
        case "and":
            return lambda fields: all(truth(part(fields)) for part in parts)
        case "or":
            return lambda fields: any(truth(part(fields)) for part in parts)
        case "cat":
            return lambda fields: concatenate([_text(part(fields)) for part in parts])
        case name if name in _ON_PARTS:
            on_parts = _ON_PARTS[name]
            if len(parts) == 1:
                return lambda fields: on_parts(parts[0](fields))
            return lambda fields: on_parts(*[part(fields) for part in parts])
    binary, (left, right) = _BINARY[formula.operator], parts
    return lambda fields: binary(left(fields), right(fields))


def truth(value: Value) -> bool:
    if value is True or value is False:
        return value
    raise Undefined


def _text(value: Value) -> str:
    if isinstance(value, str):
        return value
    raise Undefined


def _get(value: Value, keys: Sequence[str]) -> Value:
    for key in keys:
        if type(value) is not RecordValue or key not in value:
            raise Undefined
        value = value[key]
    return value


def _of_type(value: Any, *kinds: type) -> Any:
    if type(value) in kinds and not (type(value) is int and value < 0):
        return value
    raise Undefined


def _item(whole: Any, key: Any) -> Any:
    if type(whole) is not ListValue:
        return _get(whole, [_text(key)])
    if _of_type(key, int) >= len(whole):
        raise Undefined
    return whole[key]


def _pluck(items: Value, field: Value) -> Value:
    keys = [_text(field)]
    return ListValue([_get(item, keys) for item in _of_type(items, ListValue)])


def _slice(whole: Value, start: Value, end: Value) -> Value:
    part = _of_type(whole, ListValue, str)[_of_type(start, int) : _of_type(end, int)]
    return part if type(part) is str else ListValue(part)


_ON_PARTS: dict[str, Callable[..., Value]] = {
    "ain.text": to_text,
    "ain.len": lambda whole: len(_of_type(whole, ListValue, str)),
    "ain.get": _item,
    "ain.pluck": _pluck,
    "ain.append": lambda first, second: ListValue(
        [*_of_type(first, ListValue), *_of_type(second, ListValue)]
    ),
    "ain.slice": _slice,
}


def _numeric(on_integers: Callable[[Any, Any], Any], on_decimals: Callable[[Any, Any], Any]) -> Any:
    def apply(left: Value, right: Value) -> Value:
        try:
            if type(left) is int and type(right) is int:
                return number(on_integers(left, right))
            if type(left) in (int, Decimal) and type(right) in (int, Decimal):
                return number(on_decimals(left, right))
        except ZeroDivisionError:
            pass
        raise Undefined

    return apply


def _floor_divmod(left: Any, right: Any) -> tuple[Decimal, Decimal]:
    if not right:
        raise ZeroDivisionError
    quotient, remainder = EXACT.divmod(left, right)
    if remainder and (remainder < 0) != (right < 0):
        return EXACT.subtract(quotient, 1), EXACT.add(remainder, right)
    return quotient, remainder


_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "+": _numeric(operator.add, EXACT.add),
    "-": _numeric(operator.sub, EXACT.subtract),
    "*": _numeric(operator.mul, EXACT.multiply),
    "div": _numeric(operator.floordiv, lambda left, right: _floor_divmod(left, right)[0]),
    "mod": _numeric(operator.mod, lambda left, right: _floor_divmod(left, right)[1]),
    "<": _numeric(operator.lt, operator.lt),
    "<=": _numeric(operator.le, operator.le),
    ">": _numeric(operator.gt, operator.gt),
    ">=": _numeric(operator.ge, operator.ge),
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
}
