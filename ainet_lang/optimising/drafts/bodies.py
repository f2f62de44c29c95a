"""The net, or a case, as a graph in which cells can be replaced."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct, structs

from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.source import Path

from . import terms
from .facts import Facts
from .terms import Term

# Bodies up to this size may be looked at as a whole for one rewrite.
SMALL = 16


class Cell(Struct, frozen=True, eq=False):
    agent: Agent
    data: Mapping[str, Term]
    node: str | None
    wires: Sequence[str]  # only hints for their names
    meta: Any
    path: Path  # of the written cell from which it comes
    is_written: bool = True  # that cell is of the same agent

    def again(self, **changes: Any) -> Cell:
        return structs.replace(self, **changes)

    def leaving(self, agent: Agent, wires: Sequence[str]) -> Cell:
        """A cell with no data that takes this one's place."""
        return self.again(agent=agent, data={}, wires=wires, is_written=False)

    def auxiliary(self) -> list[End]:
        return [(self, port) for port in range(self.agent.principal, len(self.wires))]


End: TypeAlias = tuple[Cell | None, int]
"""A port of a cell; or, with no cell, the number of a wire of the boundary."""


class Replacement(NamedTuple):
    """In `wiring`, a port of an old cell stands for whatever is wired to it."""

    old: Sequence[Cell]
    new: Sequence[Cell]
    wiring: Sequence[tuple[End, End]]
    when: Term = terms.TRUE


@dataclass(eq=False)
class Body:
    when: Term
    cells: dict[Cell, None]
    peers: dict[End, End]
    facts: Facts
    fuel: int  # how many more cells may be written into it
    meta: Any
    path: Path
    is_net: bool

    def copy(self) -> Body:
        return replace(self, cells=dict(self.cells), peers=dict(self.peers), facts=self.facts.copy())

    def arrived(self, end: End) -> Cell | None:
        """The non-waiter whose principal port is wired to this one."""
        cell, port = self.peers[end]
        return cell if cell and port == 0 and not cell.agent.waiter else None

    def partner(self, cell: Cell) -> Cell | None:
        """The other cell of an active pair. Across nodes there is none, since one must travel first."""
        other = None if cell.agent.waiter else self.arrived((cell, 0))
        return other if other and other.node == cell.node else None

    def wiring(self) -> list[tuple[End, End]]:
        wires: dict[End, End] = {}
        for one, other in self.peers.items():
            if other not in wires:
                wires[one] = other
        return list(wires.items())

    def allows(self, change: Replacement, tried: Sequence[Term] = ()) -> bool:
        """Does the case stick just when it did? `tried` are the guards that are evaluated on the way."""
        made = _fields(change.new)
        if self.is_net:
            return all(term.is_constant for term in (*tried, *made))
        is_sure = all(self.facts.has_value(guard, "boolean") for guard in tried) and all(
            map(self.facts.has_value, made)
        )
        return (is_sure or self._waits_for(change.old)) and self._still_needs(change, tried)

    def apply(self, change: Replacement) -> list[Cell]:
        """Returns the cells that have a new neighbour."""
        old = set(change.old)
        touched = list(change.new)
        for one, other in change.wiring:
            near, far = (self.peers.pop(end) if end[0] in old else end for end in (one, other))
            if near != other:  # or else the wire is closed on itself
                self.peers[near], self.peers[far] = far, near
                touched += [cell for cell, _ in (near, far) if cell]
        for cell in change.old:
            del self.cells[cell]
            for port in range(len(cell.wires)):
                self.peers.pop((cell, port), None)
        self.cells |= dict.fromkeys(change.new)
        self.facts.remove(_fields(change.old))
        self.facts.add(_fields(change.new))
        return touched

    def _waits_for(self, pair: Sequence[Cell]) -> bool:
        """Can nothing happen until this pair has fired? Then it may as well stick one step sooner."""

        def can_act(end: End) -> bool:
            cell, port = end
            return cell is None or (port < cell.agent.principal and cell not in pair)

        return len(self.cells) <= SMALL and not any(all(map(can_act, wire)) for wire in self.peers.items())

    def _still_needs(self, change: Replacement, tried: Sequence[Term]) -> bool:
        """If a field that goes has no value, is there still one that has none?"""
        dropped, kept = _fields(change.old), [*_fields(change.new), *tried]
        self.facts.remove(dropped)
        self.facts.add(kept)
        needed = all(self.facts.has_value(terms.fold(term)) for term in dropped)
        self.facts.remove(kept)
        self.facts.add(dropped)
        return needed


def _fields(cells: Iterable[Cell]) -> list[Term]:
    return [term for cell in cells for term in cell.data.values()]
