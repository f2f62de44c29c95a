"""Every state that the oracle can reach. Nothing is reduced, so no claim rests on the explorer."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

import ainet
from ainet.loading import ProgramLike
from ainet_semantics.explorer.identity import placed, unplaced
from ainet_semantics.oracle.net import NO_FAULTS, Faults, Net, Safeguards, initial_net
from ainet_semantics.oracle.relation import enabled, network_faults
from ainet_semantics.oracle.simulation import simulated_world
from ainet_semantics.oracle.transition import Transition

_MOST_STATES = 50_000


class Graph(NamedTuple):
    states: list[Net]  # the first is the start
    edges: list[list[tuple[Transition, int]]]  # from each state

    def steps(self) -> list[tuple[Net, Transition, Net]]:
        leaving = zip(self.states, self.edges, strict=True)
        return [(net, step, self.states[target]) for net, edges in leaving for step, target in edges]


def start(program: ProgramLike, faults: Faults = NO_FAULTS, without: str | None = None) -> Net:
    """`without` may name a safeguard."""
    safeguards = Safeguards(*(name != without for name in Safeguards._fields))
    return initial_net(simulated_world(ainet.load(program), safeguards), faults)


def after(net: Net, transition: Transition) -> Net:
    later = net.copy()
    transition.fire(later)
    return later


def graph(first: Net, follows: Callable[[Transition], bool] = lambda _: True) -> Graph:
    found = Graph([first], [])
    numbers = {exactly(first): 0}
    for net in found.states:
        assert len(found.states) < _MOST_STATES, "the search would not be exhaustive"
        found.edges.append([])
        for transition in filter(follows, enabled(net) + network_faults(net)):
            later = after(net, transition)
            number = numbers.setdefault(exactly(later), len(numbers))
            if number == len(found.states):
                found.states.append(later)
            found.edges[-1].append((transition, number))
    return found


def anywhere(net: Net) -> Hashable:
    """The state without its nodes and packets. Names are causal, so equal states need no isomorphism."""
    cells = frozenset((cell.name, unplaced(cell), cell.scopes, cell.hung) for cell in net.members())
    return cells, *_apart_from_cells(net)


def exactly(net: Net) -> Hashable:
    cells = frozenset((cell.name, placed(cell), cell.scopes, cell.sent) for cell in net.members())
    packets = sorted(
        (each.wire, each.seq, each.epoch, each.payload.node, each.destination, each.lost)
        for copies in net.packets.values()
        for each in copies
    )
    network = tuple(packets), net.delivered, frozenset(net.epochs.items()), net.cut_off, net.faults_left
    return cells, network, *_apart_from_cells(net)


def _apart_from_cells(net: Net) -> tuple[Hashable, ...]:
    copies = tuple(sorted(each.wire for each in net.second_copies))
    return frozenset(net.wires.items()), frozenset(net.accounts.items()), copies
