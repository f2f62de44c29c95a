"""When to compile which plans, and running the code in slices that Python can interrupt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.program import Program

from ..machine.cells import Cells
from ..rules.plans import Plan, plan_for
from ..words import MAIN, TAG_MASK
from .layout import meetings
from .module import module_text
from .rule_code import is_native
from .threads.pacing import Pacing
from .worker import Pair, Reducer, Worker, refill

if TYPE_CHECKING:
    from .threads.crew import Crew

_FEW_RULES = 24
# Compiling a plan takes about as long as the warm-up divided by this.
_PLANS_TO_A_WARM_UP = 16


class NativeTier:
    def __init__(self, program: Program, cells: Cells, warm_up: int, pacing: Pacing) -> None:
        self.compilations = 0
        self.pacing = pacing
        self.crew: Crew | None = None  # once threads have been tried
        self._program = program
        self._cells = cells
        self._warm_up = warm_up
        self._met: dict[tuple[int, int], bool] = {}  # for each pair of tags seen: is it worth compiling?
        self._compiled: set[tuple[int, int]] = set()
        self._widenings = 0  # that the code knows of
        self._missed = 0
        self._reducer: Reducer | None = None
        self._main = Worker(cells.heap, MAIN)

    def take(self, one: int, other: int) -> bool:
        """Accept a pair, if there is code for it."""
        if (one & TAG_MASK, other & TAG_MASK) not in self._compiled:
            return False
        self._main.push(one, other)
        return True

    @property
    def has_work(self) -> bool:
        return self._main.pairs > 0 or self.pacing.is_trying

    @property
    def bytes_held(self) -> int:
        return sum(each.bytes_held for each in (self.crew.workers if self.crew else [self._main]))

    def take_back(self) -> list[Pair]:
        """All its pairs. Until it runs again, the heap holds the net in one piece."""
        if self.crew:
            self.crew.disband()
        return self._main.take_all()

    def count(self, plan: Plan) -> None:
        """Python has fired this plan. Compile once such steps have cost as much as compiling will."""
        tags = plan.left.tag, plan.right.tag
        if tags not in self._met:
            self._met[tags] = _is_worth_compiling(plan)
        if self._met[tags] and (tags not in self._compiled or self._widenings != self._cells.widenings):
            self._missed += 1
            if self._missed >= self._warm_up * max(1, len(self._met) / _PLANS_TO_A_WARM_UP):
                self.compile(self._rules_to_come(max(_FEW_RULES, len(self._compiled) // 2)))

    def run(self, steps_left: int, room_for_cells: int) -> tuple[int, list[Pair]]:
        """One slice, or one round of threads: the steps taken, and the pairs that are left to Python."""
        heap, main, reducer, pacing = self._cells.heap, self._main, self._reducer, self.pacing
        assert reducer
        if steps_left <= 0 or room_for_cells < 0:
            return 0, self.take_back()
        # Threads may make a net larger than one thread would, so they keep well away from its bound.
        shared_fuel = min(steps_left, (room_for_cells - heap.cells) // (2 * reducer.most_growth))
        if pacing.wants_threads(main.pairs) and shared_fuel >= pacing.threads:
            return self._crew().run(reducer, shared_fuel)
        if self.crew:
            self.crew.disband()
        main.reserve_memory()
        fuel = min(pacing.tuning.slice, steps_left, room_for_cells // reducer.most_growth + 1)
        steps, growth, _ = main.run(reducer, fuel, heap.cells)
        heap.cells += growth
        pacing.note_steps_alone(steps)
        return steps, main.take_deferred()

    def _crew(self) -> Crew:
        if not self.crew:
            from .threads.crew import Crew

            self.crew = Crew(self._cells, self._main, self.pacing)
        return self.crew

    def _rules_to_come(self, most: int) -> list[tuple[Agent, Agent]]:
        """The nearest that the plans so far can lead to. Doubling the code keeps compilations few."""
        by_left = defaultdict(list)
        for rule in self._program.rules.values():
            by_left[rule.left].append(rule)
        by_tag, met = self._cells.kinds.by_tag, self.agents_met()
        known = {*met, *((by_tag[one].agent, by_tag[other].agent) for one, other in self._compiled)}
        agents = [left for left, _ in reversed(met)]
        found = []
        # Those that the hot rules lead to come first, and then the rest as they are written.
        for seeds in (agents, list(by_left)):
            for agent in seeds:
                for rule in by_left.pop(agent, ()):
                    seeds += [cell.agent for case in rule.cases for cell in case.body.cells]
                    found.append((rule.left, rule.right))
        return [pair for pair in found if pair not in known][:most]

    def _refill(self, size: int, arena: int) -> None:
        assert self._reducer
        refill(self._reducer, self._cells.heap, size, arena)

    def agents_met(self) -> list[tuple[Agent, Agent]]:
        """The pairs that Python has fired."""
        by_tag = self._cells.kinds.by_tag
        return [(by_tag[left].agent, by_tag[right].agent) for left, right in self._met]

    def compile(self, expected: Iterable[tuple[Agent, Agent]]) -> None:
        """Replace the code by one for the pairs met so far, those compiled before, and those expected."""
        from .compiler import machine_code

        kinds = self._cells.kinds
        pairs = [
            (kinds.by_tag[left], kinds.by_tag[right]) for left, right in (*self._met, *sorted(self._compiled))
        ]
        pairs += [(kinds.of(left), kinds.of(right)) for left, right in expected]
        found = filter(None, (plan_for(self._program, kinds, *pair) for pair in pairs))
        plans = {(plan.left.tag, plan.right.tag): plan for plan in found if _is_worth_compiling(plan)}
        if not plans:
            return
        branches = [branch for plan in plans.values() for branch in plan.branches if is_native(plan, branch)]
        self._reducer = Reducer(
            machine_code(module_text(list(plans.values()), self._cells.values.constant)),
            most_pushes=max(1, *(len(meetings(branch.wiring)) for branch in branches)),
            most_growth=max(1, *(len(branch.cells) - 2 for branch in branches)),
        )
        self._cells.heap.refill = self._refill
        self._compiled = {order for tags in plans for order in (tags, tags[::-1])}
        self._missed, self._widenings = 0, self._cells.widenings
        self.compilations += 1


def _is_worth_compiling(plan: Plan) -> bool:
    return any(is_native(plan, branch) for branch in plan.branches)
