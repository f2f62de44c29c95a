"""`fn` and `let`.

A function is a cell that holds what it captures, and its body is a rule. So copying one never copies
an unfinished computation, and no two Dups meet.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir import document
from ainet_semantics.ir.source import Place
from ainet_types.notation.syntax import Written
from ainet_types.types.messages import APPLY, CONTINUES, gives
from ainet_types.types.sessions import Type

from ..emitting.bodies import distinct
from ..emitting.output import CaseDraft, Forwarding, Side
from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import PLAIN, match
from ..names.symbols import LIBRARY
from ..syntax import tree
from ..syntax.tree import Argument, Call, Function, LetDeclaration
from . import evaluation, messages, statements, suspensions, values
from .captures import Capture
from .marks import Promised
from .performers import OfAgent, Performer
from .scope import Scope
from .suspensions import KEPT, Keeping
from .values import Data, Value

_APPLY_PORTS = ("argument", "result")
_LARGEST_COPIED = 200  # a larger argument is computed once, or nested calls would double in size


class _Recursion(NamedTuple):
    """The agent for one use of a recursive `let`. What that use gives as data, it keeps in fields."""

    agent: str
    ports: Mapping[str, Type | None]
    result: Type | None
    has_result: bool


def closure(scope: Scope, term: Function, wanted: Type | None) -> Wire:
    scope.need_cells()
    output, keeping = scope.unit.output, Keeping(scope)
    capture = Capture(scope, tree.mentions(term), keeping)
    keeping.keep_variables(each.expression for each in capture.data)
    held, name = capture.held, scope.fresh_name("fn")
    ports = distinct(["p", *(each for each, _ in held)])
    segment, result = scope.result(term.place, wanted)
    scope.cell(name, [segment, *(each for _, each in held)], term.place, keeping.fields)
    output.declare(name, document.Agent(tuple(ports), tuple(keeping.fields)), term.place)
    messages.declare(scope.unit, APPLY, _APPLY_PORTS, term.place)
    rule = output.rule(Side(name, ports[1:], KEPT), Side(APPLY, _APPLY_PORTS, ""), term.place, implicit=True)
    takes, gives = _sides(scope, wanted)
    parameter, written, *_ = term.parameter

    def finish() -> None:
        inner = capture.scope_in(rule)
        type_ = scope.symbols.port(written) if written else takes
        argument = Wire(parameter.name, parameter.place, len(held), type_, may_copy=True, may_drop=True)
        argument.adapts = messages.takes_anything(scope, type_)
        inner.wiring.add(argument)
        if parameter.name != tree.WILDCARD:
            inner.names[parameter.name] = argument
        inner.body.link(len(held) + 1, messages.end(inner, term.body, gives))
        rule.cases.append(CaseDraft(inner.finish(), term.body.place, names=inner.source_names()))

    output.unfinished.append((rule, finish))
    return result


def apply(scope: Scope, function: Value, arguments: Sequence[Argument], place: Place) -> Value:
    for label, term in arguments:
        if not isinstance(function, Wire):
            raise refusal(place, "E-TYPE-02", "this is data, not a function", "remove the brackets after it")
        if label:
            raise refusal(
                label.place, "E-CELL-03", "this function's arguments have no names", "remove the name"
            )
        takes, gives = _sides(scope, scope.type_of(function))
        segment, result = scope.result(place, gives, adapts=messages.takes_anything(scope, gives))
        messages.declare(scope.unit, APPLY, _APPLY_PORTS, place)
        scope.cell(
            APPLY, [scope.wiring.use(function, place), messages.end(scope, term, takes), segment], place
        )
        function = result
    return function


def inline(
    scope: Scope, let: LetDeclaration, call: Call, wanted: Type | None, is_statement: bool
) -> Value | None:
    """A `let` is written out at each use. With too few arguments, it is a function of the rest."""
    in_library = let is not scope.symbols.lets.get(let.name.name)
    key, count = LIBRARY * in_library + let.name.name, len(let.parameters)
    recurs = key in scope.inlining or let.is_recursive
    if recurs and not count:
        fix = "give it a parameter, or write it as an agent with rules"
        raise refusal(call.place, "E-TERM-01", f"{quote(let.name.name)} is defined by itself", fix)
    required = [each for each in let.parameters if each.default is None]
    if (
        len(call.arguments) < len(required)
        and not any(label for label, _ in call.arguments)
        and not in_library
    ):
        return closure(scope, tree.taking_more(call, required[len(call.arguments) :]), wanted)
    inner = replace(scope, names={}, is_open=False, in_library=in_library, port_types_at=lambda _: ())
    inner.inlining = {**scope.inlining, key: scope.inlining.get(key)}
    if isinstance(call.callee, OfAgent):
        inner.performer = Performer(call.callee.agent)

    def placed(term: tree.Term) -> tree.Term:
        """The library's cells and errors belong to the user's line."""
        return tree.moved(term, call.place) if in_library else term

    names = [each.name.name for each in let.parameters]
    optional = [each.name.name for each in let.parameters if each.default]
    given = match(let.name.name, names, call.arguments[:count], call.place, optional)
    arguments: dict[str, Value] = {}
    for name, written, _, default in let.parameters:
        type_ = scope.symbols.port(written) if written and not isinstance(name, Promised) else None
        term = given.get(name.name) or placed(default or name)
        arguments[name.name] = evaluation.value(scope if name.name in given else inner, term, type_)
        if not recurs:
            inner.names[name.name] = _shared(scope, arguments[name.name], name.name, term.place, type_)
            if written and not in_library:
                _hold_to_type(scope, inner.names[name.name], written, term.place)
    more = call.arguments[count:]
    body, wanted, is_statement = placed(let.body), None if more else wanted, is_statement and not more
    made: Value | None = (
        _recur(inner, key, let, body, arguments, wanted, is_statement, call.place)
        if recurs
        else evaluation.evaluate(inner, body, wanted, is_statement=is_statement)
    )
    return apply(scope, made, more, call.place) if more and made is not None else made


def _hold_to_type(scope: Scope, value: Value, written: Written, place: Place) -> None:
    """Types are checked on the IR, so the value goes in the typed field of a cell that is erased at once."""
    symbols = scope.symbols
    if not (symbols.port(written) and symbols.definitions.is_data(written)):
        return
    if scope.unit.data_only or str(written) == "Any":
        return
    name = scope.fresh_name("typed")
    agent = document.Agent(("p",), ("value",), data_types={"value": str(written)})
    scope.unit.output.declare(name, agent, place)
    data = values.reading(value, place) if isinstance(value, Wire) else value
    suspensions.cell(scope, name, [scope.erased(place)], {"value": (data, place)}, place, Forwarding([]))


def _recur(
    scope: Scope,
    key: str,
    let: LetDeclaration,
    body: tree.Term,
    arguments: Mapping[str, Value],
    wanted: Type | None,
    is_statement: bool,
    place: Place,
) -> Wire | None:
    scope.need_cells()
    recursion = scope.inlining[key] or _start(scope, key, let, body, arguments, wanted, is_statement, place)
    if is_statement == recursion.has_result:
        message = f"{quote(let.name.name)} is used both for a value and as a statement"
        raise refusal(
            place, "E-TERM-01", message, "use it in one way; `drop(...)` takes a value that is not needed"
        )
    segments = [scope.wiring.use(messages.at_once(scope, place), place)]
    for name, port in recursion.ports.items():
        given = arguments[name]
        is_lent = isinstance(given, Wire) and given.name and port and port.capability
        segments.append(
            scope.wiring.lend(given, place)
            if isinstance(given, Wire) and is_lent
            else messages.end_of(scope, given, place, port)
        )
    data = {
        name: (values.reading(each, place) if isinstance(each, Wire) else each, place)
        for name, each in arguments.items()
        if name not in recursion.ports
    }
    result = None
    if recursion.has_result:
        segment, result = scope.result(
            place, recursion.result, adapts=messages.takes_anything(scope, recursion.result)
        )
        segments.append(segment)
    suspensions.cell(
        scope, recursion.agent, segments, data, place, Forwarding([len(segments) - 1] if result else [])
    )
    return result


def _start(
    scope: Scope,
    key: str,
    let: LetDeclaration,
    body: tree.Term,
    arguments: Mapping[str, Value],
    wanted: Type | None,
    is_statement: bool,
    place: Place,
) -> _Recursion:
    output = scope.unit.output
    declared = {
        name.name: scope.symbols.port(written) if written else None for name, written, *_ in let.parameters
    }
    wires = {name: each for name, each in arguments.items() if isinstance(each, Wire)}
    ports = {name: declared[name] or _general(scope, scope.type_of(wire)) for name, wire in wires.items()}
    fields = {name: each for name, each in arguments.items() if isinstance(each, Data)}
    recursion = _Recursion(scope.fresh_name("step", let.name.name), ports, wanted, not is_statement)
    names = distinct(["go", *ports, *["result"] * recursion.has_result])
    output.declare(recursion.agent, document.Agent(tuple(names), tuple(fields)), place)
    rule = output.rule(
        Side(recursion.agent, names[1:], KEPT), Side(PLAIN.agent, (), ""), place, implicit=True
    )

    def finish() -> None:
        inner = Scope.of(scope.unit, let.name.name, rule.boundary)
        inner.inlining, inner.in_library, inner.node = (
            {**scope.inlining, key: recursion},
            scope.in_library,
            scope.node,
        )
        inner.performer = scope.performer
        for segment, (name, port) in enumerate(ports.items()):
            wire = Wire(name, place, segment, port, "", not (port and gives(port)), True, wires[name].adapts)
            wire.is_ambient = name in scope.symbols.effects
            inner.names[name] = inner.wiring.add(wire)
        inner.names |= {
            name: values.variable(f"{KEPT}.{name}", each.carrier) for name, each in fields.items()
        }
        if recursion.has_result:
            inner.body.link(len(ports), messages.end(inner, body, wanted))
        else:
            statements.perform(inner, body)
        rule.cases.append(CaseDraft(inner.finish(), body.place, names=inner.source_names()))

    output.unfinished.append((rule, finish))
    return recursion


def _general(scope: Scope, port: Type | None) -> Type | None:
    """A later call may give another variant than the first."""
    return None if port and port.payload and port.payload.kind == "cell" else port


def _shared(scope: Scope, value: Value, name: str, place: Place, declared: Type | None) -> Value:
    """An argument that the body may use any number of times. A port stays itself, to keep its turns."""
    if (
        isinstance(value, Data)
        and not value.reads
        and (value.size <= _LARGEST_COPIED or scope.unit.data_only)
    ):
        return value
    if isinstance(value, Wire) and value.name:
        port = scope.type_of(value)
        first = scope.symbols.traffic(port).first
        if port and port.capability:
            value.may_copy = value.may_drop = True
        if (value.may_copy and value.may_drop) or (
            port and first and (gives(port) or first.agent.endswith(CONTINUES))
        ):
            return value
    scope.need_cells()
    wire = statements.as_wire(scope, value, place)
    port = _general(scope, scope.type_of(wire)) or declared
    shared = Wire(name, place, scope.wiring.use(wire, place), port, "", True, True, wire.adapts)
    shared.is_ambient = name in scope.symbols.effects
    return scope.wiring.add(shared)


def _sides(scope: Scope, function: Type | None) -> tuple[Type | None, Type | None]:
    """The ports by which one has its argument and its result."""
    use = scope.symbols.traffic(function).messages.get(APPLY)
    return (use.ports["argument"], use.ports["result"].dual) if use else (None, None)
