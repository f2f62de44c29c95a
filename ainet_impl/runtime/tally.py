"""What a real run has done so far."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ainet_semantics.ir.costs import FREE, Cost, total
from ainet_semantics.ir.log import Call, Entry

from .records import Checkpoint


class Activity(NamedTuple):
    interactions: int
    under_way: int  # calls
    cost: Cost
    latest: str  # the end of the answer that is streaming in


class Tally:
    """`recent` grows. Each of its entries is looked at once."""

    def __init__(self, recent: Sequence[Entry], checkpoint: Checkpoint | None) -> None:
        self._recent, self._counted = recent, 0
        self._earlier, self._cost = (checkpoint.entries, Cost(*checkpoint.cost)) if checkpoint else (0, FREE)

    @property
    def entries(self) -> int:
        return self._earlier + len(self._recent)

    def cost(self) -> Cost:
        costs = (entry.cost for entry in self._recent[self._counted :] if isinstance(entry, Call))
        self._cost, self._counted = self._cost.plus(total(costs)), len(self._recent)
        return self._cost
