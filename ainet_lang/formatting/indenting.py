"""How far each line is indented."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .pieces import CLOSERS, OPENERS, Piece

_STEP = 2
_DECLARATIONS = frozenset(
    ["IMPORT", "TYPE", "EFFECT", "IDLE", "AGENT", "RULE", "LET", "FLOW", "PROPERTY", "SERVICE", "NET"]
)
_OPEN_ENDED = frozenset(["=", "=>", "->", ":"])
_JOINING = frozenset(["OPERATOR", "CONNECTIVE", "_THEN", "_ELSE", "_AS"])


def may_hang(first: Piece) -> bool:
    """Whether a line that starts so may stand under a word of the line above."""
    return first.kind in _JOINING or first.kind == "IF" or first.text in ("|", "->")


def indents(lines: Sequence[Sequence[Piece]], hanging: Mapping[int, int]) -> list[int]:
    """`hanging` has the columns of the lines, by index, that their author has set further in."""
    found: list[int] = []
    margins: list[int] = []  # for each open bracket, where a line that closes it starts
    last: Piece | None = None
    comments = 0  # lines of them, which wait for the code that they are about
    for index, line in enumerate(lines):
        code = [piece for piece in line if not piece.is_comment]
        if not code:
            comments += 1
            continue
        indent = _indent(last, code, margins)
        found += [indent + _STEP * (code[0].text in CLOSERS)] * comments
        indent = max(indent, hanging.get(index, 0))
        found.append(indent)
        margin = indent + _STEP * (code[0].text == "|")
        for piece in code:
            if piece.text in OPENERS:
                margins.append(margin)
            elif piece.text in CLOSERS:
                margin = min(margin, margins.pop())
        last, comments = code[-1], 0
    return found + [0] * comments


def _indent(last: Piece | None, code: Sequence[Piece], margins: Sequence[int]) -> int:
    first = code[0]
    if last is None:
        return 0
    if first.text in CLOSERS:
        return margins[-1]
    if not margins:
        is_body = first.text[0] == "{" and last.text not in _OPEN_ENDED and last.kind not in _JOINING
        return 0 if is_body or first.text == ";" or first.kind.lstrip("_") in _DECLARATIONS else _STEP
    if (last.text, first.text) == ("}", "else") and "{" in [piece.text for piece in (*code[1:2], code[-1])]:
        return margins[-1] + _STEP  # a flow's, which stands under its `if`
    return margins[-1] + _STEP * (1 + _continues(last, first))


def _continues(last: Piece, first: Piece) -> bool:
    if last.text in _OPEN_ENDED or last.kind in _JOINING:
        return True
    if first.text == ".":  # or else it is a label, which starts a term
        return last.text not in OPENERS and last.text != ","
    return first.text in _OPEN_ENDED or first.kind in _JOINING
