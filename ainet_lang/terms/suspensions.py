"""Data that is still on a wire. Generated agents wait for each such wire in turn, and then go on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import ERROR
from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.source import Place
from ainet_types.types.messages import emits
from ainet_types.types.sessions import Type, head

from ..emitting.bodies import Body, CellDraft, Segment, distinct, numbered
from ..emitting.output import CaseDraft, Forwarding, RuleDraft, Side
from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import PLAIN, Carrier
from . import messages, values
from .scope import Scope
from .values import Data

MAX_READS = 100
KEPT, _ARRIVED = "kept", "arrived"


def cell(
    scope: Scope,
    agent: str,
    segments: Sequence[Segment],
    data: Mapping[str, tuple[Data, Place]],
    place: Place,
    on_failure: Forwarding,
    *,
    reads: Mapping[Wire, Place] | None = None,
    ports: Sequence[str] = (),
) -> None:
    """Create a cell: now, or when the wires that its data reads have brought their values."""
    places = {name: at for name, (_, at) in data.items()}
    reads = reads or values.all_reads(each for each, _ in data.values())
    if not reads:
        scope.cell(
            agent, segments, place, {name: each.expression for name, (each, _) in data.items()}, places
        )
        return
    waiting = Suspension(scope, reads, place)
    fields = {name: waiting.computed(each.expression) for name, (each, _) in data.items()}
    rule = waiting.start(
        "read", list(zip(ports or ["port"] * len(segments), segments, strict=True)), on_failure
    )
    rule.implicit = True
    body = Body(rule.boundary)
    body.cells.append(scope.draft(agent, body.boundary, place, fields, places))
    rule.cases.append(CaseDraft(body, place, names=waiting.source_names()))


class Keeping:
    """The data that a generated agent takes along from the rule that creates it."""

    def __init__(self, scope: Scope) -> None:
        # A part that a pattern has taken out is computed while the pattern's guard is known to hold.
        self._bound = {
            id(each.expression): name
            for name, each in scope.names.items()
            if isinstance(each, Data) and each.is_bound and "var" not in each.expression
        }
        self._computed: dict[int, Expression] = {}
        self.fields: dict[str, Expression] = {}
        self.arrivals: dict[Wire, Expression] = {}
        self._paths: dict[str, str] = {}
        self._taken: Counter[str] = Counter()

    def keep_variables(self, expressions: Iterable[Expression]) -> None:
        """Whole fields of the pair, which always have a value and keep what guards know of them."""
        leaves = (leaf for each in expressions for leaf in values.leaves(self._without_bound(each)))
        paths = dict.fromkeys(".".join(leaf["var"].split(".")[:2]) for leaf in leaves if type(leaf) is dict)
        for path in paths:
            root, _, field = path.partition(".")
            if path not in self._paths and not (field and root in paths):
                self._paths[path] = self._keep({"var": path}, field or root)["var"]

    def moved(self, expression: Expression) -> Expression:
        """The expression, as the generated agent's rule must write it."""
        if isinstance(expression, Wire):
            return self.arrivals[expression]
        if id(expression) in self._computed:
            return self._computed[id(expression)]
        if type(expression) is dict and "var" in expression:
            parts = expression["var"].split(".")
            length = 1 if parts[0] in self._paths else 2
            return {"var": ".".join([self._paths[".".join(parts[:length])], *parts[length:]])}
        return values.rebuild(expression, self.moved)

    def computed(self, expression: Expression) -> Expression:
        """Like `moved`, but what needs no wire is computed at once, under the guards that hold now."""
        kinds = {type(leaf) for leaf in values.leaves(expression)}
        if Wire not in kinds:
            return self._keep(expression, "value") if dict in kinds else expression
        if isinstance(expression, Wire) or (
            type(expression) is dict and {"if", "and", "or"} & expression.keys()
        ):
            self.keep_variables([expression])
            return self.moved(expression)
        return values.rebuild(expression, self.computed)

    def _without_bound(self, expression: Expression) -> Expression:
        if id(expression) not in self._bound:
            return values.rebuild(expression, self._without_bound) if self._bound else expression
        if id(expression) not in self._computed:
            self._computed[id(expression)] = self._keep(expression, self._bound[id(expression)])
        return None

    def _keep(self, expression: Expression, label: str) -> Expression:
        name = numbered(label, self._taken)
        self.fields[name] = expression
        return {"var": f"{KEPT}.{name}"}


