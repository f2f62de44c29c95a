"""The loops that go over cells between rounds, in the Python that `native.translation` compiles.

A cell's *tree* is the cell, those that its slots hold, and so on. A slot of a tree that holds no cell is *loose*.
"""

from __future__ import annotations

from ...words import FREE_LISTS, LARGEST_EXACT_SIZE, PORT, TAG_BITS, TAG_MASK, WAIT
from ..translation import Ints, Words

MOST_LOOSE = 256  # in one tree: Python cuts each of their wires


class Kernel:
    words: Words
    sizes: Ints  # of a node, by tag
    slot_counts: Ints
    roots: Words
    pending: Words  # terms to weigh; or places of terms to move, each a slot or the negative of a root's index
    pending_size: int
    loose: Words
    loose_size: int
    visited: int  # words, since it was last cleared

    def weigh(self, root: int, most: int) -> int:
        """The words of a tree, or -1 if there are more than `most` or it cannot be moved."""
        weight, loose, size = 0, 0, 1
        self.pending[0] = root
        while size:
            size -= 1
            term = self.pending[size]
            tag = term & TAG_MASK
            loose += tag <= WAIT
            weight += self.sizes[tag]
            if weight > most or loose > MOST_LOOSE or self.sizes[tag] > LARGEST_EXACT_SIZE:
                self.visited += weight
                return -1
            for index in range(self.slot_counts[tag]):
                self.pending[size] = self.words[(term >> TAG_BITS) + index]
                size += 1
        self.visited += weight
        return weight

    def move(self, source: int, target: int) -> int:
        """Copy the pending trees from one arena to another. Returns 0, or a size to refill and go on."""
        while self.pending_size:
            place = self.pending[self.pending_size - 1]
            term = self.words[place] if place > 0 else self.roots[-place]
            tag, old = term & TAG_MASK, term >> TAG_BITS
            size = self.sizes[tag]
            new = self.words[target + FREE_LISTS + size]
            if not new:
                return size
            self.words[target + FREE_LISTS + size] = self.words[new]
            self.pending_size -= 1
            if place > 0:
                self.words[place] = new << TAG_BITS | tag
            else:
                self.roots[-place] = new << TAG_BITS | tag
            self.copy(old, new, tag)
            self.words[old] = self.words[source + FREE_LISTS + size]
            self.words[source + FREE_LISTS + size] = old
            self.visited += size
        return 0

    def copy(self, old: int, new: int, tag: int) -> None:
        """Each slot is read only when its turn comes, since it may be wired to an earlier one."""
        for index in range(self.slot_counts[tag]):
            term = self.words[old + index]
            self.words[new + index] = term
            if term & TAG_MASK <= WAIT:
                self.words[term >> TAG_BITS] = new + index << TAG_BITS | PORT
                self.loose[self.loose_size] = new + index
                self.loose_size += 1
            elif self.sizes[term & TAG_MASK]:
                self.pending[self.pending_size] = new + index
                self.pending_size += 1
        for index in range(self.slot_counts[tag], self.sizes[tag]):
            self.words[new + index] = self.words[old + index]

    def follow(self, link: int, most: int) -> int:
        """The node so many links down a free list, or its last."""
        left = most
        while left and self.words[link]:
            link = self.words[link]
            left -= 1
        self.visited += most - left
        return link
