"""Moving cells and free nodes between arenas, at a cost that is charged to the threads' purse."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence

from ...machine.cells import Cells
from ...words import FIRST_KIND, FREE_LISTS, LARGEST_EXACT_SIZE, MAIN, TAG_MASK
from .. import translation
from ..refill import CHUNK_NODES
from .kernel import Kernel
from .pacing import Pacing

_MOST_LENT = 16 * CHUNK_NODES


class Mover:
    """Cells are copied, so that no two threads write to one cache line. Most runs move too few to compile."""

    def __init__(self, cells: Cells, pacing: Pacing) -> None:
        self.is_compiled = False
        self._heap, self._kinds, self._pacing = cells.heap, cells.kinds.by_tag, pacing
        self._spent = 0
        self._kernel = self._blank(Kernel)

    @property
    def word_cost(self) -> int:
        tuning = self._pacing.tuning
        return tuning.compiled_word_cost if self.is_compiled else tuning.word_cost

    def weigh(self, roots: Iterable[int], most: int) -> int | None:
        """The words of their trees. None if there are more than `most`, or one cannot be moved."""
        kernel, total = self._prepared(most), 0
        for root in roots:
            weight = kernel.weigh(root, most - total)
            if weight < 0:
                self._pay()
                return None
            total += weight
        self._pay()
        return total

    def move(self, roots: Sequence[int], weight: int, source: int, target: int) -> tuple[list[int], list[int]]:
        """The new roots, and the loose slots of the new trees. Their wires still lead where they did."""
        kernel = self._prepared(weight)
        kernel.roots = array("q", roots)
        places = array("q", [-index for index, root in enumerate(roots) if kernel.sizes[root & TAG_MASK]])
        kernel.pending[: len(places)], kernel.pending_size, kernel.loose_size = places, len(places), 0
        while size := kernel.move(source, target):
            assert self._heap.refill
            self._heap.refill(size, target)
        self._pay()
        return kernel.roots.tolist(), kernel.loose[: kernel.loose_size].tolist()

    def lend_free_nodes(self, size: int, arena: int) -> None:
        """Some of the main arena's, if this one has none. The first are in use, so they stay."""
        kernel, words, head = self._prepared(0), self._heap.words, arena + FREE_LISTS + size
        if words[head]:
            return
        kept = kernel.follow(MAIN + FREE_LISTS + size, CHUNK_NODES)
        if words[kept]:
            last = kernel.follow(kept, _MOST_LENT)
            words[head], words[kept], words[last] = words[kept], words[last], 0
        self._pay()

    def _prepared(self, weight: int) -> Kernel:
        tuning = self._pacing.tuning
        if not self.is_compiled and tuning.compile_cost <= min(4 * self._spent, self._pacing.purse):
            self._pacing.charge(tuning.compile_cost)
            self._kernel = self._blank(translation.compiled(Kernel, ("weigh", "move", "follow")))
            self.is_compiled = True
        kernel = self._kernel
        for tag in range(len(kernel.sizes), FIRST_KIND + 2 * len(self._kinds)):
            kind = self._kinds.get(tag)
            kernel.sizes.append(kind.size if kind else 0)
            kernel.slot_counts.append(kind.slots if kind else 0)
        # A tree has no more slots than words, and no more words than the heap.
        room = min(weight, len(kernel.words)) + LARGEST_EXACT_SIZE
        for scratch in (kernel.pending, kernel.loose):
            scratch.frombytes(bytes(8 * max(0, room - len(scratch))))
        return kernel

    def _blank(self, form: type[Kernel]) -> Kernel:
        kernel = translation.blank(form)
        kernel.words = self._heap.words
        return kernel

    def _pay(self) -> None:
        cost, self._kernel.visited = self._kernel.visited * self.word_cost, 0
        self._spent += cost
        self._pacing.charge(cost)
