"""From the text of a property to its formula. What could be read in two ways is refused."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedCharacters, UnexpectedInput, UnexpectedToken, v_args
from lark.exceptions import VisitError
from lark.lexer import PatternStr
from lark.visitors import Transformer_NonRecursive
from msgspec import UNSET, structs

from ..ir import agents
from ..ir.costs import has_prices
from ..ir.expressions import Expression
from ..ir.formulas import (
    Atom,
    Cells,
    Ended,
    Event,
    Formula,
    Property,
    Reaches,
    always,
    eventually,
    names_for,
    negated,
)
from ..ir.program import Program
from ..ir.source import Place, Span
from ..ir.values import EXACT, Number, Value, number
from .diagnostics import InputError, diagnose_at, did_you_mean, listing, quote

MAX_TOKENS = 300
_VARIABLES = {"succeeds": ("input", "value"), "fails": ("input", "reason")}
_TERMINALS = {"NAME": "a name", "STRING": "a text", "NUMBER": "a number", "COMPARISON": "a comparison"}
_EXAMPLE = (
    "write it like `always count(performed(pay)) <= 1`, or `no starts(publish) before succeeds(approve)`"
)


class _Part(NamedTuple):
    formula: Formula
    span: Span
    is_timed: bool = False  # each of its atoms is under a temporal operator
    is_open: bool = False  # it has a temporal prefix that might be meant to reach further


def parse(name: str, text: str, place: Place, program: Program) -> Property:
    """Errors point into `place`, if the text stands there letter for letter. Raises InputError."""
    builder = _Builder(name, text, place, program)
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise builder.unexpected(error) from None
    if sum(1 for _ in tree.scan_values(bool)) > MAX_TOKENS:
        message = f"a property has more than the limit of {MAX_TOKENS} words"
        raise builder.error(
            Span(0, len(text)), "E-LIMIT-02", message, "state its parts as properties of their own"
        )
    try:
        return builder.transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


@cache
def _parser() -> Lark:
    return Lark(resources.files(__package__).joinpath("properties.lark").read_text("utf-8"), parser="lalr")


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Property]):
    """One method for each alternative of the grammar."""

    def __init__(self, name: str, text: str, place: Place, program: Program) -> None:
        super().__init__()
        self._name, self._text, self._place, self._program = name, text, place, program
        self._atoms: list[Atom] = []
        self._premises: dict[str, Formula] = {}
        self._variables: list[Token] = []  # of the condition in hand

    def every_run(self, part: _Part) -> Property:
        if not part.is_timed:
            fix = "put `always`, `never`, `eventually` or `sometimes` before it, or use `leads to`"
            raise self.error(part.span, "E-PROPERTY-01", "this does not say when it must hold", fix)
        premises = tuple(self._premises.items())
        return Property(self._name, self._text, "every run", part.formula, tuple(self._atoms), premises)

    def some_run(self, part: _Part) -> Property:
        return Property(self._name, self._text, "some run", eventually(part.formula), tuple(self._atoms))

    def terminates(self) -> Property:
        return Property(self._name, self._text, "terminates")

    def binary(self, left: _Part, operator: Token, right: _Part) -> _Part:
        self._check_closed(left, operator)
        span, one, other = Span(left.span.start, right.span.end), left.formula, right.formula
        if operator in ("until", "unless"):
            return _Part(
                Formula("until", (one, other)) if operator == "until" else _unless(one, other), span, True
            )
        self._add_premise(left)
        if operator == "leads":
            return _Part(always(Formula("or", (negated(one), eventually(other)))), span, True)
        return _Part(Formula("or", (negated(one), other)), span, left.is_timed and right.is_timed)

    def chain(self, *items: Any) -> _Part:
        parts: tuple[_Part, ...] = items[::2]
        for index, operator in enumerate(items[1::2]):
            if not all(each.is_timed for each in parts[index + 1 :]):
                self._check_closed(parts[index], operator)
        return _Part(
            Formula(items[1].value, tuple(each.formula for each in parts)),
            Span(parts[0].span.start, parts[-1].span.end),
            all(each.is_timed for each in parts),
            any(each.is_open for each in parts),
        )

    def prefixed(self, operator: Token, part: _Part) -> _Part:
        span = Span(_span(operator).start, part.span.end)
        formula = negated(part.formula) if operator in ("not", "never") else part.formula
        if operator == "not":
            return part._replace(formula=formula, span=span)
        return _Part(eventually(formula) if operator == "eventually" else always(formula), span, True, True)

    def precedence(self, no: Token, later: _Part, earlier: _Part) -> _Part:
        self._add_premise(later)
        span = Span(_span(no).start, earlier.span.end)
        return _Part(_unless(negated(later.formula), earlier.formula), span, True, True)

    def group(self, opening: Token, part: _Part, closing: Token) -> _Part:
        return part._replace(span=_span(opening, closing), is_open=False)

    def ended(self, word: Token) -> _Part:
        return _Part(self._atom(Ended()), _span(word))

    def event(self, kind: Token, op: Token, where: Expression, closing: Token) -> _Part:
        name = self._known("op", op, self._program.document.effects)
        self._check_variables(_VARIABLES.get(kind, ("input",)))
        return _Part(self._atom(Event(str(kind), name, _condition(where))), _span(kind, closing))

    def count(self, word: Token, event: _Part, comparison: Token, bound: Token) -> _Part:
        if comparison != "<=" or _number(bound):  # to say that there are none is to expect none
            self._add_premise(event)
        return _Part(self._compared(event.formula.atom, comparison, bound), _span(word, bound))

    def spent(self, word: Token, what: Token, comparison: Token, bound: Token) -> _Part:
        if not has_prices(self._program.document):
            message = "no effect has a `cost`, so nothing is ever spent"
            raise self.error(_span(word, what), "E-PROPERTY-02", message, "state what the calls cost")
        return _Part(self._compared(str(what), comparison, bound), _span(word, bound))

    def exists(
        self, word: Token, cells: Cells, side: Token | None, node: Token | None, closing: Token
    ) -> _Part:
        if side and node:
            written = self._text[_span(word).start : _span(side).start].rstrip()
            self._premises[f"{written})"] = self._atom(cells)
            name = self._known("node", node, self._program.nodes)
            cells = structs.replace(cells, node=name, is_inside=side == "at")
        return _Part(self._atom(cells), _span(word, closing))

    def output(self, word: Token, port: Token, cells: Cells, closing: Token) -> _Part:
        name = self._known("free port", port, self._program.document.net.free)
        return _Part(self._atom(structs.replace(cells, output=name)), _span(word, closing))

    def cells(self, agent: Token, holding: list[Value] | None, where: Expression) -> Cells:
        declared = self._program.agents
        names = set(agents.FAMILIES).union(*map(names_for, declared))
        name = None if agent == "_" else self._known("agent", agent, names)
        fitting = [each for each in declared.values() if name is None or name in names_for(each.name)]
        self._check_variables(list(dict.fromkeys(field for each in fitting for field in each.fields)))
        return Cells(name, holding[0] if holding else UNSET, _condition(where))

    def operations(self, *items: Any) -> list[Expression]:
        """An expression is in a list of its own, so that `null` is not taken for a part that is missing."""
        [result] = items[0]
        for operator, [operand] in zip(items[1::2], items[2::2], strict=True):
            result = {str(operator): [result, operand]}
        return [result]

    def negation(self, _: Token, operand: list[Expression]) -> list[Expression]:
        return [{"not": operand}]

    def length(self, _: Token, operand: list[Expression]) -> list[Expression]:
        return [{"ain.len": operand}]

    def variable(self, name: Token) -> list[Expression]:
        self._variables.append(name)
        return [{"var": _normal(name)}]

    def literal(self, *tokens: Token) -> list[Value]:
        if tokens[-1].type == "NUMBER":
            return [number(EXACT.minus(_number(tokens[-1]))) if tokens[1:] else _number(tokens[0])]
        return [self._json(tokens[0])]

    def unexpected(self, error: UnexpectedInput) -> InputError:
        assert isinstance(error, UnexpectedToken | UnexpectedCharacters)
        if isinstance(error, UnexpectedCharacters):
            start = error.pos_in_stream or 0
            span, names = Span(start, start + 1), error.allowed
        else:
            is_end = error.token.type == "$END"
            span, names = Span(*[len(self._text)] * 2) if is_end else _span(error.token), error.accepts
        found = self._text[span.start : span.end]
        words = sorted(set(_spellings(names or ())))
        message = (
            f"{quote(found)} cannot stand here in a property" if found else "this property is not finished"
        )
        otherwise = f"expected {', '.join(words)}" if len(words) < 9 else _EXAMPLE
        fix = did_you_mean(found, (word.strip("`") for word in words), otherwise)
        return self.error(span, "E-PROPERTY-01", message, fix)

    def error(self, span: Span, code: str, message: str, fix: str) -> InputError:
        source, whole = self._place
        start = source.text.find(self._text, whole.start, whole.end)
        shifted = whole if start < 0 else Span(start + span.start, start + span.end)
        return InputError(diagnose_at([Place(source, shifted)], code, message, fix))

    def _atom(self, atom: Atom) -> Formula:
        if repr(atom) not in (known := list(map(repr, self._atoms))):  # Python holds `1 == True`
            self._atoms.append(atom)
            known.append(repr(atom))
        return Formula("holds", atom=known.index(repr(atom)))

    def _compared(self, counter: Any, comparison: Token, bound: Token) -> Formula:
        at_least, more = (self._atom(Reaches(counter, _number(bound), strict)) for strict in (False, True))
        exactly = Formula("and", (at_least, negated(more)))
        positive = {">=": at_least, ">": more, "==": exactly}
        opposite = {"<": ">=", "<=": ">", "!=": "=="}
        return positive[comparison] if comparison in positive else negated(positive[opposite[comparison]])

    def _add_premise(self, part: _Part) -> None:
        self._premises[self._text[part.span.start : part.span.end]] = part.formula

    def _check_closed(self, part: _Part, operator: Token) -> None:
        if part.is_open:
            message = f"it is not clear whether the operator before reaches past this {quote(operator)}"
            fix = f"use parentheses: `always (a {operator} b)`, or `(always a) {operator} b`"
            raise self.error(_span(operator), "E-PROPERTY-01", message, fix.replace("leads", "leads to"))

    def _check_variables(self, names: Collection[str]) -> None:
        variables, self._variables = self._variables, []
        for variable in variables:
            self._known("variable", variable.update(value=variable.partition(".")[0]), names)

    def _known(self, kind: str, token: Token, names: Collection[str]) -> str:
        name = str(self._json(token)) if token.type == "STRING" else str(token)
        for spelling in (name, _normal(name)):
            if spelling in names:
                return spelling
        fix = did_you_mean(name, names, f"here there is {listing(sorted(names))}")
        raise self.error(_span(token), "E-PROPERTY-02", f"there is no {kind} {quote(name)}", fix)

    def _json(self, token: Token) -> Value:
        try:
            value: Value = json.loads(token, strict=False)
        except ValueError:
            message = "this text has an escape that means nothing"
            raise self.error(
                _span(token), "E-PROPERTY-01", message, "the escapes are those of JSON"
            ) from None
        return value


def _unless(one: Formula, other: Formula) -> Formula:
    return Formula("release", (other, Formula("or", (one, other))))


def _condition(where: list[Expression] | None) -> Expression:
    return where[0] if where else True


def _number(token: Token) -> Number:
    return number(Decimal(token.replace("_", "")))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _span(first: Token, last: Token | None = None) -> Span:
    return Span(first.start_pos or 0, (last or first).end_pos or 0)


def _spellings(terminals: Collection[str]) -> Iterator[str]:
    for name in terminals:
        pattern = None if name == "$END" else _parser().get_terminal(name).pattern
        yield quote(pattern.value) if isinstance(pattern, PatternStr) else _TERMINALS.get(name, "the end")
