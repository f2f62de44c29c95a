"""The parser, and the tree that it builds."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import lark
from lark import Lark, Token, v_args
from msgspec import structs

from ainet_semantics.files.cache import cache_directory
from ainet_semantics.files.diagnostics import MAX_DIAGNOSTICS, Diagnostic, InputError, quote
from ainet_semantics.ir.source import Place, Source, Span
from ainet_semantics.ir.values import EXACT
from ainet_types.notation import parsing
from ainet_types.notation.parsing import TypeBuilder, check_depth, name_of, place_of, syntax_error, text_of
from ainet_types.notation.syntax import Written

from . import flow_tree as flow
from . import literals, operators, recovery, tree
from .flow_tree import Item
from .tree import Argument, Literal, Name, Parameter, Statement, Term, Variant

_GRAMMARS = ("grammar.lark", "flow.lark")
_CONSTANTS = {"true": True, "false": False, "null": None}


def parse(source: Source) -> Sequence[tree.Declaration]:
    """Raises InputError, with the first error of each declaration."""
    errors: list[Diagnostic] = []
    start: int | None = 0
    while start is not None and len(errors) < MAX_DIAGNOSTICS:
        try:
            declarations: Sequence[tree.Declaration] = parsing.parse(lark_parser(), source, start)
        except InputError as error:
            errors += [recovery.advised(source, each) for each in error.diagnostics]
            start = recovery.next_declaration(source, start, errors[-1])
        else:
            if not errors:
                return declarations
            break
    raise InputError(*errors)


@cache
def lark_parser() -> Lark:
    grammar = parsing.GRAMMAR + "".join(
        resources.files(__package__).joinpath(each).read_text("utf-8") for each in _GRAMMARS
    )
    # Making the tables takes longer than all the rest of checking a file.
    key = hashlib.sha256(f"{grammar}{lark.__version__}{sys.version_info[:2]}".encode()).hexdigest()[:16]
    folder = cache_directory()
    tables = str(folder / f"core-{key}.lark") if folder else False
    return Lark(grammar, start="module", parser="lalr", transformer=_FlowBuilder(), cache=tables)


class _Clause(NamedTuple):
    """A part of a declaration that may be given once."""

    place: Place
    keyword: str
    content: Any


def _name(token: Token) -> Name:
    return Name(place_of(token), 1, name_of(token))


def _over(place: Place, parts: Iterable[Term]) -> tuple[Place, int]:
    return place, check_depth(1 + max([part.depth for part in parts], default=0), place)


def _node(placement: Token) -> str:
    name = placement[1:]
    if name.endswith(")"):
        name = name[name.index("(") + 1 : -1].strip()
    return text_of(placement.update(value=name)) if name[0] == '"' else name_of(placement.update(value=name))


def _arguments(written: Iterable[Term | Argument]) -> tuple[Argument, ...]:
    return tuple(each if isinstance(each, Argument) else Argument(None, each) for each in written)


def _fields(written: Iterable[Term | Argument]) -> dict[str, Argument]:
    fields: dict[str, Argument] = {}
    for label, term in _arguments(written):
        name = label or term
        if not isinstance(name, Name):
            raise syntax_error(term.place, "this field has no name", "write `name: value`")
        if name.name in fields:
            raise syntax_error(name.place, f"{quote(name.name)} is listed twice", "rename one", "E-NAME-01")
        fields[name.name] = Argument(name, term)
    return fields


def _clauses(clauses: Iterable[_Clause]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for place, keyword, content in clauses:
        if keyword in found:
            raise syntax_error(place, f"{quote(keyword)} is given twice", "keep one", "E-NAME-01")
        found[keyword] = content
    return found


@v_args(inline=True)
class _TermBuilder(TypeBuilder):
    def name(self, token: Token) -> Term:
        return Literal(place_of(token), 1, _CONSTANTS[token]) if token in _CONSTANTS else _name(token)

    def number(self, token: Token) -> Term:
        return literals.number(token)

    def text(self, token: Token) -> Term:
        return literals.text(token)

    def label(self, dot: Token, name: Token) -> Term:
        return tree.Label(place_of(dot, name), 1, name_of(name))

    def parenthesised(self, opening: Token, *rest: Any) -> Term:
        items: tuple[Term, ...] = rest[:-1]
        place = place_of(opening, rest[-1])
        if len(items) == 1:
            return items[0] if isinstance(items[0], Name) else structs.replace(items[0], place=place)
        return tree.TupleTerm(*_over(place, items), items)

    def list_term(self, opening: Token, *rest: Any) -> Term:
        return tree.ListTerm(*_over(place_of(opening, rest[-1]), rest[:-1]), rest[:-1])

    def record_term(self, opening: Token, *rest: Any) -> Term:
        fields = {name: argument.term for name, argument in _fields(rest[:-1]).items()}
        return tree.RecordTerm(*_over(place_of(opening, rest[-1]), fields.values()), fields)

    def argument(self, label: Token, term: Term) -> Argument:
        return Argument(_name(label), term)

    def call(self, callee: Term, opening: Token, *rest: Any) -> Term:
        braces = opening == "{"
        arguments = tuple(_fields(rest[:-1]).values()) if braces else _arguments(rest[:-1])
        parts = [callee, *[argument.term for argument in arguments]]
        return tree.Call(*_over(place_of(callee, rest[-1]), parts), callee, arguments, braces)

    def index(self, owner: Term, index: Term, closing: Token) -> Term:
        return tree.Index(*_over(place_of(owner, closing), [owner, index]), owner, index)

    def field(self, owner: Term, name: Token) -> Term:
        return tree.Field(*_over(place_of(owner, name), [owner]), owner, name_of(name))

    def placed(self, term: Term, placement: Token) -> Term:
        return tree.Placed(*_over(term.place, [term]), term, _node(placement))

    def prefixed(self, sign: Token, operand: Term) -> Term:
        place = place_of(sign, operand)
        if sign == "not":
            return tree.Operation(*_over(place, [operand]), "not", (operand,))
        if isinstance(operand, Literal) and not isinstance(operand.value, bool | str | None):
            value = operand.value
            return Literal(place, 1, -value if isinstance(value, int) else EXACT.minus(value))
        return operators.operation("-", [Literal(place_of(sign), 1, 0), operand])

    def chain(self, *parts: Any) -> Term:
        return operators.tree_of(parts[::2], parts[1::2])

    def conditional(self, keyword: Token, *parts: Term) -> Term:
        return tree.Conditional(*_over(place_of(keyword, parts[-1]), parts), *parts)

    def function(self, keyword: Token, parameters: Sequence[Parameter], body: Term) -> Term:
        if not parameters:
            raise syntax_error(place_of(keyword), "this function has no parameter", "write `fn(_) => ...`")
        for parameter in reversed(parameters):
            body = tree.Function(*_over(place_of(keyword, body), [body]), parameter, body)
        return body

    def block(self, keyword: Token, body: tuple[Statement, ...], closing: Token) -> Term:
        inner = [term for each in body for term in (each.term, each.other) if term]
        return tree.Block(*_over(place_of(keyword, closing), inner), body)

    def arm(self, pattern: Term, _keyword: Token | None, guard: Term | None, body: Term) -> tree.Arm:
        return tree.Arm(pattern, guard, body)

    def match_term(self, keyword: Token, subject: Term, *rest: Any) -> Term:
        inner = [subject, *(term for arm in rest[:-1] for term in arm if term)]
        return tree.Match(*_over(place_of(keyword, rest[-1]), inner), subject, rest[:-1])

    def with_default(self, parameter: Parameter, default: Term) -> Parameter:
        return parameter._replace(default=default)

    def typed_parameter(self, name: Token, written: Written | None = None) -> Parameter:
        return Parameter(_name(name), written)

    def parameters(self, *parameters: Parameter | None) -> tuple[Parameter, ...]:
        return tuple(filter(None, parameters))

    def statement(self, term: Term) -> Statement:
        if isinstance(term, tree.Placed):
            return Statement(term.place, term.term, node=term.node)
        return Statement(term.place, term)

    def link(self, term: Term, other: Term) -> Statement:
        return Statement(place_of(term, other), term, other)

    def copy(self, term: Term, *names: Token) -> Statement:
        place = place_of(term, names[-1])
        match term:
            case tree.Call(callee=Name(name="dup"), arguments=[Argument(None, original)]) if len(names) > 1:
                return Statement(place, original, copies=tuple(map(_name, names)))
        raise syntax_error(place, "`as` names the two or more copies of a `dup`", "write `dup(x) as a, b`")

    def placed_statement(self, placement: Token, statement: Statement) -> Statement:
        return structs.replace(statement, node=_node(placement))

    def body(self, *statements: Statement) -> tuple[Statement, ...]:
        return statements


@v_args(inline=True)
class _DeclarationBuilder(_TermBuilder):
    def module(self, *declarations: tree.Declaration) -> Sequence[tree.Declaration]:
        return declarations

    def import_declaration(self, *names: Token) -> tree.Import:
        return tree.Import(place_of(names[0], names[-1]), tuple(map(name_of, names)))

    def property_declaration(self, name: Token, claim: Token) -> tree.PropertyDeclaration:
        source, (start, end) = place_of(claim)
        return tree.PropertyDeclaration(_name(name), Place(source, Span(start + 1, end - 1)))

    def type_declaration(self, name: Token, meaning: Written | tuple[Variant, ...]) -> tree.TypeDeclaration:
        if isinstance(meaning, Written):
            return tree.TypeDeclaration(_name(name), meaning)
        return tree.TypeDeclaration(_name(name), None, meaning)

    def alternatives(self, *variants: Variant) -> tuple[Variant, ...]:
        return variants

    def full_variant(self, name: Token, fields: Written | tuple[Parameter, ...] = ()) -> Variant:
        return Variant(_name(name), parameters_of(fields) if isinstance(fields, Written) else fields)

    def effect_part(self, keyword: Token, *rest: Any) -> _Clause:
        content = rest[0] if rest else True
        if keyword in ("outcomes", "cost"):
            content = _arguments(rest[1:-1])
        elif keyword in ("undoes", "kind"):
            content = _name(rest[0])
        return _Clause(place_of(keyword), str(keyword), content)

    def effect_declaration(self, name: Token, *parts: _Clause) -> tree.EffectDeclaration:
        given = _clauses(parts)
        valued = (given.get(key) for key in ("input", "output", "outcomes", "cost", "undoes", "kind"))
        return tree.EffectDeclaration(_name(name), *valued, "idempotent" in given, "may" in given)  # type: ignore[call-arg,arg-type]

    def effect_row(self, keyword: Token, *names: Token | None) -> _Clause:
        return _Clause(place_of(keyword), "effects", tuple(map(_name, filter(None, names))))

    def budget(self, keyword: Token, *rest: Any) -> _Clause:
        limits = {name: argument.term for name, argument in _fields(rest[1:-1]).items()}
        budget = tree.Budget(place_of(keyword, rest[-1]), None if rest[0] == "unbounded" else limits)
        return _Clause(budget.place, "budget", budget)

    def port_block(self, *ports: Parameter) -> list[Parameter]:
        return [port._replace(must_be_port=True) for port in ports]

    def states(self, keyword: Token, *states: Variant) -> _Clause:
        return _Clause(place_of(keyword), "state", states)

    def agent_declaration(
        self, idle: Token | None, name: Token, listed: Sequence[Parameter] | None, *members: Any
    ) -> tree.AgentDeclaration:
        parameters, clauses = list(listed or ()), []
        for member in members:
            if isinstance(member, Token):
                clauses.append(_Clause(place_of(member), "@loc", _node(member)))
            elif isinstance(member, _Clause):
                clauses.append(member)
            else:
                parameters += [member] if isinstance(member, Parameter) else member
        given = _clauses(clauses)
        return tree.AgentDeclaration(
            _name(name),
            tuple(parameters),
            states=given.get("state", ()),
            idle=idle is not None,
            effects=given.get("effects"),
            budget=given.get("budget"),
            node=given.get("@loc"),
        )

    def plain_case(self, body: tuple[Statement, ...]) -> tree.Case:
        return tree.Case(None, body)

    def guarded_case(self, _keyword: Token, guard: Term, body: tuple[Statement, ...]) -> tree.Case:
        return tree.Case(guard, body)

    def cases(self, *cases: tree.Case) -> tuple[tree.Case, ...]:
        return cases

    def rule_declaration(self, left: Term, right: Term, cases: tuple[tree.Case, ...]) -> tree.RuleDeclaration:
        return tree.RuleDeclaration(left, right, cases)

    def let_declaration(
        self, name: Token, method: Token | None, parameters: tuple[Parameter, ...] | None, body: Term
    ) -> tree.LetDeclaration:
        own, bound = _name(name), frozenset(each.name.name for each in parameters or ())
        if method:
            own = Name(place_of(name, method), 1, f"{own.name}.{name_of(method)}")
        recurs = any(each.name == own.name for each in tree.free_names(body, bound))
        return tree.LetDeclaration(own, parameters or (), body, recurs)

    def net_declaration(self, service: Token | None, keyword: Token, *rest: Any) -> tree.NetDeclaration:
        ports, budget, body = rest[-3:]
        return tree.NetDeclaration(
            place_of(keyword), ports or (), budget and budget.content, body or (), service is not None
        )


@v_args(inline=True)
class _FlowBuilder(_DeclarationBuilder):
    def flow_declaration(self, name: Token, items: tuple[Item, ...], _closing: Token) -> tree.FlowDeclaration:
        return tree.FlowDeclaration(_name(name), items)

    def flow_items(self, *written: Item) -> tuple[Item, ...]:
        items: list[Item] = []
        for item in written:
            if (
                isinstance(item, flow.Option)
                and item.name.name in flow.STAGE_OPTIONS
                and items
                and isinstance(items[-1], flow.Stage | flow.Chain)
            ):
                items[-1] = items[-1]._replace(options=(*items[-1].options, item))
            else:
                items.append(item)
        return tuple(items)

    def flow_input(self, _keyword: Token, parameter: Parameter, default: Term | None) -> Item:
        return flow.Input(parameter._replace(default=default))

    def flow_output(self, _keyword: Token, parameter: Parameter) -> Item:
        return flow.Output(parameter)

    def flow_budget(self, clause: _Clause) -> Any:
        return clause.content

    def flow_agent(self, name: Token, kind: Term) -> Item:
        callee, settings = tree.as_call(kind)
        return flow.Instance(_name(name), callee, tuple(settings))

    def flow_stage(self, name: Token, source: flow.Source) -> Item:
        return flow.Stage(_name(name), source)

    def flow_option(self, name: Token, value: Term) -> Item:
        return flow.Option(_name(name), value)

    def flow_until(self, keyword: Token, condition: Term) -> Item:
        return flow.Until(place_of(keyword, condition), condition)

    def flow_supervise(self, keyword: Token, *rest: Any) -> Item:
        return flow.Supervise(place_of(keyword, rest[-1]), _name(rest[0]) if rest[2:] else None, rest[-2])

    def flow_chain(self, *links: flow.Source) -> Item:
        return flow.Chain(links)

    def flow_if(self, keyword: Token, condition: Term, then: Any, closing: Token, otherwise: Any) -> Item:
        later = (otherwise,) if isinstance(otherwise, flow.If) else otherwise or ()
        return flow.If(place_of(keyword, closing), condition, then, later)

    def flow_par(self, keyword: Token, items: tuple[Item, ...], closing: Token) -> flow.Source:
        return flow.Par(place_of(keyword, closing), items)

    def flow_race(self, keyword: Token, items: tuple[Item, ...], closing: Token) -> flow.Source:
        return flow.Race(place_of(keyword, closing), items)

    def flow_with(self, keyword: Token, *rest: Any) -> flow.Source:
        return flow.With(place_of(keyword, rest[-1]), rest[:-2], rest[-2])

    def modifier(self, name: Token, *rest: Any) -> Term:
        return self.call(_name(name), name, *rest)

    def flow_join(self, keyword: Token, *rest: Any) -> flow.Source:
        return flow.Join(
            place_of(keyword, rest[-2]), self.record_term(*rest[:-1]), rest[-1] and _name(rest[-1])
        )

    def flow_loop(self, keyword: Token, name: Token, start: Term, label: Token, *rest: Any) -> flow.Source:
        if label != "rounds":
            raise syntax_error(
                place_of(label), "a loop states how many rounds it may take", "write `rounds: 3`"
            )
        return flow.Loop(place_of(keyword, rest[-1]), _name(name), start, *rest[:-1])


def parameters_of(record: Written) -> tuple[Parameter, ...]:
    fields = zip(record.labels, record.parts, strict=True)
    return tuple(Parameter(Name(part.place, 1, label), part) for label, part in fields)
