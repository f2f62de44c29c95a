"""Cells of the program's own agents and variants."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote
from ainet_semantics.ir.agents import CANCEL, SCOPE
from ainet_semantics.ir.costs import Policy
from ainet_semantics.ir.source import Place
from ainet_types.types.messages import as_input, emits
from ainet_types.types.sessions import END, NEXT, Shape, Type

from ..emitting.bodies import Segment
from ..emitting.output import Forwarding
from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import Machine, Signature, match
from ..syntax import tree
from ..syntax.tree import Call, Name, Term
from . import evaluation, messages, statements, suspensions, values
from .scope import SAME_STATE, Scope
from .values import Data


class Instance(NamedTuple):
    signature: Signature
    state: Term | None = None  # what stands in the square brackets


def instance(scope: Scope, callee: Term) -> Instance | None:
    name = callee.owner if isinstance(callee, tree.Index) else callee
    if not isinstance(name, Name) or name.name in scope.names:
        return None
    machine, agent = scope.symbols.machines.get(name.name), scope.symbols.agents.get(name.name)
    if not isinstance(callee, tree.Index):
        signature = machine.start if machine else agent
        return Instance(signature) if signature else None
    if agent:
        raise refusal(
            callee.index.place, "E-STATE-02", f"{quote(agent.name)} has no states", "remove the brackets"
        )
    if machine and tree.is_wildcard(callee.index) and scope.actor and scope.actor.machine is machine:
        return Instance(scope.actor, callee.index)
    return Instance(state_of(machine, callee.index), callee.index) if machine else None


def state_of(machine: Machine, written: Term) -> Signature:
    name, _ = tree.as_call(written)
    if isinstance(name, Name) and name.name in machine.states:
        return machine.states[name.name]
    spelled = tree.spelling(name)
    fix = did_you_mean(spelled, machine.states, f"its states are {listing(machine.states)}")
    raise refusal(name.place, "E-STATE-02", f"{quote(machine.name)} has no state {quote(spelled)}", fix)


def create(scope: Scope, made: Instance, call: Call) -> Wire | None:
    scope.need_cells()
    signature = made.signature
    given = signature.match(call.arguments, call.place)
    fields = {each.name: given.pop(each.name) for each in signature.members if not each.is_port}
    data = {name: (evaluation.data(scope, term), term.place) for name, term in fields.items()}
    data |= _state_data(scope, made, call.place)
    if signature.is_terminal:
        _vanish(scope, signature, given, data, call.place)
        return None
    is_successor = bool(signature.machine and scope.actor and scope.actor.machine is signature.machine)
    if is_successor and signature.settled is None:
        settle(signature, _types_left(scope, signature, given))
        scope.unit.newly_settled.append(signature)
    segments, result = [], None
    for port in signature.ports:
        type_ = signature.types.get(port)
        if port in given:
            segments.append(messages.end(scope, given[port], type_, "successor" if is_successor else "plain"))
        else:
            segment, result = scope.result(
                call.place, _own_type(signature) if signature.is_variant else dual(type_)
            )
            segments.append(segment)
    if not (scope.actor and signature.declaration and scope.actor.declaration is signature.declaration):
        _hold_to_budget(scope, signature, segments, call.place)
    _place(scope, signature, segments, data, call.place)
    return result


def dual(port: Type | None) -> Type | None:
    return port.dual if port else None


def settle(state: Signature, left: Mapping[str, Type] = {}) -> None:
    """Fix the types of a state's ports, from those that the transition into it leaves."""
    if state.settled is not None:
        return
    types = {**state.declared, **left}
    principal = state.ports[0]
    if declared := state.declared.get(principal):
        is_first = state.machine is None or state is state.machine.start
        now = declared if is_first else left.get(principal)
        if not now or not now.is_typed or not (is_first or _is_conversation(now)):
            now = state.listens_to or now
        types.pop(principal)
        types |= {principal: now} if now else {}
    state.settled = types


def numeral(scope: Scope, term: tree.Literal, wanted: Type | None) -> Wire | None:
    """`3` is `S(S(S(Z)))` where such cells are wanted."""
    if type(term.value) is not int or term.value < 0 or not (shape := _linked(scope, wanted, 1)):
        return None
    scope.unit.output.spend(term.value, term.place)
    return _link_up(scope, shape, [None] * term.value, term.place, wanted)


def chain(scope: Scope, term: tree.ListTerm, wanted: Type | None) -> Wire | None:
    """`[1, 2]` is `Cons(1, Cons(2, Nil))` where such cells are wanted."""
    shape = _linked(scope, wanted, 2)
    return _link_up(scope, shape, term.items, term.place, wanted) if shape else None


def _linked(scope: Scope, wanted: Type | None, members: int) -> tuple[Signature, Signature] | None:
    """The empty variant and the link, if those are all that the port takes."""
    options = scope.symbols.traffic(wanted).messages.values() if wanted and not emits(wanted) else []
    if len(options) != 2 or not all(each.declared for each in options):
        return None
    empty, link = sorted(
        (scope.symbols.agents[each.agent] for each in options), key=lambda each: len(each.members)
    )
    fits = not empty.members and len(link.members) == members and link.members[-1].is_port
    return (empty, link) if fits and empty.is_variant and link.is_variant else None


