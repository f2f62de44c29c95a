"""Making cells in the heap, and reading them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.costs import FREE
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import Value

from ..rules import names
from ..rules.kinds import Kind, Kinds
from ..rules.names import child
from ..words import HALF_NAME_BITS, IMMEDIATE_BITS, INTEGER, PORT, TAG_BITS, TAG_MASK, WAIT
from .heap import Heap
from .value_table import ValueTable

_IMMEDIATE_WORDS = range(-(2 ** (IMMEDIATE_BITS + 1)) + INTEGER, 2 ** (IMMEDIATE_BITS + 1), 4)
_HALF_NAME = 2**HALF_NAME_BITS - 1


class Waiter:
    """A Join, Barrier, Select, Amb, Watch or Pending. Its slots are in the heap, and the rest is here."""

    __slots__ = (
        "agent",
        "arrived",
        "data",
        "deed",
        "erased",
        "hung",
        "name",
        "node",
        "price",
        "queued",
        "scopes",
    )

    def __init__(self, agent: Agent, node: int, name: int) -> None:
        self.agent = agent
        self.node = node
        self.name = name
        self.arrived: list[int] = []  # inputs, in the order in which they came
        self.erased = 0  # inputs of a Select that hold Era; they are not among `arrived`
        self.queued = False
        self.data: Sequence[Value] = ()
        self.scopes: Any = ()  # this and the rest are of a call
        self.price = FREE
        self.hung = False
        self.deed = ""

    @property
    def job(self) -> str:
        return names.job(self.name, str(self.data[0]), self.data[1])


class Cells:
    def __init__(self, program: Program) -> None:
        self.heap = Heap()
        self.kinds = Kinds(program)
        self.values = ValueTable()
        self.waiters: dict[int, Waiter] = {}  # by the slot of each principal port
        self.widenings = 0

    def make(self, kind: Kind, fields: Sequence[int], name: int) -> list[int]:
        """A term for each port of a new cell. `fields` are words; `name` matters only if the kind has one."""
        self.heap.cells += 1
        if not kind.size:
            if not fields:
                return [kind.tag]
            if fields[0] in _IMMEDIATE_WORDS:
                return [fields[0] >> 2 << TAG_BITS | kind.tag]
            kind = self._widened(kind)
        words, node = self.heap.words, self.heap.allocate(kind.size)
        first, data = node << TAG_BITS, node + kind.slots
        ports = range(first | PORT, data << TAG_BITS, 1 << TAG_BITS)
        if kind.agent.waiter:
            slots = list(ports)
            waiter = Waiter(kind.agent, node, name)
            for index in range(kind.agent.principal):
                self.waiters[node + index] = waiter
                slots[index] |= WAIT
            return slots
        for word in fields:
            words[data] = word
            data += 1
        if kind.named:
            words[data] = (name & _HALF_NAME) << 2 | INTEGER
            words[data + 1] = name >> HALF_NAME_BITS << 2 | INTEGER
        return [first | kind.tag, *ports]

    def build(self, agent: Agent, data: Sequence[Value], parent: int, place: int) -> list[int]:
        kind = self.kinds.of(agent)
        fields = list(map(self.values.encode, data)) if data else ()
        return self.make(kind, fields, child(parent, place) if kind.has_name else 0)

    def kind(self, term: int) -> Kind:
        return self.kinds.by_tag[term & TAG_MASK]

    def fields(self, term: int, kind: Kind) -> list[int]:
        if not kind.size:
            return [term >> TAG_BITS << 2 | INTEGER] if kind.fields else []
        node = term >> TAG_BITS
        return self.heap.words[node + kind.slots : node + kind.size].tolist()

    def name(self, term: int, kind: Kind) -> int:
        if not kind.named:
            return 0
        end = (term >> TAG_BITS) + kind.size
        return self.heap.words[end - 2] >> 2 | self.heap.words[end - 1] >> 2 << HALF_NAME_BITS

    def drop(self, term: int, kind: Kind) -> None:
        """Only after its slots are read: until then a wire of the cell to itself may be written to."""
        self.heap.cells -= 1
        if kind.size:
            self.heap.release(term >> TAG_BITS, kind.size)

    def drop_waiter(self, waiter: Waiter) -> None:
        self.heap.cells -= 1
        for index in range(waiter.agent.principal):
            del self.waiters[waiter.node + index]
        self.heap.release(waiter.node, self.kinds.of(waiter.agent).size)

    def forget_unheld_values(self) -> None:
        if self.values.is_due(len(self.heap.words)):
            self.sweep_values()

    def sweep_values(self) -> None:
        self.heap.blank_free_nodes()
        self.values.sweep(self.heap.words)

    def _widened(self, kind: Kind) -> Kind:
        if (current := self.kinds.of(kind.agent)).size:
            return current
        self.widenings += 1
        return self.kinds.widen(kind.agent)
