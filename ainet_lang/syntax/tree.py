"""Core as it was written. Patterns have the syntax of terms, and are told apart later."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from ainet_semantics.ir.source import Place, Source, Span
from ainet_semantics.ir.values import Number
from ainet_types.notation.syntax import Written

WILDCARD = "_"
NOWHERE = Place(Source("<built in>", ""), Span(0, 0))


class Term(Struct, frozen=True, eq=False):
    place: Place
    depth: int


class Name(Term, frozen=True):
    name: str


class Literal(Term, frozen=True):
    value: bool | Number | str | None


class Label(Term, frozen=True):
    name: str


class Argument(NamedTuple):
    label: Name | None
    term: Term


class ListTerm(Term, frozen=True):
    items: tuple[Term, ...]


class TupleTerm(Term, frozen=True):
    items: tuple[Term, ...]


class RecordTerm(Term, frozen=True):
    fields: dict[str, Term]


class Call(Term, frozen=True):
    """`F(a, b: c)`, or `F { a, b: c }`, in which `a` is short for `a: a`."""

    callee: Term
    arguments: tuple[Argument, ...]
    braces: bool = False


class Field(Term, frozen=True):
    owner: Term
    name: str


class Index(Term, frozen=True):
    """An item of a list, or a state of an agent."""

    owner: Term
    index: Term


class Operation(Term, frozen=True):
    operator: str
    operands: tuple[Term, ...]


class Conditional(Term, frozen=True):
    condition: Term
    then: Term
    otherwise: Term


class Parameter(NamedTuple):
    name: Name
    type: Written | None
    must_be_port: bool = False


class Function(Term, frozen=True):
    parameter: Parameter
    body: Term


class Placed(Term, frozen=True):
    term: Term
    node: str


class Statement(Struct, frozen=True):
    """`term`, `term = other`, or `term as copies`."""

    place: Place
    term: Term
    other: Term | None = None
    copies: tuple[Name, ...] = ()
    node: str | None = None


class Case(NamedTuple):
    guard: Term | None
    body: tuple[Statement, ...]


class Variant(NamedTuple):
    name: Name
    fields: tuple[Parameter, ...]


class Budget(NamedTuple):
    place: Place
    limits: dict[str, Term] | None  # None if unbounded


class Import(NamedTuple):
    place: Place
    parts: tuple[str, ...]


class TypeDeclaration(NamedTuple):
    name: Name
    type: Written | None
    variants: tuple[Variant, ...] = ()


class EffectDeclaration(NamedTuple):
    name: Name
    input: Written | None
    output: Written | None
    outcomes: tuple[Argument, ...] | None


class AgentDeclaration(NamedTuple):
    name: Name
    parameters: tuple[Parameter, ...]
    states: tuple[Variant, ...]
    idle: bool
    effects: tuple[Name, ...] | None
    budget: Budget | None
    node: str | None


class RuleDeclaration(NamedTuple):
    left: Term
    right: Term
    cases: tuple[Case, ...]


class LetDeclaration(NamedTuple):
    name: Name
    parameters: tuple[Parameter, ...]
    body: Term
    is_recursive: bool


class NetDeclaration(NamedTuple):
    place: Place
    ports: tuple[Parameter, ...]
    budget: Budget | None
    body: tuple[Statement, ...]
    service: bool


Named: TypeAlias = TypeDeclaration | EffectDeclaration | AgentDeclaration | LetDeclaration
Declaration: TypeAlias = Named | Import | RuleDeclaration | NetDeclaration


def parts(term: Term) -> Sequence[Term]:
    match term:
        case Call():
            return [term.callee, *(argument.term for argument in term.arguments)]
        case Operation():
            return term.operands
        case ListTerm() | TupleTerm():
            return term.items
        case RecordTerm():
            return list(term.fields.values())
        case Field():
            return [term.owner]
        case Index():
            return [term.owner, term.index]
        case Conditional():
            return [term.condition, term.then, term.otherwise]
        case Function():
            return [term.body]
        case Placed():
            return [term.term]
    return ()


def free_names(term: Term, bound: frozenset[str] = frozenset()) -> Iterator[Name]:
    waiting = [(term, bound)]
    while waiting:
        term, bound = waiting.pop()
        if isinstance(term, Name) and term.name not in bound:
            yield term
        elif isinstance(term, Function):
            bound |= {term.parameter.name.name}
        waiting += [(part, bound) for part in reversed(parts(term))]


def as_call(term: Term) -> tuple[Term, Sequence[Argument]]:
    """A constructor with no arguments needs no brackets."""
    return (term.callee, term.arguments) if isinstance(term, Call) else (term, ())


def is_wildcard(term: Term) -> bool:
    return isinstance(term, Name) and term.name == WILDCARD


def spelling(term: Term) -> str:
    source, span = term.place
    return " ".join(source.text[span.start : min(span.end, span.start + 200)].split())
