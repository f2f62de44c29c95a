"""Cells that only move data about give way to wires."""

from __future__ import annotations

from ainet_semantics.ir import agents
from ainet_semantics.ir.agents import CANCELLED, CON, DUP, EFFECT, ERA, ERROR, REQUEST, RESULT, SCOPE, Agent

from ..drafts import terms
from ..drafts.bodies import Body, Cell, End, Replacement
from ..drafts.programs import Draft, Rule
from .inline import inline

_RES, _CANCEL, _NEXT = (REQUEST.ports.index(port) for port in ("res", "cancel", "next"))


def relay(draft: Draft, body: Body, cell: Cell) -> list[Replacement]:
    """An active pair whose rule only sends the message on, or takes it apart."""
    other = body.partner(cell)
    case = _only_case(draft.rules.get((cell.agent, other.agent))) if other else None
    if other is None or case is None or len(case.cells) > 1:
        return []
    for made in case.cells:
        is_computed = any(term.operator != "var" for term in made.data.values())
        if is_computed or made.agent not in (cell.agent, other.agent):
            return []
    return inline(draft, body, cell)


def annihilate(draft: Draft, body: Body, cell: Cell) -> list[Replacement]:
    other = body.partner(cell) if cell.agent in (CON, DUP) else None
    if other is None or other.agent is not cell.agent:
        return []
    if cell.agent is DUP and cell.data["label"].key != other.data["label"].key:
        return []
    return [Replacement([cell, other], [], list(zip(cell.auxiliary(), other.auxiliary(), strict=True)))]


def copy(draft: Draft, body: Body, dup: Cell) -> list[Replacement]:
    """A Dup on a cell whose parts are all there."""
    cell = body.partner(dup) if dup.agent is DUP else None
    if cell is None or cell.agent in (DUP, ERA, REQUEST, SCOPE) or draft.rule_for(DUP, cell.agent):
        return []
    if not all(map(body.arrived, cell.auxiliary())):
        return []
    left, right = cell.again(), cell.again()
    forks = [dup.again() for _ in cell.auxiliary()]
    wiring: list[tuple[End, End]] = [((dup, 1), (left, 0)), ((dup, 2), (right, 0))]
    for port, fork in enumerate(forks, 1):
        wiring += [((fork, 0), (cell, port)), ((fork, 1), (left, port)), ((fork, 2), (right, port))]
    return [Replacement([dup, cell], [left, right, *forks], wiring)]


def gather(draft: Draft, body: Body, waiter: Cell) -> list[Replacement]:
    """A Join or a Barrier whose inputs are all there."""
    if waiter.agent.name not in ("Join", "Barrier"):
        return []
    inputs: list[End] = [(waiter, port) for port in range(waiter.agent.principal)]
    if not all((cell := body.arrived(end)) and cell.node == waiter.node for end in inputs):
        return []
    if waiter.agent.name == "Barrier":
        return [Replacement([waiter], [], list(zip(inputs, waiter.auxiliary(), strict=True)))]
    made = waiter.leaving(agents.tuple_of(len(inputs)), [waiter.wires[-1], *waiter.wires[:-1]])
    wiring = [(end, (made, port)) for port, end in enumerate([*waiter.auxiliary(), *inputs])]
    return [Replacement([waiter], [made], wiring)]


def skip_tuple(draft: Draft, body: Body, join: Cell) -> list[Replacement]:
    """A Join whose Tuple is at once taken apart is a Barrier."""
    # Elsewhere a sound outcome may hold a Join that still waits, and would then hold a Barrier.
    if join.agent.name != "Join" or not draft.is_closed or draft.has_idle_agents:
        return []
    size = join.agent.principal
    taker = body.arrived((join, size))
    if taker is None or taker.node != join.node or len(taker.wires) != size + 1:
        return []
    case = _only_case(draft.rules.get((taker.agent, agents.tuple_of(size))))
    if case is None or case.cells:
        return []
    takes = [case.peers[None, size + part][1] + 1 for part in range(size)]
    if max(takes) > size:
        return []
    ends: list[End] = [*((join, port) for port in range(size)), *((taker, port) for port in takes)]
    barrier = join.leaving(agents.barrier_of(size), [*join.wires[:-1], *(taker.wires[p] for p in takes)])
    return [Replacement([join, taker], [barrier], [(end, (barrier, port)) for port, end in enumerate(ends)])]


def skip_copy(draft: Draft, body: Body, dup: Cell) -> list[Replacement]:
    """A Dup with one side erased. It is no wire to another Dup, so what will come must be known."""
    if dup.agent is not DUP or not _sure_arrivals(body, dup):
        return []
    for kept, erased in ((1, 2), (2, 1)):
        era = body.arrived((dup, erased))
        if era and era.agent is ERA:
            return [Replacement([dup, era], [], [((dup, 0), (dup, kept))])]
    return []


def skip_relay(draft: Draft, body: Body, cell: Cell) -> list[Replacement]:
    """A cell that would send on unchanged whatever can come to it."""
    arrivals = _sure_arrivals(body, cell) if len(cell.wires) == 2 else []
    if arrivals and all(_sends_on(draft.rule_for(cell.agent, agent), agent) for agent in arrivals):
        return [Replacement([cell], [], [((cell, 0), (cell, 1))])]
    return []


def _only_case(rule: Rule | None) -> Body | None:
    return rule.cases[0] if rule and rule.cases and rule.cases[0].when.key == terms.TRUE.key else None


def _sure_arrivals(body: Body, cell: Cell) -> list[Agent]:
    """If it waits on a call that already has its capability: one of these comes, or the call is stuck."""
    request, port = body.peers[cell, 0]
    if request is None or request.agent is not REQUEST or request.node != cell.node:
        return []
    effect = body.partner(request)
    if effect is None or effect.agent is not EFFECT:
        return []
    if port != _RES:
        return [EFFECT] if port == _NEXT else []
    signal = body.arrived((request, _CANCEL))
    return [RESULT, ERROR] if signal and signal.agent is ERA else [RESULT, ERROR, CANCELLED]


def _sends_on(rule: Rule | None, message: Agent) -> bool:
    case = _only_case(rule)
    if rule is None or case is None or len(case.cells) != 1:
        return False
    [made] = case.cells
    name = rule.original.variables[rule.original.right is message]
    is_same = all(
        name is not None and "." not in name and (term.operator, term.atom) == ("var", f"{name}.{field}")
        for field, term in made.data.items()
    )
    return made.agent is message and made.node is None and is_same
