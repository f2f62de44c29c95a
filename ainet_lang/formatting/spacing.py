"""How many spaces stand between two pieces on one line."""

from __future__ import annotations

from collections.abc import Sequence

from .pieces import CLOSERS, EDGE_COLON, LINE_COMMENT, OPENERS, Piece

_PREFIXES = frozenset(["MINUS", "BANG", "QUERY", "TILDE", "PLUS", "AMPERSAND", "LESSTHAN"])
_ANGLES = frozenset(["LESSTHAN", "CLOSE_ANGLE"])
_VALUES = frozenset(["NAME", "NUMBER", "STRING", "RESPONSE", "CLOSE_ANGLE"])
_LAST_WORDS = frozenset(["END", "IDEMPOTENT", "HANG", "UNBOUNDED", "CLAIM"])
_INFIX_WORDS = frozenset(["OPERATOR", "CONNECTIVE", "IF", "_THEN", "_ELSE", "_AS"])
_ATTRIBUTES = frozenset(["BUDGET", "EFFECTS"])
_NOTHING = Piece("", "", 0, 0)


def spaces_before(pieces: Sequence[Piece]) -> list[int]:
    """For each piece, were it on the line of the one before it."""
    spaces, depth = [], 0
    padded = [_NOTHING, _NOTHING, *pieces, _NOTHING]
    for index in range(len(pieces)):
        earlier, left, right, later = padded[index : index + 4]
        if right.kind == LINE_COMMENT or _starts_an_item(left, right, depth):
            spaces.append(2)
        elif "." in (left.text, right.text) and (later if right.text == "." else right).text == "Response":
            spaces.append(min(right.spaces + right.breaks, 1))  # `A.Response` is one token in a type
        elif left.text == "." and not right.is_comment:
            spaces.append(int(index >= 3 and pieces[index - 3].kind == "REC"))
        else:
            spaces.append(0 if _touches(earlier, left, right) else 1)
        depth += (right.text in OPENERS) - (right.text in CLOSERS)
    return spaces


def _ends_a_value(piece: Piece) -> bool:
    return piece.kind in _VALUES or piece.text in CLOSERS


def _starts_an_item(left: Piece, right: Piece, depth: int) -> bool:
    """Items need no mark between them, so a wider gap shows where one ends."""
    if right.kind in _INFIX_WORDS or (right.kind in _ATTRIBUTES and not depth):
        return False
    return (_ends_a_value(left) or left.kind in _LAST_WORDS) and right.text.isidentifier()


def _touches(earlier: Piece, left: Piece, right: Piece) -> bool:
    if right.text in (",", ";", ")", "]"):
        return True
    if left.is_comment or right.is_comment:
        return left.text in ("(", "[")
    if left.text in ("(", "[") or left.kind in _PREFIXES or right.kind in _ANGLES:
        return True
    if right.text in ("(", "["):
        return (_ends_a_value(left) and earlier.kind != "NET") or left.kind == "FN"
    if right.text == ".":
        return _ends_a_value(left) or left.kind == "PLACEMENT"
    return (right.text == ":" and right.kind != EDGE_COLON) or (left.text, right.text) == ("{", "}")
