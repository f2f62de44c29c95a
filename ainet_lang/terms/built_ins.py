"""The kernel's cells, as the source writes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.agents import AMB, DUP, SCOPE
from ainet_semantics.ir.costs import Policy
from ainet_semantics.ir.source import Place
from ainet_types.types.sessions import NEXT, UNTYPED, Shape, Type, step

from ..emitting.bodies import Segment
from ..emitting.output import Forwarding
from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import match
from ..names.symbols import Symbols
from ..syntax import tree
from ..syntax.tree import Call, Term, TupleTerm
from . import evaluation, messages, statements, suspensions, values
from .scope import Scope
from .values import Data, Value


def tuple_of(scope: Scope, term: TupleTerm, wanted: Type | None) -> Wire:
    types = parts_of(scope.symbols, wanted, len(term.items))
    items = [evaluation.value(scope, item, type_) for item, type_ in zip(term.items, types, strict=True)]
    segment, result = scope.result(term.place, wanted if any(types) else _tuple_type(items))
    ends = [
        messages.end_of(scope, *each)
        for each in zip(items, (item.place for item in term.items), types, strict=True)
    ]
    scope.cell("Tuple", [segment, *ends], term.place)
    return result


def parts_of(symbols: Symbols, port: Type | None, size: int) -> list[Type | None]:
    """The types of a tuple's parts, as far as they are known."""
    whole = symbols.traffic(port).messages.get("Tuple")
    if whole is None or len(whole.ports) != size:
        return [None] * size
    return [part if part.is_typed else None for part in whole.ports.values()]


def waiter(scope: Scope, kind: str, size: int, call: Call, is_statement: bool) -> Wire | None:
    """`size` is 0 unless the name gives it. With no wire for its output, it stands for that."""
    scope.need_cells()
    labels = ["out", "cancel"] if kind == "Select" else ["out"]
    labelled = match(
        kind, labels, [each for each in call.arguments if each.label], call.place, optional=labels
    )
    terms = [term for label, term in call.arguments if label is None]
    if not size:
        has_outputs = is_statement and "out" not in labelled
        size = len(terms) if not has_outputs else len(terms) // 2 if kind == "Barrier" else len(terms) - 1
    inputs, outputs = terms[:size], terms[size:]
    count = size if kind == "Barrier" else 1
    if "out" in labelled:
        outputs += _items(labelled["out"]) if kind == "Barrier" else [labelled["out"]]
    if size < 1 or len(inputs) < size or len(outputs) not in (count, 0 if kind != "Barrier" else count):
        form = "Barrier(a, b, a_out, b_out)" if kind == "Barrier" else f"{kind}(a, b, out)"
        raise refusal(
            call.place, "E-CELL-02", f"this {quote(kind)} has the wrong number of wires", f"write `{form}`"
        )
    arrivals = [evaluation.value(scope, term) for term in inputs]
    segments = [
        messages.end_of(scope, each, term.place, None, "waiter")
        for each, term in zip(arrivals, inputs, strict=True)
    ]
    type_, adapts = (_tuple_type(arrivals), False) if kind == "Join" else _common_type(arrivals)
    results = [scope.result(call.place, type_ if count == 1 else None, adapts=adapts) for _ in range(count)]
    segments += [segment for segment, _ in results]
    if kind == "Select":
        segments += _cancels(scope, labelled.get("cancel"), size, call.place)
    scope.cell(kind, segments, call.place)
    if not outputs:
        return results[0][1]
    for term, (_, wire) in zip(outputs, results, strict=True):
        statements.assign(scope, term, wire, call.place, "waiter")
    return None


def _cancels(scope: Scope, given: Term | None, size: int, place: Place) -> list[Segment]:
    """One wire for all the inputs brings a Cancel as soon as any has lost."""
    if given is None:
        return [scope.erased(place) for _ in range(size)]
    if not isinstance(given, TupleTerm):
        cancels = [scope.body.segment() for _ in range(size)]
        ends = [messages.end(scope, given, None), *(scope.erased(place) for _ in cancels)]
        scope.cell("Select", [*cancels, *ends], given.place)
        return cancels
    if len(given.items) != size:
        message = f"this Select has {size} inputs, but {len(given.items)} wires to cancel them"
        raise refusal(given.place, "E-CELL-02", message, "give one for each input; `_` cancels nothing")
    return [messages.end(scope, each, None) for each in given.items]


