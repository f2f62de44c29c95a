"""The fixed schedule: the agent with the lowest id takes the oldest message in its mailbox.

This is only a policy. The oracle offers every transition and fires it; the policy holds back those in
which an agent takes a message, and lets one go whenever nothing else can fire. So at each merge the
messages come one at a time, which keeps a mailbox in the order of sending.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import to_builtins

from ainet_impl.runtime.plain import to_plain
from ainet_lang.mailboxes.behaviours import KINDS, PORT, STATE
from ainet_lang.mailboxes.spec import FlowSpec
from ainet_lang.mailboxes.streams import BUDGET_EXCEEDED, too_many_steps
from ainet_semantics.explaining.cells import usd_text
from ainet_semantics.ir.costs import FREE, Cost
from ainet_semantics.ir.expressions import evaluate
from ainet_semantics.ir.values import Value
from ainet_semantics.oracle.names import child_name
from ainet_semantics.oracle.net import Cell, World, initial_net
from ainet_semantics.oracle.relation import enabled_at
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.status import outcome_status
from ainet_semantics.oracle.transition import Transition

from .results import Event, Failure, Outputs, digest, outputs_of


class Scheduler:
    def __init__(self, flow: FlowSpec, world: World) -> None:
        self.steps = self.effects = 0
        self.spent = FREE
        self.failure: Failure | None = None
        self.outputs: Outputs = {}
        self.state_hash = ""
        self._limits = flow.limits
        self._net = initial_net(world)
        self._states = {agent.id: dict.fromkeys(STATE, 0) for agent in flow.agents}
        self._ready: list[str] = []  # a heap of the agents that have a message
        self._held: dict[str, Transition] = {}
        self._acting = ""

    def events(self) -> Iterator[Event]:
        """Runs the flow. The next transition fires only when the next event is asked for."""
        yield from self._settle()
        while self._ready and not self.failure:
            if self.steps == self._limits.steps:
                self._fail(evaluate(too_many_steps(self.steps), {}))
            else:
                yield from self._step()
                yield from self._settle()
        if self.failure:
            yield self._event("error", code=self.failure.code, **to_builtins(self.failure))
        else:
            assert outcome_status(self._net).status == "done"
        self.outputs = outputs_of(snapshot(self._net))
        ledger = {"steps": self.steps, "effects": self.effects, **_usage(self.spent)}
        self.state_hash = digest([self._states, ledger, self.outputs, self.failure])
        yield {"event": "finish", **ledger, "outputs": self.outputs, "state_hash": self.state_hash}

    def _step(self) -> Iterator[Event]:
        self._acting = heapq.heappop(self._ready)
        transition = self._held.pop(self._acting)
        agent, message = transition.cells
        self.steps += 1
        yield self._event("receive", **_message(message))
        transition.fire(self._net)
        assert transition.case
        born = (
            self._net.cells[child_name(agent.name, place)] for place in range(len(transition.case.body.cells))
        )
        for cell in born:
            if cell.agent is agent.agent:
                self._states[self._acting] = {field: to_plain(cell.data[field]) for field in STATE}
                yield self._event("act", state=self._states[self._acting])
            elif cell.agent.name in ("Mail", "Output"):
                yield self._event("send", port=PORT, to=agent.data["to"], **_message(cell))
            elif cell.agent.name == "Error":
                self._fail(cell.data["reason"])

    def _settle(self) -> Iterator[Event]:
        """Fire all that follows from a step: its call, and the delivery of what it has sent."""
        net = self._net
        while net.touched and not self.failure:
            for transition in enabled_at(net, net.touched.pop())[:1]:
                if _is_step(transition):
                    self._hold(transition)
                elif transition.rule == "EFF-DENY":
                    self._refuse(transition)
                else:
                    if transition.answer:
                        yield self._effect(
                            transition.cells[0], transition.answer.value, transition.answer.cost
                        )
                    transition.fire(net)

    def _hold(self, transition: Transition) -> None:
        agent = str(transition.cells[0].data["id"])
        if agent not in self._held:
            self._held[agent] = transition
            heapq.heappush(self._ready, agent)

    def _effect(self, call: Cell, response: Value, cost: Cost) -> Event:
        self.effects += 1
        self.spent = self.spent.plus(cost)
        op, request = call.data["op"], to_plain(call.data["input"])
        return self._event(
            "effect",
            op=op,
            request_hash=digest([op, request]),
            request=request,
            response=to_plain(response),
            usage=_usage(cost),
        )

    def _refuse(self, denial: Transition) -> None:
        price, spent, limits = denial.price, self.spent, self._limits
        if spent.plus(price).usd > limits.usd:
            amounts = [usd_text(each) for each in (price.usd, spent.usd, limits.usd)]
        else:
            amounts = [f"{each:,} tokens" for each in (price.tokens, spent.tokens, limits.tokens)]
        message = "`{}` costs {}, and {} of the budget's {} are spent".format(
            denial.cells[1].data["op"], *amounts
        )
        self.failure = Failure(BUDGET_EXCEEDED, self._acting, message)

    def _fail(self, reason: Value) -> None:
        self.failure = Failure(**to_plain(reason))

    def _event(self, event: str, **details: Any) -> Event:
        return {"event": event, "step": self.steps, "agent": self._acting, **details}


def _is_step(transition: Transition) -> bool:
    return (
        transition.rule == "STEP/rule"
        and transition.cells[0].agent.name in KINDS
        and transition.cells[1].agent.name in ("Mail", "Reply")
    )


def _message(cell: Cell) -> Mapping[str, Any]:
    if cell.agent.name == "Reply":
        return {"tag": "effect", "payload": {"op": cell.data["op"], "response": to_plain(cell.data["value"])}}
    return {"tag": cell.data["tag"], "payload": to_plain(cell.data["payload"])}


def _usage(cost: Cost) -> Mapping[str, Any]:
    return {"tokens": cost.tokens, "usd": cost.usd}
