"""An effect's output type, as a test of plain values."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from msgspec import UnsetType

from ainet_semantics.files.diagnostics import InputError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source
from ainet_types.notation.parsing import parse_type
from ainet_types.notation.syntax import Written
from ainet_types.types.data import ANY, BASIC, TAG, Basic, Data, Exactly, ListOf, OneOf, Record
from ainet_types.types.definitions import Definitions

_TypeText: TypeAlias = str | UnsetType | None
_Fault: TypeAlias = tuple[str, str]  # a path such as `.cites[2]`, and what is wrong there
_Test: TypeAlias = Callable[[Any], _Fault | None]


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is Decimal and value.is_finite())


def _is_whole(value: Any) -> bool:
    return type(value) is int or (_is_number(value) and value == value.to_integral_value())


_BASIC_TESTS: dict[str, Callable[[Any], bool]] = {
    "Any": lambda value: True,
    "Unit": lambda value: value is None,
    "Bool": lambda value: type(value) is bool,
    "Text": lambda value: isinstance(value, str),
    "Nat": lambda value: _is_whole(value) and value >= 0,
    "Int": _is_whole,
    "Float": _is_number,
}


def data_type(program: Program, type_text: _TypeText) -> Data:
    """`Any`, for a type that is not stated or not known."""
    if isinstance(type_text, str) and type_text in BASIC:
        return BASIC[type_text]
    written = _parsed(type_text)
    if written is None:
        return ANY
    document = program.document
    named = {name: each for name, text in (document.types or {}).items() if (each := _parsed(text))}
    outputs = {op: _parsed(effect.output) for op, effect in document.effects.items()}
    return Definitions(named, outputs, document.agents).data(written)


def output_type(program: Program, op: str) -> Data:
    return data_type(program, program.document.effects[op].output)


def checker(program: Program, type_text: _TypeText) -> Callable[[Any], str | None]:
    """A function that gives None for a value of that type, and else says what is wrong, and where."""
    test = _test(data_type(program, type_text))

    def check(value: Any) -> str | None:
        fault = test(value)
        if fault is None:
            return None
        path, cause = fault
        return f"`{path.removeprefix('.')}` {cause}" if path else f"the value {cause}"

    return check


@lru_cache(maxsize=1024)
def _parsed(text: _TypeText) -> Written | None:
    try:
        return parse_type(Source("<type>", text)) if isinstance(text, str) else None
    except InputError:
        return None


def _test(data: Data) -> _Test:
    match data:
        case Basic():
            holds = _BASIC_TESTS[data.name]
            return lambda value: None if holds(value) else _mismatch(value, data.name)
        case Exactly():
            return lambda value: None if value == data.text else ("", f"is not {data}")
        case ListOf():
            return _list_test(data)
        case Record():
            return _record_test(data)
        case OneOf():
            return _options_test(data)


def _list_test(data: ListOf) -> _Test:
    test_item = _test(data.item)

    def test(value: Any) -> _Fault | None:
        if not isinstance(value, list):
            return _mismatch(value, "a list")
        for index, item in enumerate(value):
            if fault := test_item(item):
                return f"[{index}]{fault[0]}", fault[1]
        return None

    return test


def _record_test(data: Record) -> _Test:
    fields = [(name, _test(part)) for name, part in data.items]

    def test(value: Any) -> _Fault | None:
        if not isinstance(value, dict):
            return _mismatch(value, "a record")
        for name, test_field in fields:
            if name not in value:
                return f".{name}", "is missing"
            if fault := test_field(value[name]):
                return f".{name}{fault[0]}", fault[1]
        return None

    return test


def _options_test(data: OneOf) -> _Test:
    tests = list(map(_test, data.options))
    variants = {
        tag.text: test_option
        for option, test_option in zip(data.options, tests, strict=True)
        if isinstance(option, Record) and isinstance(tag := option.fields.get(TAG), Exactly)
    }
    name = str(data)
    unfit = "", f"is not of the type {name if len(name) <= 120 else name[:117] + '...'}"

    def test(value: Any) -> _Fault | None:
        if any(test_option(value) is None for test_option in tests):
            return None
        tag = value.get(TAG) if isinstance(value, dict) else None
        return variants[tag](value) if isinstance(tag, str) and tag in variants else unfit

    return test


def _mismatch(value: Any, wanted: str) -> _Fault:
    """The value itself is not quoted: it may be private, or huge."""
    if _is_number(value):
        found = "a negative number" if value < 0 else "a number" if _is_whole(value) else "a fraction"
    else:
        kinds = {type(None): "null", bool: "a Boolean", str: "a text", list: "a list", dict: "a record"}
        found = kinds.get(type(value), f"a Python {type(value).__name__}")
    return "", f"is {found}, not {wanted}"