def _items(term: Term) -> Sequence[Term]:
    return term.items if isinstance(term, TupleTerm) else [term]


def _tuple_type(parts: Sequence[Value]) -> Type | None:
    payloads = [_payload(each) for each in parts]
    shape = Shape("tuple", parts={f"x{number}": each or UNTYPED for number, each in enumerate(payloads, 1)})
    return step("receive", Type(shape))


def _payload(value: Value) -> Type | None:
    port = value.type if isinstance(value, Wire) else None
    return port.payload if port and port.kind == "receive" and port.parts[NEXT].kind == "end" else None


def _common_type(inputs: Sequence[Value]) -> tuple[Type | None, bool]:
    wires = [each for each in inputs if isinstance(each, Wire)]
    if len(wires) < len(inputs):
        return None, False
    is_same = len({str(each.type) for each in wires}) == 1
    return wires[0].type if is_same else None, all(each.adapts for each in wires)


def _amb(scope: Scope, call: Call) -> None:
    given = match(AMB.name, AMB.ports, call.arguments, call.place)
    scope.cell(AMB.name, [messages.end(scope, term, None) for term in given.values()], call.place)


def _dup(scope: Scope, call: Call) -> None:
    given = match(DUP.name, [*DUP.ports, "label"], call.arguments, call.place, optional=["label"])
    label = (
        evaluation.data(scope, given["label"]) if "label" in given else Data(scope.unit.output.fresh_label())
    )
    segments = [messages.end(scope, given[port], None) for port in DUP.ports]
    suspensions.cell(
        scope, DUP.name, segments, {"label": (label, call.place)}, call.place, Forwarding([1, 2])
    )


def _scope(scope: Scope, call: Call) -> Wire:
    """It stands for its argument, in a new scope."""
    scope.need_cells()
    options = ["cancel", *Policy._fields]
    given = match("Scope", ["job", *options], call.arguments, call.place, optional=options)
    job = evaluation.value(scope, term := given.pop("job"))
    segment, result = scope.result(call.place, scope.type_of(job) if isinstance(job, Wire) else None)
    cancel = messages.end(scope, given.pop("cancel"), None) if "cancel" in given else scope.erased(call.place)
    policy = values.record_of({key: evaluation.data(scope, each) for key, each in given.items()}, call.place)
    segments = [messages.end_of(scope, job, term.place, None), segment, cancel]
    suspensions.cell(
        scope, SCOPE.name, segments, {"policy": (policy, call.place)}, call.place, Forwarding([1])
    )
    return result


def _drop(scope: Scope, call: Call) -> None:
    scope.need_cells()
    for _, term in call.arguments:
        dropped = evaluation.value(scope, term)
        for wire in [dropped] if isinstance(dropped, Wire) else dropped.reads:
            scope.body.erase(scope.wiring.use(wire, term.place, "drop"), call.place, scope.node)


def _misused(scope: Scope, call: Call) -> None:
    name = tree.spelling(call.callee)
    forms = {"dup": "dup(x) as a, b", "Tuple": "(a, b)", "Apply": "f(x)", "Port": "Send(session, port)"}
    fix = (
        f"write `{forms[name]}`"
        if name in forms
        else f"write `port.call(...)`, on one of {listing(scope.symbols.effects)}"
    )
    raise refusal(call.place, "E-CELL-04", f"{quote(name)} cannot be written like this", fix)


BY_NAME: dict[str, Callable[[Scope, Call], Wire | None]] = {
    "Send": lambda scope, call: messages.send(scope, call),
    AMB.name: _amb,
    DUP.name: _dup,
    "Scope": _scope,
    "drop": _drop,
    **dict.fromkeys(["dup", "Tuple", "Apply", "Port", "Effect", "Request", "Pending"], _misused),
}
