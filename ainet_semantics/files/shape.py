"""Parsed JSON into typed objects, with an error at each place where it does not fit.

msgspec converts, but names only the first misfit and not its key. So on failure the same type
description is walked beside the data.
"""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ..ir.source import Path
from .diagnostics import Errors, did_you_mean, listing, quote

if TYPE_CHECKING:
    from msgspec import inspect

T = TypeVar("T")

_KINDS: dict[type, str] = {
    dict: "an object",
    list: "a list",
    str: "a text",
    int: "a whole number",
    Decimal: "a decimal",
    bool: "true or false",
    type(None): "null",
}
_FIXES: dict[type, str] = {list: "put it in square brackets", str: "write a name in double quotes"}


def convert(parsed: Any, shape: type[T], errors: Errors) -> T:
    try:
        return msgspec.convert(parsed, shape)
    except msgspec.ValidationError:
        from msgspec import inspect

        _check(parsed, inspect.type_info(shape), (), errors)
        errors.raise_if_any()
        raise


def check_version(parsed: Any, newest: int, errors: Errors) -> None:
    """Before the shape, since a newer version may well have keys that this one lacks."""
    version = parsed.get("version") if isinstance(parsed, dict) else None
    if type(version) is int and version != newest:
        if version > newest:
            message, fix = f"the file is of a newer format than version {newest}", "upgrade Ainet to read it"
        else:
            message, fix = "there is no such format version", f'write "version": {newest}'
        errors.add([("version",)], "E-VERSION-01", message, fix)
        errors.raise_if_any()


def expect(data: Any, kind: type, path: Path, errors: Errors) -> bool:
    if type(data) is not kind:
        subject = "the file" if not path else quote(path[-1]) if isinstance(path[-1], str) else "this item"
        message = f"{subject} must be {_KINDS[kind]}, not {_KINDS[type(data)]}"
        fix = _FIXES.get(kind, f"write {_KINDS[kind]} here")
        errors.add([path], "E-FORMAT-03", message, fix)
    return type(data) is kind


def _check(data: Any, shape: inspect.Type, path: Path, errors: Errors) -> None:
    from msgspec import inspect

    match shape:
        case inspect.StructType() if expect(data, dict, path, errors):
            _check_object(data, shape, path, errors)
        case inspect.DictType() if expect(data, dict, path, errors):
            _check_parts(data.items(), shape.value_type, path, errors)
        case inspect.VarTupleType() if expect(data, list, path, errors):
            _check_parts(enumerate(data), shape.item_type, path, errors)
        case inspect.TupleType() if expect(data, list, path, errors):
            if len(data) != len(shape.item_types):
                message = f"a link joins {len(shape.item_types)} wires, not {len(data)}"
                errors.add([path], "E-FORMAT-03", message, 'write each link as ["a", "b"]')
            _check_parts(enumerate(data), shape.item_types[0], path, errors)
        case inspect.UnionType() if expect(data, dict, path, errors):
            _check_tagged(data, shape, path, errors)
        case inspect.LiteralType() if data not in shape.values:
            fix = f"write one of {listing(map(str, shape.values))}"
            errors.add([path], "E-FORMAT-03", f"{quote(str(path[-1]))} cannot have this value", fix)
        case inspect.StrType():
            expect(data, str, path, errors)
        case inspect.IntType():
            expect(data, int, path, errors)
        case inspect.BoolType():
            expect(data, bool, path, errors)


def _check_parts(
    parts: Iterable[tuple[str | int, Any]], shape: inspect.Type, path: Path, errors: Errors
) -> None:
    for step, part in parts:
        _check(part, shape, (*path, step), errors)


def _check_tagged(data: dict[str, Any], shape: inspect.UnionType, path: Path, errors: Errors) -> None:
    from msgspec import inspect

    kinds = [kind for kind in shape.types if isinstance(kind, inspect.StructType)]
    for kind in kinds:
        if data.get(str(kind.tag_field)) == kind.tag:
            _check_object(data, kind, path, errors)
            return
    fix = f"give it one of {listing(str(kind.tag) for kind in kinds)}"
    errors.add([path], "E-FORMAT-03", f"this object has no known `{kinds[0].tag_field}`", fix)


def _check_object(data: dict[str, Any], shape: inspect.StructType, path: Path, errors: Errors) -> None:
    fields = {field.encode_name: field for field in shape.fields}
    misspelt = ""
    for key, part in data.items():
        if key in fields:
            _check(part, fields[key].type, (*path, key), errors)
        elif key != shape.tag_field:
            fix = did_you_mean(key, fields, f"the keys here are {listing(fields)}")
            errors.add([(*path, key)], "E-FORMAT-01", f"unknown key {quote(key)}", fix, key=True)
            misspelt += fix if fix.endswith("?") else ""
    for key, field in fields.items():
        if field.required and key not in data and quote(key) not in misspelt:
            errors.add([path], "E-FORMAT-02", f"key {quote(key)} is missing", f'add "{key}" to this object')
