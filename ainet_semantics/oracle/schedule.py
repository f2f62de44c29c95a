"""One seeded schedule, and the log that lets any other schedule reach the same end."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from ..ir.log import Admission, Call, Cancellation, Choice, Entry, in_scopes
from .names import child_name, job_id, spell
from .net import Answer, Cell, Net
from .relation import enabled_at
from .transition import ENDS_OF_CALLS, Transition

_RECENT = 16
_FAR_PICKS = 0.01
_VERDICTS: dict[str, Literal["started", "denied", "cancelled"]] = {
    "EFF-REQ": "started",
    "EFF-DENY": "denied",
    "EFF-DENY/cancelled": "cancelled",
}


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
    rule, subject = transition.rule, transition.cells[0]
    if rule in ("STEP/select", "STEP/amb"):
        return Choice(spell(subject.name), transition.choice)
    if rule == "STEP/cancel":
        return Cancellation(spell(subject.name))
    if rule in _VERDICTS and (effect := transition.cells[1]).scopes:
        job = job_id(child_name(subject.name, 0), effect.data["op"], subject.data["input"])
        return Admission(job, _VERDICTS[rule])
    if rule not in ENDS_OF_CALLS:
        return None
    call = job_of(subject), str(subject.data["op"]), subject.data["input"]
    if (answer := transition.answer) is None:
        return Call(*call, "cancelled", None)
    if rule == "EFF-CANCEL/late":
        return Call(*call, "cancelled", None, True, *answer.cost)
    if answer.ok:
        return Call(*call, "ok", answer.value, False, *answer.cost)
    return Call(*call, "error", answer.value, answer.performed, *answer.cost)


class Script:
    """Holds a schedule to a log: calls get their logged answers, and only logged decisions are taken."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._calls = {entry.job: entry for entry in entries if isinstance(entry, Call)}
        self._winners = {entry.cell: entry.winner for entry in entries if isinstance(entry, Choice)}
        self._in_order = deque(in_scopes(entries))
        self._held_back: dict[tuple[type, str], int] = {}  # the cell whose entry is not yet due

    def answers(self, net: Net, pending: Cell) -> list[Answer]:
        call = self._calls.get(job_of(pending))
        if call is None or (call.end == "cancelled" and not call.performed):
            return []
        return [Answer(call.end == "ok", call.value, call.performed or call.end == "ok", call.cost)]

    def allows(self, transition: Transition) -> bool:
        entry = log_entry(transition)
        if isinstance(entry, Choice):
            return self._winners.get(entry.cell) == entry.winner
        if isinstance(entry, Call):
            logged = self._calls.get(entry.job)
            if logged is None or (logged.end, logged.performed) != (entry.end, entry.performed):
                return False
        if entry is None or (isinstance(entry, Call) and not transition.cells[0].scopes):
            return True
        self._held_back[_key(entry)] = transition.cells[0].name
        due = self._in_order[0] if self._in_order else None
        return due is not None and (_key(due) == _key(entry) if isinstance(entry, Call) else due == entry)

    def note(self, entry: Entry, net: Net) -> None:
        """The entry's transition is about to fire, so the next in order is due."""
        if self._in_order and _key(self._in_order[0]) == _key(entry):
            self._in_order.popleft()
            if self._in_order and _key(self._in_order[0]) in self._held_back:
                net.touched.append(self._held_back.pop(_key(self._in_order[0])))


def _key(entry: Entry) -> tuple[type, str]:
    if isinstance(entry, Call | Admission):
        return type(entry), entry.job
    return type(entry), entry.cell if isinstance(entry, Choice) else entry.scope
