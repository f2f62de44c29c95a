"""A property: a formula of linear temporal logic, with its negations pushed down to the atoms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

from msgspec import UNSET, Struct

from .expressions import Expression
from .values import Number


class Event(Struct, frozen=True):
    """It holds at the moment of a step."""

    kind: str
    op: str
    where: Expression = True


class Cells(Struct, frozen=True):
    """Some cell fits: any in the net, or the one that an output ends with."""

    agent: str | None
    holding: Any = UNSET
    where: Expression = True
    node: str | None = None
    is_inside: bool = True
    output: str | None = None


def names_for(agent: str) -> set[str]:
    """A compiler calls each state of an agent `Agent[State]`, and a property may mean any of them."""
    return {agent, agent.partition("[")[0]}


class Reaches(Struct, frozen=True):
    """A sum that only grows has come to a bound, or has passed it."""

    counter: int | Literal["usd", "tokens"]  # a number is that of an Event among the atoms
    bound: Number
    must_pass: bool


class Ended(Struct, frozen=True):
    pass


Atom: TypeAlias = Event | Cells | Reaches | Ended


class Formula(NamedTuple):
    """`and` of no parts is true, and `or` of none is false."""

    operator: Literal["holds", "fails", "and", "or", "until", "release"]
    parts: tuple[Formula, ...] = ()
    atom: int = 0


TRUE, FALSE = Formula("and"), Formula("or")
_DUALS: dict[str, Any] = {"holds": "fails", "and": "or", "until": "release"}
_DUALS |= {dual: operator for operator, dual in _DUALS.items()}


def negated(formula: Formula) -> Formula:
    return Formula(_DUALS[formula.operator], tuple(map(negated, formula.parts)), formula.atom)


def eventually(formula: Formula) -> Formula:
    return Formula("until", (TRUE, formula))


def always(formula: Formula) -> Formula:
    return Formula("release", (FALSE, formula))


class Property(Struct, frozen=True):
    name: str
    text: str
    kind: Literal["every run", "some run", "terminates"]
    formula: Formula = TRUE
    atoms: tuple[Atom, ...] = ()
    premises: tuple[tuple[str, Formula], ...] = ()  # as written; if one never occurs, it holds for nothing


def conditions_in(properties: Iterable[Property]) -> tuple[Expression, ...]:
    atoms = (atom for each in properties for atom in each.atoms)
    return tuple(each.where for each in atoms if isinstance(each, Event | Cells) and each.where is not True)
