"""Expressions that know their measures, with constant folding and substitution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import Struct

from ainet_semantics.ir import values
from ainet_semantics.ir.expressions import Expression, NoValue, evaluate
from ainet_semantics.ir.limits import Cutoff

Bindings: TypeAlias = "Mapping[str, Term]"

_CHARACTERS_PER_PART = 16
_GROWTH_BY_FOLDING = 4


class Term(Struct, frozen=True, eq=False):
    operator: str  # or `scalar`, `var`, `list` or `record`
    atom: Any  # the scalar, the variable's path, or the record's field names
    parts: tuple[Term, ...]
    key: str  # the same just for terms that are written alike
    size: int
    depth: int
    is_constant: bool  # a value, written out


class Unbound(Exception):
    """A variable or a field is missing, so the term has no meaning in another scope."""


def _term(operator: str, atom: Any = None, parts: Sequence[Term] = ()) -> Term:
    is_scalar = operator == "scalar"
    own = values.token(atom) if is_scalar else atom
    return Term(
        operator,
        atom,
        tuple(parts),
        key=values.digest(repr((operator, own, [part.key for part in parts]))),
        size=1 + (values.size_of(atom) // _CHARACTERS_PER_PART if is_scalar else sum(p.size for p in parts)),
        depth=1 + max((part.depth for part in parts), default=0),
        is_constant=is_scalar or (operator in ("list", "record") and all(p.is_constant for p in parts)),
    )


TRUE, FALSE = _term("scalar", True), _term("scalar", False)


def record(fields: Bindings) -> Term:
    return _term("record", tuple(fields), list(fields.values()))


def read(expression: Expression) -> Term:
    """Of an expression, or of a value."""
    if isinstance(expression, list | values.ListValue):
        return _term("list", None, [read(item) for item in expression])
    if isinstance(expression, values.RecordValue):
        expression = {"record": expression}
    if type(expression) is not dict:
        return _term("scalar", expression)
    [(name, operands)] = expression.items()
    if name == "var":
        return _term("var", operands)
    if name == "record":
        return record({field: read(part) for field, part in operands.items()})
    return _term(name, None, [read(operand) for operand in operands])


def write(term: Term) -> Expression:
    parts = [write(part) for part in term.parts]
    match term.operator:
        case "scalar":
            return term.atom
        case "var":
            return {"var": term.atom}
        case "list":
            return parts
        case "record":
            return {"record": dict(zip(term.atom, parts, strict=True))}
    return {term.operator: parts}


def fold(term: Term, bindings: Bindings | None = None) -> Term:
    """An equal term: it has a value just when this one has. `bindings` replace all its variables.

    A binding may be dropped, or put under a lazy operator, so the caller answers for its having a value.
    """
    if term.operator == "var":
        return term if bindings is None else _look_up(term.atom, bindings)
    if term.is_constant:
        return term
    return _folded(term.operator, term.atom, [fold(part, bindings) for part in term.parts])


def both(first: Term, second: Term) -> Term:
    """The guard that tries one guard and then another."""
    guards = [guard for guard in (first, second) if guard.key != TRUE.key]
    return guards[0] if len(guards) == 1 else _folded("and", None, guards)


def _look_up(path: str, bindings: Bindings) -> Term:
    root, *fields = path.split(".")
    if root not in bindings:
        raise Unbound
    found = bindings[root]
    for field in fields:
        if found.operator == "var":
            found = _term("var", f"{found.atom}.{field}")
        elif found.operator == "record" and field in found.atom:
            found = found.parts[found.atom.index(field)]
        elif found.operator == "record" or found.is_constant:
            raise Unbound
        else:
            found = _term("ain.get", None, [found, read(field)])
    return found


def _folded(operator: str, atom: Any, parts: list[Term]) -> Term:
    if operator == "if" and parts[0].key in (TRUE.key, FALSE.key):
        return parts[1] if parts[0].atom else parts[2]
    if operator in ("and", "or"):
        decisive, neutral = (FALSE, TRUE) if operator == "and" else (TRUE, FALSE)
        parts = [part for part in parts if part.key != neutral.key]
        # What comes before a decisive operand must stay: it may have no value.
        last = next((index for index, part in enumerate(parts) if part.key == decisive.key), len(parts))
        parts = parts[: last + 1]
    term = _term(operator, atom, parts)
    if term.is_constant or not all(part.is_constant for part in parts):
        return term
    try:
        value = evaluate(write(term), {})
    except (NoValue, Cutoff):
        return term
    constant = read(value)
    return constant if constant.size <= term.size + _GROWTH_BY_FOLDING else term
