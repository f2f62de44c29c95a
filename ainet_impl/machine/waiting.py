"""Waiters and calls. They run in Python, since they are where a run meets its log and the world."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ainet_semantics.ir.agents import CANCEL, CANCELLED, EFFECT, ERA, ERROR, PENDING, RESULT, Agent, tuple_of
from ainet_semantics.ir.values import Value, size_of

from ..words import PORT, TAG_BITS, TAG_MASK, WAIT
from .cells import Cells, Waiter


class Waiting:
    def __init__(self, cells: Cells, count_step: Callable[[], None]) -> None:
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
        if name == "Select" and agent is ERA:
            waiter.erased += 1
        elif name != "Pending" or agent is CANCEL:
            waiter.arrived.append((slot >> TAG_BITS) - waiter.node)
        if name in ("Join", "Barrier"):
            self._ready += [waiter] * (len(waiter.arrived) == inputs)
        elif waiter.erased == inputs:
            self._ready.append(waiter)
        elif waiter.arrived:
            self._queue(waiter)

    def fire_ready(self) -> None:
        while self._ready:
            self._count_step()
            waiter = self._ready.pop()
            {"Join": self._join, "Barrier": self._barrier, "Select": self._select_none}[waiter.agent.name](
                waiter
            )
            self._cells.drop_waiter(waiter)

    def request(self, request: int, effect: int) -> None:
        cells = self._cells
        request_kind, effect_kind = cells.kind(request), cells.kind(effect)
        cancel, res, following = cells.build(PENDING, (), cells.name(request, request_kind), 0)
        pending = cells.waiters[cancel >> TAG_BITS]
        words = cells.fields(effect, effect_kind)[0], cells.fields(request, request_kind)[0]
        pending.data = list(map(cells.values.decode, words))
        self.requested_size += size_of(pending.data[1])
        self._move(request >> TAG_BITS, (res, cancel, following))
        cells.drop(request, request_kind)
        cells.drop(effect, effect_kind)
        self._queue(pending)

    def answer(self, pending: Waiter, ok: bool, value: Value) -> None:
        self._stop_waiting(pending)
        self._leave(pending, 0, ERA)
        self._end_call(pending, RESULT if ok else ERROR, [value])

    def cancel(self, pending: Waiter) -> None:
        self._drop_input(pending, 0)
        self._end_call(pending, CANCELLED, [])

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

    def _end_call(self, pending: Waiter, reply: Agent, data: Sequence[Value]) -> None:
        self._leave(pending, 1, reply, data)
        self._leave(pending, 2, EFFECT, pending.data[:1])
        self._cells.drop_waiter(pending)

    def _stop_waiting(self, waiter: Waiter) -> None:
        """Its open inputs become plain ports, so that a wire from itself to itself is settled at once."""
        for slot in range(waiter.node, waiter.node + waiter.agent.principal):
            if self._words[slot] & TAG_MASK <= WAIT:
                self._words[self._words[slot] >> TAG_BITS] = slot << TAG_BITS | PORT

    def _queue(self, waiter: Waiter) -> None:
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
