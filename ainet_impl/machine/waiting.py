"""Waiters and calls. They run in Python, since they are where a run meets its log and the world."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ainet_semantics.ir.agents import (
    CANCEL,
    CANCELLED,
    EFFECT,
    ERA,
    ERROR,
    NARROW,
    PENDING,
    REQUEST,
    RESULT,
    WATCH,
    Agent,
    tuple_of,
)
from ainet_semantics.ir.costs import DENIED, policy_of
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.values import ListValue, Value, size_of

from ..rules.formulas import Undefined
from ..rules.names import child
from ..words import PORT, TAG_BITS, TAG_MASK, WAIT
from .accounts import Accounts
from .cells import Cells, Waiter


class Waiting:
    def __init__(self, cells: Cells, accounts: Accounts, count_step: Callable[[], None]) -> None:
        self.asking: dict[Waiter, tuple[int, int]] = {}  # each Request and Effect that waits to be admitted
        self._accounts = accounts
        self.undecided: list[Waiter] = []  # each may fire, in a way that the log must record
        self.requested_size = 0  # of the inputs of all calls so far
        self._ready: list[Waiter] = []  # each can fire in only one way
        self._cells = cells
        self._words = cells.heap.words
        self._link = cells.heap.link
        self._count_step = count_step

    def arrive(self, one: int, other: int) -> None:
        """Settle a wire with a waiter's principal port at one end, or both."""
        slot, term = (one, other) if one & TAG_MASK == WAIT else (other, one)
        self._words[slot >> TAG_BITS] = term
        if term & TAG_MASK == WAIT:
            self._words[term >> TAG_BITS] = slot
            return
        waiter, agent = self._cells.waiters[slot >> TAG_BITS], self._cells.kind(term).agent
        name, inputs = waiter.agent.name, waiter.agent.principal
        if name == WATCH.name and agent is not CANCEL:
            self._ready.append(waiter)
            return
        if name == "Select" and agent is ERA:
            waiter.erased += 1
        elif name != "Pending" or agent is CANCEL:
            waiter.arrived.append((slot >> TAG_BITS) - waiter.node)
        if name in ("Join", "Barrier"):
            self._ready += [waiter] * (len(waiter.arrived) == inputs)
        elif waiter.erased == inputs:
            self._ready.append(waiter)
        elif waiter.arrived:
            self.queue(waiter)

    def fire_ready(self) -> None:
        while self._ready:
            self._count_step()
            waiter = self._ready.pop()
            _FIRINGS[waiter.agent.name](self, waiter)
            self._cells.drop_waiter(waiter)

    def open(self, scope: int, other: int) -> bool:
        """False if the Scope's data is no policy."""
        cells, kind = self._cells, self._cells.kind(scope)
        policy = policy_of(cells.values.decode(cells.fields(scope, kind)[0]))
        if policy is None:
            return False
        self._count_step()
        name = cells.name(scope, kind)
        self._accounts.open(child(name, 0), policy)
        principal, out = cells.build(NARROW, [ListValue([child(name, 0)])], name, 1)
        self._move(scope >> TAG_BITS, [out, *cells.build(WATCH, (), name, 0)])
        self._link(principal, other)
        cells.drop(scope, kind)
        return True

    def cancel_scope(self, watch: Waiter) -> None:
        self.rewrite_watch(watch)
        for pending in self._accounts.cancel(watch.name):
            self.queue(pending)

    def request(self, request: int, effect: int) -> bool:
        """False if its price has no value. In a scope, whether it starts is a decision."""
        cells = self._cells
        kind = cells.kind(request)
        asking = Waiter(REQUEST, 0, child(cells.name(request, kind), 0))
        op, asking.scopes = cells.values.decode_all(cells.fields(effect, cells.kind(effect))[:2])
        asking.data = [op, cells.values.decode(cells.fields(request, kind)[0])]
        try:
            asking.price = self._accounts.prices[str(op)](asking.data[1])
        except Undefined:
            return False
        self.asking[asking] = request, effect
        self.ask(asking)
        return True

    def ask(self, asking: Waiter) -> None:
        if asking.scopes:
            self.queue(asking)
        else:
            self.admit(asking, "started")

    def admit(self, asking: Waiter, verdict: str) -> None:
        if pending := self.rewrite_request(asking, verdict):
            pending.deed = self._accounts.deeds.of_new(pending)
            self._accounts.start(pending)
            self.requested_size += size_of(pending.data[1])
            self.queue(pending)

    def end(self, pending: Waiter, call: Call) -> None:
        takes_cancel = call.end == "cancelled" and not self._accounts.is_cancelled(pending.scopes)
        self._accounts.end(pending, call.cost)
        if call.end == "ok":
            self._accounts.deeds.note_success(pending)
        pending.queued = True  # so that nothing asks about it again
        self.rewrite_call(pending, call, takes_cancel=takes_cancel)

    # What a decision does to the net. In a cluster, that is on another node than the accounts.

    def rewrite_watch(self, watch: Waiter) -> None:
        self._count_step()
        self._drop_input(watch, 0)
        self._cells.drop_waiter(watch)

    def rewrite_request(self, asking: Waiter, verdict: str) -> Waiter | None:
        """The call, if it has started."""
        cells, pending = self._cells, None
        request, effect = self.asking.pop(asking)
        name = cells.name(request, cells.kind(request))
        if verdict == "started":
            cancel, res, following = cells.build(PENDING, (), name, 0)
            pending = cells.waiters[cancel >> TAG_BITS]
            pending.data, pending.scopes, pending.price = asking.data, asking.scopes, asking.price
        else:
            [cancel] = cells.build(ERA, (), name, 0)
            [res] = cells.build(*((ERROR, [DENIED]) if verdict == "denied" else (CANCELLED, [])), name, 1)
            [following] = cells.build(EFFECT, [asking.data[0], asking.scopes], name, 2)
        self._move(request >> TAG_BITS, (res, cancel, following))
        cells.drop(request, cells.kind(request))
        cells.drop(effect, cells.kind(effect))
        return pending

    def rewrite_call(self, pending: Waiter, call: Call, *, takes_cancel: bool) -> None:
        if takes_cancel:
            self._drop_input(pending, 0)
        else:
            self._stop_waiting(pending)
            self._leave(pending, 0, ERA)
        if call.end == "cancelled":
            self._end_call(pending, CANCELLED, [])
        else:
            self._end_call(pending, RESULT if call.end == "ok" else ERROR, [call.value])

    def decide(self, waiter: Waiter, winner: int) -> None:
        self._count_step()
        self._stop_waiting(waiter)
        inputs = waiter.agent.principal
        self._pass(waiter, winner, inputs)
        if waiter.agent.name == "Amb":
            self._pass(waiter, 1 - winner, 3)
        else:
            for index in range(inputs):
                if index != winner:
                    self._leave(waiter, index, ERA)
                self._leave(waiter, inputs + 1 + index, ERA if index == winner else CANCEL)
        self._cells.drop_waiter(waiter)

    def _join(self, join: Waiter) -> None:
        principal, *parts = self._cells.build(tuple_of(join.agent.principal), (), join.name, 0)
        self._move(join.node, [*parts, principal])

    def _barrier(self, barrier: Waiter) -> None:
        for index in range(barrier.agent.principal):
            self._pass(barrier, index, barrier.agent.principal + index)

    def _select_none(self, select: Waiter) -> None:
        for port in range(len(select.agent.ports)):
            if port < select.agent.principal:
                self._drop_input(select, port)
            else:
                self._leave(select, port, ERA)

    def _unwatch(self, watch: Waiter) -> None:
        self._leave(watch, 0, ERA)

    def _end_call(self, pending: Waiter, reply: Agent, data: Sequence[Value]) -> None:
        self._leave(pending, 1, reply, data)
        self._leave(pending, 2, EFFECT, [pending.data[0], pending.scopes])
        self._cells.drop_waiter(pending)

    def _stop_waiting(self, waiter: Waiter) -> None:
        """Its open inputs become plain ports, so that a wire from itself to itself is settled at once."""
        for slot in range(waiter.node, waiter.node + waiter.agent.principal):
            if self._words[slot] & TAG_MASK <= WAIT:
                self._words[self._words[slot] >> TAG_BITS] = slot << TAG_BITS | PORT

    def queue(self, waiter: Waiter) -> None:
        if not waiter.queued:
            waiter.queued = True
            self.undecided.append(waiter)

    def _move(self, node: int, terms: Sequence[int]) -> None:
        for slot, term in enumerate(terms, node):
            self._link(self._words[slot], term)

    def _pass(self, waiter: Waiter, port: int, other_port: int) -> None:
        self._link(self._words[waiter.node + port], self._words[waiter.node + other_port])

    def _leave(self, waiter: Waiter, port: int, agent: Agent, data: Sequence[Value] = ()) -> None:
        self._link(self._words[waiter.node + port], self._cells.build(agent, data, waiter.name, port)[0])

    def _drop_input(self, waiter: Waiter, port: int) -> None:
        term = self._words[waiter.node + port]
        self._cells.drop(term, self._cells.kind(term))


_FIRINGS = {
    "Join": Waiting._join,
    "Barrier": Waiting._barrier,
    "Select": Waiting._select_none,
    WATCH.name: Waiting._unwatch,
}
