"""After a syntax error: what was probably meant, and where reading can go on."""

from __future__ import annotations

import re

from msgspec import structs

from ainet_semantics.files.diagnostics import Diagnostic
from ainet_semantics.ir.source import Source

# Comments are matched too, so that what they hold is passed over.
_DECLARATION = re.compile(
    r"""(?s:/\*.*?(?:\*/|\Z))|//.*|"(?:[^"\\\n]|\\.)*"?|(?P<open>\{)|(?P<close>\})"""
    r"|^(?P<anywhere>(?:effect|flow|import|let|net|property|rule|type) +[\w({])|^(?P<outside>agent )",
    re.MULTILINE,
)
# The end of the line before the error, the start of the rest, and the advice.
_HABITS = [
    (r"", r"#", "a comment starts with `//`"),
    (r"", r"&&", "write `and`"),
    (r"\|?", r"(?:(?<=\|)|\|)\|", "write `or`"),
    (r"", r"'", 'a text is in double quotes: `"..."`'),
    (r"(?:\bif|\band|\bor|\buntil)\s+", r"!", "write `not`"),
    (r"\b(?:if|until)\s+[\w.]+\s*", r"=(?![=>])", "write `==` to compare"),
    (r"\b(?:input|output|cost|budget|outcomes)\s*", r":", "leave the colon out"),
    (r"\b(?:retry|timeout|undo):.*", r"->", "put the option last, as in `call(...) -> name  retry: 3`"),
    (
        r"\b(?:rounds:|if)\s[^{}]*\{\s*\w*\s*\}\s*",
        r"",
        "`{ name }` and `{ }` are records: as a block, write `{ name; }` or `{ ; }`",
    ),
    (r"^\s*\w+\s*", r"=(?![=>])", "in a flow, write `stage name = ...`"),
]


def advised(source: Source, error: Diagnostic) -> Diagnostic:
    """With advice for a habit from another language, if that is what the error shows."""
    line, at = source.line_text(error.line), error.column - 1
    for before, rest, advice in _HABITS if error.code == "E-SYNTAX-01" else ():
        if re.compile(rest).match(line, at) and re.search(f"{before}$", line[max(0, at - 200) : at]):
            return structs.replace(error, help=advice)
    return error


def next_declaration(source: Source, start: int, error: Diagnostic) -> int | None:
    """The offset of the first that begins a line after the error. `start` is that of an earlier one."""
    depth = 0
    for found in _DECLARATION.finditer(source.text, start):
        depth += (found.lastgroup == "open") - (found.lastgroup == "close")
        is_declaration = found.lastgroup == "anywhere" or (found.lastgroup == "outside" and depth <= 0)
        if is_declaration and source.position(found.start())[0] > error.line:
            return found.start()
    return None
