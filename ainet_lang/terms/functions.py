"""Terms whose cells are built later or not at all: `if`, `fn` and `let`.

A function is a cell that holds what it captures, and its body is a rule. So copying one never copies
an unfinished computation, and no two Dups meet.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir import document
from ainet_semantics.ir.source import Place
from ainet_types.types.messages import APPLY
from ainet_types.types.sessions import Type

from ..emitting.bodies import Segment, distinct
from ..emitting.output import CaseDraft, Forwarding, RuleDraft, Side
from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import PLAIN, match
from ..syntax import tree
from ..syntax.tree import Argument, Call, Conditional, Function, LetDeclaration, Term
from . import evaluation, messages, statements, values
from .scope import SAME_STATE, NeedsCells, Scope
from .suspensions import KEPT, Keeping, Suspension
from .values import Data, Value

_APPLY_PORTS = ("argument", "result")
_LARGEST_COPIED = 200  # a larger argument is computed once, or nested calls would double in size


class _Capture:
    """The names that terms take from the body around them into a generated rule."""

    def __init__(self, scope: Scope, terms: Iterable[Term], keeping: Keeping) -> None:
        self._scope, self._keeping = scope, keeping
        self._values: dict[str, Value] = {}
        self._places: dict[str, Place] = {}
        for name in (name for term in terms for name in tree.free_names(term)):
            scope.unit.output.spend(1, name.place)
            key = SAME_STATE if name.name == tree.WILDCARD else name.name
            if key in scope.names or (scope.is_open and not scope.symbols.is_declared(name.name)):
                found = scope.names[key] if key in scope.names else evaluation.look_up(scope, name)
                assert found is not None
                self._values[key] = found
                self._places.setdefault(key, name.place)
            elif key in scope.symbols.effects and scope.is_net:
                self._values[key], self._places[key] = (
                    self._values.get(key) or evaluation.capability(scope, name),
                    name.place,
                )
        self._held = {
            name: each
            for name, each in self._values.items()
            if isinstance(each, Wire) and each not in keeping.arrivals
        }
        self._types = {name: scope.type_of(wire) for name, wire in self._held.items()}

    @property
    def data(self) -> list[Data]:
        return [each for each in self._values.values() if isinstance(each, Data)]

    def held(self) -> list[tuple[str, Segment]]:
        return [(name, _lend(self._scope, wire, self._places[name])) for name, wire in self._held.items()]

    def scope_in(self, rule: RuleDraft) -> Scope:
        """The first ports of the rule's boundary are those that are held."""
        outer = self._scope
        scope = Scope.of(outer.unit, outer.owner, rule.boundary)
        scope.actor, scope.inlining, scope.node = outer.actor, outer.inlining, outer.node
        for segment, (name, wire) in enumerate(self._held.items()):
            inner = Wire(
                name,
                self._places[name],
                segment,
                self._types[name],
                wire.port,
                wire.may_copy,
                True,
                wire.adapts,
            )
            scope.names[name] = scope.wiring.add(inner)
        for name, each in self._values.items():
            if isinstance(each, Data):
                scope.names[name] = each._replace(expression=self._keeping.moved(each.expression))
            elif name not in self._held:
                assert isinstance(self._keeping, Suspension)
                carrier = self._keeping.carrier(each)
                scope.names[name] = Data(
                    self._keeping.arrivals[each], carrier=None if carrier == PLAIN else carrier
                )
        return scope


def conditional(scope: Scope, term: Conditional, wanted: Type | None, is_statement: bool) -> Value | None:
    """Only the branch that is taken is built."""
    condition = evaluation.data(scope, term.condition)
    if not is_statement and (chosen := _choice_of_data(scope, term, condition, wanted)):
        return chosen
    reads = condition.reads
    if not reads:
        segment, ready = scope.result(term.place)
        scope.cell(PLAIN.agent, [segment], term.place, {"value": None})
        reads = {ready: term.place}
    waiting = Suspension(scope, reads, term.place)
    branches = (term.then, term.otherwise)
    capture = _Capture(scope, branches, waiting)
    waiting.keep_variables(each.expression for each in (condition, *capture.data))
    held = capture.held()
    result = None
    if not is_statement:
        segment, result = scope.result(term.place, wanted)
        held.append(("result", segment))
    rule = waiting.start("if", held, Forwarding([len(held) - 1] if result else []))

    def finish() -> None:
        for branch, when in zip(branches, (waiting.moved(condition.expression), True), strict=True):
            inner = capture.scope_in(rule)
            if result:
                inner.body.link(len(held) - 1, messages.end(inner, branch, wanted))
            else:
                statements.perform(inner, branch)
            rule.cases.append(CaseDraft(inner.finish(), branch.place, when, term.condition.place))

    scope.unit.output.unfinished.append((rule, finish))
    return result


