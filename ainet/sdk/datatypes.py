"""Python's annotations as types of data, and its objects as plain values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import inspect

from ainet_semantics.files.diagnostics import quote

from ..arguments import usage_error
from .building.source import quoted, require_word

_SUPPORTED = (
    "use str, int, bool, Decimal, float, None, a Literal or Enum of texts, a list, a dataclass or a TypedDict"
)
_SCALARS: dict[type[inspect.Type], str] = {
    inspect.AnyType: "Any",
    inspect.BoolType: "Bool",
    inspect.DecimalType: "Float",
    inspect.FloatType: "Float",
    inspect.IntType: "Int",
    inspect.NoneType: "Unit",
    inspect.StrType: "Text",
}


def notation(annotation: Any, owner: str) -> str:
    """The type as Core writes it. Errors call it a type of `owner`."""
    try:
        return _notation(inspect.type_info(annotation), ())
    except (TypeError, NameError) as error:
        raise usage_error(f"{owner} cannot have the type {annotation!r}: {error}", _SUPPORTED) from None


def _notation(info: inspect.Type, around: tuple[type, ...]) -> str:
    match info:
        case inspect.Metadata():
            return _notation(info.type, around)
        case inspect.IntType(ge=int(least)) if least >= 0:
            return "Nat"
        case inspect.ListType() | inspect.VarTupleType():
            return f"List<{_notation(info.item_type, around)}>"
        case inspect.UnionType():
            return _one_of([_notation(each, around) for each in info.types])
        case inspect.LiteralType():
            return _tags(info.values)
        case inspect.EnumType():
            return _tags([member.value for member in info.cls])
        case inspect.DataclassType() | inspect.TypedDictType():
            return _record(info, around)
    if type(info) not in _SCALARS:
        raise TypeError(f"a net has no {type(info).__name__.removesuffix('Type').lower()}")
    return _SCALARS[type(info)]


def _record(info: inspect.DataclassType | inspect.TypedDictType, around: tuple[type, ...]) -> str:
    title = quote(info.cls.__name__)
    if info.cls in around:
        raise TypeError(f"{title} contains itself")
    for field in info.fields:
        require_word(f"a field of {title}", field.name)
        if isinstance(info, inspect.TypedDictType) and not field.required:
            raise TypeError(f"the key {quote(field.name)} of {title} may be absent")
    fields = (f"{each.name}: {_notation(each.type, (*around, info.cls))}" for each in info.fields)
    return f"{{ {', '.join(fields)} }}"


def _tags(values: Sequence[object]) -> str:
    texts = [each for each in values if isinstance(each, str)]
    if len(texts) < len(values):
        raise TypeError("its members are not all texts")
    return _one_of([quoted(each) for each in texts])


def _one_of(options: Sequence[str]) -> str:
    return options[0] if len(options) == 1 else f"OneOf<{', '.join(options)}>"


def to_python(value: Any, annotation: Any) -> Any:
    """Raises ValueError if the plain value is not of this type."""
    try:
        return msgspec.convert(_plain(value), annotation)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def to_plain(value: Any, annotation: Any) -> Any:
    """With defaults filled in. Raises ValueError if the object is not of this type."""
    return _unpacked(to_python(_unpacked(value), annotation))


def _unpacked(value: Any) -> Any:
    try:
        return _plain(msgspec.to_builtins(value, builtin_types=(Decimal, bytes)))
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _plain(value: Any) -> Any:
    match value:
        case None | bool() | int() | str():
            return value
        case float() | Decimal():
            return exact(value)
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: _plain(part) for key, part in value.items()}
        case Sequence() if not isinstance(value, bytes):
            return [_plain(each) for each in value]
    raise ValueError(f"a net cannot hold this {type(value).__name__}")


def exact(number: float | Decimal) -> Decimal:
    """A float stands for the decimal that it prints as."""
    found = Decimal(str(number))
    if not found.is_finite():
        raise ValueError(f"a net cannot hold the number {number}")
    return found
