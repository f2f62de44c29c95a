"""The net in parts, one for each worker, with no wire from one part to another.

A wire that would cross is cut, and each half ends at a spare slot in its own part. The two slots are a
*bridge*. To a rule they are like any other slot, so the same code runs on one thread and on many. All that
Python holds, such as waiters and free ports, is in the main worker's part. Nothing here runs during a round.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...machine.heap import Heap
from ...words import PORT, TAG_BITS, TAG_MASK, WAIT
from ..worker import Pair, Worker
from .mover import Mover
from .pacing import Pacing


class Partition:
    def __init__(self, heap: Heap, main: Worker, mover: Mover, pacing: Pacing) -> None:
        self.bridges_made = 0
        self._heap, self._words = heap, heap.words
        self._main, self._mover, self._pacing = main, mover, pacing
        self._across: dict[int, int] = {}  # from each end of a bridge to the other
        self._owners: dict[int, Worker] = {}  # of each end
        self._unsettled: list[int] = []

    def transfer(self, roots: Sequence[int], weight: int, source: Worker, target: Worker) -> list[int]:
        """Make these trees part of the target's. Returns their new roots."""
        moved, loose = self._mover.move(roots, weight, source.arena, target.arena)
        inside = set(loose)
        for slot in loose:
            if self._words[slot] >> TAG_BITS not in inside:
                self._cut(slot, target, source)
        return moved

    def settle(self) -> bool:
        """Bring together what has met at bridges. False if two trees have, and both are too heavy to move."""
        self._pacing.charge(len(self._across) * self._pacing.tuning.look_cost)
        words = self._words
        self._unsettled += [end for end in self._across if words[end] & TAG_MASK > WAIT]
        while self._unsettled:
            end = self._unsettled.pop()
            if end in self._across and not self._settle(end):
                return False
        # Two bridges are joined by a rule that links their wires, or by a move.
        for end in [end for end in self._across if self._leads_to_a_bridge(end)]:
            if end in self._across and self._leads_to_a_bridge(end):
                self._shorten(end)
        return self.settle() if self._unsettled else True

    def merge(self, helpers: Iterable[Worker]) -> None:
        """Give the whole net to the main worker."""
        for helper in helpers:
            self._evacuate(helper)
        while self._across:
            self._splice(next(reversed(self._across)), self._main)
        self._unsettled.clear()

    def _cut(self, slot: int, near: Worker, far: Worker) -> None:
        heap, far_term = self._heap, self._words[slot]
        near_end, far_end = heap.allocate(1, near.arena), heap.allocate(1, far.arena)
        heap.link(_port(near_end), _port(slot))
        heap.link(_port(far_end), far_term)
        self._across |= {near_end: far_end, far_end: near_end}
        self._owners |= {near_end: near, far_end: far}
        self.bridges_made += 1
        self._pacing.charge(self._pacing.tuning.bridge_cost)

    def _settle(self, end: int) -> bool:
        """A cell crosses if it has no node, or to meet a cell or a waiter. Else it waits where it was made."""
        far = self._across[end]
        if self._words[end] & TAG_MASK <= WAIT:
            return True
        far_tag = self._words[far] & TAG_MASK
        if far_tag == PORT:
            if self._mover.weigh([self._words[end]], 0) is not None:
                self._splice(end, self._owners[far])
            return True
        lighter = self._lighter([end] if far_tag == WAIT else [end, far])
        if lighter:
            leaving, weight = lighter
            source, target = self._owners[leaving], self._owners[self._across[leaving]]
            [self._words[leaving]] = self.transfer([self._words[leaving]], weight, source, target)
            self._splice(leaving, target)
        return bool(lighter)

    def _lighter(self, ends: Sequence[int]) -> tuple[int, int] | None:
        """The end with about the lightest tree, and its weight. Finding it costs about as much as moving it."""
        most = 8
        while True:
            for end in ends:
                if (weight := self._mover.weigh([self._words[end]], most)) is not None:
                    return end, weight
            if most >= min(self._pacing.affordable(self._mover.word_cost), len(self._words)):
                return None
            most *= 4

    def _leads_to_a_bridge(self, end: int) -> bool:
        term = self._words[end]
        return term & TAG_MASK == PORT and term >> TAG_BITS in self._across

    def _shorten(self, end: int) -> None:
        """Make one bridge of two in a row, or none if they lead back to the part that they left."""
        one, other = map(self._remove_end, (end, self._words[end] >> TAG_BITS))
        self._across |= {one: other, other: one}
        if self._owners[one] is self._owners[other]:
            self._splice(one, self._owners[one])
        else:
            self._unsettled += [one, other]

    def _splice(self, end: int, worker: Worker) -> None:
        """Take a bridge away. What is at both its ends is now this worker's."""
        far = self._across[end]
        terms = self._words[end], self._words[far]
        if PORT in (terms[0] & TAG_MASK, terms[1] & TAG_MASK):
            self._heap.link(*terms)
            self._unsettled += [term >> TAG_BITS for term in terms if term & TAG_MASK == PORT]
        else:
            worker.push(*terms)
        self._remove_end(end)
        self._remove_end(far)

    def _remove_end(self, end: int) -> int:
        self._heap.release(end, 1, self._owners.pop(end).arena)
        return self._across.pop(end)

    def _evacuate(self, helper: Worker) -> None:
        """If its cells are few they are copied out, lest they share cache lines with its next ones."""
        words = self._words
        ends = [end for end, owner in self._owners.items() if owner is helper and words[end] & TAG_MASK > WAIT]
        roots = [*(words[end] for end in ends), *terms_of(helper.take_all())]
        most = 16 * self._pacing.tuning.light
        if len(roots) <= most and (weight := self._mover.weigh(roots, most)) is not None:
            roots, _ = self._mover.move(roots, weight, helper.arena, self._main.arena)
        for end, root in zip(ends, roots, strict=False):
            words[end] = root
        for pair in pairs_of(roots[len(ends) :]):
            self._main.push(*pair)


def terms_of(pairs: Iterable[Pair]) -> list[int]:
    return [term for pair in pairs for term in pair]


def pairs_of(terms: Sequence[int]) -> list[Pair]:
    return list(zip(terms[::2], terms[1::2], strict=True))


def _port(slot: int) -> int:
    return slot << TAG_BITS | PORT
