"""The names that a term takes from the body around it into a generated rule."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.source import Place
from ainet_types.types.messages import CONTINUES, LABEL_PREFIX, gives
from ainet_types.types.sessions import END, Type

from ..emitting.bodies import Segment
from ..emitting.output import Forwarding, RuleDraft
from ..emitting.wires import Step, Wire
from ..errors import refusal
from ..names.signatures import PLAIN
from ..syntax import tree
from ..syntax.tree import Argument, Call, Name, Term
from . import evaluation
from .scope import SAME_STATE, Scope
from .suspensions import Keeping, Suspension
from .values import Data, Value


class Capture:
    """`first_way` is one of several branches. These take their turn on a port, and give it back."""

    def __init__(
        self,
        scope: Scope,
        mentions: Iterable[tuple[Name, bool]],
        keeping: Keeping,
        first_way: Term | None = None,
    ) -> None:
        self._scope, self._keeping = scope, keeping
        self._values: dict[str, Value] = {}
        self._places: dict[str, Place] = {}
        for name, is_no_new_wire in mentions:
            scope.unit.output.spend(1, name.place)
            key = SAME_STATE if name.name == tree.WILDCARD else name.name
            if key not in self._values and (found := self._find(key, name, is_no_new_wire)) is not None:
                self._values[key], self._places[key] = found, name.place
        self._wires = {
            name: each
            for name, each in self._values.items()
            if isinstance(each, Wire) and each not in keeping.arrivals
        }
        self._types = {name: scope.type_of(wire) for name, wire in self._wires.items()}
        self._turns: dict[str, tuple[Step, Type]] = {}
        self.held = [(name, self._take(name, first_way)) for name in self._wires]
        self.held += [(name, step.left) for name, (step, _) in self._turns.items() if step.left is not None]

    @property
    def data(self) -> list[Data]:
        return [each for each in self._values.values() if isinstance(each, Data)]

    def forwarding(self, result: Sequence[int]) -> Forwarding:
        """A failure goes to the outputs that the branches would have sent on. Capabilities go back."""
        types = list(self._types.values())
        outputs = [index for index, port in enumerate(types) if port and gives(port)]
        lent = [name for name in self._turns if (port := self._types[name]) and port.capability]
        names = [name for name, _ in self.held]
        links = [(names.index(name), names.index(name, len(self._wires))) for name in lent]
        return Forwarding([*outputs, *result], links)

    def scope_in(self, rule: RuleDraft) -> Scope:
        """The first ports of the rule's boundary are those that are held."""
        outer = self._scope
        scope = Scope.of(outer.unit, outer.owner, rule.boundary)
        scope.actor, scope.inlining, scope.in_library = outer.actor, outer.inlining, outer.in_library
        scope.node, scope.performer = outer.node, outer.performer
        for segment, (name, wire) in enumerate(self._wires.items()):
            port = self._types[name]
            inner = Wire(
                name, self._places[name], segment, port, wire.port, may_drop=True, adapts=wire.adapts
            )
            inner.may_copy = wire.may_copy or bool(port and port.capability)
            inner.is_ambient = name in scope.symbols.effects
            scope.names[name] = scope.wiring.add(inner)
        for name, each in self._values.items():
            if isinstance(each, Data):
                scope.names[name] = each._replace(expression=self._keeping.moved(each.expression))
            elif name not in self._wires:
                assert isinstance(self._keeping, Suspension)
                carrier = self._keeping.carrier(each)
                scope.names[name] = Data(
                    self._keeping.arrivals[each], carrier=None if carrier == PLAIN else carrier
                )
        return scope

    def give_back(self, wires: dict[str, Value], scope: Scope, place: Place) -> None:
        """At the end of a branch. `wires` are the names that it began with."""
        turns = ((name, *each) for name, each in self._turns.items() if each[0].left is not None)
        for segment, (name, step, left) in enumerate(turns, len(self._wires)):
            outer, inner = self._wires[name], wires[name]
            assert isinstance(inner, Wire)
            if outer.is_left_over and step is outer.steps[-1]:
                scope.body.erase(segment, place, scope.node)
            elif inner.type and inner.type.unfolded != left.unfolded:
                message = f"this branch leaves {quote(name)} at `{inner.type}`, and the first at `{left}`"
                fix = "make the branches send alike, or let each of them finish with the port"
                raise refusal(place, "E-SESSION-01", message, fix, ports=(outer.port or name,))
            else:
                scope.body.link(segment, scope.wiring.use(inner, place))

    def _find(self, key: str, name: Name, is_no_new_wire: bool) -> Value | None:
        scope = self._scope
        if key in scope.names:
            return scope.names[key]
        if key in scope.symbols.effects and scope.is_net:
            return evaluation.capability(scope, name)
        if is_no_new_wire or not scope.is_open or scope.symbols.is_declared(name.name):
            return None
        return evaluation.look_up(scope, name)

    def _take(self, name: str, first_way: Term | None) -> Segment:
        wiring, wire, port, place = (
            self._scope.wiring,
            self._wires[name],
            self._types[name],
            self._places[name],
        )
        if port is None or wire.is_ambient or not wire.name or wire.has_ended:
            return wiring.use(wire, place)
        if port.capability and first_way is None:
            return wiring.lend(wire, place)
        if not port.capability and not gives(port):
            return wiring.use(wire, place)
        left = port if port.capability else _left_by(self._scope, first_way, name, port) if first_way else END
        if wire.origin is None and not wire.steps:
            wire.type = wire.first_type = port
        self._turns[name] = wiring.step(wire, place, left), left
        return self._turns[name][0].taken


def _left_by(scope: Scope, term: Term, name: str, port: Type) -> Type:
    """What a branch leaves of a port if it only sends on it. If it hands the port on, nothing."""
    match term:
        case Call(
            callee=Name(name="Send"), arguments=[Argument(_, Name(name=target)), Argument(_, sent)]
        ) if target == name:
            traffic = scope.symbols.traffic(port)
            step = (
                traffic.messages.get(LABEL_PREFIX + sent.name)
                if isinstance(sent, tree.Label)
                else traffic.first
            )
            return step.ports["next"].dual if step and step.agent.endswith(CONTINUES) else END
        case tree.Conditional():
            return _left_by(scope, term.then, name, port)
        case tree.Match():
            return _left_by(scope, term.arms[0].body, name, port)
        case tree.Block():
            for part in tree.parts(term):
                port = _left_by(scope, part, name, port)
            return port
    return END if any(each.name == name for each in tree.free_names(term)) else port
