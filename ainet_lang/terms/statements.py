"""The statements of a body: cells, `name = term`, and `dup`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ainet_semantics.files.diagnostics import CheckError
from ainet_semantics.ir import document
from ainet_semantics.ir.source import Place
from ainet_types.notation.parsing import written
from ainet_types.types.data import ANY
from ainet_types.types.messages import gives
from ainet_types.types.sessions import Type

from ..emitting.bodies import Body, Segment
from ..emitting.output import CaseDraft, Forwarding, Side
from ..emitting.wires import Role, Wire
from ..errors import refusal
from ..syntax import tree
from ..syntax.tree import Call, Name, Statement, Term, TupleTerm
from . import built_ins, cells, evaluation, messages
from .scope import Scope
from .values import Data, Value


def build_into(
    scope: Scope, statements: Sequence[Statement], result: Segment | None = None, wanted: Type | None = None
) -> bool:
    """The value of the last statement goes to `result`. Says whether there was one."""
    found = build(scope, statements, wanted, is_statement=result is None)
    if found is not None and result is not None:
        scope.body.link(result, messages.end_of(scope, found, statements[-1].place, wanted))
    return found is not None


def build(
    scope: Scope, statements: Sequence[Statement], wanted: Type | None, *, is_statement: bool
) -> Value | None:
    """The value of the last statement, if it has one and one is asked for."""
    scope.is_open = True
    find_types, outer_types = cache(lambda: _port_types(scope, statements)), scope.port_types_at
    scope.port_types_at = lambda name: find_types().get(name) or outer_types(name)
    found = None
    for statement in sorted(statements, key=lambda each: _turn(scope, each)):
        here = scope if statement.node is None else replace(scope, node=statement.node)
        if statement.copies:
            _copy(here, statement)
        elif statement.other and statement.is_data:
            _name_data(here, statement.term, statement.other)
        elif statement.other:
            _link(here, statement.term, statement.other)
        elif is_statement or statement is not statements[-1]:
            perform(here, statement.term)
        else:
            found = evaluation.evaluate(here, statement.term, wanted)
    return found


def _name_data(scope: Scope, name: Term, term: Term) -> None:
    assert isinstance(name, Name)
    anything = scope.symbols.port(written("name", name.place, ANY.name))
    value = evaluation.value(scope, term, anything)
    if (
        isinstance(value, Data)
        and not value.reads
        and (not value.insists or (value.carrier and value.carrier.type))
    ):
        scope.names[name.name] = value._replace(carrier=None, insists=False)
        return
    origin = messages.end_of(scope, value, term.place, anything)
    scope.names[name.name] = scope.wiring.add(Wire(name.name, name.place, origin, None, "", True, True, True))


def perform(scope: Scope, term: Term) -> None:
    if evaluation.evaluate(scope, term, is_statement=True) is not None:
        callee, _ = tree.as_call(term)
        if isinstance(callee, tree.Field) and callee.name == "call":
            fix = "add `reply: port`, or `reply: _` to ignore the answer"
        elif made := cells.instance(scope, callee):
            members = ", ".join(each.name for each in made.signature.members)
            fix = (
                "send it somewhere with `port = ...`"
                if made.signature.is_variant
                else f"give it all of ({members})"
            )
        else:
            fix = "send it somewhere with `port = ...`"
        raise refusal(term.place, "E-LINEAR-01", "the result of this goes nowhere", fix)


def assign(scope: Scope, target: Term, value: Value, place: Place, role: Role = "plain") -> None:
    """Name a value, or else connect it to what `target` already is."""
    if isinstance(target, TupleTerm) and target.items and isinstance(value, Wire):
        _take_apart(scope, target, value, place)
    elif _is_new(scope, target):
        assert isinstance(target, Name)
        scope.names[target.name] = _named(scope, value, target.name, target.place, place)
    else:
        _connect(scope, evaluation.value(scope, target), target.place, value, place, role)


def as_wire(scope: Scope, value: Value, place: Place) -> Wire:
    if isinstance(value, Wire):
        return value
    segment, wire = scope.result(place, _type_sent(scope, value), adapts=not value.insists)
    scope.body.link(
        segment, messages.end_of(scope, value if value.insists else value._replace(carrier=None), place, None)
    )
    return wire


def _type_sent(scope: Scope, data: Data) -> Type | None:
    if data.insists and data.carrier and data.carrier.type:
        return scope.symbols.port(written("name", tree.NOWHERE, data.carrier.type))
    return None


def _turn(scope: Scope, statement: Statement) -> int:
    """Copies go first, so that their types are known; the successor goes last, to get what is left."""
    if statement.copies:
        return 0 if isinstance(statement.term, Name) and not _is_new(scope, statement.term) else 1
    callee, _ = tree.as_call(statement.term)
    name = callee.owner if isinstance(callee, tree.Index) else callee
    machine = scope.actor and scope.actor.machine
    return 2 if machine and isinstance(name, Name) and name.name == machine.name else 1


def _is_new(scope: Scope, term: Term) -> bool:
    return isinstance(term, Name) and term.name not in scope.names and not evaluation.is_global(scope, term)


def _link(scope: Scope, target: Term, term: Term) -> None:
    if isinstance(target, TupleTerm) or _is_new(scope, target):
        far = scope.port_types_at(target.name) if isinstance(target, Name) else ()
        wanted = far[0] if far and not gives(far[0]) else None
        assign(scope, target, evaluation.value(scope, term, wanted), term.place)
    else:
        left = evaluation.value(scope, target)
        _connect(
            scope, left, target.place, evaluation.value(scope, term, _wanted_by(scope, left)), term.place
        )


def _connect(scope: Scope, one: Value, at: Place, other: Value, place: Place, role: Role = "plain") -> None:
    if isinstance(one, Data) and isinstance(other, Data):
        raise refusal(
            [at, place], "E-PORT-01", "both sides of this `=` are data", "to compare them, write `==`"
        )
    ends = (
        messages.end_of(scope, one, at, _wanted_by(scope, other), role),
        messages.end_of(scope, other, place, _wanted_by(scope, one)),
    )
    scope.body.link(*ends)


def _wanted_by(scope: Scope, value: Value) -> Type | None:
    """The type of the port at the far end of a wire."""
    return cells.dual(scope.type_of(value, sending=True)) if isinstance(value, Wire) else None


def _named(scope: Scope, value: Value, name: str, at: Place, place: Place) -> Value:
    """Data may be used any number of times, even if it has still to arrive."""
    if isinstance(value, Data) and not value.reads:
        return value
    scope.need_cells()
    wire, is_data = as_wire(scope, value, place), isinstance(value, Data)
    origin = scope.wiring.use(wire, place)
    return scope.wiring.add(
        Wire(name, at, origin, wire.type, "", is_data or wire.adapts, is_data, wire.adapts)
    )


def _copy(scope: Scope, statement: Statement) -> None:
    original = evaluation.value(scope, statement.term)
    copies: Sequence[Value] = [original] * len(statement.copies)
    if isinstance(original, Wire) or original.reads:
        wire = as_wire(scope, original, statement.term.place)
        type_ = scope.type_of(wire)
        results = [scope.result(name.place, type_, adapts=wire.adapts) for name in statement.copies]
        source = scope.wiring.use(wire, statement.term.place)
        scope.wiring.copy(source, [segment for segment, _ in results], statement.place, scope.node)
        copies = [copy for _, copy in results]
    for name, copy in zip(statement.copies, copies, strict=True):
        assign(scope, name, copy, name.place)


def unpack(scope: Scope, whole: Segment, size: int, place: Place) -> list[Segment]:
    """A generated agent waits for the tuple."""
    output = scope.unit.output
    name = scope.fresh_name("tuple")
    parts = [f"x{number + 1}" for number in range(size)]
    output.declare(name, document.Agent(("p", *parts)), place)
    output.forwardings[name] = Forwarding(range(size))
    rule = output.rule(Side(name, parts, ""), Side("Tuple", parts, ""), place, implicit=True)
    body = Body(rule.boundary)
    for part in range(size):
        body.link(part, size + part)
    rule.cases.append(CaseDraft(body, place))
    segments = [scope.body.segment() for _ in parts]
    scope.cell(name, [whole, *segments], place)
    return segments


def _take_apart(scope: Scope, pattern: TupleTerm, whole: Wire, place: Place) -> None:
    size, port = len(pattern.items), scope.type_of(whole)
    given = scope.symbols.traffic(port).messages.get("Tuple")
    if given and len(given.ports) != size:
        message = f"there are {size} names here for a tuple of {len(given.ports)} parts"
        raise refusal([pattern.place, place], "E-PORT-01", message, "give each part a name, or `_`")
    segments = unpack(scope, scope.wiring.use(whole, place), size, pattern.place)
    results = [
        scope.wiring.add(Wire("", pattern.place, segment, type_, adapts=_is_answer(type_)))
        for segment, type_ in zip(segments, built_ins.parts_of(scope.symbols, port, size), strict=True)
    ]
    for item, wire in zip(pattern.items, results, strict=True):
        assign(scope, item, wire, item.place)


def _is_answer(port: Type | None) -> bool:
    written = port and port.payload and port.payload.shape.written
    return bool(written and written.form == "response")


def _port_types(scope: Scope, statements: Sequence[Statement]) -> Mapping[str, list[Type]]:
    found = defaultdict(list)
    waiting = [term for each in statements for term in (each.term, each.other) if term]
    for term in waiting:
        waiting += tree.parts(term)
        with suppress(CheckError):  # it is raised again when the cell is built
            if isinstance(term, Call) and (made := cells.instance(scope, term.callee)):
                signature = made.signature
                for port, given in signature.match(term.arguments, term.place).items():
                    if isinstance(given, Name) and port in signature.types:
                        found[given.name].append(signature.types[port])
    return found
