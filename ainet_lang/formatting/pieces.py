"""Source as its tokens and comments, each with the space that was written before it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lark import Token

from ainet_semantics.ir.source import Source

from ..mailboxes import dialect
from ..mailboxes import parser as mailbox_parser
from ..mailboxes.findings import Findings
from ..syntax import parser as core_parser

LINE_COMMENT, BLOCK_COMMENT, EDGE_COLON = "line comment", "block comment", "edge colon"
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
_COMMENT = re.compile(r"//[^\n]*|/\*[\s\S]*?\*/")


class Piece(NamedTuple):
    kind: str  # a terminal of the grammar, so `-` and `<` are told apart by where they stand
    text: str
    breaks: int  # line breaks before it
    spaces: int  # columns between it and the last piece or line break

    @property
    def is_comment(self) -> bool:
        return self.kind in (LINE_COMMENT, BLOCK_COMMENT)


def pieces_of(source: Source) -> list[Piece]:
    """Raises InputError for a syntax error."""
    is_mailbox = dialect.is_mailbox_flow(source.text, may_be_core=source.name.lower().endswith(".ain"))
    tokens = _mailbox_tokens(source) if is_mailbox else _core_tokens(source)
    pieces, end = [], 0
    for kind, start, stop in _with_comments(source.text, tokens):
        gap, end = source.text[end:start], stop
        spaces = len(gap.rpartition("\n")[2])
        pieces.append(Piece(kind, source.text[start:stop].rstrip(), gap.count("\n"), spaces))
    return pieces


def _core_tokens(source: Source) -> Iterable[Token]:
    core_parser.parse(source)
    return core_parser.lark_parser().parse_interactive(source.text).iter_parse()


def _mailbox_tokens(source: Source) -> Iterator[Token]:
    findings = Findings()
    mailbox_parser.parse(source, findings)
    if findings.errors:
        raise findings.refusal()
    last_two = ["", ""]
    for token in mailbox_parser.lark_parser().lex(source.text):
        yield token.update(type=EDGE_COLON) if token == ":" and last_two[0] == "->" else token
        last_two = [last_two[1], token]


def _with_comments(text: str, tokens: Iterable[Token]) -> Iterator[tuple[str, int, int]]:
    """The lexer skips only space and comments, so the comments are in the gaps that it leaves."""
    end = 0
    for token in tokens:
        start = token.start_pos or 0
        yield from _comments(text, end, start)
        end = start + len(token)
        yield token.type, start, end
    yield from _comments(text, end, len(text))


def _comments(text: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    for found in _COMMENT.finditer(text, start, end):
        yield LINE_COMMENT if found[0].startswith("//") else BLOCK_COMMENT, *found.span()
