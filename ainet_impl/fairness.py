"""When to turn a pile of pairs over.

Last in, first out keeps a net small. But a producer on top would run far ahead of its consumer, and a loop
would bury its own garbage. So now and then the bottom comes first.
"""

from __future__ import annotations


class Turns:
    def __init__(self, least_work: int) -> None:
        self._least_work = least_work
        self._work = 0
        self._pairs = self._cells = 0

    def is_due(self, work: int, pairs: int, cells: int) -> bool:
        """Not while the pile or the net shrinks, and never so often that turning costs more than the work."""
        self._work += work
        if self._work < max(self._least_work, pairs // 64):
            return False
        shrinks = pairs < self._pairs or cells < self._cells
        self._work, self._pairs, self._cells = 0, pairs, cells
        return not shrinks
