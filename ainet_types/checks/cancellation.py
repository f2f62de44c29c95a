"""Whatever feeds a Select and may spend money must be able to hear that it has lost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ainet_semantics.explaining.cells import cost_text
from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.agents import CANCEL, EFFECT, ERA, REQUEST, SCOPE, Agent
from ainet_semantics.ir.expressions import NoValue
from ainet_semantics.ir.program import Body, End, Program, Template
from ainet_semantics.oracle.ledger import price

from ..declarations import Declarations
from ..findings import Finding, Findings
from .calls import Calls

_RES = REQUEST.ports.index("res")


class _Wiring:
    def __init__(self, body: Body, boundary: Sequence[Agent | None]) -> None:
        self.boundary = boundary
        self.owners: list[Template | None] = [*(None for _ in boundary), *body.cells]
        self.peers = dict(body.wiring) | {other: one for one, other in body.wiring}
        scopes = (owner for owner, cell in enumerate(self.owners) if cell and cell.agent is SCOPE)
        self.has_cancellable_scope = any(not self.is_erased((owner, 2)) for owner in scopes)

    def is_erased(self, end: End) -> bool:
        neighbour = self.owners[self.peers[end][0]]
        return neighbour is not None and neighbour.agent is ERA


def check_races(program: Program, declarations: Declarations, calls: Calls, findings: Findings) -> None:
    """Walks upstream from each input, into the neighbours of an agent whose rule races one of its ports."""
    bodies: list[tuple[Body, Sequence[Agent | None]]] = [(program.net, [None])]
    bodies += [(case.body, pair) for pair, rule in program.rules.items() for case in rule.cases]
    if not calls.ops or not any(_is_race(cell) for body, _ in bodies for cell in body.cells):
        return
    places: defaultdict[Agent, list[tuple[_Wiring, int]]] = defaultdict(list)
    raced: list[tuple[_Wiring, End, Template]] = []
    for body, boundary in bodies:
        wiring = _Wiring(body, boundary)
        for owner, cell in enumerate(body.cells, len(boundary)):
            places[cell.agent].append((wiring, owner))
            if _is_race(cell):
                raced += [(wiring, (owner, port), cell) for port in range(cell.agent.principal)]
    seen: set[tuple[_Wiring, End] | tuple[Agent, int]] = set()
    for wiring, end, select in raced:
        if (wiring, end) in seen:
            continue
        seen.add((wiring, end))
        owner, port = wiring.peers[end]
        source = wiring.owners[owner]
        if source is None:
            if (agent := wiring.boundary[owner]) and (agent, port) not in seen:
                seen.add((agent, port))
                raced += [(other, (index, port), select) for other, index in places[agent]]
        elif (source.agent is REQUEST and port == _RES) or (port and source.agent in calls.ops):
            listeners = _cancel_ports(source.agent, declarations)
            if (
                all(wiring.is_erased((owner, each)) for each in listeners)
                and not wiring.has_cancellable_scope
            ):
                finding = _report(source, port, select, bool(listeners), declarations, findings)
                finding.notes = _prices(
                    program, calls.ops.get(source if source.agent is REQUEST else source.agent, ())
                )
            if source.agent is not REQUEST:
                raced.append((wiring, (owner, 0), select))
        elif port >= source.agent.principal and source.agent not in (REQUEST, EFFECT):
            raced += [(wiring, (owner, each), select) for each in range(source.agent.principal)]


def _prices(program: Program, ops: Iterable[str]) -> list[str]:
    notes = []
    for op in sorted(ops):
        with suppress(NoValue):  # it depends on the input
            if any(most := price(program, op, None)):
                notes.append(
                    f"even after it has lost, a call of {quote(op)} may start, and cost {cost_text(most)}"
                )
    return notes


def _is_race(cell: Template) -> bool:
    return cell.agent.name == "Select" and cell.agent.principal > 1


def _cancel_ports(agent: Agent, declarations: Declarations) -> list[int]:
    types = declarations.ports.get(agent.name, {})

    def hears_cancel(port: str) -> bool:
        if port not in types:
            return port.startswith("cancel")
        payload = types[port].payload
        return types[port].kind == "receive" and payload is not None and payload.name == CANCEL.name

    return [index for index, port in enumerate(agent.ports) if index and hears_cancel(port)]


def _report(
    source: Template,
    port: int,
    select: Template,
    has_port: bool,
    declarations: Declarations,
    findings: Findings,
) -> Finding:
    is_call = source.agent is REQUEST or "/" in source.agent.name  # or what a compiler has made of one
    who = "this call" if is_call else quote(source.agent.name)
    fix = "wire its cancel port to the one that the Select has for this input"
    return findings.add(
        "E-SELECT-01",
        [source.path, select.path],
        f"{who} is raced, but cannot be cancelled: when it loses, it goes on spending",
        fix if has_port else f"give it a port of type `?Cancel`, pass that to its calls, and {fix}",
        certain=declarations.typed,
        ports=[f"{source.agent.name}.{source.agent.ports[port]}", f"Select.{select.agent.ports[0]}"],
        cells=[
            (source.agent, {port: "wire"}, declarations.fields.get(source.agent.name, {})),
            (select.agent, {0: "wire"}, {}),
        ],
    )
