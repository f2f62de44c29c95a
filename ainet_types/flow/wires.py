"""Passages joined in every way that some run could join them, and the cells that can be seen through them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Set
from typing import TypeAlias

Side: TypeAlias = int
"""One side of a passage. What goes in at `side` comes out at `side ^ 1`."""

_NOTHING: Set[int] = frozenset()


class TooTangled(Exception):
    """The analysis has used up its allowance of work."""


class Wires:
    """Cells are numbers here. A principal port is a passage with its cell behind it."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance
        self._sides = 0
        self._joined: defaultdict[Side, set[Side]] = defaultdict(set)
        self._seen: defaultdict[Side, set[int]] = defaultdict(set)
        self._behind: dict[Side, int] = {}
        self._news: dict[Side, set[int]] = {}
        self._turns: deque[Side] = deque()

    def passage(self) -> Side:
        self._sides += 2
        return self._sides - 2

    def principal(self, cell: int) -> Side:
        side = self.passage()
        self._behind[side ^ 1] = cell
        self._show(side, {cell})
        return side

    def join(self, one: Side, other: Side) -> None:
        self.spend(1)
        if other not in self._joined[one]:
            self._joined[one].add(other)
            self._joined[other].add(one)
            self._show(other ^ 1, self.seen_at(one))
            self._show(one ^ 1, self.seen_at(other))

    def are_joined(self, one: Side, other: Side) -> bool:
        return other in self._joined[one]

    def seen_at(self, side: Side) -> Set[int]:
        """The cells whose principal ports can come out of this side."""
        return self._seen.get(side, _NOTHING)

    def meetings(self) -> Iterator[tuple[int, int]]:
        """Each pair that can face each other, in both orders. Joining passages meanwhile adds more."""
        while self._turns:
            side = self._turns.popleft()
            news = self._news.pop(side)
            for other in self._joined.get(side, ()):
                self._show(other ^ 1, news)
            if side in self._behind:
                self.spend(4 * len(news))
                for cell in sorted(news):
                    yield self._behind[side], cell

    def spend(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            raise TooTangled

    def _show(self, side: Side, cells: Set[int]) -> None:
        if not cells:
            return
        self._allowance -= 1 + len(cells) // 4
        seen = self._seen[side]
        if fresh := cells - seen:
            seen |= fresh
            if side in self._news:
                self._news[side] |= fresh
            else:
                self._news[side] = set(fresh)
                self._turns.append(side)
                self.spend(1)
