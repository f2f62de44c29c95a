"""Carries out the rewrites of a pass, as far as they are safe and the program stays small."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ainet_semantics.ir.agents import ERA, REQUEST

from .drafts import terms
from .drafts.bodies import SMALL, Body, Cell, Replacement
from .drafts.programs import Draft, Rule
from .passes.inline import MOST_CASES

Rewrite: TypeAlias = Callable[[Draft, Body, Cell], list[Replacement]]
"""What may replace a cell and its neighbours: nothing, one thing, or one for each of several guards."""

_LARGEST_TERM = 256
_DEEPEST_TERM = 32  # far below the nesting that a file may have


def rewrite_all(rewrites: Sequence[Rewrite], draft: Draft) -> bool:
    """Returns whether anything has changed. The net comes last, to gain from what the rules have become."""
    changed = False
    for rule in draft.rules.values():
        # Rewriting one half of a self-rule could break its symmetry.
        if rule.original.left is not rule.original.right:
            index = 0
            while index < len(rule.cases):
                changed |= _rewrite_body(rewrites, draft, rule.cases[index], rule)
                index += 1
    return _rewrite_body(rewrites, draft, draft.net, None) or changed


def _rewrite_body(rewrites: Sequence[Rewrite], draft: Draft, body: Body, rule: Rule | None) -> bool:
    changed = False
    waiting = deque(body.cells)
    while waiting:
        cell = waiting.popleft()
        for rewrite in rewrites if cell in body.cells else ():
            changes = rewrite(draft, body, cell)
            if changes and _are_allowed(changes, body, rule):
                waiting += _carry_out(changes, body, rule)
                changed = True
                break
    return changed


def _are_allowed(changes: Sequence[Replacement], body: Body, rule: Rule | None) -> bool:
    if len(changes) > 1 and not (rule and _may_split(body, rule, len(changes))):
        return False
    guards = [change.when for change in changes]
    written = [term for change in changes for cell in change.new for term in cell.data.values()]
    written += [terms.both(body.when, guard) for guard in guards[:-1]]
    return (
        _cost(changes) <= body.fuel
        and all(term.size <= _LARGEST_TERM and term.depth <= _DEEPEST_TERM for term in written)
        and all(body.allows(change, guards[: index + 1]) for index, change in enumerate(changes))
    )


def _may_split(body: Body, rule: Rule, ways: int) -> bool:
    is_small = len(body.cells) <= SMALL and len(rule.cases) - 1 + ways <= MOST_CASES
    # A second written Request would be another call to the no-repeat monitor.
    return is_small and not any(cell.agent is REQUEST for cell in body.cells)


def _cost(changes: Sequence[Replacement]) -> int:
    """Erasing is free: it ends by itself, as does whatever writes no cell."""
    return sum(cell.agent is not ERA for change in changes for cell in change.new)


def _carry_out(changes: Sequence[Replacement], body: Body, rule: Rule | None) -> list[Cell]:
    """The body becomes the first of the cases. The others follow it in the rule."""
    body.fuel = (body.fuel - _cost(changes)) // len(changes)
    cases = [body, *(body.copy() for _ in changes[1:])]
    if rule and len(cases) > 1:
        after = rule.cases.index(body) + 1
        rule.cases[after:after] = cases[1:]
        for index, case in enumerate(cases):
            case.when = terms.both(case.when, changes[index].when)
            case.facts.add([change.when for change in changes[: index + 1]], "boolean")
    touched = [case.apply(change) for case, change in zip(cases, changes, strict=True)]
    return touched[0]
