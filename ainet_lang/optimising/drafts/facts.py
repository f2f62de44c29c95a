"""Which terms surely have a value, given that certain others have.

Declared types are no evidence: a `net.json` may run unchecked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Literal, TypeAlias

from .terms import Term

Kind: TypeAlias = Literal["any", "number", "boolean", "text"]

# What an operator gives, and what it asks of its operands. The others may fail on any kind.
_SIGNATURES: dict[str, tuple[Kind, Kind]] = {
    **dict.fromkeys(["+", "-", "*", "div", "mod"], ("number", "number")),
    **dict.fromkeys(["<", "<=", ">", ">="], ("boolean", "number")),
    **dict.fromkeys(["==", "!="], ("boolean", "any")),
    **dict.fromkeys(["and", "or", "not"], ("boolean", "boolean")),
    **dict.fromkeys(["list", "record"], ("any", "any")),
    "cat": ("text", "text"),
    "ain.text": ("text", "any"),
}
_SCALARS: dict[type, Kind] = {int: "number", Decimal: "number", bool: "boolean", str: "text"}
_LAZY = ("if", "and", "or")


class Facts:
    """What follows from a case's firing. Each fact is counted, so that it goes with its last witness."""

    def __init__(self, variables: frozenset[str], counts: Counter[tuple[str, Kind]] | None = None) -> None:
        self._variables = variables  # the paths that the patterns bind
        self._counts = Counter(counts)

    def copy(self) -> Facts:
        return Facts(self._variables, self._counts)

    def add(self, evaluated: Iterable[Term], kind: Kind = "any") -> None:
        self._counts.update(fact for term in evaluated for fact in _implied(term, kind))

    def remove(self, evaluated: Iterable[Term], kind: Kind = "any") -> None:
        self._counts.subtract(fact for term in evaluated for fact in _implied(term, kind))

    def has_value(self, term: Term, kind: Kind = "any") -> bool:
        if term.operator == "scalar":
            return kind in ("any", _SCALARS.get(type(term.atom)))
        if self._counts[term.key, kind]:
            return True
        if term.operator == "var":
            return kind == "any" and term.atom in self._variables
        if term.operator == "if":
            condition, *branches = term.parts
            return self.has_value(condition, "boolean") and all(self.has_value(b, kind) for b in branches)
        if term.operator not in _SIGNATURES:
            return False
        gives, asks = _SIGNATURES[term.operator]
        if kind not in ("any", gives):
            return False
        if self._counts[term.key, "any"]:
            return True
        if term.operator in ("div", "mod") and not (term.parts[1].is_constant and term.parts[1].atom):
            return False
        return all(self.has_value(part, asks) for part in term.parts)


def _implied(term: Term, kind: Kind) -> Iterator[tuple[str, Kind]]:
    if term.is_constant:
        return
    yield term.key, "any"
    if kind != "any":
        yield term.key, kind
    if term.operator in _LAZY:
        for first in term.parts[:1]:
            yield from _implied(first, "boolean")
    else:
        _, asks = _SIGNATURES.get(term.operator, ("any", "any"))
        for part in term.parts:
            yield from _implied(part, asks)
