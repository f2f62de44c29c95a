"""A weak bisimulation: a distributed state is related to itself with nodes and packets forgotten."""

from collections.abc import Iterator
from itertools import product

from ainet.testing.build import Json, cell, program
from ainet_semantics.oracle.net import Faults
from ainet_semantics.oracle.transition import FAULTS_OF_NODES, Identity, Transition

from ..method.graphs import Graph, anywhere, graph, start
from ..method.results import Cases, Without, argued, checked
from ..models.compositions import loose_ends

_NETS = [
    [cell("Dup p a b", label=0), cell("Tuple p q"), cell("Cancel q")],
    [cell("Join p q a"), cell("Cancel p"), cell("Cancelled q")],
    [cell("Select p q a b c"), cell("Cancel p"), cell("Cancelled q")],
    [cell("Effect p", op="call"), cell("Request p a k b", input=0), cell("Cancel k")],
]
_FAULTS = [Faults(duplicates=1, losses=1), Faults(partitions=1), Faults(migrations=1), Faults(crashes=1)]


def _is_visible(transition: Transition) -> bool:
    return transition.label.startswith(("STEP", "EFF"))


def _eventually_offered(states: Graph) -> list[set[Identity]]:
    """For each state, the visible steps that follow hidden ones. No fault is counted on to get there."""
    offered = [{step.identity for step, _ in edges if _is_visible(step)} for edges in states.edges]
    hidden = [
        (source, target)
        for source, edges in enumerate(states.edges)
        for step, target in edges
        if not _is_visible(step) and step.rule not in FAULTS_OF_NODES
    ]
    while growing := [
        (source, target) for source, target in hidden if not offered[target] <= offered[source]
    ]:
        for source, target in reversed(growing):
            offered[source] |= offered[target]
    return offered


def _are_bisimilar(spread: Graph, local: Graph) -> bool:
    numbers = {anywhere(net): number for number, net in enumerate(local.states)}
    related = [numbers.get(anywhere(net)) for net in spread.states]
    for here, edges, offered in zip(related, spread.edges, _eventually_offered(spread), strict=True):
        if here is None:
            return False
        expected = {step.identity: target for step, target in local.edges[here]}
        matched = (
            related[target] == (expected.get(step.identity, -1) if _is_visible(step) else here)
            for step, target in edges
        )
        if offered != expected.keys() or not all(matched):
            return False
    return related[0] == 0


def _placements(cells: list[Json]) -> Iterator[list[Json]]:
    for nodes in product("ab", repeat=len(cells)):
        if len(set(nodes)) > 1:
            yield [each | {"at": node} for each, node in zip(cells, nodes, strict=True)]


@checked(
    "With the network's steps hidden, a net on two nodes is weakly bisimilar to the same net on one.",
    up_to=f"every placement of {len(_NETS)} nets of 3 cells, with a duplicate and a loss, "
    "or a partition, or a migration, or a crash",
    needs=["dedup", "fencing", "retransmission", "idempotent calls"],
)
def weak_bisimulation(without: Without) -> Cases:
    effects = {
        "call": {"outcomes": [{"ok": 0}, {"error": "down"}], "idempotent": without != "idempotent calls"}
    }
    for cells in reversed(_NETS):
        free = " ".join(loose_ends(cells))
        local = graph(start(program(*cells, free=free, effects=effects)))
        for placed, faults in product(_placements(cells), _FAULTS):
            spread = graph(start(program(*placed, free=free, effects=effects), faults, without))
            yield (placed, faults), _are_bisimilar(spread, local)


any_size = argued(
    "Under those conditions so is any net, with finitely many faults, if no timer sees a delay."
)
