"""The items of a flow, as they were written."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from ainet_semantics.ir.source import Place

from .tree import Argument, Budget, Call, Name, Parameter, Term

STAGE_OPTIONS = ("retry", "timeout", "undo", "core")


class Input(NamedTuple):
    parameter: Parameter


class Output(NamedTuple):
    parameter: Parameter


class Instance(NamedTuple):
    """`agent R = Researcher(model: "fast")`"""

    name: Name
    kind: Term
    settings: tuple[Argument, ...]


class Option(NamedTuple):
    name: Name
    value: Term


class Until(NamedTuple):
    place: Place
    condition: Term


class Stage(NamedTuple):
    name: Name
    source: Source
    options: tuple[Option, ...] = ()


class Chain(NamedTuple):
    links: tuple[Source, ...]
    options: tuple[Option, ...] = ()


class If(NamedTuple):
    place: Place
    condition: Term
    then: tuple[Item, ...]
    otherwise: tuple[Item, ...]


class Supervise(NamedTuple):
    place: Place
    name: Name | None
    items: tuple[Item, ...]


class Par(NamedTuple):
    place: Place
    items: tuple[Item, ...]


class Race(NamedTuple):
    place: Place
    items: tuple[Item, ...]


class With(NamedTuple):
    place: Place
    modifiers: tuple[Call, ...]  # outermost first
    items: tuple[Item, ...]


class Join(NamedTuple):
    place: Place
    record: Term
    name: Name | None


class Loop(NamedTuple):
    place: Place
    variable: Name
    start: Term
    rounds: Term
    items: tuple[Item, ...]


Source: TypeAlias = Term | Par | Race | With | Join | Loop
Item: TypeAlias = Input | Output | Budget | Instance | Option | Until | Stage | Chain | If | Supervise
