"""A transition that a rule offers. Each rule's function reads: premise, rewrite, label."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from ..ir.costs import FREE, Cost
from ..ir.program import Case
from ..ir.values import Value
from .net import Answer, Cell, Net, Packet

RuleId: TypeAlias = Literal[
    "STEP/rule",
    "STEP/erase",
    "STEP/annihilate",
    "STEP/copy",
    "STEP/join",
    "STEP/barrier",
    "STEP/select",
    "STEP/select-none",
    "STEP/amb",
    "EFF-REQ",
    "EFF-DONE",
    "EFF-FAIL",
    "EFF-CANCEL",
    "EFF-HANG",
    "STEP/scope",
    "STEP/narrow",
    "STEP/cancel",
    "STEP/unwatch",
    "EFF-DENY",
    "EFF-DENY/cancelled",
    "EFF-CANCEL/scope",
    "EFF-CANCEL/late",
    "REMOTE",
    "REMOTE/resend",
    "REMOTE/lose",
    "REMOTE/retransmit",
    "RECV",
    "RECV/unreachable",
    "RECV/duplicate",
    "RECV/fenced",
    "MIGRATE",
    "PARTITION",
    "HEAL",
    "CRASH",
]


class Transition(Struct, frozen=True, eq=False):
    rule: RuleId
    cells: tuple[Cell, ...]  # those that take part. The first is the subject: for a whole node, the interface
    fire: Callable[[Net], None]  # rewrites the net that offered it, or a copy of that net
    choice: int = 0  # which of the subject's alternatives under this rule: input, answer, packet or node
    case: Case | None = None
    answer: Answer | None = None
    packet: Packet | None = None
    price: Cost = FREE  # that a request asks to reserve

    @property
    def label(self) -> str:
        """The rule's id, up to any slash."""
        return self.rule.partition("/")[0]

    @property
    def call(self) -> Mapping[str, Value]:
        """The `op` and the `input`, if this is a step in the life of a call."""
        return {**self.cells[-1].data, **self.cells[0].data}

    @property
    def identity(self) -> Identity:
        """The same under every schedule that offers this transition."""
        return self.rule, self.cells[0].name, self.choice


OUTCOMES_OF_CALLS = frozenset(["EFF-DONE", "EFF-FAIL", "EFF-HANG"])
ENDS_OF_CALLS = frozenset(["EFF-DONE", "EFF-FAIL", "EFF-CANCEL", "EFF-CANCEL/scope", "EFF-CANCEL/late"])
AFTER_CANCELLING = frozenset(["EFF-DENY/cancelled", "EFF-CANCEL/scope", "EFF-CANCEL/late"])
FAULTS_OF_NODES = frozenset(["REMOTE/resend", "REMOTE/lose", "MIGRATE", "PARTITION", "CRASH"])

Identity: TypeAlias = tuple[RuleId, int, int]
