"""A set of plans as one LLVM module, whose entry points are `reduce` and `refill`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from ainet_semantics.ir.values import Value

from ..rules.plans import Plan
from ..words import STACK_SIZE, TAG_MASK
from .assembly import PRELUDE, Function
from .frame import STOP, Frame
from .layout import rewrites_a_list
from .refill import refill_text
from .rule_code import RuleCode, is_native

# LLVM's time grows faster than the size of a function.
PLANS_IN_A_FUNCTION = 32


def module_text(plans: Sequence[Plan], constant: Callable[[Value], int]) -> str:
    groups = [
        plans[start : start + PLANS_IN_A_FUNCTION] for start in range(0, len(plans), PLANS_IN_A_FUNCTION)
    ]
    actors = {plan.left.tag for plan in plans}
    if len(groups) == 1:
        functions = [_rules("reduce", plans, actors, constant, has_others=False)]
    else:
        functions = [
            _rules(f"rules{number}", group, actors, constant, has_others=True)
            for number, group in enumerate(groups)
        ]
        functions += [_route(groups), _trampoline(len(groups))]
    return "\n".join([PRELUDE, refill_text(_swept_sizes(plans, actors)), *functions])


def _rules(
    name: str,
    group: Sequence[Plan],
    actors: Collection[int],
    constant: Callable[[Value], int],
    *,
    has_others: bool,
) -> str:
    kinds = [
        kind
        for plan in group
        for branch in plan.branches
        if is_native(plan, branch)
        for kind in (plan.left, plan.right, *(cell.kind for cell in branch.cells))
    ]
    frame = Frame(name, group, sorted({kind.size for kind in kinds} - {0}))
    for plan, entry in zip(group, frame.entries, strict=True):
        RuleCode(frame, plan, actors, constant).emit(entry)
    return frame.finish(has_others=has_others)


def _swept_sizes(plans: Sequence[Plan], actors: Collection[int]) -> list[int]:
    lists = (
        plan.right
        for plan in plans
        if any(rewrites_a_list(plan.right, each, actors) for each in plan.branches)
    )
    return sorted({kind.size for kind in lists})


def _route(groups: Sequence[Sequence[Plan]]) -> str:
    """The function that has the rule for the pair just above the top of the stack."""
    code = Function("route")
    answers = {owner: code.label() for owner in (STOP, *range(len(groups)))}
    partners: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for owner, group in enumerate(groups):
        for left, right, _ in group:
            partners[left.tag][right.tag] = partners[right.tag][left.tag] = answers[owner]
    labels = {tag: code.label() for tag in partners}
    top = code.get(code.own(STACK_SIZE))
    one, other = (code.compute("and", code.get(code.word(top, side, "%stack")), TAG_MASK) for side in (0, 1))
    code.switch(one, labels, answers[STOP])
    for tag, label in labels.items():
        code.start(label)
        code.switch(other, partners[tag], answers[STOP])
    for owner, label in answers.items():
        code.start(label)
        code.give_back(owner)
    return code.text()


def _trampoline(functions: int) -> str:
    code = Function("reduce")
    wanted, choose, stop = code.variable(), code.label(), code.label()
    labels = {number: code.label() for number in range(functions)}
    code.jump(labels[0])
    for number, label in labels.items():
        code.start(label)
        code.set(wanted, code.call(f"rules{number}"))
        code.jump(choose)
    code.start(choose)
    code.switch(code.get(wanted), labels, stop)
    code.start(stop)
    code.give_back(STOP)
    return code.text()
