"""The initial net."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import UNSET

from ainet_semantics.ir import document
from ainet_types.types.messages import emits
from ainet_types.types.sessions import PAYLOAD, Type

from ..emitting.assembly import Assembly
from ..emitting.bodies import Body
from ..emitting.wires import Wire
from ..errors import refuse_repeats
from ..syntax.tree import Name, NetDeclaration
from ..terms import evaluation, statements
from ..terms.scope import Scope, Unit
from . import agents

RESULT_PORT = "result"  # of a net that declares no ports and ends in a value


class NetDraft(NamedTuple):
    declaration: NetDeclaration
    body: Body
    free: dict[str, Type | None]
    budget: document.Budget | None

    def assemble(self, assembly: Assembly) -> document.Net:
        for name, written, *_ in self.declaration.ports:
            assembly.places["net", "port_types", name.name] = (written or name).place
        if self.declaration.budget:
            assembly.places["net", "budget"] = self.declaration.budget.place
        return document.Net(
            free=tuple(self.free),
            outputs=tuple(name for name, port in self.free.items() if port is None or _needs_no_input(port)),
            port_types={name: str(port) for name, port in self.free.items() if port},
            budget=self.budget or UNSET,
            **assembly.body(self.body, ("net",)),
            meta=assembly.locate(("net",), self.declaration.place),
        )


def lower(unit: Unit, net: NetDeclaration) -> NetDraft:
    refuse_repeats((each.name for each in net.ports), "listed")
    ports = {
        name.name: (name, unit.symbols.port(written) if written else None) for name, written, *_ in net.ports
    }
    free = {name: port for name, (_, port) in ports.items() if not (port and port.capability)}
    scope = Scope.of(unit, "net", list(free) or [RESULT_PORT])
    scope.is_net = True
    segments = iter(scope.body.boundary)
    for name, port in ports.values():
        if port and port.capability:  # the host grants it
            wire = evaluation.capability(scope, Name(name.place, 1, port.capability))
            statements.assign(scope, name, wire, name.place)
        else:
            scope.names[name.name] = scope.wiring.add(
                Wire(name.name, name.place, next(segments), port, f"net.{name.name}")
            )
    if statements.build_into(scope, net.body, None if free else 0):
        free[RESULT_PORT] = None
    return NetDraft(net, scope.finish(), free, agents.budget(unit, net.budget) or None)


def _needs_no_input(port: Type) -> bool:
    """Only then is a port that stays empty a fault of the net."""
    if port.payload and port.payload.kind == "function":
        return port.kind == "send"
    ahead = {port.unfolded: None}
    waiting = list(ahead)
    for each in waiting:
        if each.kind != "end" and not emits(each):
            return False
        fresh = [
            part.unfolded
            for label, part in each.parts.items()
            if label != PAYLOAD and part.unfolded not in ahead
        ]
        ahead |= dict.fromkeys(fresh)
        waiting += fresh
    return port.kind != "end"
