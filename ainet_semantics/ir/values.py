"""Values: JSON's, immutable, with exact numbers.

Python holds `1 == True`, so the semantics never compares values with `==`. It compares their tokens.
Rules can nest a value without bound, so nothing here recurses on a value that a run has made.
"""

from __future__ import annotations

import decimal
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any, TypeAlias

from .limits import MAX_DIGITS, MAX_VALUE_SIZE, Cutoff

Number: TypeAlias = int | Decimal
Value: TypeAlias = "bool | int | Decimal | str | ListValue | RecordValue | None"

EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
_MAX_BITS = math.floor(MAX_DIGITS * math.log2(10))
_LONGEST_PLAIN_TOKEN = 64


class Compound:
    """A list or a record. It knows its measures, so that using it costs nothing for each part."""

    __slots__ = ("depth", "size", "token")

    def __init__(self, shape: Sequence[str], parts: Sequence[Value]) -> None:
        self.size: int = 1 + sum(map(len, shape)) + sum(map(size_of, parts))
        self.depth: int = 1 + max(map(depth, parts), default=0)
        _check_size(self.size)
        self.token: str = digest(json.dumps([shape, [token(part) for part in parts]]))

    def __repr__(self) -> str:
        assert isinstance(self, ListValue | RecordValue)
        return to_json(self)


class ListValue(Compound, Sequence[Value]):
    __slots__ = ("_items",)

    def __init__(self, items: Iterable[Value]) -> None:
        self._items = tuple(items)
        super().__init__(["["], self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return self.token == other.token if isinstance(other, Compound) else list(self) == other


class RecordValue(Compound, Mapping[str, Value]):
    __slots__ = ("_fields",)

    def __init__(self, fields: Mapping[str, Value]) -> None:
        self._fields = {name: fields[name] for name in sorted(fields)}
        super().__init__(["{", *self._fields], list(self._fields.values()))

    def __getitem__(self, name: str) -> Value:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __eq__(self, other: object) -> bool:
        return self.token == other.token if isinstance(other, Compound) else self._fields == other


def number(value: Number) -> Number:
    """The one form of a number: an `int` if it is whole, else a Decimal without trailing zeros."""
    if isinstance(value, int):
        if value.bit_length() <= _MAX_BITS or abs(value) < 10**MAX_DIGITS:
            return value
    else:
        value = value.normalize(EXACT)
        places = max(0, -int(value.as_tuple().exponent))
        if max(0, value.adjusted() + 1) + places <= MAX_DIGITS:
            return value if places else int(value)
    raise Cutoff(f"a number has more than {MAX_DIGITS:,} digits")


def concatenate(texts: Sequence[str]) -> str:
    _check_size(sum(map(len, texts)))
    return "".join(texts)


def to_text(value: Value) -> str:
    return value if isinstance(value, str) else concatenate([to_json(value)])


def token(value: Value) -> str:
    """A short text that two values share exactly when they are equal."""
    if isinstance(value, Compound):
        return value.token
    plain = hex(value) if type(value) is int else repr(value)
    return plain if len(plain) <= _LONGEST_PLAIN_TOKEN else digest(plain)


def equal(first: Value, second: Value) -> bool:
    if type(first) is type(second) is int:
        return first == second
    return token(first) == token(second)


def digest(text: str) -> str:
    return "#" + hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def depth(value: Value) -> int:
    return value.depth if isinstance(value, Compound) else 0


def from_json(data: Any) -> Value:
    """The value of parsed JSON, whose nesting the reader has bounded."""
    if isinstance(data, list):
        return ListValue(map(from_json, data))
    if isinstance(data, dict):
        return RecordValue({name: from_json(part) for name, part in data.items()})
    scalar: Value = data
    return scalar


def to_json(value: Value, *, as_expression: bool = False) -> str:
    """The canonical JSON text of a value. As an expression, a record is wrapped in `{"record": ...}`."""
    if not isinstance(value, Compound):
        return _scalar_json(value)
    record_start, record_end = ('{"record":{', "}}") if as_expression else ("{", "}")
    text: list[str] = []
    to_write: list[tuple[str] | Value] = [value]
    while to_write:
        item = to_write.pop()
        if isinstance(item, tuple):
            text.append(item[0])
        elif type(item) is ListValue:
            to_write += reversed(_punctuate("[", (("", part) for part in item), "]"))
        elif isinstance(item, RecordValue):
            fields = ((_scalar_json(name) + ":", part) for name, part in item.items())
            to_write += reversed(_punctuate(record_start, fields, record_end))
        else:
            assert not isinstance(item, Compound)
            text.append(_scalar_json(item))
    return "".join(text)


def _punctuate(start: str, parts: Iterable[tuple[str, Value]], end: str) -> list[tuple[str] | Value]:
    pieces: list[tuple[str] | Value] = [(start,)]
    for index, (prefix, part) in enumerate(parts):
        pieces += [("," + prefix if index else prefix,), part]
    return [*pieces, (end,)]


def _scalar_json(value: bool | Number | str | None) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    # `str` refuses an int of more than 4,300 digits.
    return str(value) if isinstance(value, int) and value.bit_length() < 64 else format(Decimal(value), "f")


def size_of(value: Value) -> int:
    """Its characters and parts, roughly."""
    if isinstance(value, int):
        return 1 + value.bit_length() // 4
    if isinstance(value, str):
        return 1 + len(value)
    return value.size if isinstance(value, Compound) else 1 + len(str(value))


def _check_size(size: int) -> None:
    if size > MAX_VALUE_SIZE:
        raise Cutoff(f"a value has more than {MAX_VALUE_SIZE:,} characters and parts")
