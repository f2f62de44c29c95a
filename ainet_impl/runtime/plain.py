"""Between the values of a net and those of Python."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec

from ainet_semantics.ir.limits import MAX_LOGGED_NESTING, Cutoff
from ainet_semantics.ir.values import ListValue, RecordValue, Value, concatenate, number


def to_plain(value: Value) -> Any:
    if isinstance(value, ListValue):
        return list(map(to_plain, value))
    if isinstance(value, RecordValue):
        return {name: to_plain(part) for name, part in value.items()}
    return value


def from_plain(data: Any) -> Value:
    """Dataclasses become records, and floats the decimals that they print as. Raises ValueError."""
    try:
        return _value(msgspec.to_builtins(data, builtin_types=(Decimal,), str_keys=True), MAX_LOGGED_NESTING)
    except (TypeError, RecursionError, Cutoff) as error:
        raise ValueError(str(error)) from None


def fitting(data: Any, mismatch: Callable[[Any], str | None]) -> Value:
    """As `from_plain`, for a value of one type. Raises ValueError with what `mismatch` says of it."""
    value = from_plain(data)
    if problem := mismatch(to_plain(value)):
        raise ValueError(problem)
    return value


def _value(data: Any, room: int) -> Value:
    if isinstance(data, str):
        data.encode()  # a lone surrogate could not be logged
        return concatenate([data])
    if data is None or isinstance(data, bool):
        return data
    if isinstance(data, int):
        return number(data)
    if isinstance(data, float | Decimal):
        if not (exact := Decimal(str(data))).is_finite():
            raise ValueError(f"{data} is not a number")
        return number(exact)
    if not room:
        raise ValueError(f"it is nested more than {MAX_LOGGED_NESTING} deep")
    if isinstance(data, dict):
        return RecordValue({str(_value(name, 0)): _value(part, room - 1) for name, part in data.items()})
    return ListValue([_value(part, room - 1) for part in data])
