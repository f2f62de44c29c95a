"""The heap as a net in the form of the file. Reading empties the heap."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count

from ainet_semantics.ir import document

from ..words import FIRST_KIND, FIRST_NODE, TAG_BITS, TAG_MASK, TOP, WAIT
from .cells import Cells


class Readback:
    """Each cell is held by one term, so cells form trees. Only a vicious circle hangs from no root."""

    def __init__(self, cells: Cells, free: Sequence[str]) -> None:
        self._cells = cells
        self._words = cells.heap.words
        self._free = tuple(free)
        taken = set(free)
        self._fresh = (name for number in count(1) if (name := f"w{number}") not in taken)
        self._wire_at: dict[int, str] = {}  # for slots whose wire has been met from its other end
        self._unread: list[tuple[int, str]] = []
        self._found: list[document.Cell] = []
        self.all_hang_from_free_ports = False

    def net(self, interface: int, pairs: Iterable[tuple[int, int]]) -> document.Net:
        ends = [(self._wire(slot, port), port) for slot, port in enumerate(self._free, interface)]
        self._read_trees()
        self.all_hang_from_free_ports = len(self._found) == self._cells.heap.cells
        for waiter in dict.fromkeys(self._cells.waiters.values()):
            wires = map(self._wire, range(waiter.node, waiter.node + len(waiter.agent.ports)))
            data = dict(zip(waiter.agent.fields, waiter.data, strict=True))
            self._found.append(document.Cell(waiter.agent.name, tuple(wires), data))
        for pair in pairs:
            wire = next(self._fresh)
            self._unread += [(term, wire) for term in pair]
        self._read_trees()
        if len(self._found) < self._cells.heap.cells:
            self._read_circles()
        links = tuple((wire, port) for wire, port in ends if wire != port)
        return document.Net(free=self._free, cells=tuple(self._found), links=links)

    def _wire(self, slot: int, name: str | None = None) -> str:
        term, self._words[slot] = self._words[slot], 0
        if slot in self._wire_at:
            return self._wire_at.pop(slot)
        wire = next(self._fresh) if name is None else name
        if term & TAG_MASK <= WAIT:
            self._wire_at[term >> TAG_BITS] = wire
        else:
            self._unread.append((term, wire))
        return wire

    def _read_trees(self) -> None:
        cells = self._cells
        while self._unread:
            term, wire = self._unread.pop()
            kind, node = cells.kind(term), term >> TAG_BITS
            data = dict(
                zip(kind.agent.fields, map(cells.values.decode, cells.fields(term, kind)), strict=False)
            )
            wires = (wire, *map(self._wire, range(node, node + kind.slots)))
            self._found.append(document.Cell(kind.agent.name, wires, data))

    def _read_circles(self) -> None:
        """With free nodes and read slots blanked, every term left in the heap belongs to an unread cell."""
        words = self._words
        self._cells.heap.blank_free_nodes()
        self._cells.heap.forget_free_lists()
        for slot in range(FIRST_NODE, words[TOP]):
            if not words[slot] & 1 and words[slot] & TAG_MASK >= FIRST_KIND:
                self._wire_at[slot] = self._wire(slot)
                self._read_trees()
