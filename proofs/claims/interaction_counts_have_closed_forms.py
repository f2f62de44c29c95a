"""The recurrences are read off the rules of the nets in ainet.testing.families."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy

import ainet
from ainet.testing import families
from ainet.testing.build import Json

from ..method.algebra import Equations, solved
from ..method.results import Tie, Without

_N = sympy.Symbol("n", integer=True)
_GOLDEN, _CONJUGATE = (1 + sympy.sqrt(5)) / 2, (1 - sympy.sqrt(5)) / 2


class _Count(NamedTuple):
    net: Callable[[int], Json]
    closed: Callable[[Any], Any]
    bases: list[int]  # the sizes that take one step
    recurrence: Callable[[Callable[[Any], Any]], Any]  # the count at n + 2


_COUNTS = [
    _Count(
        families.fibonacci,
        lambda n: 4 * (_GOLDEN ** (n + 1) - _CONJUGATE ** (n + 1)) / sympy.sqrt(5) - 3,
        [0, 1],
        lambda count: count(_N + 1) + count(_N) + 3,  # the split, and two steps to add
    ),
    _Count(families.increment_list, lambda n: n + 1, [0], lambda count: count(_N + 1) + 1),
]


@solved("Fibonacci of n takes 4 F(n + 1) - 3 interactions, and a map over n items n + 1.", needs=["n ≥ 0"])
def closed_forms(without: Without) -> Equations:
    bases = [(each.closed(size), 1) for each in _COUNTS for size in each.bases + [-1] * bool(without)]
    return [*bases, *((each.closed(_N + 2), each.recurrence(each.closed)) for each in _COUNTS)]


@Tie
def the_oracles_counts() -> None:
    for each in _COUNTS:
        for size in range(11):
            assert ainet.run(each.net(size), engine="oracle").interactions == sympy.expand(each.closed(size))
