"""Putting a value on a wire: at a port, by `Send`, or as the input of a call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ainet_semantics.files.diagnostics import CheckError, did_you_mean, listing, quote
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import REQUEST
from ainet_semantics.ir.source import Place
from ainet_types.notation.parsing import written
from ainet_types.types.data import ANY, TAG, Record, fits
from ainet_types.types.messages import CONTINUES, DELEGATE, LABEL_PREFIX, Constructor, emits
from ainet_types.types.sessions import END, NEXT, Type, head

from ..emitting.bodies import Segment
from ..emitting.output import Forwarding
from ..emitting.wires import Role, Wire
from ..errors import refusal
from ..names.signatures import PLAIN, DataConstructor, Traffic, match
from ..syntax import tree
from ..syntax.tree import Argument, Call, Term
from . import evaluation, statements, suspensions, values
from .scope import Scope, Unit
from .values import Data, Value

_REPLY, _CANCEL = "reply", "cancel"


def end(scope: Scope, term: Term, wanted: Type | None, role: Role = "plain") -> Segment:
    """The segment by which a port of the type `wanted` is connected to a term."""
    return end_of(scope, evaluation.value(scope, term, wanted), term.place, wanted, role)


def end_of(scope: Scope, value: Value, place: Place, wanted: Type | None, role: Role = "plain") -> Segment:
    scope.need_cells()
    if isinstance(value, Wire):
        if not _is_renamed(scope, value, wanted):
            return scope.wiring.use(value, place, role, wanted)
        value = values.reading(value, place)
    segment = scope.body.segment(place=place)
    _message(scope, value, [segment], wanted, place)
    return segment


def declare(unit: Unit, agent: str, ports: Sequence[str], place: Place) -> None:
    """An agent that only carries a message is declared where it is first needed."""
    if agent in unit.output.agents:
        return
    name = agent.removesuffix(CONTINUES)
    carrier = unit.symbols.carriers.get(name)
    types: dict[str, str] = {}
    if carrier and carrier.type:
        place = unit.symbols.types[carrier.type].place
        data = unit.symbols.definitions.data(unit.symbols.types[carrier.type])
        fields = data.fields if isinstance(data, Record) else {"value": data}
        types = {field: str(each) for field, each in fields.items()}
    unit.output.declare(
        agent, document.Agent(("p", *ports), carrier.fields if carrier else (), data_types=types), place
    )


def variant(constructor: DataConstructor, fields: Mapping[str, Data], place: Place) -> Data:
    return values.record_of({TAG: Data(constructor.tag), **fields} if constructor.tag else fields, place)


def at_once(scope: Scope, place: Place) -> Wire:
    """A message that is there from the start, to set a generated agent off."""
    segment, wire = scope.result(place)
    scope.cell(PLAIN.agent, [segment], place, {"value": None})
    return wire


def label(scope: Scope, term: tree.Label) -> Wire:
    segment, wire = scope.result(term.place)
    _bare(scope, Constructor(LABEL_PREFIX + term.name), [segment], term.place)
    return wire


def send(scope: Scope, call: Call) -> None:
    scope.need_cells()
    port_term, term = match("Send", ["port", "value"], call.arguments, call.place).values()
    wire = _wire(scope, port_term, "`Send` needs a port here")
    port = _taken_up(scope, wire, term)
    if (
        wire.has_ended
        or port is None
        or not port.is_typed
        or (port.payload and port.payload.kind == "function")
    ):
        taken = scope.wiring.step(wire, port_term.place, END).taken
        scope.body.link(taken, end(scope, term, port.dual if port and port.kind != "end" else None))
        return
    if not emits(port):
        raise _cannot_send(wire, port, port_term.place)
    if port.kind != "choose" and isinstance(term, tree.Label):
        message = f"{quote(wire.name)} {head(port)}, but is sent a label"
        raise refusal(
            term.place, "E-SESSION-01", message, f"send a `{port.payload}`", ports=(wire.port or wire.name,)
        )
    traffic = scope.symbols.traffic(port)
    first = _chosen(wire, port, traffic, term) if port.kind == "choose" else traffic.first
    assert first
    rest = first.ports["next"].dual if first.agent.endswith(CONTINUES) else END
    _, taken, left, _ = scope.wiring.step(wire, port_term.place, rest)
    onward = [] if left is None else [left]
    if port.kind == "choose":
        _bare(scope, first, [taken, *onward], call.place)
    elif first.agent.removesuffix(CONTINUES) == DELEGATE:
        _bare(scope, first, [taken, end(scope, term, first.ports["port"]), *onward], call.place)
    elif onward:
        _message(scope, evaluation.data(scope, term), [taken, *onward], port.dual, term.place)
    else:
        scope.body.link(taken, end(scope, term, port.dual))


def call(scope: Scope, holder: Term, request: Call) -> Wire | None:
    """Without `reply:`, it stands for its answer."""
    scope.need_cells()
    wire = _wire(scope, holder, "only a capability can be called")
    port = _taken_up(scope, wire, request)
    if port is None or port.capability is None:
        what = head(port) if port and port.is_typed else "has no declared effect"
        message = f"{quote(tree.spelling(holder))} {what}, so it cannot be called"
        fix = f"declare the port as `!Effect`, with one of the effects {listing(scope.symbols.effects)}"
        raise refusal(holder.place, "E-EFFECT-01", message, fix, ports=(wire.port or wire.name,))
    wires = {
        label.name: term for label, term in request.arguments if label and label.name in (_REPLY, _CANCEL)
    }
    arguments = [
        each for each in request.arguments if not each.label or wires.get(each.label.name) is not each.term
    ]
    given = _input(scope, port.capability, arguments, request.place)
    _, taken, left, _ = scope.wiring.step(wire, holder.place, port)
    assert left is not None
    answers = scope.symbols.port(written("response", request.place, port.capability))
    result, answer = scope.result(request.place, answers, adapts=True)
    cancel = end(scope, wires[_CANCEL], None) if _CANCEL in wires else scope.erased(request.place)
    data = {"input": (given, request.place)}
    suspensions.cell(
        scope,
        REQUEST.name,
        [taken, result, cancel, left],
        data,
        request.place,
        Forwarding([1], [(0, 3)]),
        ports=REQUEST.ports,
    )
    if _REPLY not in wires:
        return answer
    statements.assign(scope, wires[_REPLY], answer, request.place)
    return None


def _input(scope: Scope, op: str, arguments: Sequence[Argument], place: Place) -> Data:
    if len(arguments) == 1 and arguments[0].label is None:
        return evaluation.data(scope, arguments[0].term)
    declared = scope.symbols.effects[op].input
    wanted = scope.symbols.definitions.data(declared) if declared else ANY
    if not arguments and not isinstance(wanted, Record):
        return Data(None)
    # The checker says which fields are missing.
    names = list(
        wanted.fields if isinstance(wanted, Record) else {each.name: 0 for each, _ in arguments if each}
    )
    given = match(f"{op}.call", names, arguments, place, optional=names)
    return values.record_of({name: evaluation.data(scope, term) for name, term in given.items()}, place)


def _message(
    scope: Scope, data: Data, segments: Sequence[Segment], wanted: Type | None, place: Place
) -> None:
    carrier = data.carrier or PLAIN
    if not data.insists or (carrier.type and takes_anything(scope, wanted)):
        carrier = scope.symbols.traffic(wanted).only_carrier or carrier
    if carrier.is_whole:
        fields = {"value": data}
    else:
        fields = {name: values.field_of(data, name, place) for name in carrier.fields}
        if type(data.expression) is not dict or not {"var", "record"} & data.expression.keys():
            scope.unit.output.spend(data.size * len(fields), place)
    agent = carrier.agent
    if segments[1:] and carrier.agent not in ("Error", "Cancelled"):
        agent += CONTINUES
    elif segments[1:]:  # a failure ends the session
        scope.body.erase(segments[1], place, scope.node)
        segments = segments[:1]
    declare(scope.unit, agent, ["next"] * (len(segments) - 1), place)
    placed = {name: (each, place) for name, each in fields.items()}
    suspensions.cell(scope, agent, segments, placed, place, Forwarding([0]), reads=data.reads)


def _bare(scope: Scope, message: Constructor, segments: Sequence[Segment], place: Place) -> None:
    declare(scope.unit, message.agent, list(message.ports), place)
    scope.cell(message.agent, segments, place)


def takes_anything(scope: Scope, port: Type | None) -> bool:
    taken = scope.symbols.traffic(port).first
    return taken is not None and taken.agent == PLAIN.agent and taken.fields["value"] == ANY


def _is_renamed(scope: Scope, wire: Wire, wanted: Type | None) -> bool:
    """An answer has no name of its own, so it takes that of the type that is wanted, if it fits.

    Where any data is wanted, a name is taken off.
    """
    symbols = scope.symbols
    if takes_anything(scope, wanted):
        sent = symbols.traffic(port := scope.type_of(wire))
        return bool(
            port
            and sent.first
            and sent.first.agent in sent.carriers
            and sent.only_carrier not in (None, PLAIN)
        )
    named = symbols.traffic(wanted).only_carrier if wire.adapts else None
    if named is None or named == PLAIN:
        return False
    given = symbols.traffic(wire.type).first
    data = given.fields.get("value", ANY) if given else ANY
    return fits(data, symbols.definitions.data(symbols.types[named.type]))


def _wire(scope: Scope, term: Term, message: str) -> Wire:
    found = evaluation.value(scope, term)
    if not isinstance(found, Wire):
        raise refusal(
            term.place, "E-PORT-01", f"{message}, but this is data", "name one of the agent's ports"
        )
    return found


def _taken_up(scope: Scope, wire: Wire, first: Term) -> Type | None:
    """If both ends of a new wire receive, its messages go to the one that takes the first and goes on."""
    if wire.origin is not None or wire.steps:
        return wire.type
    callee, _ = tree.as_call(first)
    made = scope.symbols.constructors.get(callee.name) if isinstance(callee, tree.Name) else None

    def suits(port: Type) -> tuple[bool, ...]:
        traffic = scope.symbols.traffic(port)
        return (
            not emits(port),
            (port.kind == "offer") == isinstance(first, tree.Label),
            made is not None and made.carrier.agent in traffic.carriers,
            bool(traffic.first and traffic.first.agent.endswith(CONTINUES)),
        )

    far = max(scope.port_types_at(wire.name), key=suits, default=None)
    wire.type = wire.first_type = far.dual if far else None
    return wire.type


def _chosen(wire: Wire, port: Type, traffic: Traffic, term: Term) -> Constructor:
    labels = traffic.messages
    if isinstance(term, tree.Label) and LABEL_PREFIX + term.name in labels:
        return labels[LABEL_PREFIX + term.name]
    fix = did_you_mean(tree.spelling(term), labels, f"first send one of {listing(labels)}")
    message = f"{quote(wire.name)} {head(port)}, but is sent {quote(tree.spelling(term))}"
    raise refusal(term.place, "E-SESSION-01", message, fix, ports=(wire.port or wire.name,))


def _cannot_send(wire: Wire, port: Type, place: Place) -> CheckError:
    if port.capability:
        fix = f"write `{wire.name}.call(...)`"
    elif port.kind == "end":
        fix = "remove this `Send`, or extend the port's type"
    else:
        fix = "hand the port to an agent that waits on it, or declare it with `!`"
    in_session = bool(wire.steps) or port.kind in ("end", "offer") or port.parts[NEXT].kind != "end"
    message = f"{quote(wire.name)} {head(port)}, so nothing can be sent on it"
    code = "E-SESSION-01" if in_session else "E-PORT-01"
    return refusal(place, code, message, fix, ports=(wire.port or wire.name,))
