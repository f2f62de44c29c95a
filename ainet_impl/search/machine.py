"""The kernel as Python sees it: its arrays are given room, and its stops become events."""

from __future__ import annotations

import hashlib
import re
from array import array
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.tables import Graph, Kind, Rewrite, Site

from ..native import translation
from . import rewriting
from .cycles import CYCLIC, PUT_OFF, TRAP
from .kernel import AT_AN_END, Kernel
from .rewriting import NEEDS_ROOM, TOO_MANY_CELLS, UNKNOWN_SITE
from .visited import MOST_LABELS, MOST_PORTS, TOO_MANY_STATES

_ENTRIES = (
    "add",
    "run",
    "expand_fully",
    "discover",
    "look_up",
    "rehash",
    "site_slot",
    "find_components",
    "shortest_cycle",
)
_BY_CELL = (
    "label",
    "first",
    "touched_in",
    "touched",
    "met",
    "order",
    "members",
    "asleep",
    "saved_label",
    "chooses_in",
    "seen_in",
    "taken_in",
)
_BY_PORT = ("owner", "peer", "role", "saved_peer")
_STORED_ARRAYS = ("table", "parent", "queue", "edges", "edge_start", "flags", "found_at")
_STORED_NUMBERS = (
    "table_slots",
    "states",
    "state_room",
    "read_at",
    "write_at",
    "queue_room",
    "edge_at",
    "edge_room",
    "expanded",
    "layer_end",
    "leads_back",
    "transitions",
    "cell_room",
    "port_room",
)
_LOAD = 0.8
_LONGEST_PIECE = 2**16
_MOST_BYTES_OF_EDGES = 2**31 - 1
_MOST_STATES = 2**29

Edges: TypeAlias = Literal["none", "some", "all"]
"""Fewer are faster. With `some`, each state but an end still has one."""


class OutOfLabels(Exception):
    """The net has more different cells than a digest has room for."""


class TooManyStates(Exception):
    """Its argument is the most that there may be."""


class TooManyCells(Exception):
    pass


class Settings(NamedTuple):
    rounds: bool
    persistent: bool
    edges: Edges
    shortest_chain: int
    most_states: int
    most_cells: int
    is_compiled: bool = True


