"""What a stage is made of: values that are still to come, and work on them."""

from __future__ import annotations

import dataclasses
import enum
import typing
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import reduce
from operator import or_
from types import GenericAlias
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from ainet_semantics.files.diagnostics import InputError, did_you_mean, listing, quote

from ...arguments import usage_error
from ..datatypes import exact
from .source import quoted, require_word

T_co = TypeVar("T_co", covariant=True)


class Term(NamedTuple):
    text: str
    annotation: Any
    uses: tuple[object, ...] = ()  # the flows and loops whose values it names, and all that it calls


def combined(text: str, annotation: Any, parts: Iterable[Term]) -> Term:
    return Term(text, annotation, tuple(dict.fromkeys(each for part in parts for each in part.uses)))


class Value(Generic[T_co]):
    """An input or the result of a stage. Its only public attributes are the fields of its type."""

    __slots__ = ("_term",)

    def __init__(self, term: Term) -> None:
        self._term = term

    def __getattr__(self, name: str) -> Value[Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        text, annotation, uses = self._term
        is_record = dataclasses.is_dataclass(annotation) or typing.is_typeddict(annotation)
        fields = typing.get_type_hints(annotation, include_extras=True) if is_record else {}
        if name not in fields:
            known = f"its fields are {listing(fields)}" if is_record else "it is no dataclass or TypedDict"
            fix = did_you_mean(name, fields, known)
            raise AttributeError(f"{quote(text)} has no field {quote(name)}; {fix}")
        return Value(Term(f"{text}.{name}", fields[name], uses))

    def __eq__(self, other: object) -> Value[bool]:  # type: ignore[override]
        return _operation(self, "==", other)

    def __ne__(self, other: object) -> Value[bool]:  # type: ignore[override]
        return _operation(self, "!=", other)

    def __lt__(self, other: object) -> Value[bool]:
        return _operation(self, "<", other)

    def __le__(self, other: object) -> Value[bool]:
        return _operation(self, "<=", other)

    def __gt__(self, other: object) -> Value[bool]:
        return _operation(self, ">", other)

    def __ge__(self, other: object) -> Value[bool]:
        return _operation(self, ">=", other)

    def __and__(self: Value[bool], other: Value[bool]) -> Value[bool]:
        return _operation(self, "and", other)

    def __or__(self: Value[bool], other: Value[bool]) -> Value[bool]:
        return _operation(self, "or", other)

    def __invert__(self: Value[bool]) -> Value[bool]:
        return Value(Term(f"(not {self._term.text})", bool, self._term.uses))

    def __add__(self, other: object) -> Value[T_co]:
        return _arithmetic(self, "+", other)

    def __radd__(self, other: object) -> Value[T_co]:
        return _arithmetic(other, "+", self)

    def __sub__(self, other: object) -> Value[T_co]:
        return _arithmetic(self, "-", other)

    def __rsub__(self, other: object) -> Value[T_co]:
        return _arithmetic(other, "-", self)

    def __mul__(self, other: object) -> Value[T_co]:
        return _arithmetic(self, "*", other)

    def __rmul__(self, other: object) -> Value[T_co]:
        return _arithmetic(other, "*", self)

    def __iter__(self) -> NoReturn:
        raise self._unknown("work on the items of a list with `sdk.each`")

    def __bool__(self) -> NoReturn:
        raise self._unknown("choose with `sdk.branch`, and combine conditions with `&`, `|` and `~`")

    def __str__(self) -> NoReturn:
        raise self._unknown("join texts with `+`")

    def _unknown(self, fix: str) -> InputError:
        return usage_error(f"{quote(self._term.text)} is not known until the flow runs", fix)

    def __repr__(self) -> str:
        return f"<Value {self._term.text}>"


@dataclasses.dataclass(frozen=True)
class Work(Generic[T_co]):
    """A call, or something that makes calls. Nothing is done until it is a stage of a flow that runs."""

    term: Term


def value_or_work(given: object) -> Term:
    return given.term if isinstance(given, Work) else term_of(given)


def argument(given: tuple[object, ...], fields: Mapping[str, object]) -> Term:
    """The input of a call: one value, its fields by name, or nothing."""
    if len(given) + bool(fields) > 1:
        raise usage_error("a call takes one input", "give it whole, or give its fields by name")
    return term_of(given[0] if given else fields or None)


def term_of(value: object) -> Term:
    """A Value, or plain data that may have Values in it."""
    match value:
        case Value():
            return value._term
        case Work():
            raise usage_error("a call stands where a value is needed", "make it a stage, and use its result")
        case enum.Enum():
            return term_of(value.value)._replace(annotation=type(value))
        case None:
            return Term("null", None)
        case bool():
            return Term("true" if value else "false", bool)
        case int() | float() | Decimal():
            return Term(_number(value), type(value))
        case str():
            return Term(quoted(value), str)
        case list() | tuple():
            items = [term_of(each) for each in value]
            annotation = GenericAlias(list, either(items) if items else Any)
            return combined(f"[{', '.join(each.text for each in items)}]", annotation, items)
        case Mapping():
            return _record(value, Any)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _record(
            {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}, type(value)
        )
    raise usage_error(f"a flow cannot hold a {type(value).__name__}", "give plain data, or a stage's result")


def _number(value: float | Decimal) -> str:
    try:
        return format(exact(value), "f")
    except ValueError as error:
        raise usage_error(str(error), "give a finite number") from None


def _record(fields: Mapping[Any, object], annotation: Any) -> Term:
    for name in fields:
        require_word("the name of a field", name)
    parts = {name: term_of(each) for name, each in fields.items()}
    text = ", ".join(f"{name}: {part.text}" for name, part in parts.items())
    return combined(f"{{ {text} }}", annotation, parts.values())


def _operation(left: object, operator: str, right: object, annotation: Any = bool) -> Value[Any]:
    sides = term_of(left), term_of(right)
    return Value(combined(f"({sides[0].text} {operator} {sides[1].text})", annotation, sides))


def _arithmetic(left: object, operator: str, right: object) -> Value[Any]:
    """`+` also joins texts."""
    types = [unannotated(term_of(each).annotation) for each in (left, right)]
    number = next((each for each in (Decimal, float, int) if each in types), None)
    if number is None and operator == "+":
        return _operation(left, "++", right, str)
    return _operation(left, operator, right, number or Decimal)


def unannotated(annotation: Any) -> Any:
    return annotation.__origin__ if typing.get_origin(annotation) is typing.Annotated else annotation


def either(terms: Iterable[Term]) -> Any:
    return reduce(or_, dict.fromkeys(each.annotation for each in terms))