def closure(scope: Scope, term: Function, wanted: Type | None, name: str = "") -> Wire:
    scope.need_cells()
    output, keeping = scope.unit.output, Keeping()
    capture = _Capture(scope, [term], keeping)
    keeping.keep_variables(each.expression for each in capture.data)
    held = capture.held()
    name = name or output.fresh_name(scope.owner, "fn")
    ports = distinct(["p", *(each for each, _ in held)])
    segment, result = scope.result(term.place, wanted)
    scope.cell(name, [segment, *(each for _, each in held)], term.place, keeping.fields)
    if name in output.agents:
        return result
    output.declare(name, document.Agent(tuple(ports), tuple(keeping.fields)), term.place)
    messages.declare(scope.unit, APPLY, _APPLY_PORTS, term.place)
    rule = output.rule(Side(name, ports[1:], KEPT), Side(APPLY, _APPLY_PORTS, ""), term.place)
    takes, gives = _sides(scope, wanted)
    parameter, written, _ = term.parameter

    def finish() -> None:
        inner = capture.scope_in(rule)
        type_ = scope.symbols.port(written) if written else takes
        argument = Wire(parameter.name, parameter.place, len(held), type_, may_copy=True, may_drop=True)
        inner.wiring.add(argument)
        if parameter.name != tree.WILDCARD:
            inner.names[parameter.name] = argument
        inner.body.link(len(held) + 1, messages.end(inner, term.body, gives))
        rule.cases.append(CaseDraft(inner.finish(), term.body.place))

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
        segment, result = scope.result(place, gives)
        messages.declare(scope.unit, APPLY, _APPLY_PORTS, place)
        scope.cell(
            APPLY, [scope.wiring.use(function, place), messages.end(scope, term, takes), segment], place
        )
        function = result
    return function


def inline(
    scope: Scope, let: LetDeclaration, call: Call, wanted: Type | None, is_statement: bool
) -> Value | None:
    """A `let` is written out where it is used. Inside itself, or with too few arguments, it is a function."""
    name, count = let.name.name, len(let.parameters)
    inner = replace(scope, names={}, is_open=False, inlining=scope.inlining | {name})
    recurs = name in scope.inlining or let.is_recursive
    if recurs and not count:
        fix = "give it a parameter, or write it as an agent with rules"
        raise refusal(call.place, "E-TERM-01", f"{quote(name)} is defined by itself", fix)
    labels = [label for label, _ in call.arguments if label]
    if recurs or (len(call.arguments) < count and not labels):
        function = let.body
        for parameter in reversed(let.parameters):
            function = Function(let.name.place, function.depth + 1, parameter, function)
        assert isinstance(function, Function)
        shared = replace(inner, owner=name, inlining=frozenset([name]), actor=None, is_net=False)
        made = closure(shared, function, None, name)
        return apply(scope, made, [Argument(None, each) for each in _in_order(let, call)], call.place)
    terms = _in_order(let, call)
    for (named, written, _), term in zip(let.parameters, terms, strict=False):
        type_ = scope.symbols.port(written) if written else None
        argument = evaluation.value(scope, term, type_)
        inner.names[named.name] = _shared(scope, argument, named.name, term, type_)
    if not terms[count:]:
        return evaluation.evaluate(inner, let.body, wanted, is_statement=is_statement)
    return apply(scope, evaluation.value(inner, let.body), call.arguments[count:], call.place)


def _in_order(let: LetDeclaration, call: Call) -> Sequence[Term]:
    if not any(label for label, _ in call.arguments):
        return [term for _, term in call.arguments]
    names = [each.name.name for each in let.parameters]
    return list(match(let.name.name, names, call.arguments, call.place).values())


def _shared(scope: Scope, value: Value, name: str, term: Term, type_: Type | None) -> Value:
    """An argument that the body may use any number of times."""
    if (
        isinstance(value, Data)
        and not value.reads
        and (value.size <= _LARGEST_COPIED or scope.unit.data_only)
    ):
        return value
    if isinstance(value, Wire) and value.may_copy and value.may_drop:
        return value
    scope.need_cells()
    wire = statements.as_wire(scope, value, term.place)
    known = scope.type_of(wire) or type_
    return scope.wiring.add(
        Wire(name, term.place, _lend(scope, wire, term.place), known, "", True, True, wire.adapts)
    )


def _choice_of_data(scope: Scope, term: Conditional, condition: Data, wanted: Type | None) -> Data | None:
    try:
        with scope.data_only():
            branches = [evaluation.value(scope, each, wanted) for each in (term.then, term.otherwise)]
    except NeedsCells:
        return None
    then, otherwise = (
        values.reading(each, term.place) if isinstance(each, Wire) else each for each in branches
    )
    if not values.all_reads([then, otherwise]).keys() <= condition.reads.keys():
        return None
    if then.carrier != otherwise.carrier and (then.insists or otherwise.insists) and not scope.unit.data_only:
        return None
    chosen = values.operation("if", [condition, then, otherwise], term.place)
    return (
        chosen._replace(carrier=then.carrier, insists=then.insists)
        if then.carrier == otherwise.carrier
        else chosen
    )


def _lend(scope: Scope, wire: Wire, place: Place) -> Segment:
    """A capability is copied for the borrower, as a call would give it back."""
    if not (wire.type and wire.type.capability and wire.name):
        return scope.wiring.use(wire, place)
    _, taken, left = scope.wiring.step(wire, place, wire.type)
    assert left is not None
    scope.wiring.copy(taken, [lent := scope.body.segment(), left], place, scope.node)
    return lent


def _sides(scope: Scope, function: Type | None) -> tuple[Type | None, Type | None]:
    """The ports by which one has its argument and its result."""
    use = scope.symbols.traffic(function).messages.get(APPLY)
    return (use.ports["argument"], use.ports["result"].dual) if use else (None, None)
