"""The hub of a run: an engine with no net, which takes the decisions of all its sites.

So there is one ledger, whose budgets and cancellations hold across nodes, and one log, as on one machine.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ainet_semantics.ir import document
from ainet_semantics.ir.agents import PENDING, REQUEST
from ainet_semantics.ir.costs import Policy
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run

from ..engine import Engine
from ..machine.accounts import Accounts
from ..machine.cells import Cells, Waiter
from ..machine.status import status_of
from ..machine.waiting import Waiting
from ..rules.kinds import agent_named
from . import endings
from .endings import Decided, Ending, TraceStep
from .placement import locations
from .wires import messages
from .wires.channels import Channels
from .wires.messages import HUB, Outbox, Packet, Status

_REFUSALS = {"denied": "EFF-DENY", "cancelled": "EFF-DENY/cancelled"}


class _Shadows(Waiting):
    """Waiters that are elsewhere. Each is kept under its name, and its `node` is its site."""

    def __init__(self, cells: Cells, accounts: Accounts, *, is_traced: bool) -> None:
        super().__init__(cells, accounts, lambda: None)
        self.outbox, self.clock = Outbox(), 0
        self.decided: list[Decided] = []
        self.sites_of_jobs: dict[str, int] = {}
        self._is_traced = is_traced

    def rewrite_request(self, asking: Waiter, verdict: Any) -> Waiter | None:
        request, _ = self.asking.pop(asking)
        self.outbox[str(asking.node)].append(messages.Admit(asking.name, verdict))
        self.note(_REFUSALS.get(verdict, "EFF-REQ"), request)
        if verdict != "started":
            return None
        pending = self._cells.waiters[asking.name] = Waiter(PENDING, asking.node, asking.name)
        pending.data, pending.scopes, pending.price = asking.data, asking.scopes, asking.price
        self.sites_of_jobs[pending.job] = pending.node
        return pending

    def rewrite_call(self, pending: Waiter, call: Call, *, takes_cancel: bool) -> None:
        del self.sites_of_jobs[call.job]
        ending = messages.End(pending.name, call.end, messages.pack([call.value]), takes_cancel)
        answer = {
            "ok" if call.end == "ok" else "error": call.value,
            "performed": call.performed or call.end == "ok",
            "cost": call.cost._asdict(),
        }
        if call.end != "cancelled":
            self._tell(pending, ending, "EFF-DONE" if call.end == "ok" else "EFF-FAIL", answer=answer)
        elif call.performed:
            self._tell(pending, ending, "EFF-CANCEL/late", answer=answer)
        else:
            self._tell(pending, ending, "EFF-CANCEL" if takes_cancel else "EFF-CANCEL/scope")

    def rewrite_watch(self, watch: Waiter) -> None:
        self._tell(watch, messages.CancelScope(watch.name), "STEP/cancel")

    def decide(self, waiter: Waiter, winner: int) -> None:
        rule = f"STEP/{waiter.agent.name.lower()}"
        self._tell(waiter, messages.Decide(waiter.name, winner), rule, choice=winner)

    def note(self, rule: str, cell: int, **more: Any) -> None:
        if self._is_traced:
            self.decided.append(Decided(self.clock, {"rule": rule, "cells": [f"{cell:016x}"], **more}, cell))

    def _tell(self, waiter: Waiter, decision: messages.Decision, rule: str, **more: Any) -> None:
        del self._cells.waiters[waiter.name]
        self.outbox[str(waiter.node)].append(decision)
        self.note(rule, waiter.name, **more)


class Hub(Engine):
    """Its owner brings it packets and statuses, and sends `decisions()` once its entries are in the log."""

    waiting: _Shadows

    def __init__(
        self, program: Program, channels: Channels, *, is_traced: bool = False, **options: Any
    ) -> None:
        super().__init__(program, **options)
        self.waiting = _Shadows(self.cells, self.accounts, is_traced=is_traced)
        self.endings: Sequence[Ending] = ()
        self.stopped = ""  # why it cannot go on
        self._channels = channels
        self._sites = [str(index) for index in range(len(locations(program)))]
        self._counts: dict[str, tuple[dict[str, int], dict[str, int]]] = {}
        self._interactions = dict.fromkeys(self._sites, 0)
        self._unopened: dict[int, list[Waiter]] = {}  # requests in a scope of which it has yet to hear

    def load(self) -> None:
        for site in self._sites:
            self.waiting.outbox[site].append(messages.Start())

    def take(self, packet: Packet) -> None:
        self.waiting.clock = 1 + max(self.waiting.clock, packet.clock)
        for message in packet.messages:
            match message:
                case messages.Opened(scope, policy):
                    self.accounts.open(scope, Policy(*messages.unpack(policy)))
                    for asking in self._unopened.pop(scope, ()):
                        self._ask(asking)
                case messages.Asking():
                    self._ask(self._asking(message, int(packet.wire[0])))
                case messages.Arrived():
                    self._arrive(message, int(packet.wire[0]))

    def hear(self, status: Status) -> None:
        self._interactions[status.site] = max(self._interactions[status.site], status.interactions)
        self.interactions = sum(self._interactions.values())
        known = self._counts.get(status.site, ({}, {}))
        if status.counts and sum(status.counts[1].values()) > sum(known[1].values()):
            self._counts[status.site] = status.counts

    def advance(self, until: float = math.inf) -> bool:
        """Whether the whole net is at rest."""
        if self.stopped:
            raise Cutoff(self.stopped)
        if self.interactions > self._max_steps:
            raise Cutoff(f"the run reached its bound of {self._max_steps:,} interactions")
        self._look_around()
        while self._decide():
            pass
        return not self.waiting.outbox and self._is_quiet()

    def decisions(self) -> list[Packet]:
        return self._channels.number(self.waiting.outbox, self.waiting.clock)

    def finished(self) -> Run:
        net = endings.merged_net(self.program, self.endings)
        return self._result(net, status_of(self.program, net, all_hang_from_free_ports=False))

    def unfinished(self, why: str) -> Run:
        return self._result(document.Net(), "incomplete", f"Stopped early: {why}.")

    def steps(self) -> list[TraceStep]:
        """Of a traced run that has finished."""
        hung = (each.name for each in self.cells.waiters.values() if each.hung)
        return [
            *endings.merged_steps(self.program, self.endings, self.waiting.decided),
            *({"rule": "EFF-HANG", "cells": [f"{name:016x}"]} for name in hung),
        ]

    def _is_quiet(self) -> bool:
        """Each site was at rest when it counted. If all counts agree, none has stirred since."""
        if len(self._counts) < len(self._sites):
            return False
        counts = {HUB: self._channels.counts(), **self._counts}
        return all(
            counts[peer][1 - direction].get(member, 0) == number
            for member, both in counts.items()
            for direction, numbers in enumerate(both)
            for peer, number in numbers.items()
            if peer in counts
        )

    def _asking(self, message: messages.Asking, site: int) -> Waiter:
        asking = Waiter(REQUEST, site, message.call)
        asking.data, asking.scopes = messages.unpack(message.data), message.scopes
        asking.price = self.accounts.prices[str(asking.data[0])](asking.data[1])
        asking.queued = True  # until its scopes are known
        self.waiting.asking[asking] = message.request, 0
        return asking

    def _ask(self, asking: Waiter) -> None:
        unopened = next((scope for scope in asking.scopes if scope not in self.accounts.policies), None)
        if unopened is None:
            asking.queued = False
            self.waiting.ask(asking)
        else:
            self._unopened.setdefault(unopened, []).append(asking)

    def _arrive(self, message: messages.Arrived, site: int) -> None:
        if message.is_first:
            agent = agent_named(self.program, message.agent)
            self.cells.waiters[message.waiter] = Waiter(agent, site, message.waiter)
        if waiter := self.cells.waiters.get(message.waiter):
            waiter.arrived += [each for each in message.inputs if each not in waiter.arrived]
            self.waiting.queue(waiter)
