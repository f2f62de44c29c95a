"""The words of a net, with a free list for each size of node. Machine code works on the same array."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator

from ..words import (
    ARENA_SIZE,
    CURSORS,
    FIRST_NODE,
    FREE_LISTS,
    LARGEST_EXACT_SIZE,
    LIMIT,
    MAIN,
    NEXT_ARENA,
    PORT,
    TAG_BITS,
    TAG_MASK,
    TOP,
    WAIT,
)

_GROWTH_STEP = bytes(8 * 2**13)
_APART = 16  # words that keep what two threads write off one pair of cache lines


class Heap:
    def __init__(self) -> None:
        self.words = array("q", _GROWTH_STEP)
        self.words[TOP], self.words[LIMIT] = FIRST_NODE, len(self.words)
        self.pairs: list[tuple[int, int]] = []  # wires between two principal ports, still to be looked at
        self.cells = 0  # immediates and waiters too
        # Once machine code runs, it finds the free nodes of a size for an arena.
        self.refill: Callable[[int, int], None] | None = None

    def allocate(self, size: int, arena: int = MAIN) -> int:
        words = self.words
        head = arena + FREE_LISTS + size
        if size > LARGEST_EXACT_SIZE:
            head, size = _size_class(size)
        while self.refill and not words[head] and size <= LARGEST_EXACT_SIZE:
            self.refill(size, arena)
        if node := words[head]:
            words[head] = words[node]
            return node
        node = words[TOP]
        if node + size > len(words):
            self.reserve(size)
        words[TOP] = node + size
        return node

    def release(self, node: int, size: int, arena: int = MAIN) -> None:
        head = arena + FREE_LISTS + size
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

    def set_aside(self, size: int) -> int:
        """The first of so many words that were never handed out."""
        self.reserve(size)
        self.words[TOP] += size
        return self.words[TOP] - size

    def arena_after(self, arena: int) -> int:
        """A new one, with no memory, if there is none yet."""
        if not self.words[arena + NEXT_ARENA]:
            self.words[arena + NEXT_ARENA] = self.set_aside(ARENA_SIZE + 2 * _APART) + _APART
        return self.words[arena + NEXT_ARENA]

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
        for arena in self._arenas():
            for size in range(2, LARGEST_EXACT_SIZE + 1):
                node = self.words[arena + FREE_LISTS + size]
                while node:
                    self._blank(node + 1, size - 1)
                    node = self.words[node]

    def forget_free_lists(self) -> None:
        """Blank the links too, and the arenas that lie among the nodes, since some words look like terms."""
        for arena in list(self._arenas()):
            for head in range(arena + FREE_LISTS, arena + CURSORS):
                node = head
                while node:
                    self.words[node], node = 0, self.words[node]
            if arena != MAIN:
                self._blank(arena, ARENA_SIZE)
        self.words[NEXT_ARENA] = 0

    def _arenas(self) -> Iterator[int]:
        yield (arena := MAIN)
        while arena := self.words[arena + NEXT_ARENA]:
            yield arena

    def _blank(self, start: int, size: int) -> None:
        self.words[start : start + size] = array("q", bytes(8 * size))


def _size_class(size: int) -> tuple[int, int]:
    """Large nodes come in powers of two."""
    bits = (size - 1).bit_length()
    return FREE_LISTS + LARGEST_EXACT_SIZE + bits, 2**bits
