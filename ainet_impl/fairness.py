"""When to turn a pile of pairs over.

Last in, first out keeps a net small. But a producer on top would run far ahead of its consumer, and a loop
would bury its own garbage. So now and then the bottom comes first.
"""

from __future__ import annotations


class Turns:
    def __init__(self, least_work: int) -> None:
        self._least_work = least_work
        self._work = 0
        self._size = 0

    def is_due(self, work: int, size: int) -> bool:
        """Not while the pile shrinks, and never so often that turning it costs more than the work."""
        self._work += work
        if self._work < max(self._least_work, size // 64):
            return False
        shrinks, self._work, self._size = size < self._size, 0, size
        return not shrinks
