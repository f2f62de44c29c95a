"""Who says how a call ends and which input wins: a seed, or a log."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterable
from typing import Protocol

from msgspec import UNSET

from ainet_semantics.ir import document
from ainet_semantics.ir.costs import DENIED, FREE, Cost
from ainet_semantics.ir.log import Admission, Call, Cancellation, Choice, Entry, Log, in_scopes
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import Value

from ..rules import formulas
from .accounts import Accounts, of_input, pricer
from .cells import Waiter

_Way = Callable[[Value, Cost], tuple[bool, Value, bool, Cost] | None]
"""From an input and its price: whether it is `ok`, its value, whether it was performed, and its cost."""


class Decider(Protocol):
    """None means that the waiter cannot fire now. It is asked again when something changes for it."""

    def call(self, pending: Waiter) -> Call | None: ...

    def choice(self, waiter: Waiter) -> Choice | None: ...

    def permits(self, entry: Admission | Cancellation, waiter: Waiter) -> bool: ...

    def released(self) -> Waiter | None:
        """One that was refused, and whose turn has come."""


class Simulation:
    def __init__(self, program: Program, accounts: Accounts, chance: random.Random) -> None:
        self._accounts, self._chance = accounts, chance
        self._effects = program.document.effects
        self._ways = {op: list(map(_way, effect.outcomes)) for op, effect in self._effects.items()}

    def call(self, pending: Waiter) -> Call | None:
        op, request = str(pending.data[0]), pending.data[1]
        call = pending.job, op, request
        is_abandoned = self._accounts.is_cancelled(pending.scopes)
        ways: list[_Way | None] = [None] if is_abandoned or pending.arrived else []
        ways = [*self._ways[op] * (not pending.hung), *ways]
        while ways:
            way = ways.pop(int(self._chance.random() * len(ways)))
            if way is None:
                return Call(*call, "cancelled", None)
            try:
                ending = way(request, pending.price)
            except formulas.Undefined:
                continue
            if ending is None:
                pending.hung = True
                return self.call(pending)
            ok, value, performed, cost = ending
            if not is_abandoned:
                return Call(*call, "ok" if ok else "error", value, performed and not ok, *cost)
            if performed:
                return Call(*call, "cancelled", None, True, *cost)
        # Simulated calls take no time, so a deadline passes only for one that would never end.
        is_cut_off = self._effects[op].kind == "call" and self._accounts.walls(pending.scopes)
        return Call(*call, "error", DENIED) if is_cut_off else None

    def choice(self, waiter: Waiter) -> Choice | None:
        return Choice(f"{waiter.name:016x}", self._chance.choice(waiter.arrived))

    def permits(self, entry: Admission | Cancellation, waiter: Waiter) -> bool:
        return True

    def released(self) -> Waiter | None:
        return None


def _way(outcome: document.Outcome) -> _Way:
    if outcome.hang:
        return lambda request, price: None
    ok = outcome.ok is not UNSET
    performed = ok or outcome.performed
    value, stated = of_input(outcome.ok if ok else outcome.error), pricer(outcome.cost)

    def way(request: Value, price: Cost) -> tuple[bool, Value, bool, Cost]:
        cost = stated(request) if outcome.cost else price if performed else FREE
        if cost.usd > price.usd or cost.tokens > price.tokens:
            raise formulas.Undefined
        return ok, value([request]), performed, cost

    return way


class Replay:
    def __init__(self, log: Log, accounts: Accounts, under_way: Iterable[Waiter] = ()) -> None:
        """`under_way` are the waiters of a net that is restored: its calls began before this log."""
        self._accounts = accounts
        self._calls = {entry.job: entry for entry in log.entries if isinstance(entry, Call)}
        self._choices = {entry.cell: entry for entry in log.entries if isinstance(entry, Choice)}
        jobs = (each.job for each in under_way if each.scopes)
        admitted = [Admission(job, "started") for job in jobs]
        self._in_order = deque(in_scopes([*admitted, *log.entries])[len(admitted) :])
        self._early: dict[tuple[type, str], Waiter] = {}

    def call(self, pending: Waiter) -> Call | None:
        call = self._calls.get(pending.job)
        if call is None or (pending.scopes and not self._is_due(call, pending)):
            return None
        if self._accounts.is_cancelled(pending.scopes):
            is_possible = call.end == "cancelled"
        else:
            is_possible = call.end != "cancelled" or (bool(pending.arrived) and not call.performed)
        if is_possible and pending.scopes:
            self._in_order.popleft()
        return call if is_possible else None

    def choice(self, waiter: Waiter) -> Choice | None:
        choice = self._choices.get(f"{waiter.name:016x}")
        return choice if choice and choice.winner in waiter.arrived else None

    def permits(self, entry: Admission | Cancellation, waiter: Waiter) -> bool:
        if not self._is_due(entry, waiter) or self._in_order[0] != entry:
            return False
        self._in_order.popleft()
        return True

    def released(self) -> Waiter | None:
        return self._early.pop(_subject(self._in_order[0]), None) if self._in_order else None

    def _is_due(self, entry: Entry, waiter: Waiter) -> bool:
        if self._in_order and _subject(self._in_order[0]) == _subject(entry):
            self._early.pop(_subject(entry), None)
            return True
        self._early[_subject(entry)] = waiter
        return False


def _subject(entry: Entry) -> tuple[type, str]:
    return type(entry), getattr(entry, "job", None) or getattr(entry, "scope", "")
