"""Strings, numbers and stray characters: the lexical errors of Flow v0.1."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal, DecimalException

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir import values
from ainet_semantics.ir.source import Place, Span

from .findings import Findings
from .spec import MAX_DIGITS, is_too_long

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"-?{_DIGITS}(?:\.{_DIGITS})?(?:[eE][-+]?{_DIGITS})?")
_CLOSED = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_ESCAPES = {'"': '"', "\\": "\\", "n": "\n", "t": "\t", "r": "\r"}
_ADVICE = {
    **dict.fromkeys("'\u2018\u2019\u201c\u201d`", 'put a string in straight double quotes: "..."'),
    **dict.fromkeys("#/*", "a comment starts with `//`, and ends with its line"),
    ";": "remove it: items need nothing between them, and fields a comma",
    "$": "write an amount as a plain number, such as `0.10`",
    **dict.fromkeys(">\u2192", "an edge is written `from.out -> to`"),
}


def number(text: str, place: Place, findings: Findings) -> values.Number:
    """0 stands in for one that is at fault."""
    if not _NUMBER.fullmatch(text):
        fix = "write it like `100`, `10_000`, `0.10`, `1e-3` or `-2`; a name cannot start with a digit"
        findings.unreadable(place, "E-LEX-02", f"{quote(text)} is not a number", fix)
        return 0
    try:
        if not is_too_long(exact := Decimal(text.replace("_", ""))):
            return values.number(exact)
    except DecimalException:
        pass  # its exponent is too large even for a Decimal
    message = f"written out, this number has more than the limit of {MAX_DIGITS} digits"
    findings.unreadable(place, "E-LIMIT-03", message, "write it as a string")
    return 0


def is_closed(text: str) -> bool:
    return _CLOSED.fullmatch(text) is not None


def string(text: str, place: Place, findings: Findings) -> str:
    if not is_closed(text):
        fix = r'close it with `"`; inside it, write a line break as \n and a quote as \"'
        findings.unreadable(place, "E-LEX-03", "this string is not closed on its line", fix)
        return ""

    def unescape(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPES:
            start = place.span.start + 1 + escape.start()
            findings.unreadable(
                Place(place.source, Span(start, start + 2)),
                "E-LEX-04",
                f"{quote(escape[0])} is not an escape",
                r"the escapes are \", \\, \n, \t and \r; write any other character as it is",
            )
        return _ESCAPES.get(escape[1], "")

    if half := re.search("[\ud800-\udfff]", text):
        start = place.span.start + half.start()
        stray(half[0], Place(place.source, Span(start, start + 1)), findings)
    return re.sub(r"\\(.)", unescape, text[1:-1])


def stray(text: str, place: Place, findings: Findings) -> None:
    char = text[0]
    plain = unicodedata.normalize("NFKC", char)
    if char in _ADVICE:
        fix = _ADVICE[char]
    elif plain != char and plain.isascii():
        fix = f"write {'a plain space' if plain.isspace() else quote(plain)} instead"
    elif char.isalnum():
        fix = "a name has only ASCII letters, digits and `_`"
    else:
        fix = "remove it"
    described = f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
    message = f"the character {quote(char)} ({described}) does not belong here"
    findings.unreadable(place, "E-LEX-01", message, fix)
