"""The rules that nobody writes: an agent passes a failure that it does not handle on to its outputs."""

from __future__ import annotations

from collections.abc import Collection

from ainet_semantics.ir.agents import CANCEL, ERROR, FIXED
from ainet_types.types.data import TEXT, fits
from ainet_types.types.messages import constructors, emits
from ainet_types.types.sessions import Type

from ..emitting.bodies import Body, CellDraft
from ..emitting.output import CaseDraft, Forwarding, Side
from ..names.signatures import Signature
from ..terms.scope import Unit


def forward(unit: Unit, failures: Collection[str]) -> None:
    output = unit.output
    for failure in sorted(failures):
        declared = {each.name: _forwarding(each, failure) for each in unit.symbols.signatures()}
        for name, forwarding in (declared | output.forwardings).items():
            if forwarding is None or name not in output.agents:
                continue
            agent, place, _ = output.agents[name]
            is_new = frozenset([name, failure]) not in output.rules
            rule = output.rule(Side(name, agent.ports[1:], ""), Side(failure, (), failure), place)
            rule.implicit = is_new
            if rule.left.agent != name or (rule.cases and rule.cases[-1].when is True):
                continue
            body = Body(rule.boundary)
            data = {field: {"var": f"{rule.right.variable}.{field}"} for field in FIXED[failure].fields}
            linked = {port for link in forwarding.links for port in link}
            for link in forwarding.links:
                body.link(*link)
            for port in body.boundary:
                if port in forwarding.outputs:
                    body.cells.append(CellDraft(failure, [port], place, data))
                elif port not in linked:
                    body.erase(port, place)
            rule.cases.append(CaseDraft(body, place))


def _forwarding(signature: Signature, failure: str) -> Forwarding | None:
    """None if it is not known which ports are outputs, or the types say that the failure is to be handled."""
    principal, *aux = (signature.types.get(port) for port in signature.ports)
    if not signature.declaration or (
        principal and any(each.agent == failure for each in constructors(principal))
    ):
        return None
    outputs = [index for index, port in enumerate(aux) if port and emits(port) and _is_for_messages(port)]
    if not all(aux) or not all(_admits(aux[index], failure) for index in outputs):
        return None
    return Forwarding(outputs)


def _is_for_messages(port: Type) -> bool:
    names = {each.agent for each in constructors(port)}
    return names != {CANCEL.name} and not (port.payload and port.payload.kind in ("capability", "function"))


def _admits(port: Type | None, failure: str) -> bool:
    named = [each for each in constructors(port) if each.agent == failure == ERROR.name] if port else []
    return all(fits(TEXT, each.fields["reason"]) for each in named)
