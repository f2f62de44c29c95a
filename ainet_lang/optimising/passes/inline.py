"""A pair that is active as written is replaced by the right side of its rule."""

from __future__ import annotations

from msgspec import UNSET

from ainet_semantics.ir.agents import BUILT_IN_NAMES, REQUEST

from ..drafts import terms
from ..drafts.bodies import SMALL, Body, Cell, End, Replacement
from ..drafts.programs import Draft, Rule
from ..drafts.terms import Bindings, Term

MOST_CASES = 8


def inline(draft: Draft, body: Body, cell: Cell) -> list[Replacement]:
    """One replacement for each case that may be taken. The last has no guard."""
    other = body.partner(cell)
    rule = draft.rules.get((cell.agent, other.agent)) if other else None
    if not (other and rule and _may_be_inlined(draft, rule)):
        return []
    named = zip(rule.original.variables, (cell, other), strict=True)
    bindings = {name: terms.fold(terms.record(side.data)) for name, side in named if name is not None}
    changes = []
    try:
        for case in rule.cases:
            when = terms.fold(case.when, bindings)
            if when.key == terms.FALSE.key:
                continue
            # The no-repeat monitor knows a call by its written cell, so there must be no second one.
            if any(each.agent is REQUEST for each in case.cells):
                break
            changes.append(_instance(case, cell, other, bindings, when))
            if when.key == terms.TRUE.key:
                return changes
    except terms.Unbound:
        pass
    return []


def _may_be_inlined(draft: Draft, rule: Rule) -> bool:
    if len(rule.cases) > MOST_CASES or any(len(case.cells) > SMALL for case in rule.cases):
        return False
    sides = [side for side in (rule.original.left, rule.original.right) if side.name not in BUILT_IN_NAMES]
    is_recursive = any(cell.agent is sides[0] for case in rule.cases for cell in case.cells)
    # The checker looks for a budget on the cell that enters the net.
    has_budget = any(draft.original.document.agents[side.name].budget is not UNSET for side in sides)
    return not (is_recursive or has_budget)


def _instance(case: Body, left: Cell, right: Cell, bindings: Bindings, when: Term) -> Replacement:
    made = {
        cell: cell.again(
            data={field: terms.fold(term, bindings) for field, term in cell.data.items()},
            node=left.node if cell.node is None else cell.node,
        )
        for cell in case.cells
    }
    boundary = left.auxiliary() + right.auxiliary()

    def end(cell: Cell | None, port: int) -> End:
        return (made[cell], port) if cell else boundary[port]

    wiring = [(end(*one), end(*other)) for one, other in case.wiring()]
    return Replacement([left, right], list(made.values()), wiring, when)
