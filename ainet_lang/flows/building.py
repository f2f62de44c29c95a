"""Terms of Core, made for a place in a flow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ainet_semantics.ir.source import Place

from ..names.symbols import LIBRARY
from ..syntax import tree
from ..syntax.tree import Argument, Arm, Call, Match, Name, Statement, Term
from ..terms.marks import Plumbing


def name(text: str, place: Place) -> Name:
    return Name(place, 1, text)


def call(callee: Term, place: Place, *arguments: Term | Argument) -> Call:
    listed = tuple(each if isinstance(each, Argument) else Argument(None, each) for each in arguments)
    return Call(place, 1, callee, listed)


def library(function: str, place: Place, *arguments: Term | Argument) -> Call:
    return call(name(LIBRARY + function, place), place, *arguments)


def labelled(label: str, term: Term) -> Argument:
    return Argument(name(label, term.place), term)


def unit(place: Place) -> Term:
    return tree.Literal(place, 1, None)


def job(term: Term) -> Term:
    return tree.Function(term.place, 1, tree.Parameter(name(tree.WILDCARD, term.place), None), term)


def record(fields: Mapping[str, Term], place: Place) -> Term:
    return tree.RecordTerm(place, 1, dict(fields))


def after(awaited: Iterable[str], term: Term, *, keep: bool = True) -> Term:
    """The term is built once these values have come, and not at all if one is a failure."""
    for each in reversed(list(awaited)):
        pattern = name(each if keep else tree.WILDCARD, term.place)
        term = Match(term.place, 1, name(each, term.place), (Arm(pattern, None, term),))
    return term


def if_all_succeed(awaited: Iterable[str], term: Term) -> Term:
    """As `after`, but a failure among them gives nothing, and is not passed on."""
    place = term.place
    failures = call(name("Error", place), place, name(tree.WILDCARD, place)), name("Cancelled", place)
    for each in reversed(list(awaited)):
        arms = (
            *(Arm(failure, None, unit(place)) for failure in failures),
            Arm(name(each, place), None, term),
        )
        term = Plumbing(place, 1, name(each, place), arms)
    return term


def block(definitions: Sequence[tuple[Name, Term]], result: Term) -> Term:
    if not definitions:
        return result
    named = (Statement(term.place, target, term, is_data=True) for target, term in definitions)
    return tree.Block(result.place, 1, (*named, Statement(result.place, result)))


def within_budget(term: Term, limits: Iterable[Argument]) -> Term:
    place = term.place
    return call(
        call(name("Scope", place), place, library("as_job", place, job(term)), *limits), place, unit(place)
    )
