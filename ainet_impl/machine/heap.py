"""The words of a net, with a free list for each size of node. Machine code works on the same array."""

from __future__ import annotations

from array import array
from collections.abc import Callable

from ..words import (
    CURSORS,
    FIRST_NODE,
    FREE_LISTS,
    LARGEST_EXACT_SIZE,
    LIMIT,
    PORT,
    TAG_BITS,
    TAG_MASK,
    TOP,
    WAIT,
)

_GROWTH_STEP = bytes(8 * 2**13)


class Heap:
    def __init__(self) -> None:
        self.words = array("q", _GROWTH_STEP)
        self.words[TOP], self.words[LIMIT] = FIRST_NODE, len(self.words)
        self.pairs: list[tuple[int, int]] = []  # wires between two principal ports, still to be looked at
        self.cells = 0  # immediates and waiters too
        self.refill: Callable[[int], None] | None = None  # once machine code runs, it finds the free nodes

    def allocate(self, size: int) -> int:
        words = self.words
        head = FREE_LISTS + size
        if size > LARGEST_EXACT_SIZE:
            head, size = _size_class(size)
        while self.refill and not words[head] and size <= LARGEST_EXACT_SIZE:
            self.refill(size)
        if node := words[head]:
            words[head] = words[node]
            return node
        node = words[TOP]
        if node + size > len(words):
            self.reserve(size)
        words[TOP] = node + size
        return node

    def release(self, node: int, size: int) -> None:
        head = FREE_LISTS + size
        if size > LARGEST_EXACT_SIZE:
            head, size = _size_class(size)
            self._blank(node, size)  # its next cell may be smaller, and leave old terms in the rest
        self.words[node] = self.words[head]
        self.words[head] = node

    def reserve(self, room: int) -> None:
        """Have so many words that were never handed out."""
        words = self.words
        if words[TOP] + room > len(words):
            wanted = words[TOP] + room + len(words) // 8
            while len(words) < wanted:
                words.frombytes(_GROWTH_STEP)
            words[LIMIT] = len(words)

    def link(self, one: int, other: int) -> None:
        """Join two ends of wires."""
        one_tag, other_tag = one & TAG_MASK, other & TAG_MASK
        if one_tag != PORT and other_tag != PORT:
            self.pairs.append((one, other))
            return
        if one_tag <= WAIT:
            self.words[one >> TAG_BITS] = other
        if other_tag <= WAIT:
            self.words[other >> TAG_BITS] = one

    def blank_free_nodes(self) -> None:
        """So that a scan of the heap meets no term or value of a cell that has gone. The links stay."""
        for size in range(2, LARGEST_EXACT_SIZE + 1):
            node = self.words[FREE_LISTS + size]
            while node:
                self._blank(node + 1, size - 1)
                node = self.words[node]

    def forget_free_lists(self) -> None:
        """Blank the links too, since some look like terms."""
        for head in range(FREE_LISTS, CURSORS):
            node = self.words[head]
            while node:
                following = self.words[node]
                self.words[node] = 0
                node = following
            self.words[head] = 0

    def _blank(self, start: int, size: int) -> None:
        self.words[start : start + size] = array("q", bytes(8 * size))


def _size_class(size: int) -> tuple[int, int]:
    """Large nodes come in powers of two."""
    bits = (size - 1).bit_length()
    return FREE_LISTS + LARGEST_EXACT_SIZE + bits, 2**bits
