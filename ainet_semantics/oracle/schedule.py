"""One seeded schedule, and the log that lets any other schedule reach the same end."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence

from ..ir.log import Call, Choice, Entry
from .names import job_id, spell
from .net import Answer, Cell, Net
from .relation import enabled_at
from .transition import Transition

_RECENT = 16
_FAR_PICKS = 0.01


def schedule(
    net: Net, seed: int, allowed: Callable[[Transition], bool] | None = None
) -> Iterator[Transition]:
    """Offers a random transition, and fires it when the next is asked for. Ends at an outcome.

    Only cells that a rewrite has touched are looked at, and mostly recent ones, which are still in
    the processor's cache. So a step costs the same in a net of any size, yet every schedule can occur.
    """
    pick = random.Random(seed).random
    agenda = net.touched
    while agenda:
        reach = len(agenda) if len(agenda) <= _RECENT or pick() < _FAR_PICKS else _RECENT
        index = -1 - int(pick() * reach)
        agenda[index], agenda[-1] = agenda[-1], agenda[index]
        options = enabled_at(net, agenda.pop())
        if allowed:
            options = list(filter(allowed, options))
        if options:
            transition = options[int(pick() * len(options))]
            yield transition
            transition.fire(net)


def job_of(pending: Cell) -> str:
    return job_id(pending.name, pending.data["op"], pending.data["input"])


def log_entry(transition: Transition) -> Entry | None:
    """What the log must say of this transition: nothing, if every schedule would agree on it."""
    subject = transition.cells[0]
    if transition.rule in ("STEP/select", "STEP/amb"):
        return Choice(spell(subject.name), transition.choice)
    if transition.rule in ("EFF-DONE", "EFF-FAIL", "EFF-CANCEL"):
        call = job_of(subject), str(subject.data["op"]), subject.data["input"]
        if answer := transition.answer:
            return Call(*call, "ok" if answer.ok else "error", answer.value)
        return Call(*call, "cancelled", None)
    return None


class Script:
    """Holds a schedule to a log: calls get their logged answers, and only logged decisions are taken."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._calls = {entry.job: entry for entry in entries if isinstance(entry, Call)}
        self._winners = {entry.cell: entry.winner for entry in entries if isinstance(entry, Choice)}

    def answers(self, pending: Cell) -> list[Answer]:
        call = self._calls.get(job_of(pending))
        return [Answer(call.end == "ok", call.value)] if call and call.end != "cancelled" else []

    def allows(self, transition: Transition) -> bool:
        match log_entry(transition):
            case Choice(cell, winner):
                return self._winners.get(cell) == winner
            case Call(job, end=end):
                return job in self._calls and self._calls[job].end == end
        return True