def _link_up(
    scope: Scope,
    shape: tuple[Signature, Signature],
    items: Sequence[Term | None],
    place: Place,
    wanted: Type | None,
) -> Wire:
    empty, link = shape
    head = link.members[0]
    segment, result = scope.result(place, wanted)
    for item in items:
        tail = scope.body.segment()
        if item and head.is_port:
            _place(
                scope,
                link,
                [segment, messages.end(scope, item, link.types.get(head.name)), tail],
                {},
                item.place,
            )
        elif item:
            _place(
                scope,
                link,
                [segment, tail],
                {head.name: (evaluation.data(scope, item), item.place)},
                item.place,
            )
        else:
            _place(scope, link, [segment, tail], {}, place)
        segment = tail
    _place(scope, empty, [segment], {}, place)
    return result


def _place(
    scope: Scope,
    signature: Signature,
    segments: list[Segment],
    data: Mapping[str, tuple[Data, Place]],
    place: Place,
) -> None:
    if scope.node is None and signature.declaration and signature.declaration.node is not None:
        scope = replace(scope, node=signature.declaration.node)
    outputs = [0] if signature.is_variant else list(map(signature.ports.index, signature.outputs))
    hears = [
        CANCEL.name in scope.symbols.traffic(signature.types.get(port)).messages for port in signature.ports
    ]
    ports = ["cancel" if cancels else port for port, cancels in zip(signature.ports, hears, strict=True)]
    suspensions.cell(scope, signature.name, segments, data, place, Forwarding(outputs), ports=ports)


def _hold_to_budget(scope: Scope, signature: Signature, segments: list[Segment], place: Place) -> None:
    """All the agent's capabilities pass through one new scope."""
    budget = signature.declaration and signature.declaration.budget
    held = [
        index
        for index, port in enumerate(signature.ports)
        if port in signature.types and signature.types[port].capability
    ]
    if not budget or not budget.limits or not held:
        return
    constants = Scope.of(scope.unit, "")
    with constants.requiring_data(budget.place, "a limit"):
        limits = {
            key: evaluation.data(constants, term)
            for key, term in budget.limits.items()
            if key in Policy._fields
        }
    outer, inner = scope.body.segment(), scope.body.segment()
    policy = {"policy": values.record_of(limits, place).expression}
    scope.cell(SCOPE.name, [outer, inner, scope.erased(place)], place, policy, {"policy": budget.place})
    scope.cell("Tuple", [outer, *(segments[index] for index in held)], place)
    for index, segment in zip(held, statements.unpack(scope, inner, len(held), place), strict=True):
        segments[index] = segment


def _state_data(scope: Scope, made: Instance, place: Place) -> dict[str, tuple[Data, Place]]:
    names = [each.name for each in made.signature.state_fields]
    if made.state and tree.is_wildcard(made.state):
        same = scope.names.get(SAME_STATE)
        if not isinstance(same, Data):
            raise refusal(
                made.state.place, "E-STATE-02", "there is no state here for `_` to keep", "name one"
            )
        return {name: (values.field_of(same, name, place), place) for name in names}
    arguments = tree.as_call(made.state)[1] if made.state else ()
    given = match(made.signature.name, names, arguments, made.state.place if made.state else place)
    return {name: (evaluation.data(scope, term), term.place) for name, term in given.items()}


def _vanish(
    scope: Scope,
    state: Signature,
    given: Mapping[str, Term],
    data: Mapping[str, tuple[Data, Place]],
    place: Place,
) -> None:
    """A state with no rules erases whatever the other cells have left to it."""
    if len(given) < len(state.ports):
        message = f"{quote(state.name)} has no rules, so it gives no result"
        raise refusal(place, "E-STATE-01", message, "add a rule for this state")
    for wire, at in values.all_reads(each for each, _ in data.values()).items():
        scope.body.erase(scope.wiring.use(wire, at), at, scope.node)
    for port, term in given.items():
        held = evaluation.value(scope, term)
        if not isinstance(held, Wire):
            continue
        if (
            port == state.ports[0]
            and held.origin is not None
            and not held.port
            and not tree.is_wildcard(term)
        ):
            message = f"something is sent to {quote(state.name)}, which has no rules"
            fix = f"add a rule for {state.name}; a state with none is terminal, and vanishes"
            raise refusal(
                [term.place, held.place], "E-STATE-01", message, fix, ports=(f"{state.name}.{port}",)
            )
        held.may_drop = True


def _types_left(scope: Scope, state: Signature, given: Mapping[str, Term]) -> dict[str, Type]:
    left = {}
    for port, term in given.items():
        wire = scope.names.get(term.name) if isinstance(term, Name) else None
        if (
            isinstance(wire, Wire)
            and wire.type
            and not suspensions.is_partly_known(wire.type)
            and (port == state.ports[0] or wire.port.endswith(f".{port}"))
        ):
            left[port] = END if wire.is_awaited else wire.type
    return left


def _is_conversation(port: Type) -> bool:
    return port.kind != "end" and (port.payload is None or port.parts[NEXT].kind != "end")


def _own_type(variant: Signature) -> Type:
    return as_input(Type(Shape("cell", variant.name)))
