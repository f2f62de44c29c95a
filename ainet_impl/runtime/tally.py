"""What a real run has done so far."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ainet_semantics.ir.costs import FREE, Cost, total
from ainet_semantics.ir.log import Call, Entry

from ..machine.accounts import Accounts
from .records import Checkpoint, Intent


class Activity(NamedTuple):
    interactions: int
    under_way: int  # calls
    cost: Cost
    latest: str  # the end of the answer that is streaming in
    log: str
    asked: Sequence[Intent]  # of people, while the run goes on


class Tally:
    """`recent` grows. Each of its entries is looked at once."""

    def __init__(self, recent: Sequence[Entry], accounts: Accounts, checkpoint: Checkpoint | None) -> None:
        # The ops that cost more than was reserved.
        self.overruns = dict.fromkeys(checkpoint.overruns if checkpoint else ())
        self._recent, self._accounts, self._counted = recent, accounts, 0
        self._earlier, self._cost = (checkpoint.entries, Cost(*checkpoint.cost)) if checkpoint else (0, FREE)

    @property
    def entries(self) -> int:
        return self._earlier + len(self._recent)

    def cost(self) -> Cost:
        self.catch_up()
        return self._cost

    def catch_up(self) -> None:
        calls = [entry for entry in self._recent[self._counted :] if isinstance(entry, Call)]
        self.overruns.update(
            (call.op, None) for call in calls if (call.usd or call.tokens) and self._overran(call)
        )
        self._cost, self._counted = self._cost.plus(total(call.cost for call in calls)), len(self._recent)

    def _overran(self, call: Call) -> bool:
        """An effect need state no price in what nothing limits."""
        price, policies = self._accounts.prices[call.op](call.input), self._accounts.policies
        return any(
            call.cost[part] > price[part]
            and (price[part] or any(policies[scope][part] is not None for scope in self._accounts.committed))
            for part in (0, 1)
        )
