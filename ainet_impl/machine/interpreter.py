"""Carrying out a plan in Python: for rules that are rare, and for values that no word holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ainet_semantics.ir.program import End, Program

from ..rules import names
from ..rules.formulas import Evaluator, Field, Undefined, evaluator, truth
from ..rules.plans import FIRST_NEW, Branch, Plan, plan_for
from ..words import TAG_BITS, TAG_MASK
from .cells import Cells


class _Steps(NamedTuple):
    """A branch, ready to run. A field that is only copied is its position, and is never decoded."""

    guard: Evaluator
    data: list[list[int | Evaluator]]
    branch: Branch


class Prepared(NamedTuple):
    plan: Plan
    branches: list[_Steps]


class Interpreter:
    def __init__(self, program: Program, cells: Cells, count_step: Callable[[], None]) -> None:
        self._program = program
        self._cells = cells
        self._count_step = count_step
        self._prepared: dict[tuple[int, int], Prepared | None] = {}

    def prepared(self, one: int, other: int) -> Prepared | None:
        tags = one & TAG_MASK, other & TAG_MASK
        if tags not in self._prepared:
            kinds = self._cells.kinds
            plan = plan_for(self._program, kinds, kinds.by_tag[tags[0]], kinds.by_tag[tags[1]])
            self._prepared[tags] = plan and Prepared(plan, list(map(_prepare, plan.branches)))
        return self._prepared[tags]

    def fire(self, prepared: Prepared, left: int, right: int) -> bool:
        """False, with nothing changed, if the pair is stuck."""
        cells, plan = self._cells, prepared.plan
        if left & TAG_MASK != plan.left.tag:
            left, right = right, left
        parents = [cells.name(left, plan.left), cells.name(right, plan.right)]
        if parents[0] > parents[1] and plan.lesser_name_is_left:
            left, right = right, left
            parents.reverse()
        try:
            branch, data = self._choose(
                prepared, cells.fields(left, plan.left) + cells.fields(right, plan.right)
            )
        except Undefined:
            return False
        self._count_step()
        made = [
            cells.make(kind, fields, names.child(parents[parent], place) if kind.has_name else 0)
            for (kind, _, parent, place), fields in zip(branch.cells, data, strict=True)
        ]
        self._wire(branch.wiring, (left >> TAG_BITS, right >> TAG_BITS), made)
        cells.drop(left, plan.left)
        cells.drop(right, plan.right)
        return True

    def _choose(self, prepared: Prepared, words: list[int]) -> tuple[Branch, list[list[int]]]:
        table = self._cells.values
        values = list(map(table.decode, words))
        for guard, data, branch in prepared.branches:
            if truth(guard(values)):
                return branch, [
                    [words[part] if isinstance(part, int) else table.encode(part(values)) for part in parts]
                    if parts
                    else []
                    for parts in data
                ]
        raise Undefined

    def _wire(self, wiring: tuple[tuple[End, End], ...], old: tuple[int, int], made: list[list[int]]) -> None:
        """Each old slot is read only when its turn comes, as an earlier link may have written to it."""
        words, link = self._cells.heap.words, self._cells.heap.link
        for (one, port), (other, other_port) in wiring:
            link(
                words[old[one] + port - 1] if one < FIRST_NEW else made[one - FIRST_NEW][port],
                words[old[other] + other_port - 1]
                if other < FIRST_NEW
                else made[other - FIRST_NEW][other_port],
            )


def _prepare(branch: Branch) -> _Steps:
    data: list[list[int | Evaluator]] = [
        [part.position if isinstance(part, Field) else evaluator(part) for part in cell.data]
        for cell in branch.cells
    ]
    return _Steps(evaluator(branch.guard), data, branch)
