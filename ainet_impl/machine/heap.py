"""The words of a net, with a free list for each size of node. Machine code works on the same array."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator

from ainet_semantics.ir.limits import Cutoff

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

MAX_WORDS = 2**29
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
        head = FREE_LISTS + size if size <= LARGEST_EXACT_SIZE else _size_class(size)[0]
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

    def check_size(self) -> None:
        if len(self.words) > MAX_WORDS:
            raise Cutoff(f"the net takes more than {MAX_WORDS * 8 // 2**30} GiB")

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

    def free_nodes(self) -> Iterator[tuple[int, int]]:
        """Each node on a free list, with its size. The caller may overwrite it."""
        for head in range(FREE_LISTS, CURSORS):
            size = head - FREE_LISTS
            size = size if size <= LARGEST_EXACT_SIZE else 2 ** (size - LARGEST_EXACT_SIZE)
            following = self.words[head]
            while node := following:
                following = self.words[node]
                yield node, size


def _size_class(size: int) -> tuple[int, int]:
    """Large nodes come in powers of two."""
    bits = (size - 1).bit_length()
    return FREE_LISTS + LARGEST_EXACT_SIZE + bits, 2**bits
