"""Carrying out a plan in Python: for rules that are rare, and for values that no word holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ainet_semantics.ir.program import Program

from ..rules import names
from ..rules.formulas import Constant, Evaluator, Field, Undefined, evaluator, truth
from ..rules.kinds import Kind
from ..rules.plans import FIRST_NEW, Branch, Plan, plan_for
from ..words import TAG_BITS, TAG_MASK
from .cells import Cells


class _Steps(NamedTuple):
    """A branch, ready to run. A field that is only copied is its position, and is never decoded."""

    guard: Evaluator | None
    data: list[int | Evaluator]  # of all its cells
    cells: list[tuple[Kind, slice, int, int]]  # each with its part of the data, its parent and its place
    wiring: list[tuple[int, int, int, int]]


class Prepared(NamedTuple):
    plan: Plan
    branches: list[_Steps]
    computes: bool  # or else it only copies
    lesser_name_is_left: bool


class Interpreter:
    def __init__(self, program: Program, cells: Cells, count_step: Callable[[], None]) -> None:
        self._program = program
        self._cells = cells
        self._count_step = count_step
        self._prepared: dict[tuple[int, int], Prepared | None] = {}

    def prepared(self, one: int, other: int) -> Prepared | None:
        tags = one & TAG_MASK, other & TAG_MASK
        try:
            return self._prepared[tags]
        except KeyError:
            kinds = self._cells.kinds
        plan = plan_for(self._program, kinds, kinds.by_tag[tags[0]], kinds.by_tag[tags[1]])
        prepared = self._prepared[tags] = plan and _prepare(plan)
        return prepared

    def fire(self, prepared: Prepared, left: int, right: int) -> bool:
        """False, with nothing changed, if the pair is stuck."""
        cells, (left_kind, right_kind, _) = self._cells, prepared.plan
        if left & TAG_MASK != left_kind.tag:
            left, right = right, left
        parents = (
            cells.name(left, left_kind) if left_kind.named else 0,
            cells.name(right, right_kind) if right_kind.named else 0,
        )
        if prepared.lesser_name_is_left and parents[0] > parents[1]:
            left, right, parents = right, left, (parents[1], parents[0])
        try:
            steps, data = self._choose(
                prepared, cells.fields(left, left_kind) + cells.fields(right, right_kind)
            )
        except Undefined:
            return False
        self._count_step()
        made, make = [], cells.make
        for kind, part, parent, place in steps.cells:
            made.append(make(kind, data[part], names.child(parents[parent], place) if kind.has_name else 0))
        # Each old slot is read only when its turn comes, as an earlier link may have written to it.
        words, link, old = cells.heap.words, cells.heap.link, (left >> TAG_BITS, right >> TAG_BITS)
        for one, port, other, other_port in steps.wiring:
            link(
                words[old[one] + port] if one < 0 else made[one][port],
                words[old[other] + other_port] if other < 0 else made[other][other_port],
            )
        cells.drop(left, left_kind)
        cells.drop(right, right_kind)
        return True

    def _choose(self, prepared: Prepared, words: list[int]) -> tuple[_Steps, list[int]]:
        table = self._cells.values
        values = table.decode_all(words) if prepared.computes else ()
        for steps in prepared.branches:
            if steps.guard is None or truth(steps.guard(values)):
                data = []
                for part in steps.data:
                    data.append(words[part] if isinstance(part, int) else table.encode(part(values)))
                return steps, data
        raise Undefined


def _prepare(plan: Plan) -> Prepared:
    branches = list(map(_steps, plan.branches))
    computes = any(each.guard or not all(isinstance(part, int) for part in each.data) for each in branches)
    return Prepared(plan, branches, computes, plan.lesser_name_is_left)


def _steps(branch: Branch) -> _Steps:
    data: list[int | Evaluator] = []
    cells = []
    for kind, parts, parent, place in branch.cells:
        cells.append((kind, slice(len(data), len(data) + len(parts)), parent, place))
        data += [part.position if isinstance(part, Field) else evaluator(part) for part in parts]
    wiring = [(*_end(*one), *_end(*other)) for one, other in branch.wiring]
    is_certain = isinstance(branch.guard, Constant) and branch.guard.value is True
    return _Steps(None if is_certain else evaluator(branch.guard), data, cells, wiring)


def _end(owner: int, port: int) -> tuple[int, int]:
    """A new cell's index and port; or, counted from the end, one of the pair, and its slot."""
    return owner - FIRST_NEW, port - (owner < FIRST_NEW)
