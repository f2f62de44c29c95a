"""Which node holds which site of a run, and which makes the calls of which op."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from msgspec import structs

from ainet_impl.cluster import placement
from ainet_semantics.files import json_text, loader
from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.program import DEFAULT_NODE, Program
from ainet_semantics.ir.source import Source

from ..directory import no_such_node
from ..orders import Description, cluster_error


def placed(program: Program, nodes: Collection[str], how: str) -> Program:
    """With an `at` for the cells of its net that have none; or itself, if they stay together."""
    if not (chosen := placement.spread(program, nodes, how)):
        return program
    net = program.document.net
    cells = tuple(
        structs.replace(cell, at=chosen.get(place, cell.at)) for place, cell in enumerate(net.cells)
    )
    document = structs.replace(program.document, net=structs.replace(net, cells=cells))
    return loader.load(Source(program.source.name, json_text.encode(document).decode()))


class Seating:
    """`ops` are those that nodes are to serve."""

    def __init__(self, program: Program, run: str, ops: Collection[str]) -> None:
        self.locations = placement.locations(program)
        self._run, self._ops = run, ops
        self._ops_at: dict[str, set[str]] = {location: set() for location in self.locations}
        for cell in (cell for cell in program.capabilities() if cell.data["op"] in ops):
            self._ops_at[DEFAULT_NODE if cell.node is None else cell.node].add(str(cell.data["op"]))

    def first_seats(self, nodes: Mapping[str, Description]) -> list[str]:
        """A node for each location. Raises InputError."""
        if not nodes:
            raise cluster_error("E-CLUSTER-02", "no node is running", "start one with `ain node`")
        for location in (each for each in self.locations if each != DEFAULT_NODE and each not in nodes):
            raise no_such_node(location, nodes)
        for op in (op for op in self._ops if not self.provider(op, nodes)):
            fix = f"give it one under `[handlers.{op}]` in the file that a node's --config names"
            raise cluster_error("E-EFFECT-04", f"op {quote(op)} has no handler on any node", fix)
        return [each if each in nodes else self._best(each, nodes) for each in self.locations]

    def next_seat(self, site: int, nodes: Mapping[str, Description]) -> str | None:
        """For a site that must move."""
        return self._best(self.locations[site], nodes) if nodes else None

    def provider(self, op: str, nodes: Mapping[str, Description]) -> str | None:
        able = [name for name, each in nodes.items() if op in each.ops]
        return placement.by_hash(self._run, able) if able else None

    def _best(self, location: str, nodes: Mapping[str, Description]) -> str:
        """Among those that can make the most of its calls themselves."""
        served = {name: len(self._ops_at[location].intersection(each.ops)) for name, each in nodes.items()}
        most = max(served.values())
        return placement.by_hash(f"{self._run} {location}", (name for name in nodes if served[name] == most))
