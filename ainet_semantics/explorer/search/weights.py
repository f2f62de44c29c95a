"""What is noted on an edge of the state graph: what its steps cost, and what a property sees of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from msgspec import UNSET, Struct

from ...ir.costs import FREE, Cost, has_prices
from ...ir.program import Program
from ...ir.values import EXACT, Number, number


class Amounts(NamedTuple):
    usd: Number = 0
    tokens: Number = 0
    latency: Number = 0
    interactions: Number = 0

    def plus(self, other: Amounts) -> Amounts:
        return Amounts(*map(add, self, other))


class Span(NamedTuple):
    """An edge may stand for several ways, which differ in what they cost."""

    least: Amounts = Amounts()
    most: Amounts = Amounts()
    asked: Cost = FREE  # reserved by the calls that start, at most

    def plus(self, other: Span) -> Span:
        if other == NOTHING:
            return self
        return Span(self.least.plus(other.least), self.most.plus(other.most), self.asked.plus(other.asked))


NOTHING = Span()


class Note(NamedTuple):
    """What a property sees of one step. Its atoms are bits."""

    events: int
    usd: Number
    tokens: Number
    present: int

    def is_news(self, present: int) -> bool:
        """After a step that left these cells present."""
        return bool(self.events or self.usd or self.tokens) or self.present != present


class Weight(Struct, frozen=True):
    span: Span = NOTHING
    demand: Cost = FREE  # what the net's budget must bear beside its spend, if the search leaves that open
    is_denial: bool = False  # then it must not bear that
    notes: tuple[Note, ...] = ()
    threads: tuple[tuple[int, int], ...] = ()  # each cell that could fire and still can: its two numbers

    @property
    def billed(self) -> Cost:
        return Cost(*self.span.most[:3])


def exactly(cost: Cost = FREE, interactions: int = 0, asked: Cost = FREE) -> Span:
    amounts = Amounts(*cost, interactions)
    return Span(amounts, amounts, asked)


def together(spans: Iterable[Span]) -> Span:
    return reduce(Span.plus, spans, NOTHING)


def either(spans: Iterable[Span]) -> Span:
    least, most, asked = (list(zip(*part, strict=True)) for part in zip(*spans, strict=True))
    return Span(Amounts(*map(min, least)), Amounts(*map(max, most)), Cost(*map(max, asked)))


def is_weighed(program: Program) -> bool:
    budget = program.document.net.budget
    limits_steps = budget is not UNSET and budget.interactions is not UNSET
    return limits_steps or has_prices(program.document)


def has_limit_to_check(program: Program) -> bool:
    """One that nothing enforces, so that a verdict needs the exact weight of each path."""
    budget = program.document.net.budget
    return budget is not UNSET and (budget.interactions is not UNSET or not budget.enforced)


def add(one: Number, other: Number) -> Number:
    if not one or not other:
        return one or other
    return one + other if type(one) is type(other) is int else number(EXACT.add(one, other))