class Suspension(Keeping):
    def __init__(self, scope: Scope, reads: Mapping[Wire, Place], place: Place) -> None:
        super().__init__(scope)
        scope.need_cells()
        if len(reads) > MAX_READS:
            message = f"this reads more than the limit of {MAX_READS} wires"
            raise refusal(place, "E-LIMIT-05", message, "name a part of it with `=`, and use that name")
        self._scope, self._reads, self._place = scope, reads, place
        self._types = {wire: declared_type(scope, wire) for wire in reads}
        self._carriers = {wire: _carrier(scope, wire, self._types[wire], at) for wire, at in reads.items()}
        self._names = {wire: numbered(wire.name or "value", self._taken) for wire in reads}
        *earlier, last = reads
        self.arrivals = {wire: {"var": f"{KEPT}.{self._names[wire]}"} for wire in earlier}
        self.arrivals[last] = _arrived(self._carriers[last])

    def carrier(self, wire: Wire) -> Carrier:
        return self._carriers[wire]

    def source_names(self) -> dict[str, str]:
        outer = self._scope.source_names()
        kept = {name: each.get("var") for name, each in self.fields.items() if type(each) is dict}
        names = {f"{KEPT}.{name}": outer[path] for name, path in kept.items() if path in outer}
        return names | {arrival["var"]: wire.name or "it" for wire, arrival in self.arrivals.items()}

    def start(self, kind: str, held: Sequence[tuple[str, Segment]], on_failure: Forwarding) -> RuleDraft:
        """The rule that fires when all have arrived, with no cases yet. Its boundary is what is `held`."""
        scope, output, place = self._scope, self._scope.unit.output, self._place
        ports = distinct([*(wire.name or "value" for wire in self._reads), *(name for name, _ in held)])
        segments = [scope.wiring.use(wire, at, type_=self._types[wire]) for wire, at in self._reads.items()]
        segments += [segment for _, segment in held]
        body, data = scope.body, self.fields
        output.spend(len(self._reads) * (len(ports) + len(data)), place)
        for done, wire in enumerate(self._reads):
            name, type_, carrier = (
                scope.fresh_name(kind),
                self._types[wire],
                self._carriers[wire],
            )
            typed = {ports[done]: str(type_)} if type_ else {}
            output.declare(name, document.Agent(tuple(ports[done:]), tuple(data), port_types=typed), place)
            messages.declare(scope.unit, carrier.agent, (), place)
            body.cells.append(CellDraft(name, segments, place, data, node=scope.node))
            skipped = len(self._reads) - done - 1
            output.forwardings[name] = Forwarding(
                [skipped + port for port in on_failure.outputs],
                [(skipped + one, skipped + other) for one, other in on_failure.links],
            )
            rule = output.rule(
                Side(name, ports[done + 1 :], KEPT),
                Side(carrier.agent, (), _ARRIVED),
                place,
                implicit=bool(skipped),
            )
            if skipped:
                body = Body(rule.boundary)
                segments = list(body.boundary)
                data = {field: {"var": f"{KEPT}.{field}"} for field in data} | {
                    self._names[wire]: _arrived(carrier)
                }
                rule.cases.append(CaseDraft(body, place))
        return rule


def _arrived(carrier: Carrier) -> Expression:
    return {"var": f"{_ARRIVED}.value" if carrier.is_whole else _ARRIVED}


def declared_type(scope: Scope, wire: Wire) -> Type | None:
    """For the first port of an agent that waits on the wire. `Any` would hide what can be inferred."""
    port = scope.type_of(wire)
    return (
        port
        if port and port.is_typed and not messages.takes_anything(scope, port) and not is_partly_known(port)
        else None
    )


def is_partly_known(port: Type) -> bool:
    """The type of a tuple that was worked out here, and cannot be written down."""
    whole = port.payload
    return bool(
        whole and whole.kind == "tuple" and any(part.kind == "untyped" for part in whole.parts.values())
    )


def _carrier(scope: Scope, wire: Wire, port: Type | None, place: Place) -> Carrier:
    if port is None:
        return PLAIN
    traffic = scope.symbols.traffic(port)
    found = traffic.only_carrier
    options = [each.agent for each in traffic.messages.values() if each.agent != ERROR.name]
    if emits(port) or found is None or options != [found.agent]:
        name = quote(wire.name) if wire.name else "this"
        message = f"{name} {head(port)}, so it cannot be read as one value"
        fix = "give it to an agent that has a rule for each of its messages"
        raise refusal(place, "E-PORT-01", message, fix, ports=(wire.port,) if wire.port else ())
    return found
