"""What is known of a value before the run: enough to find prices, counts, and what is called."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import sympy

from ainet_semantics.ir.expressions import NoValue, evaluate
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.values import Number, Value

from ..syntax.tree import Function
from . import bills
from .bills import ZERO, Formula

_MOST_OPTIONS = 16


@dataclass(eq=False, frozen=True)
class Chance:
    """Something that may fail, independently of everything else."""

    success: Formula


@dataclass(frozen=True)
class Moment:
    """When something is there, at worst and as a rule; and what must have succeeded for it to be."""

    chances: frozenset[Chance] = frozenset()
    worst: Formula = ZERO
    usual: Formula = ZERO
    past: frozenset[object] = (
        frozenset()
    )  # the stretches of time before it, which order moments without algebra

    @property
    def success(self) -> Formula:
        return sympy.Mul(*(each.success for each in self.chances))

    def later(self, success: Formula, worst: Formula, usual: Formula) -> Moment:
        chances = self.chances if success == 1 else self.chances | {Chance(success)}
        return Moment(chances, self.worst + worst, self.usual + usual, self.past | {object()})

    def since(self, start: Moment) -> Moment:
        return replace(self, chances=self.chances - start.chances)


def latest(moments: Iterable[Moment]) -> Moment:
    moments = [each for each in dict.fromkeys(moments) if each != _START]
    if len(moments) < 2:
        return moments[0] if moments else _START
    chances = frozenset().union(*(each.chances for each in moments))
    last = [each for each in moments if not any(each.past < other.past for other in moments)]
    worst, usual = (
        bills.greatest(*(each.worst for each in last)),
        bills.greatest(*(each.usual for each in last)),
    )
    return Moment(chances, worst, usual, frozenset().union(*(each.past for each in last)))


_START = Moment()


@dataclass(eq=False)
class Capability:
    op: str
    free: Moment = _START  # when its last call ends


@dataclass(frozen=True, eq=False)
class Closure:
    function: Function
    context: Any
    limits: Mapping[str, Formula] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Known:
    options: tuple[Value, ...] = ()  # it is one of these, if there are any
    parts: Mapping[Any, Known] | None = None  # by name; or by number, if it is a list or a tuple
    tag: str = ""  # its constructor; `[]` for a list
    callable: Closure | Capability | None = None
    moment: Moment = _START

    def at(self, *moments: Moment) -> Known:
        return replace(self, moment=latest([self.moment, *moments]))

    @property
    def greatest(self) -> Number | None:
        numbers = [each for each in self.options if type(each) is int or isinstance(each, Decimal)]
        return max(numbers) if numbers and len(numbers) == len(self.options) else None

    def part(self, key: object) -> Known:
        return (self.parts or {}).get(key, UNKNOWN).at(self.moment)

    def closures(self) -> Iterator[Closure]:
        waiting = [self]
        for each in waiting:
            waiting += (each.parts or {}).values()
            if isinstance(each.callable, Closure):
                yield each.callable

    @property
    def essence(self) -> object:
        """Equal if a function would do the same with either."""
        parts = None if self.parts is None else tuple((key, each.essence) for key, each in self.parts.items())
        return (
            tuple(map(repr, self.options)),
            parts,
            self.tag,
            isinstance(self.callable, Closure) and id(self.callable.function),
        )


UNKNOWN = Known()


def listed(items: Sequence[Known], tag: str = "[]") -> Known:
    return Known(parts=dict(enumerate(items)), tag=tag, moment=latest(each.moment for each in items))


def operation(operator: str, operands: Sequence[Known]) -> Known:
    moment = latest(each.moment for each in operands)
    whole, *rest = operands
    numbers = [each.options[0] for each in rest if len(each.options) == 1 and type(each.options[0]) is int]
    if whole.tag == "[]" and whole.parts is not None:
        items = list(whole.parts.values())
        if operator == "ain.len":
            return Known((len(items),), moment=moment)
        if operator == "ain.get" and numbers:
            return whole.part(numbers[0]).at(moment)
        if operator == "ain.slice" and len(numbers) == 2:
            return listed(items[slice(*numbers)]).at(moment)
        if operator == "ain.append" and rest[0].tag == "[]":
            return listed([*items, *(rest[0].parts or {}).values()]).at(moment)
    if operator in ("and", "or") and any(
        each.options == (operator == "or",) and type(each.options[0]) is bool for each in operands
    ):
        return Known((operator == "or",), moment=moment)
    settings = list(
        itertools.islice(itertools.product(*(each.options for each in operands)), _MOST_OPTIONS + 1)
    )
    try:
        options = [
            evaluate({operator: list(each)}, {}) for each in settings if len(settings) <= _MOST_OPTIONS
        ]
    except (NoValue, Cutoff):
        options = []
    return Known(tuple({repr(each): each for each in options}.values()), moment=moment)


def either(values: Sequence[Known]) -> tuple[Value, ...]:
    options = [option for each in values for option in each.options]
    return tuple(options) if all(each.options for each in values) and len(options) <= _MOST_OPTIONS else ()
