"""The rules that nobody writes: an agent passes a failure that it does not handle on to its outputs."""

from __future__ import annotations

from collections.abc import Collection

from ainet_semantics.ir.agents import CANCEL, EFFECT, ERROR, FIXED
from ainet_types.types.data import TEXT, fits
from ainet_types.types.messages import APPLY, emits

from ..emitting.bodies import Body, CellDraft
from ..emitting.output import CaseDraft, Forwarding, Side
from ..names.signatures import Signature
from ..names.symbols import Symbols
from ..terms.scope import Unit


def forward(unit: Unit, failures: Collection[str]) -> None:
    output = unit.output
    for failure in sorted(failures):
        declared = {each.name: _forwarding(unit.symbols, each, failure) for each in unit.symbols.signatures()}
        for name, forwarding in (declared | output.forwardings | {APPLY: Forwarding([1])}).items():
            if forwarding is None or name not in output.agents:
                continue
            agent, place, _ = output.agents[name]
            rule = output.rule(
                Side(name, agent.ports[1:], ""), Side(failure, (), failure), place, implicit=True
            )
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


def _forwarding(symbols: Symbols, signature: Signature, failure: str) -> Forwarding | None:
    """None if it is not known which ports are outputs, or the types say that the failure is to be handled."""
    principal, *aux = (signature.types.get(port) for port in signature.ports)
    if not signature.declaration or failure in symbols.traffic(principal).messages or not all(aux):
        return None
    outputs = []
    for index, port in enumerate(aux):
        sent = symbols.traffic(port).messages
        if port and emits(port) and not any(name in sent for name in (CANCEL.name, EFFECT.name, APPLY)):
            if failure == ERROR.name and failure in sent and not fits(TEXT, sent[failure].fields["reason"]):
                return None
            outputs.append(index)
    return Forwarding(outputs)
