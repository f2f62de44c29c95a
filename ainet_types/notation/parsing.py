"""From text to syntax with lark, and from lark's errors to diagnostics."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from importlib import resources
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedInput, UnexpectedToken, v_args
from lark.lexer import PatternStr
from lark.parsers.lalr_analysis import Shift

from ainet_semantics.files.diagnostics import InputError, diagnose_at, quote
from ainet_semantics.ir.source import Place, Source, Span

from .syntax import MAX_DEPTH, Form, Written

GRAMMAR = resources.files(__package__).joinpath("grammar.lark").read_text("utf-8")

_FORMS: dict[str, Form] = {
    **dict.fromkeys(["!", "send"], "send"),
    **dict.fromkeys(["?", "recv"], "receive"),
    **dict.fromkeys(["+", "choice"], "choose"),
    **dict.fromkeys(["&", "offer"], "offer"),
}
_TERMINALS = {
    "NAME": "a name",
    "RESPONSE": "a name",
    "LABEL": "a name and a colon",
    "STRING": "a text",
    "NUMBER": "a number",
    **dict.fromkeys(["OPERATOR", "CONNECTIVE"], "an operator"),
    "PLACEMENT": "`@node`",
    "_BLOCK": "`{`",
    "CLAIM": "a property in braces",
    "$END": "the end",
    "<END-OF-FILE>": "the end",
}
# lark binds its callbacks once, so the text in hand cannot be passed to them.
_source: ContextVar[Source] = ContextVar("source")


def parse_type(source: Source) -> Written:
    written: Written = parse(_type_parser(), source)
    return written


@cache
def _type_parser() -> Lark:
    return Lark(GRAMMAR, start="type", parser="lalr", transformer=TypeBuilder())


def parse(parser: Lark, source: Source, start: int = 0) -> Any:
    """Of the text from the offset `start`. Raises InputError."""
    _source.set(source)
    try:
        return parser.parse(" " * start + source.text[start:])
    except UnexpectedInput as error:
        raise _unexpected(parser, source, error) from None


def syntax_error(place: Place, message: str, fix: str, code: str = "E-SYNTAX-01") -> InputError:
    return InputError(diagnose_at([place], code, message, fix))


def place_of(first: Any, last: Any = None) -> Place:
    """From the start of a token, or of anything with a `place`, to the end of another."""
    last = first if last is None else last
    start = first.start_pos if isinstance(first, Token) else first.place.span.start
    end = last.end_pos if isinstance(last, Token) else last.place.span.end
    return Place(_source.get(), Span(start or 0, end or 0))


def name_of(token: Token) -> str:
    """Names that look alike are one name, however the editor composed their accents."""
    name = str(token)
    if name.isascii():
        return name
    for offset, char in enumerate(name, token.start_pos or 0):
        if not f"_{char}".replace(".", "").isidentifier():
            raise _stray(Place(_source.get(), Span(offset, offset + 1)), char)
    return unicodedata.normalize("NFC", name)


def text_of(token: Token) -> str:
    try:
        text: str = json.loads(token, strict=False)
        text.encode()
    except ValueError:
        fix = r"the escapes are those of JSON: \n, \t, \", \\ and \u00e9"
        raise syntax_error(place_of(token), "this text has an escape that means nothing", fix) from None
    return text


def check_depth(depth: int, place: Place) -> int:
    if depth > MAX_DEPTH:
        message = f"this is nested deeper than the limit of {MAX_DEPTH}"
        raise syntax_error(place, message, "give the inner parts names of their own", "E-LIMIT-02")
    return depth


def written(
    form: Form, place: Place, name: str = "", parts: Sequence[Written] = (), labels: Sequence[str] = ()
) -> Written:
    depth = check_depth(1 + max((part.depth for part in parts), default=0), place)
    return Written(form, place, name, tuple(parts), tuple(labels), depth)


@v_args(inline=True)
class TypeBuilder(Transformer[Token, Any]):
    """One method for each alternative of the grammar."""

    def named_type(self, name: Token) -> Written:
        return written("name", place_of(name), name_of(name))

    def applied_type(self, name: Token, *rest: Any) -> Written:
        arguments = [part for part in rest[:-1] if part is not None]
        return written("applied", place_of(name, rest[-1]), name_of(name), arguments)

    def response_type(self, name: Token) -> Written:
        return written("response", place_of(name), name_of(name).removesuffix(".Response"))

    def text_type(self, text: Token) -> Written:
        return written("text", place_of(text), text_of(text))

    def function_type(self, argument: Written, result: Written) -> Written:
        return written("function", place_of(argument, result), parts=[argument, result])

    def tuple_type(self, opening: Token, *rest: Any) -> Written:
        *parts, closing = rest
        only: Written = parts[0]
        return only if len(parts) == 1 else written("tuple", place_of(opening, closing), parts=parts)

    def labelled_type(self, label: Token, part: Written) -> tuple[Token, Written]:
        return label, part

    def record_type(self, opening: Token, *rest: Any) -> Written:
        parts: dict[str, Written] = {}
        for label, part in filter(None, rest[:-1]):
            if parts.setdefault(name_of(label), part) is not part:
                raise syntax_error(
                    place_of(label), f"{quote(label)} is listed twice", "rename one", "E-NAME-01"
                )
        return written("record", place_of(opening, rest[-1]), "", list(parts.values()), list(parts))

    def end_type(self, keyword: Token) -> Written:
        return written("end", place_of(keyword))

    def message_type(self, direction: Token, payload: Written, rest: Written | None) -> Written:
        rest = rest or written("end", payload.place)
        return written(_FORMS[direction], place_of(direction, rest), parts=[payload, rest])

    def exchange_type(self, direction: Token, _: Token, *rest: Any) -> Written:
        """In `!{ request: A; response: B; end }` the directions take turns."""
        *messages, end, closing = rest
        turns: list[Form] = ["send", "receive"] if direction == "!" else ["receive", "send"]
        session = self.end_type(end)
        for index, (_, payload) in reversed(list(enumerate(messages))):
            session = written(turns[index % 2], place_of(direction, closing), parts=[payload, session])
        return session

    def branching_type(self, sign: Token, branches: Written) -> Written:
        return written(_FORMS[sign], place_of(sign, branches), "", branches.parts, branches.labels)

    def recursive_type(self, keyword: Token, name: Token, body: Written) -> Written:
        return written("rec", place_of(keyword, body), name_of(name), [body])

    def dual_type(self, sign: Token, session: Written) -> Written:
        return written("dual", place_of(sign, session), parts=[session])

    def block_type(self, _keyword: Token, _opening: Token, steps: Written, _closing: Token) -> Written:
        return steps


def _unexpected(parser: Lark, source: Source, error: UnexpectedInput) -> InputError:
    if isinstance(error, UnexpectedCharacters):
        offset = error.pos_in_stream or 0
        place = Place(source, Span(offset, offset + 1))
        if error.char == '"':
            return syntax_error(
                place, "this text is not closed on its line", r'close it with `"`; write \n for a new line'
            )
        return _stray(place, error.char)
    assert isinstance(error, UnexpectedToken)
    token = error.token
    if token.type == "$END":
        end = len(source.text.rstrip())
        place, found = Place(source, Span(end, end + 1)), "the text ends too soon"
    else:
        if token.type in ("NAME", "LABEL"):
            name_of(token)
        place, found = place_of(token), f"{quote(token)} does not belong here"
    expected = sorted({_describe(parser, terminal) for terminal in _acceptable(error)})
    return syntax_error(place, found, f"what may come here: {', '.join(expected)}")


def _acceptable(error: UnexpectedToken) -> Iterator[str]:
    """LALR lists what may follow anywhere in the grammar, and `error.accepts` would run the callbacks."""
    state: Any = error.state
    table = state.parse_conf.states
    for terminal in filter(str.isupper, table[state.state_stack[-1]]):
        stack = list(state.state_stack)
        while terminal in table[stack[-1]]:
            action, rule = table[stack[-1]][terminal]
            if action is not Shift:
                del stack[len(stack) - len(rule.expansion) :]
                stack.append(table[stack[-1]][rule.origin.name][1])
            if action is Shift or (terminal == "$END" and stack[-1] == state.parse_conf.end_state):
                yield terminal
                break


def _describe(parser: Lark, terminal: str) -> str:
    if terminal in _TERMINALS:
        return _TERMINALS[terminal]
    pattern = parser.get_terminal(terminal).pattern
    # A keyword is a pattern, and its terminal is named after it.
    return quote(pattern.value if isinstance(pattern, PatternStr) else terminal.strip("_").lower())


def _stray(place: Place, char: str) -> InputError:
    described = f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
    plain = unicodedata.normalize("NFKC", char).translate(str.maketrans("\u201c\u201d\u2018\u2019", '""""'))
    fix = (
        f"write {quote(plain)} instead"
        if plain != char and plain.isascii()
        else "remove it, or put it in a text"
    )
    return syntax_error(place, f"the character {quote(char)} ({described}) does not belong here", fix)
