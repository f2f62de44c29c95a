"""Differences of level between the cells of a net, with trees and chains taken out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

Rise: TypeAlias = tuple[tuple[str, int], ...]
"""How often each offset is added. One that cancels out stays, as its port may be far."""

_MOST_TERMS = 32  # a chain of many different agents is cut into lengths, or summing it would be quadratic


class Steps:
    def __init__(self) -> None:
        self._leaving: defaultdict[int, dict[tuple[int, Rise], None]] = defaultdict(dict)
        self._loops: dict[Rise, None] = {}

    def add(self, start: int, end: int, terms: Iterable[tuple[str, int]]) -> None:
        """The level of `end` is that of `start` and these terms."""
        counts: Counter[str] = Counter()
        for name, count in terms:
            counts[name] += count
        rise = tuple(sorted(counts.items()))
        if start == end:
            self._loops[rise] = None
        else:
            self._leaving[start][end, rise] = self._leaving[end][start, _fall(rise)] = None

    def shrink(self) -> None:
        """A cell with one step can be at any level, and one with two joins them into one."""
        cells = list(self._leaving)
        for cell in cells:
            steps = self._leaving.get(cell)
            if steps is None or len(steps) > 2:
                continue
            if len(steps) == 2:
                (start, back), (end, onward) = steps
                if len(back) + len(onward) > _MOST_TERMS:
                    continue
                self.add(start, end, [*_fall(back), *onward])
            for neighbour, rise in self._leaving.pop(cell):
                del self._leaving[neighbour][cell, _fall(rise)]
                cells.append(neighbour)

    def cells(self) -> Iterable[int]:
        return self._leaving.keys()

    def __iter__(self) -> Iterator[tuple[tuple[int, int] | None, Rise]]:
        """A loop has no ends."""
        yield from ((None, rise) for rise in self._loops)
        for start, steps in self._leaving.items():
            yield from (((start, end), rise) for end, rise in steps if start < end)


def _fall(rise: Rise) -> Rise:
    return tuple((name, -count) for name, count in rise)
