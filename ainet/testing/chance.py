"""Choices drawn from Hypothesis. Each shrinks towards its first option."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from random import Random
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:  # `Seeded` works without Hypothesis
    from hypothesis import strategies as st

T = TypeVar("T")


class Chance:
    """Generators are plain functions of this. Nested strategies would take several times as long."""

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def below(self, count: int) -> int:
        return self._draw(_numbers_below(count)) if count > 1 else 0

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1

    def some(self, options: Sequence[T], least: int, most: int) -> list[T]:
        return [self.pick(options) for _ in range(least + self.below(most - least + 1))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]


class Seeded(Chance):
    """Even odds, and no shrinking: for counting how often something happens."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)

    def below(self, count: int) -> int:
        return self._random.randrange(count) if count > 1 else 0


def strategy(generate: Callable[[Chance], T]) -> st.SearchStrategy[T]:
    from hypothesis import strategies as st

    @st.composite
    def drawn(draw: st.DrawFn) -> T:
        return generate(Chance(draw))

    return drawn()


@cache
def _numbers_below(count: int) -> st.SearchStrategy[int]:
    from hypothesis import strategies as st

    return st.integers(0, count - 1)
