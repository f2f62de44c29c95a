"""Work that is made of other work: races, branches, fallbacks and fan-outs."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import GenericAlias
from typing import Any, TypeVar, overload

from ainet_semantics.files.diagnostics import quote

from ...arguments import usage_error
from .source import PARAMETER
from .terms import Term, Value, Work, combined, either, term_of, unannotated, value_or_work

T = TypeVar("T")
Item = TypeVar("Item")

_depth = ContextVar("depth", default=0)


def race(first: Work[T], *others: Work[T]) -> Work[T]:
    """The first success. The others are cancelled. It fails only if all do."""
    entries = (first, *others)
    if not all(isinstance(each, Work) for each in entries):
        raise usage_error("only calls can race", "give it calls, as in `race(fast(q), slow(q))`")
    if not others:
        return first
    middle = len(entries) // 2
    halves = race(*entries[:middle]).term, race(*entries[middle:]).term
    text = f"Race(fn(_) => {halves[0].text}, fn(_) => {halves[1].text})"
    return Work(combined(text, either(halves), halves))


@overload
def branch(
    condition: Value[bool], then: Work[T] | Value[T], otherwise: Work[T] | Value[T] | T
) -> Work[T]: ...
@overload
def branch(condition: Value[bool], then: T, otherwise: Work[T] | Value[T] | T) -> Work[T]: ...
def branch(condition: Value[bool], then: object, otherwise: object) -> Work[Any]:
    """Only the way that is taken can call."""
    test = term_of(condition)
    ways = [value_or_work(each) for each in (then, otherwise)]
    text = f"(if {test.text} then {ways[0].text} else {ways[1].text})"
    return Work(combined(text, either(ways), [test, *ways]))


def fallback(work: Work[T], otherwise: Work[T] | Value[T] | T) -> Work[T]:
    """The value of `work`; or, only if that fails, of `otherwise`."""
    if not isinstance(work, Work):
        raise usage_error("only a call can have a fallback", "a stage that fails has already failed its flow")
    ways = [work.term, value_or_work(otherwise)]
    return Work(combined(f"Try({ways[0].text}, fn(_) => {ways[1].text})", either(ways), ways))


def each(
    items: Value[Sequence[Item]] | Sequence[Item], work: Callable[[Value[Item]], Work[T]]
) -> Work[list[T]]:
    """The list of `work(item)`, all done at once. It fails if any does."""
    listed = term_of(items)
    annotation = unannotated(listed.annotation)
    if annotation is not Any and (typing.get_origin(annotation) or annotation) not in (list, tuple):
        raise usage_error(f"{quote(listed.text)} is not a list", "give `each` a list, or a value that is one")
    with _parameter() as name:
        body = value_or_work(work(Value(Term(name, next(iter(typing.get_args(annotation)), Any)))))
    text = f"Split({listed.text}, fn({name}) => {body.text})"
    return Work(combined(text, GenericAlias(list, body.annotation), [listed, body]))


@contextmanager
def _parameter() -> Iterator[str]:
    """Named by its depth, so that the same Python always gives the same program."""
    outer = _depth.set(_depth.get() + 1)
    try:
        yield f"{PARAMETER}{_depth.get()}"
    finally:
        _depth.reset(outer)
