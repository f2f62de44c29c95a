"""Finding the wires that leave a cell's tree, and copying its top to another arena."""

from __future__ import annotations

from array import array
from collections import deque
from collections.abc import Sequence

from ...machine.cells import Cells
from ...words import FIRST_KIND, LARGEST_EXACT_SIZE, PORT, TAG_BITS, TAG_MASK, WAIT
from .pacing import Pacing
from .walks import MOST_LOOSE, walks


class Trees:
    """What it does is charged to the threads' purse."""

    def __init__(self, cells: Cells, pacing: Pacing) -> None:
        self._heap, self._kinds, self._pacing = cells.heap, cells.kinds.by_tag, pacing
        self._slots, self._pending = array("q"), array("q")
        self._loose = array("q", bytes(8 * (1 + MOST_LOOSE)))

    def is_immediate(self, cell: int) -> bool:
        return not self._kinds[cell & TAG_MASK].size

    def survey(self, roots: Sequence[int], most: int) -> list[int] | None:
        """The loose slots of their trees. None if those are too many, or all their slots more than `most`."""
        for tag in range(len(self._slots), FIRST_KIND + 2 * len(self._kinds)):
            self._slots.append(self._kinds[tag].slots if tag in self._kinds else 0)
        self._pending[: len(roots)] = array("q", roots)
        while True:
            arrays = self._heap.words, self._slots, self._pending, self._loose
            room = len(self._pending)
            weight = walks().survey(*(each.buffer_info()[0] for each in arrays), len(roots), room, most)
            self._pacing.charge(self._pacing.tuning.survey_cost + abs(weight) * self._pacing.tuning.slot_cost)
            if weight >= 0:
                break
            self._pending = array("q", roots) + array("q", bytes(8 * (1_024 + 8 * room)))
        found = self._loose[0]
        is_within_means = weight <= most and found < min(MOST_LOOSE, self._pacing.affordable_bridges)
        return self._loose[1 : 1 + found].tolist() if is_within_means else None

    def rehouse(self, root: int, source: int, target: int) -> int:
        """Copy the cells nearest the root, which will soon be rewritten, off the source's cache lines."""
        words, left = self._heap.words, self._pacing.tuning.most_copied
        slots: deque[int] = deque()
        root = self._copy(root, source, target, slots)
        while slots and left:
            slot, left = slots.popleft(), left - 1
            words[slot] = self._copy(words[slot], source, target, slots)
        return root

    def _copy(self, term: int, source: int, target: int, held: deque[int]) -> int:
        """The new term. The new node's slots that hold cells are added to `held`."""
        heap, words, old = self._heap, self._heap.words, term >> TAG_BITS
        kind = self._kinds.get(term & TAG_MASK)
        if not kind or not 0 < kind.size <= LARGEST_EXACT_SIZE:
            return term
        new = heap.allocate(kind.size, target)
        # Each slot is read only when its turn comes, since it may be wired to an earlier one.
        for index in range(kind.slots):
            heap.link(new + index << TAG_BITS | PORT, words[old + index])
            if words[new + index] & TAG_MASK > WAIT:
                held.append(new + index)
        words[new + kind.slots : new + kind.size] = words[old + kind.slots : old + kind.size]
        heap.release(old, kind.size, source)
        self._pacing.charge(self._pacing.tuning.copy_cost)
        return new << TAG_BITS | kind.tag