class Machine:
    """`check` is told how much more memory is about to be taken. It may raise Cutoff."""

    entries: tuple[str, ...] = _ENTRIES  # what none of these calls is not compiled

    def __init__(self, settings: Settings, check: Callable[[int], None]) -> None:
        self._check = check
        self._sites: list[tuple[int, int, int]] = []
        kernel = self._kernel = translation.blank(
            translation.compiled(Kernel, self.entries) if settings.is_compiled else Kernel
        )
        kernel.has_rounds, kernel.has_persistent_sets = settings.rounds, settings.persistent
        kernel.has_edges, kernel.may_sleep = settings.edges != "none", settings.edges != "all"
        kernel.shortest_chain, kernel.most_states, kernel.most_live = (
            settings.shortest_chain,
            min(settings.most_states, _MOST_STATES),
            settings.most_cells,
        )
        kernel.next_number = kernel.edge_at = 1
        kernel.code.append(0)
        self.add_label(Kind(0, 0), 0)
        self._index_sites(64)

    @property
    def counts(self) -> tuple[int, int]:
        """States and transitions."""
        return self._kernel.states, self._kernel.transitions

    @property
    def work(self) -> int:
        return self._kernel.work

    @property
    def expanded(self) -> int:
        return self._kernel.expanded

    @property
    def only_leads_on(self) -> bool:
        """Unless it has all edges: every move so far leads one step further from the start."""
        return not self._kernel.leads_back

    @property
    def memory(self) -> int:
        return sum(
            len(each) * each.itemsize for each in vars(self._kernel).values() if isinstance(each, array)
        )

    def add_label(self, kind: Kind, arrives_as: int) -> None:
        kernel = self._kernel
        if len(kernel.size) == MOST_LABELS:
            raise OutOfLabels
        flags = (
            rewriting.WAITER,
            rewriting.NEEDS_ALL,
            rewriting.ACTS_ALONE,
            rewriting.HALTS,
            rewriting.UNORDERED,
            rewriting.USES_LEDGER,
            rewriting.IN_SCOPE,
        )
        kernel.size.append(kind.ports)
        kernel.inputs.append(kind.inputs)
        kernel.kind.append(sum(flag for flag, is_set in zip(flags, kind[2:], strict=True) if is_set))
        kernel.arrives_as.append(arrives_as)
        kernel.tally.append(0)

    def add_site(self, site: Site, rewrites: Sequence[Rewrite]) -> None:
        code, places = self._kernel.code, []
        for each in rewrites:
            places.append(len(code))
            code.extend(
                [each.is_confluent * rewriting.CONFLUENT | each.is_fault * rewriting.FAULT, each.ledger]
            )
            code.extend([len(each.removed), *each.removed, len(each.labels), *each.labels, len(each.wires)])
            code.extend(
                end if isinstance(end, int) else -1 - (end[0] << 32 | end[1])
                for wire in each.wires
                for end in wire
            )
        self._sites.append((site.label << 32 | site.ledger, site.key, len(code)))
        code.extend([len(places), *places])
        if 2 * len(self._sites) > self._kernel.site_mask:
            self._index_sites(4 * (self._kernel.site_mask + 1))
        else:
            self._index(*self._sites[-1])

    def start(self, graph: Graph) -> None:
        self._write(graph)
        self._make_room()
        self._kernel.discover(0, 0)

    def number_of(self, graph: Graph) -> int:
        """That of its state, or 0."""
        self._write(graph)
        return self._kernel.look_up()

    def graph(self) -> Graph:
        """Of the state that was expanded last."""
        kernel = self._kernel
        return Graph(
            kernel.label[: kernel.cells].tolist(), kernel.peer[: kernel.ports].tolist(), kernel.ledger
        )

    def run(self, work: int) -> Site | bool:
        """A site that it must learn; or whether it has just met an end.

        If neither, it has done the work or has no state left. Raises Cutoff, TooManyStates and TooManyCells.
        """
        kernel = self._kernel
        while kernel.work < work and kernel.expanded < kernel.states:
            self._run_on(work)
            if event := self._event():
                return event
        return False

    def expand_fully(self, state: int) -> Site | bool:
        """A site that it must learn first; or whether it is done."""
        self._kernel.expand_fully(state)
        return not self._kernel.stop or self._event()

    def path_to(self, state: int) -> list[int]:
        path = [state]
        while parent := self._kernel.parent[path[-1]]:
            path.append(parent)
        return path[::-1]

    def components(self) -> tuple[list[int], list[int], list[int]]:
        """The first state of each that has a cycle; of each trap; and of each trap with no full expansion."""
        kernel = self._kernel
        if not kernel.has_edges:
            return [], [], []
        if kernel.expanded == kernel.states and not kernel.has_rounds:
            del kernel.queue[:]
            kernel.read_at = kernel.write_at = kernel.queue_room = 0
        kernel.low, kernel.open_states = (zeros("i", kernel.states + 1) for _ in range(2))
        kernel.calls = zeros("i", 3 * kernel.states)
        kernel.find_components()
        del kernel.calls[:]
        firsts = [found.start() for found in re.finditer(b"[^\0\1]", kernel.flags)]
        cyclic, traps, put_off = (
            [each for each in firsts if kernel.flags[each] & flag] for flag in (CYCLIC, TRAP, PUT_OFF)
        )
        return cyclic, traps, put_off

    def cycle_from(self, start: int) -> list[int]:
        """After `components`: the states after this one on a shortest way back to it."""
        kernel = self._kernel
        kernel.calls = zeros("i", kernel.states + 1)
        cycle, state = [start], kernel.shortest_cycle(start)
        while state != start:
            cycle.append(state)
            state = kernel.calls[state]
        return cycle[::-1]

    def stored(self) -> tuple[str, list[int], list[bytes]]:
        kernel = self._kernel
        return (
            _version(),
            [getattr(kernel, name) for name in _STORED_NUMBERS],
            [getattr(kernel, name).tobytes() for name in _STORED_ARRAYS],
        )

    def take_up(self, version: str, numbers: Sequence[int], arrays: Sequence[bytes]) -> bool:
        """False if another kernel has stored them."""
        if version != _version():
            return False
        for name, number in zip(_STORED_NUMBERS, numbers, strict=True):
            setattr(self._kernel, name, number)
        for name, data in zip(_STORED_ARRAYS, arrays, strict=True):
            setattr(self._kernel, name, array(getattr(self._kernel, name).typecode, data))
        self._fit(*self._room)
        return True

    @property
    def _room(self) -> tuple[int, int]:
        return self._kernel.cell_room, self._kernel.port_room

    def _run_on(self, work: int) -> None:
        self._kernel.run(work)

    def _event(self) -> Site | bool:
        kernel = self._kernel
        if kernel.stop == UNKNOWN_SITE:
            cell, which = kernel.asked_cell, kernel.asked_site
            inputs = range(kernel.inputs[kernel.label[cell]])
            ports = (
                inputs
                if which == rewriting.WITH_ALL
                else [which - 1]
                if which
                else [0] * bool(kernel.asked_key)
            )
            partners = {
                port: kernel.label[kernel.owner[kernel.peer[kernel.first[cell] + port]]] for port in ports
            }
            ledger = kernel.ledger if kernel.kind[kernel.label[cell]] & rewriting.USES_LEDGER else 0
            return Site(kernel.label[cell], ledger, partners, kernel.asked_key)
        if kernel.stop == TOO_MANY_STATES:
            raise TooManyStates(kernel.most_states)
        if kernel.stop == TOO_MANY_CELLS:
            raise TooManyCells
        if kernel.stop == NEEDS_ROOM:
            self._make_room()
        return kernel.stop == AT_AN_END

    def _write(self, graph: Graph) -> None:
        kernel = self._kernel
        self._fit(len(graph.labels), len(graph.peers))
        kernel.cells, kernel.live, kernel.ports, kernel.ledger = 0, 0, 0, graph.ledger
        for label in graph.labels:
            kernel.add(label)
        kernel.peer[: kernel.ports] = array("i", graph.peers)

    def _make_room(self) -> None:
        """For whatever is nearly full."""
        kernel = self._kernel
        self._fit(2 * kernel.cells + 1, 2 * kernel.ports + max(kernel.size))
        most_moves = max(kernel.code[place] for _, _, place in self._sites) if self._sites else 0
        kernel.move_room = self._grow(("subjects", "rewrites"), 2 * kernel.moves + most_moves)
        self._drop_expanded()
        longest = max(5 * (kernel.ports + kernel.cells), len(kernel.packed))
        kernel.queue_room = self._grow(("queue",), _ample(kernel.write_at) + longest)
        if kernel.has_edges:
            if (wanted := _ample(kernel.edge_at) + 5 * kernel.moves) > _MOST_BYTES_OF_EDGES:
                raise Cutoff("the edges of the compiled search take more than 2 GB")
            kernel.edge_room = self._grow(("edges",), wanted)
        if kernel.states == kernel.state_room:
            self._grow_table()

    def _drop_expanded(self) -> None:
        kernel = self._kernel
        if (done := kernel.read_at) > kernel.write_at >> 2 and not kernel.has_rounds:
            with memoryview(kernel.queue) as queue:
                queue[: kernel.write_at - done] = queue[done : kernel.write_at]
            kernel.read_at, kernel.write_at, kernel.hand_at = 0, kernel.write_at - done, kernel.hand_at - done

    def _grow_table(self) -> None:
        kernel = self._kernel
        slots = 1_024 + kernel.table_slots * 3 // 2
        self._check(16 * slots)
        by_state = ["parent", *["edge_start", "flags"] * kernel.has_edges, *["found_at"] * kernel.has_rounds]
        kernel.old_table, kernel.table = kernel.table, zeros("q", 2 * slots)
        old_slots, kernel.table_slots = kernel.table_slots, slots
        kernel.rehash(old_slots)
        del kernel.old_table[:]
        kernel.state_room = self._grow(by_state, int(slots * _LOAD)) - 1

    def _fit(self, cells: int, ports: int) -> None:
        if max(cells, ports) > MOST_PORTS:
            raise Cutoff(f"a net has more than {MOST_PORTS // 2:,} ports")
        self._kernel.cell_room, self._kernel.port_room = (
            self._grow(_BY_CELL, cells),
            self._grow(_BY_PORT, ports),
        )

    def _grow(self, names: Sequence[str], length: int) -> int:
        arrays = [getattr(self._kernel, name) for name in names]
        if (more := length - len(arrays[0])) > 0:
            self._check(sum(more * each.itemsize for each in arrays))
            for each in arrays:
                each.frombytes(bytes(more * each.itemsize))
        return len(arrays[0])

    def _index_sites(self, slots: int) -> None:
        self._kernel.sites, self._kernel.site_mask = zeros("q", 3 * slots), slots - 1
        for each in self._sites:
            self._index(*each)

    def _index(self, one: int, other: int, place: int) -> None:
        slot = self._kernel.site_slot(one, other)
        self._kernel.sites[slot : slot + 3] = array("q", [one, other, place])


def _ample(used: int) -> int:
    return used + (used >> 3) + 2**14


def zeros(typecode: str, length: int) -> array[int]:
    """In pieces, between which the threads that carry batches can run."""
    made, piece = array(typecode), array(typecode, [0]) * min(length, _LONGEST_PIECE)
    while len(made) + len(piece) < length:
        made += piece
    made += piece[: length - len(made)]
    return made


def _version() -> str:
    return hashlib.sha256(
        "".join(translation.sources(Kernel)).encode() + array("i", [1]).tobytes()
    ).hexdigest()
