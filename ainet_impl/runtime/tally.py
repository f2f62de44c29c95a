"""What a real run has done so far."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ainet_semantics.ir.costs import FREE, Cost, total
from ainet_semantics.ir.log import Call, Entry
from ainet_semantics.ir.values import Value, from_json, to_json

from ..machine.accounts import Accounts
from .records import History, Intent

_logger = logging.getLogger("ainet")


class Activity(NamedTuple):
    interactions: int
    under_way: int  # calls
    cost: Cost
    latest: str  # the end of the answer that is streaming in
    log: str
    asked: Sequence[Intent]  # of people, while the run goes on


class Tally:
    """`recent` grows. Each of its entries is looked at once."""

    def __init__(self, recent: Sequence[Entry], accounts: Accounts, history: History) -> None:
        checkpoint = history.checkpoint
        # The ops that cost more than was reserved.
        self.overruns = dict.fromkeys(checkpoint.overruns if checkpoint else ())
        self._recent, self._accounts, self._counted = recent, accounts, 0
        self._earlier, self._cost = (checkpoint.entries, Cost(*checkpoint.cost)) if checkpoint else (0, FREE)
        self._warned_of: set[str] = set()
        # By op, the prices of the sendings that no budget has counted.
        self.resent = {op: Cost(*cost) for op, cost in checkpoint.resent.items()} if checkpoint else {}
        for batch in history.recent[bool(checkpoint) :]:
            for intent in (each for each in batch.intents if each.retries):
                self._count_resending(intent, from_json(intent.input))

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

    def warn_of_resending(self, intent: Intent) -> None:
        """At once, and not only at the end, which a run that keeps crashing never comes to."""
        is_first = intent.op not in self._warned_of
        if self._count_resending(intent, intent.input) and is_first:
            self._warned_of.add(intent.op)
            _logger.warning("Calls of %s are sent again after a crash, and may be charged twice.", intent.op)

    def warnings(self) -> Iterator[str]:
        """Each way in which more may have been spent than the budgets allow."""
        self.catch_up()
        for op in self.overruns:
            yield f"A call of {op} cost more than its effect's `cost`, so budgets did not bound it."
        for op, (usd, tokens, _) in self.resent.items():
            yield (
                f"Calls of {op} were sent again after a crash, and billed once. If they were charged again, "
                f"up to ${to_json(usd)} and {tokens:,} tokens more were spent than budgets have counted."
            )

    def _count_resending(self, intent: Intent, given: Value) -> bool:
        price = self._accounts.prices[intent.op](given)
        if has_price := any(price[:2]):
            self.resent[intent.op] = self.resent.get(intent.op, FREE).plus(price)
        return has_price

    def _overran(self, call: Call) -> bool:
        """An effect need state no price in what nothing limits."""
        price, policies = self._accounts.prices[call.op](call.input), self._accounts.policies
        return any(
            call.cost[part] > price[part]
            and (price[part] or any(policies[scope][part] is not None for scope in self._accounts.committed))
            for part in (0, 1)
        )
