"""What a run has spent after each step: in all, and within each budget."""

from __future__ import annotations

from typing import Any

from msgspec import UNSET

from ainet_semantics.explaining.cells import line_of, usd_text
from ainet_semantics.ir.costs import FREE, Cost, Policy
from ainet_semantics.oracle import ledger
from ainet_semantics.oracle.names import ROOT
from ainet_semantics.oracle.net import Net
from ainet_semantics.oracle.transition import Transition

MOST_BUDGETS = 6


class SpendWatcher:
    def __init__(self, net: Net) -> None:
        self._net = net
        self._totals: dict[int, list[tuple[int, Cost]]] = {ROOT: []}  # by scope

    def note(self, step: int, transition: Transition) -> None:
        cost = transition.answer.cost if transition.answer else FREE
        for scope in {ROOT, *ledger.budgets(self._net, transition.cells[-1].scopes)}:
            totals = self._totals.setdefault(scope, [])
            if any(cost[:2]):
                totals.append((step, (totals[-1][1] if totals else FREE).plus(cost)))

    @property
    def budgets_left_out(self) -> int:
        return max(0, len(self._totals) - 1 - MOST_BUDGETS)

    def meters(self) -> list[dict[str, Any]]:
        """One for each amount that is limited; and, of the whole run, for each that is spent."""
        meters = []
        for scope, totals in list(self._totals.items())[: 1 + MOST_BUDGETS]:
            title, policy = self._budget(scope)
            for part, spell in enumerate((usd_text, "{:,} tokens".format)):
                limit = getattr(policy, Cost._fields[part])
                if limit is None and not (scope == ROOT and totals and totals[-1][1][part]):
                    continue
                points = [
                    (step, float(cost[part]), spell(cost[part])) for step, cost in [(-1, FREE), *totals]
                ]
                stated = None if limit is None else (float(limit), spell(limit))
                meters.append({"title": title, "limit": stated, "points": points})
        return meters

    def _budget(self, scope: int) -> tuple[str, Policy]:
        program = self._net.world.program
        if scope != ROOT:
            account = self._net.accounts[scope]
            return "Budget" + (
                line_of(program, account.origin.path) if account.origin else ""
            ), account.policy
        budget = program.document.net.budget  # which has no account, if it is not enforced
        limits = (budget.usd, budget.tokens) if budget else (None, None)
        usd, tokens = (None if limit is UNSET else limit for limit in limits)
        return "Whole run", Policy(usd, tokens)
