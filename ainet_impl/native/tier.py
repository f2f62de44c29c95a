"""When to compile which plans, and running the code in slices that Python can interrupt."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.program import Program

from ..fairness import Turns
from ..machine.cells import Cells
from ..rules.plans import Plan, plan_for
from ..words import COUNTER, DEFERRED_SIZE, REFILL_SIZE, STACK_SIZE, TAG_MASK
from .frame import DEFERRED_PAIRS
from .layout import meetings
from .module import module_text
from .refill import CHUNK_NODES
from .rule_code import STEP, is_native

if TYPE_CHECKING:
    from .compiler import MachineCode

SLICE = 2**16
_FEW_RULES = 24
# Compiling a plan takes about as long as the warm-up divided by this.
_PLANS_TO_A_WARM_UP = 16
_STACK_ROOM = 2**18


class NativeTier:
    def __init__(self, program: Program, cells: Cells, warm_up: int) -> None:
        self.compilations = 0
        self._program = program
        self._cells = cells
        self._words = cells.heap.words
        self._warm_up = warm_up
        self._met: dict[tuple[int, int], bool] = {}  # for each pair of tags seen: is it worth compiling?
        self._compiled: set[tuple[int, int]] = set()
        self._widenings = 0  # that the code knows of
        self._missed = 0
        self._code: MachineCode | None = None
        self._most_pushes = self._most_growth = 1
        self._stack = array("q")
        self._deferred = array("q", bytes(16 * DEFERRED_PAIRS))
        self._turns = Turns(SLICE)

    def take(self, one: int, other: int) -> bool:
        """Accept a pair, if there is code for it."""
        if (one & TAG_MASK, other & TAG_MASK) not in self._compiled:
            return False
        size = self._reserve_stack()
        self._stack[size], self._stack[size + 1] = one, other
        self._words[STACK_SIZE] = size + 2
        return True

    @property
    def has_work(self) -> bool:
        return self._words[STACK_SIZE] > 0

    @property
    def bytes_held(self) -> int:
        return 8 * len(self._stack)

    def take_back(self) -> list[tuple[int, int]]:
        size, self._words[STACK_SIZE] = self._words[STACK_SIZE], 0
        return _pairs(self._stack, size)

    def count(self, plan: Plan) -> None:
        """Python has fired this plan. Compile once such steps have cost as much as compiling will."""
        tags = plan.left.tag, plan.right.tag
        if tags not in self._met:
            self._met[tags] = _is_worth_compiling(plan)
        if self._met[tags] and (tags not in self._compiled or self._widenings != self._cells.widenings):
            self._missed += 1
            if self._missed >= self._warm_up * max(1, len(self._met) / _PLANS_TO_A_WARM_UP):
                self.compile(self._rules_to_come(max(_FEW_RULES, len(self._compiled) // 2)))

    def run(self, steps_left: int, room_for_cells: int) -> tuple[int, list[tuple[int, int]]]:
        """One slice: the steps taken, and the pairs that are left to Python."""
        words, heap = self._words, self._cells.heap
        assert self._code
        if steps_left <= 0 or room_for_cells < 0:
            return 0, self.take_back()
        size = self._reserve_stack()
        room_for_pairs = (len(self._stack) - size) // 2 - 2
        fuel = min(
            SLICE, steps_left, room_for_pairs // self._most_pushes, room_for_cells // self._most_growth + 1
        )
        # Enough for the refill that ended the last slice, if one did.
        heap.reserve(4 * CHUNK_NODES * max(4, words[REFILL_SIZE]))
        words[COUNTER], words[DEFERRED_SIZE] = (fuel - 1) * STEP + STEP // 2, 0
        self._code.reduce(
            words.buffer_info()[0], self._stack.buffer_info()[0], self._deferred.buffer_info()[0]
        )
        fuel_left, growth = divmod(words[COUNTER], STEP)
        steps = fuel - 1 - fuel_left
        heap.cells += growth - STEP // 2
        if self.has_work and self._turns.is_due(steps, words[STACK_SIZE], heap.cells):
            self._turn_stack_over()
        return steps, _pairs(self._deferred, words[DEFERRED_SIZE])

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

    def _refill(self, size: int) -> None:
        assert self._code
        self._cells.heap.reserve(1 + CHUNK_NODES * size)
        self._words[REFILL_SIZE] = size
        self._code.refill(self._words.buffer_info()[0], None, None)

    def _turn_stack_over(self) -> None:
        size = self._words[STACK_SIZE]
        turned = self._stack[:size]
        turned.reverse()
        self._stack[:size] = turned

    def _reserve_stack(self) -> int:
        size = self._words[STACK_SIZE]
        if len(self._stack) - size < _STACK_ROOM // 2:
            self._stack.frombytes(bytes(8 * (_STACK_ROOM + size // 8)))
        return size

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
        self._code = machine_code(module_text(list(plans.values()), self._cells.values.constant))
        self._cells.heap.refill = self._refill
        self._compiled = {order for tags in plans for order in (tags, tags[::-1])}
        branches = [branch for plan in plans.values() for branch in plan.branches if is_native(plan, branch)]
        self._most_pushes = max(1, *(len(meetings(branch.wiring)) for branch in branches))
        self._most_growth = max(1, *(len(branch.cells) - 2 for branch in branches))
        self._missed, self._widenings = 0, self._cells.widenings
        self.compilations += 1


def _is_worth_compiling(plan: Plan) -> bool:
    return any(is_native(plan, branch) for branch in plan.branches)


def _pairs(words: array[int], size: int) -> list[tuple[int, int]]:
    return list(zip(words[0:size:2], words[1:size:2], strict=True)) if size else []
