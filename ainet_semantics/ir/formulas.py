"""A property: a formula of linear temporal logic, with its negations pushed down to the atoms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias

from msgspec import UNSET, Struct

from .document import Document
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


def conditions_in(properties: Iterable[Property], document: Document) -> tuple[Expression, ...]:
    """The comparisons on values that decide whether they hold."""
    atoms = (atom for each in properties for atom in each.atoms)
    return tuple(condition for atom in atoms for condition in _conditions(atom, document))


def _conditions(atom: Atom, document: Document) -> Iterator[Expression]:
    if isinstance(atom, Event | Cells) and atom.where is not True:
        yield atom.where
    if isinstance(atom, Cells) and isinstance(atom.holding, str | int | Decimal):
        yield {"==": [{"var": "value"}, atom.holding]}
    limits = {}
    if isinstance(atom, Reaches):
        limits = {atom.counter: atom.bound}
    elif isinstance(atom, Event) and atom.kind == "denied" and (budget := document.net.budget):
        limits = {"usd": budget.usd, "tokens": budget.tokens}
    for unit in ("usd", "tokens"):
        prices = (getattr(each.cost, unit) for each in document.effects.values() if each.cost)
        if limits.get(unit, UNSET) is not UNSET:
            yield from ({"<=": [price, limits[unit]]} for price in prices if _is_computed(price))


def _is_computed(price: Expression) -> bool:
    """From the input's numbers or lengths. One that is chosen by `if` has only the values that it names."""
    return isinstance(price, dict) and "if" not in price
