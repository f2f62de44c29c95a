"""Core as it was written. Patterns have the syntax of terms, and are told apart later."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct, structs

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
    default: Term | None = None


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
    is_data: bool = False  # the name that it gives is that of plain data, which may be used freely


class Block(Term, frozen=True):
    statements: tuple[Statement, ...]


class Arm(NamedTuple):
    pattern: Term
    guard: Term | None
    body: Term


class Match(Term, frozen=True):
    subject: Term
    arms: tuple[Arm, ...]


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


class PropertyDeclaration(NamedTuple):
    name: Name
    place: Place  # of what is between its braces


class TypeDeclaration(NamedTuple):
    name: Name
    type: Written | None
    variants: tuple[Variant, ...] = ()


class EffectDeclaration(NamedTuple):
    name: Name
    input: Written | None
    output: Written | None
    outcomes: tuple[Argument, ...] | None = None
    cost: tuple[Argument, ...] | None = None
    undoes: Name | None = None
    kind: Name | None = None
    is_idempotent: bool = False
    may_hang: bool = False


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


class FlowDeclaration(NamedTuple):
    name: Name
    items: tuple[Any, ...]  # see flow_tree


Named: TypeAlias = TypeDeclaration | EffectDeclaration | AgentDeclaration | LetDeclaration
Declaration: TypeAlias = (
    Named | Import | RuleDeclaration | NetDeclaration | FlowDeclaration | PropertyDeclaration
)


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
        case Block():
            return [
                part for each in term.statements for part in (each.term, each.other, *each.copies) if part
            ]
        case Match():
            return [term.subject, *(part for arm in term.arms for part in arm if part)]
    return ()


def rebuilt(term: Term, change: Callable[[Term], Term], place: Place | None = None) -> Term:
    """The term with each of its direct parts changed; and, if a place is given, moved there."""

    def part(each: Any) -> Any:
        if isinstance(each, Term):
            return change(each)
        if isinstance(each, Place):
            return place or each
        if isinstance(each, Argument):  # a label is no term of the program
            return Argument(
                each.label and structs.replace(each.label, place=part(each.label.place)), change(each.term)
            )
        if isinstance(each, Arm | Parameter):
            return type(each)(*map(part, each))
        if isinstance(each, Statement):
            return Statement(*map(part, structs.astuple(each)))
        if isinstance(each, dict):
            return {name: part(value) for name, value in each.items()}
        return tuple(map(part, each)) if isinstance(each, tuple) else each

    return type(term)(*map(part, structs.astuple(term)))


def moved(term: Term, place: Place) -> Term:
    return rebuilt(term, lambda part: moved(part, place), place)


def mentions(term: Term, bound: frozenset[str] = frozenset()) -> Iterator[tuple[Name, bool]]:
    """Each name that no parameter or pattern binds, and whether it is sure to be no new wire."""
    waiting = [(term, bound, False)]
    while waiting:
        term, bound, in_block = waiting.pop()
        if isinstance(term, Name) and term.name not in bound:
            yield term, in_block
        elif isinstance(term, Match):
            for pattern, guard, body in reversed(term.arms):
                names = list(free_names(pattern))
                inner = bound | {
                    each.name for each in names if each.name != WILDCARD and not each.name[0].isupper()
                }
                waiting += [(part, inner, in_block) for part in (body, guard) if part]
                waiting += [(each, inner, True) for each in names]
            waiting.append((term.subject, bound, in_block))
        elif isinstance(term, Call) and isinstance(term.callee, Name):  # a wire is named before it is called
            waiting += [(argument.term, bound, in_block) for argument in reversed(term.arguments)]
            waiting.append((term.callee, bound, True))
        elif isinstance(term, Call) and isinstance(term.callee, Field) and term.callee.name != "call":
            waiting += [(argument.term, bound, in_block) for argument in reversed(term.arguments)]
            waiting.append((term.callee.owner, bound, True))
        else:
            bound |= {term.parameter.name.name} if isinstance(term, Function) else set()
            waiting += [(part, bound, in_block or isinstance(term, Block)) for part in reversed(parts(term))]


def free_names(term: Term, bound: frozenset[str] = frozenset()) -> Iterator[Name]:
    return (name for name, _ in mentions(term, bound))


def subterms(term: Term) -> list[Term]:
    found = [term]
    for each in found:
        found += parts(each)
    return found


def taking_more(call: Call, missing: Sequence[Parameter]) -> Function:
    """A call that lacks its last arguments, as a function of them."""
    names = [Name(call.place, 1, f"{each.name.name}'") for each in missing]
    arguments = (*call.arguments, *(Argument(None, each) for each in names))
    body: Term = Call(call.place, call.depth + 1, call.callee, arguments)
    for name, parameter in zip(names[::-1], missing[::-1], strict=True):
        body = Function(call.place, body.depth + 1, Parameter(name, parameter.type), body)
    assert isinstance(body, Function)
    return body


def as_call(term: Term) -> tuple[Term, Sequence[Argument]]:
    """A constructor with no arguments needs no brackets."""
    return (term.callee, term.arguments) if isinstance(term, Call) else (term, ())


def is_wildcard(term: Term) -> bool:
    return isinstance(term, Name) and term.name == WILDCARD


def spelling(term: Term) -> str:
    source, span = term.place
    return " ".join(source.text[span.start : min(span.end, span.start + 200)].split())
