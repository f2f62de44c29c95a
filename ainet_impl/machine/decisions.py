"""Who says how a call ends and which input wins: a seed, or a log."""

from __future__ import annotations

import random
from typing import Protocol

from msgspec import UNSET

from ainet_semantics.ir.log import Call, Choice, Log
from ainet_semantics.ir.program import Program

from ..rules import formulas, names
from .cells import Waiter


class Decider(Protocol):
    """None means that the waiter cannot fire now. It is asked again when another input arrives."""

    def call(self, pending: Waiter) -> Call | None: ...

    def choice(self, waiter: Waiter) -> Choice | None: ...


class Simulation:
    def __init__(self, program: Program, chance: random.Random) -> None:
        self._chance = chance
        variables = {"input": formulas.Field(0)}
        self._outcomes = {
            op: [
                (
                    each.ok is not UNSET,
                    formulas.evaluator(
                        formulas.resolve(each.error if each.ok is UNSET else each.ok, variables)
                    ),
                )
                for each in effect.outcomes
            ]
            for op, effect in program.document.effects.items()
        }

    def call(self, pending: Waiter) -> Call | None:
        op, request = str(pending.data[0]), pending.data[1]
        job = names.job(pending.name, op, request)
        ways = [*self._outcomes[op], *[None] * len(pending.arrived)]
        while ways:
            way = ways.pop(int(self._chance.random() * len(ways)))
            if way is None:
                return Call(job, op, request, "cancelled", None)
            try:
                return Call(job, op, request, "ok" if way[0] else "error", way[1]([request]))
            except formulas.Undefined:
                continue
        return None

    def choice(self, waiter: Waiter) -> Choice | None:
        return Choice(f"{waiter.name:016x}", self._chance.choice(waiter.arrived))


class Replay:
    def __init__(self, log: Log) -> None:
        self._calls = {entry.job: entry for entry in log.entries if isinstance(entry, Call)}
        self._choices = {entry.cell: entry for entry in log.entries if isinstance(entry, Choice)}

    def call(self, pending: Waiter) -> Call | None:
        call = self._calls.get(names.job(pending.name, str(pending.data[0]), pending.data[1]))
        return call if call and (call.end != "cancelled" or pending.arrived) else None

    def choice(self, waiter: Waiter) -> Choice | None:
        choice = self._choices.get(f"{waiter.name:016x}")
        return choice if choice and choice.winner in waiter.arrived else None
