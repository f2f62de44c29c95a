"""Numbers, and texts with `${name}` in them."""

from __future__ import annotations

import re
from decimal import Decimal, DecimalException

from lark import Token

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir import values
from ainet_semantics.ir.limits import MAX_DIGITS, Cutoff
from ainet_types.notation.parsing import check_depth, name_of, place_of, syntax_error, text_of

from .tree import Field, Literal, Name, Operation, Term

_SECONDS: dict[str, values.Number] = {"ms": Decimal("0.001"), "s": 1, "m": 60, "min": 60, "h": 3600}
_HOLE = re.compile(r"\$\$\{|\$\{([^{}$]*)(\}?)")


def number(token: Token) -> Literal:
    place = place_of(token)
    digits = token.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
    unit = token[len(digits) :]
    if unit and unit not in _SECONDS:
        fix = f"the units of time are {listing(_SECONDS)}; other numbers have none"
        raise syntax_error(place, f"{quote(unit)} is not a unit", fix)
    try:
        amount = values.EXACT.multiply(Decimal(digits.replace("_", "")), _SECONDS.get(unit, 1))
        return Literal(place, 1, values.number(amount))
    except (Cutoff, DecimalException):
        message = f"this number has more digits than the limit of {MAX_DIGITS:,}"
        raise syntax_error(place, message, "write a shorter one", "E-LIMIT-03") from None


def text(token: Token) -> Term:
    place = place_of(token)
    if "${" not in token:
        return Literal(place, 1, text_of(token))
    pieces: list[Term] = []
    start = 1
    for hole in _HOLE.finditer(token):
        pieces.append(_piece(token, start, hole.start()))
        pieces.append(Literal(place, 1, "${") if hole[1] is None else _filling(token, hole))
        start = hole.end()
    pieces.append(_piece(token, start, len(token) - 1))
    kept = [piece for piece in pieces if not (isinstance(piece, Literal) and piece.value == "")]
    return Operation(place, check_depth(1 + max(piece.depth for piece in kept), place), "++", tuple(kept))


def _piece(token: Token, start: int, end: int) -> Literal:
    return Literal(place_of(token), 1, text_of(token.update(value=f'"{token[start:end]}"')))


def _filling(token: Token, hole: re.Match[str]) -> Term:
    offset = (token.start_pos or 0) + hole.start()
    part = Token("NAME", hole[1].strip(), start_pos=offset + 2, end_pos=offset + len(hole[0]) - 1)
    place = place_of(part)
    if not hole[2] or not all(word.isidentifier() for word in part.split(".")):
        fix = "join anything else on with `++`; for the characters `${`, write `$${`"
        raise syntax_error(place, "only a name and its fields may stand in `${...}`", fix)
    root, *fields = name_of(part).split(".")
    term: Term = Name(place, 1, root)
    for field in fields:
        term = Field(place, check_depth(term.depth + 1, place), term, field)
    return Operation(place, term.depth + 1, "text", (term,))
