"""The net in parts, one for each worker, with no wire from one part to another.

A wire that would cross is cut, and each half ends at a spare slot in its own part. The two slots are a
*bridge*. To a rule they are like any other slot, so the same code runs on one thread and on many. All that
Python holds, such as waiters and free ports, is in the main worker's part. Nothing here runs during a round.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from ...machine.heap import Heap
from ...words import PORT, TAG_BITS, TAG_MASK, WAIT
from ..worker import Worker
from .pacing import Pacing
from .trees import Trees

_MOST_EVACUATED = 64


class Partition:
    def __init__(self, heap: Heap, main: Worker, trees: Trees, pacing: Pacing) -> None:
        self.bridges_made = 0
        self._heap, self._words = heap, heap.words
        self._main, self._trees, self._pacing = main, trees, pacing
        self._across: dict[int, int] = {}  # from each end of a bridge to the other
        self._owners: dict[int, Worker] = {}  # of each end
        self._unsettled: list[int] = []

    def transfer(
        self, roots: Sequence[int], loose: Sequence[int], source: Worker, target: Worker
    ) -> list[int]:
        """Make these trees, whose loose slots are given, part of the target's. Returns their new roots."""
        inside = set(loose)
        for slot in loose:
            if self._words[slot] >> TAG_BITS not in inside:
                self._cut(slot, target, source)
        return [self._trees.rehouse(root, source.arena, target.arena) for root in roots]

    def settle(self) -> bool:
        """Bring together what has met at bridges. False if two trees have, and both are too heavy to move."""
        self._pacing.charge(len(self._across) * self._pacing.tuning.look_cost)
        self._unsettled = list(self._across)
        while self._unsettled:
            end = self._unsettled.pop()
            if end in self._across and not self._settle(end):
                return False
        return True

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
        self._unsettled.append(far_end)
        self.bridges_made += 1
        self._pacing.charge(self._pacing.tuning.bridge_cost)

    def _settle(self, end: int) -> bool:
        """A cell crosses if it has no node, or to meet a cell or a waiter. Else it stays where it is."""
        far = self._across[end]
        if self._words[end] & TAG_MASK <= WAIT:
            if self._words[end] >> TAG_BITS in self._across:
                self._shorten(end)
            return True
        far_tag = self._words[far] & TAG_MASK
        if far_tag == PORT:
            if self._trees.is_immediate(self._words[end]):
                self._splice(end, self._owners[far])
            return True
        lighter = self._lighter([end] if far_tag == WAIT else [end, far])
        if lighter:
            leaving, loose = lighter
            source, target = self._owners[leaving], self._owners[self._across[leaving]]
            [self._words[leaving]] = self.transfer([self._words[leaving]], loose, source, target)
            self._splice(leaving, target)
        return bool(lighter)

    def _lighter(self, ends: Sequence[int]) -> tuple[int, list[int]] | None:
        """The end with about the lightest tree, and its loose slots. The heavier is not walked to its end."""
        most = 16
        while True:
            surveys = ((end, self._trees.survey([self._words[end]], most)) for end in ends)
            if light := [(end, loose) for end, loose in surveys if loose is not None]:
                return min(light, key=lambda each: len(each[1]))
            if most >= min(self._pacing.affordable, len(self._words)):
                return None
            most *= 8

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
        """Some of its cells are copied out, lest they share cache lines with its next ones."""
        words, main = self._words, self._main
        rehouse = partial(self._trees.rehouse, source=helper.arena, target=main.arena)
        ends = [end for end, owner in self._owners.items() if owner is helper]
        for end in ends[-_MOST_EVACUATED:]:
            if words[end] & TAG_MASK > WAIT:
                words[end] = rehouse(words[end])
        pairs = helper.take_all()
        for pair in pairs[:-_MOST_EVACUATED]:
            main.push(*pair)
        for pair in pairs[-_MOST_EVACUATED:]:
            main.push(*map(rehouse, pair))


def _port(slot: int) -> int:
    return slot << TAG_BITS | PORT
