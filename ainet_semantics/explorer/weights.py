"""What the steps along an edge of the state graph cost."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import UNSET, Struct

from ..ir.costs import FREE, Cost, total
from ..ir.program import Program
from ..oracle.transition import Transition


class Weight(Struct, eq=False):
    billed: Cost
    asked: Cost  # reserved by the calls that start
    interactions: int
    first: Transition | None
    demand: Cost = FREE  # what the net's budget must bear beside its spend, if the search leaves that open

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Weight) and self._essence == other._essence

    @property
    def _essence(self) -> object:
        return self.billed, self.asked, self.interactions, self.first and self.first.rule


def is_weighed(program: Program) -> bool:
    budget = program.document.net.budget
    limits_steps = budget is not UNSET and budget.interactions is not UNSET
    return limits_steps or any(effect.cost for effect in program.document.effects.values())


def weigh(steps: Sequence[Transition]) -> Weight:
    calls = [step for step in steps if not step.rule.startswith("STEP")]
    billed = total(step.answer.cost for step in calls if step.answer)
    asked = total(step.price for step in calls if step.rule == "EFF-REQ")
    return Weight(billed, asked, len(steps) - len(calls), steps[0] if steps else None)
