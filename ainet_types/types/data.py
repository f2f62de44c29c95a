"""The types of values, and which fits which."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from msgspec import Struct

from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.values import to_json

Data: TypeAlias = "Basic | Exactly | ListOf | Record | OneOf"


class Basic(Struct, frozen=True):
    name: str

    def __str__(self) -> str:
        return self.name


class Exactly(Struct, frozen=True):
    """One text, such as the tag of a variant."""

    text: str

    def __str__(self) -> str:
        return to_json(self.text)


class ListOf(Struct, frozen=True, cache_hash=True):
    item: Data

    def __str__(self) -> str:
        return f"List<{self.item}>"


class Record(Struct, frozen=True, cache_hash=True):
    items: tuple[tuple[str, Data], ...]

    @property
    def fields(self) -> dict[str, Data]:
        return dict(self.items)

    def __str__(self) -> str:
        return "{" + ", ".join(f"{name}: {data}" for name, data in self.items) + "}"


class OneOf(Struct, frozen=True, cache_hash=True):
    options: tuple[Data, ...]

    def __str__(self) -> str:
        return f"OneOf<{', '.join(map(str, self.options))}>"


ANY = Basic("Any")  # not known, and so not checked
UNIT, BOOL, TEXT = Basic("Unit"), Basic("Bool"), Basic("Text")
NAT, INT, FLOAT = NUMBERS = Basic("Nat"), Basic("Int"), Basic("Float")  # each holds those before it
NEVER = OneOf(())
BASIC = {data.name: data for data in (ANY, UNIT, BOOL, TEXT, *NUMBERS)}
TAG = "kind"  # the field that tells variants apart


def record(fields: Mapping[str, Data]) -> Record:
    return Record(tuple(fields.items()))


def result_of(value: Data, reason: Data) -> Data:
    """A `Result<T, E>` that is held as data, and not sent by itself."""
    return OneOf(
        (record({TAG: Exactly("Result"), "value": value}), record({TAG: Exactly("Error"), "reason": reason}))
    )


def options(data: Data) -> tuple[Data, ...]:
    return data.options if isinstance(data, OneOf) else (data,)


def one_of(types: Iterable[Data]) -> Data:
    distinct = list(dict.fromkeys(option for data in types for option in options(data)))
    if ANY in distinct:
        return ANY
    covered: list[Data] = [*NUMBERS[: max((NUMBERS.index(n) for n in NUMBERS if n in distinct), default=0)]]
    has_text = TEXT in distinct
    kept = [data for data in distinct if data not in covered and not (has_text and isinstance(data, Exactly))]
    return kept[0] if len(kept) == 1 else OneOf(tuple(kept))


def fits(given: Data, wanted: Data) -> bool:
    """A record may have more fields than are wanted."""
    if given == wanted or ANY in (given, wanted):
        return True
    match given, wanted:
        case OneOf(), _:
            known = set(options(wanted))
            return all(option in known or fits(option, wanted) for option in given.options)
        case _, OneOf():
            return any(fits(given, option) for option in wanted.options)
        case Exactly(), _:
            return wanted == TEXT
        case ListOf(), ListOf():
            return fits(given.item, wanted.item)
        case Record(), Record():
            fields = given.fields
            return all(name in fields and fits(fields[name], data) for name, data in wanted.items)
    return given in NUMBERS and wanted in NUMBERS[NUMBERS.index(given) :]


def parts(data: Data) -> tuple[Data, ...]:
    match data:
        case ListOf():
            return (data.item,)
        case Record():
            return tuple(part for _, part in data.items)
        case OneOf():
            return data.options
    return ()


def exceeds(data: Data, *, size: int, depth: int) -> bool:
    """Named types share their parts, so a short text can stand for a huge type."""
    level = [data]
    for _ in range(depth):
        size -= len(level)
        if size < 0:
            return True
        level = [part for each in level for part in parts(each)]
        if not level:
            return False
    return True


def canonical(data: Data) -> object:
    """Equal for types that differ only in the order of fields and options."""
    match data:
        case ListOf():
            return (canonical(data.item),)
        case Record():
            return "record", frozenset((name, canonical(part)) for name, part in data.items)
        case OneOf():
            return frozenset(map(canonical, data.options))
    return data


def example(data: Data) -> Expression:
    """The simplest value of a type."""
    match data:
        case Exactly():
            return data.text
        case ListOf():
            return []
        case Record():
            return {"record": {name: example(part) for name, part in data.items}}
        case OneOf():
            return example(data.options[0]) if data.options else None
    return {UNIT: None, BOOL: False, TEXT: ""}.get(data, 0)
