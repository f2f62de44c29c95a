"""Which location a cell starts at, and which node a location is given to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from hashlib import sha256

from ainet_semantics.ir.program import DEFAULT_NODE, Program

PLACEMENTS = ("together", "hash", "graph")


def locations(program: Program) -> list[str]:
    """A net with no cell still has its free ports."""
    return program.nodes or [DEFAULT_NODE]


def by_hash(key: str, nodes: Iterable[str]) -> str:
    """Rendezvous hashing: a node that comes or goes moves only the keys that are its own."""
    return max(nodes, key=lambda node: sha256(f"{len(key)} {key} {node}".encode()).digest())


def spread(program: Program, nodes: Collection[str], how: str) -> dict[int, str]:
    """A node for each cell of the initial net that names none, by its place."""
    unplaced = [place for place, cell in enumerate(program.net.cells) if cell.node is None]
    if how == "hash":
        return {place: by_hash(str(place), nodes) for place in unplaced}
    return _partitioned(program, unplaced, sorted(nodes)) if how == "graph" and unplaced else {}


def _partitioned(program: Program, unplaced: Sequence[int], nodes: Sequence[str]) -> dict[int, str]:
    """Parts of like size with few wires between them. The cells of a location count as one vertex."""
    import pymetis

    cells = program.net.cells
    owners = [place if cell.node is None else cell.node for place, cell in enumerate(cells)]
    sizes = Counter(owners)
    vertices = {owner: index for index, owner in enumerate(sizes)}
    neighbours: list[set[int]] = [set() for _ in vertices]
    for (one, _), (other, _) in program.net.wiring:
        if one and other and owners[one - 1] != owners[other - 1]:
            ends = vertices[owners[one - 1]], vertices[owners[other - 1]]
            neighbours[ends[0]].add(ends[1])
            neighbours[ends[1]].add(ends[0])
    count = min(len(nodes), len(vertices))
    parts = pymetis.part_graph(count, list(map(sorted, neighbours)), vweights=list(sizes.values()))[1]
    # A part goes to the node whose own cells are in it.
    node_of = {parts[vertices[node]]: node for node in nodes if node in vertices}
    spare = (node for node in nodes if node not in node_of.values())
    node_of |= dict(zip([part for part in range(count) if part not in node_of], list(spare), strict=False))
    return {place: node_of[parts[vertices[place]]] for place in unplaced}
