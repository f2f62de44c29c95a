"""The transition relation: which rule is asked about which cells."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from ..ir.agents import CON, DUP, EFFECT, ERA, NARROW, REQUEST, SCOPE
from ..ir.values import equal
from . import distribution, effects, pairs, scopes, waiters
from .net import INTERFACE, Cell, Net
from .transition import FAULTS_OF_NODES, Identity, Transition

_PairRule: TypeAlias = Callable[[Net, Cell, Cell], Iterator[Transition]]

_WAITER_RULES: dict[str, tuple[Callable[[Net, Cell], Iterator[Transition]], ...]] = {
    "Join": (waiters.join,),
    "Barrier": (waiters.barrier,),
    "Select": (waiters.select, waiters.select_none),
    "Amb": (waiters.amb,),
    "Pending": (effects.complete, effects.cancel, effects.abandon),
    "ain.Watch": (scopes.cancel, scopes.unwatch),
}


def enabled(net: Net) -> list[Transition]:
    """Every transition but the network's faults. A state with none is an outcome."""
    return [transition for name in net.names() for transition in enabled_at(net, name)]


def network_faults(net: Net) -> list[Transition]:
    """The faults of the network and its nodes that the bounds still allow."""
    names = net.names() if any(net.faults_left) else ()
    return [fault for name in names for fault in faults_at(net, name)]


def find(net: Net, identity: Identity) -> Transition | None:
    """The transition with this identity, if it is enabled."""
    rule, name, _ = identity
    offered = faults_at(net, name) if rule in FAULTS_OF_NODES else enabled_at(net, name)
    return next((transition for transition in offered if transition.identity == identity), None)


def faults_at(net: Net, name: int) -> list[Transition]:
    """The faults whose subject has this name."""
    found: list[Transition] = []
    for choice, packet in enumerate(net.packets.get(name, ())):
        found += distribution.resend(net, packet, choice)
        found += distribution.lose(net, packet, choice)
    if name == INTERFACE:
        for choice, node in enumerate(net.world.program.nodes):
            found += distribution.partition(net, node, choice)
            found += distribution.crash(net, node, choice)
    elif name in net.cells:
        found += distribution.migrate(net, net.cells[name], net.world.program.nodes)
    return found


def enabled_at(net: Net, name: int) -> list[Transition]:
    """The transitions whose subject has this name."""
    found: list[Transition] = []
    if name in net.packets:
        for choice, packet in enumerate(net.packets[name]):
            found += distribution.receive(net, packet, choice)
            found += distribution.miss(net, packet, choice)
            found += distribution.retransmit(net, packet, choice)
    if net.cut_off and name == INTERFACE:
        for choice, node in enumerate(net.world.program.nodes):
            found += distribution.heal(net, node, choice)
    cell = net.cells.get(name)
    if cell is None or cell.in_flight or name == INTERFACE:
        return found
    if cell.agent.waiter:
        for rule in _WAITER_RULES[cell.agent.name]:
            found += rule(net, cell)
    elif (other := net.facing(cell.ports[0])) and not other.in_flight:
        found += _meet(net, cell, other)
    return found


def _meet(net: Net, cell: Cell, other: Cell) -> Iterable[Transition]:
    if cell.node != other.node:
        return distribution.remote(net, cell, other)
    # Two cells of one agent play the same part; the lesser name speaks for the pair.
    if other.agent.waiter or (cell.agent is other.agent and cell.name > other.name):
        return ()
    rule = _pair_rule(net, cell, other)
    return rule(net, cell, other) if rule else ()


def _pair_rule(net: Net, cell: Cell, other: Cell) -> _PairRule | None:
    """The rule for this pair, if `cell` is its subject."""
    rules = net.world.program.rules
    if (cell.agent, other.agent) in rules:
        return pairs.apply_rule
    if (other.agent, cell.agent) in rules:
        return None
    if ERA in (cell.agent, other.agent):
        return pairs.erase if cell.agent is ERA else None
    if cell.agent is other.agent is CON:
        return pairs.annihilate
    if cell.agent is DUP:
        same_label = other.agent is DUP and equal(cell.data["label"], other.data["label"])
        return pairs.annihilate if same_label else pairs.copy
    if cell.agent is REQUEST and other.agent is EFFECT:
        return effects.ask
    if cell.agent in (SCOPE, NARROW) and other.agent not in (DUP, SCOPE, NARROW):
        return scopes.open_ if cell.agent is SCOPE else scopes.narrow
    return None
