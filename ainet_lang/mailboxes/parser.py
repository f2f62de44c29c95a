"""From the text of Flow v0.1 to a FlowSpec, and the place of each of its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedToken, v_args
from lark.lexer import PatternStr
from msgspec import UNSET, UnsetType

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.source import CompiledSource, Path, Place, Source, Span

from . import literals
from .dialect import DEPTH_CHANGE
from .findings import Findings
from .spec import FORMAT_VERSION, MAX_DEPTH, Agent, Edge, FlowSpec, Input, Locator

_LOOK_AHEAD = 50_000
_CONSTANTS = {"true": True, "false": False, "null": None}
_KEYWORDS = frozenset(["FLOW", "BUDGET", "AGENT", "INPUT", "TRUE", "FALSE", "NULL"])
_DESCRIPTIONS = {"NAME": "a name", "STRING": "a string", "NUMBER": "a number", "$END": "the end of the file"}


class _Written(NamedTuple):
    value: Any
    place: Place
    fields: Mapping[str, Place] = {}  # of an object: from each key to the end of its value


class _Draft:
    """The flow so far."""

    def __init__(self, source: Source, findings: Findings) -> None:
        self.source = source
        self.findings = findings
        self.places: dict[Path, Place] = {}
        self.budget: dict[str, Any] | UnsetType = UNSET
        self.agents: list[Agent] = []
        self.edges: list[Edge] = []
        self.inputs: list[Input] = []
        self.has_lost_text = False  # so that a syntax error may be only an echo of a lexical one

    def place(self, first: Token, last: Token | None = None) -> Place:
        return Place(self.source, Span(first.start_pos or 0, (last or first).end_pos or 0))


# lark binds its callbacks once, so the flow in hand cannot be passed to them.
_draft: ContextVar[_Draft] = ContextVar("draft")


def parse(source: Source, findings: Findings) -> tuple[FlowSpec, Locator]:
    """Raises InputError if no FlowSpec can be made. Lesser errors are left in `findings`."""
    draft = _Draft(source, findings)
    _draft.set(draft)
    parser = lark_parser().parse_interactive("")
    tokens = _tokens(draft)
    last = None
    try:
        for token in tokens:
            parser.feed_token(token)
            last = token
        spec: FlowSpec = parser.feed_token(Token("$END", ""))
    except UnexpectedToken as error:
        is_echo = draft.has_lost_text
        for _ in islice(tokens, _LOOK_AHEAD):  # lexical errors further on are independent of this one
            pass
        if not is_echo:
            _report(draft, error, last, parser.accepts())  # type: ignore[no-untyped-call]
        raise findings.refusal() from None
    place = CompiledSource(source, source.files, draft.places).place
    return spec, lambda path: place(path or ("name",))


@cache
def lark_parser() -> Lark:
    grammar = resources.files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder())


def _tokens(draft: _Draft) -> Iterator[Token]:
    """A string or a number has its meaning as its `value`."""
    depth = 0
    for token in lark_parser().lex(draft.source.text, dont_ignore=True):
        place = draft.place(token)
        if token.type == "STRAY":
            draft.has_lost_text = True
            literals.stray(token, place, draft.findings)
        elif token.type == "STRING":
            draft.has_lost_text |= not literals.is_closed(token)
            token.value = literals.string(str(token), place, draft.findings)
        elif token.type == "NUMBER":
            errors = len(draft.findings.errors)
            token.value = literals.number(str(token), place, draft.findings)
            draft.has_lost_text |= len(draft.findings.errors) > errors
        depth += DEPTH_CHANGE.get(token, 0)
        if depth > 1 + MAX_DEPTH:
            message = f"this is nested deeper than the limit of {MAX_DEPTH}"
            fix = "flatten it, or write the inner part as a string"
            draft.findings.unreadable(place, "E-LIMIT-02", message, fix)
            raise draft.findings.refusal()
        if token.type not in ("STRAY", "COMMENT", "SPACE"):
            yield token


def _report(draft: _Draft, error: UnexpectedToken, last: Token | None, expected: set[str]) -> None:
    """`error.expected` would list what may follow such a token anywhere, even the wrong bracket."""
    expected -= _KEYWORDS if "NAME" in expected else set()
    words = sorted(map(_describe, expected))
    fix = f"what may come here: {', '.join(words)}"
    if error.token.type == "$END":
        end = (last.end_pos or 0) if last else 0
        place, message = Place(draft.source, Span(end, end + 1)), "the flow ends too soon"
    else:
        place, message = draft.place(error.token), f"{quote(error.token)} does not belong here"
    if last is None:
        fix = "a flow is written `flow Name { ... }`"
    elif "STRING" in expected and error.token.type == "NAME":
        fix = f"a string needs quotes: {quote(chr(34) + error.token + chr(34))}"
    draft.findings.unreadable(place, "E-PARSE-01", message, fix)


def _describe(terminal: str) -> str:
    if terminal in _DESCRIPTIONS:
        return _DESCRIPTIONS[terminal]
    pattern = lark_parser().get_terminal(terminal).pattern
    assert isinstance(pattern, PatternStr)
    return quote(pattern.value)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each alternative of the grammar."""

    def start(self, _keyword: Token, name: _Written, *_items: None) -> FlowSpec:
        draft = _draft.get()
        draft.places["name",] = name.place
        parts = tuple(draft.agents), tuple(draft.edges), tuple(draft.inputs)
        return FlowSpec(FORMAT_VERSION, name.value, draft.budget, *parts)

    def budget(self, keyword: Token, limits: _Written) -> None:
        draft = _draft.get()
        if draft.budget is not UNSET:
            places = [draft.place(keyword), draft.places["budget",]]
            draft.findings.error(places, "E-BUDGET-01", "a flow has only one budget", "remove one")
            return
        draft.budget = limits.value
        draft.places["budget",] = draft.place(keyword)
        draft.places |= {("budget", key): place for key, place in limits.fields.items()}

    def agent(self, _keyword: Token, name: _Written, kind: _Written, config: _Written | None) -> None:
        draft = _draft.get()
        path = ("agents", len(draft.agents))
        draft.places |= {path: name.place, (*path, "kind"): kind.place}
        draft.agents.append(Agent(name.value, kind.value, config.value if config else {}))

    def edge(self, sender: _Written, port: _Written, to: _Written, tag: _Written | None) -> None:
        draft = _draft.get()
        path = ("edges", len(draft.edges))
        draft.places[path] = sender.place
        parts = {"port": port, "to": to, "protocol": tag}
        draft.places |= {(*path, key): part.place for key, part in parts.items() if part}
        draft.edges.append(Edge(sender.value, port.value, to.value, tag.value if tag else UNSET))

    def input(self, _keyword: Token, to: _Written, message: _Written) -> None:
        draft = _draft.get()
        path = ("input", len(draft.inputs))
        draft.places |= {path: to.place, (*path, "tag"): message.fields.get("tag", to.place)}
        draft.inputs.append(Input(to.value, message.value.pop("tag", UNSET), message.value))

    def name(self, word: Token) -> _Written:
        draft = _draft.get()
        if word.type in _KEYWORDS:
            message = f"{quote(word)} is a reserved word, and cannot be a name"
            draft.findings.unreadable(
                draft.place(word), "E-PARSE-01", message, f"rename it, say to `{word}_`"
            )
        return _Written(str(word), draft.place(word))

    def field(self, key: Token, part: _Written) -> tuple[str, _Written]:
        whole = Span(key.start_pos or 0, part.place.span.end)
        return str(key), _Written(part.value, Place(part.place.source, whole))

    def object(self, opening: Token, *rest: Any) -> _Written:
        draft = _draft.get()
        *fields, closing = rest
        places: dict[str, Place] = {}
        for key, part in fields:
            if places.setdefault(key, part.place) is not part.place:
                message = f"field {quote(key)} is given twice"
                draft.findings.error([part.place, places[key]], "E-NAME-01", message, "remove one")
        return _Written({key: part.value for key, part in fields}, draft.place(opening, closing), places)

    def array(self, opening: Token, *rest: Any) -> _Written:
        *items, closing = rest
        return _Written([item.value for item in items if item], _draft.get().place(opening, closing))

    def string(self, token: Token) -> _Written:
        return _Written(token.value, _draft.get().place(token))

    number = string

    def constant(self, token: Token) -> _Written:
        return _Written(_CONSTANTS[token], _draft.get().place(token))
