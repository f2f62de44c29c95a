"""Constants are worked out, and cases that can never be taken go."""

from __future__ import annotations

from ..drafts import terms
from ..drafts.bodies import Body, Replacement
from ..drafts.programs import Draft, Rule


def specialise(draft: Draft) -> bool:
    """Returns whether anything has changed."""
    changes = [_choose_cases(rule) for rule in draft.rules.values()]
    changes += [_fold_fields(case) for rule in draft.rules.values() for case in rule.cases]
    return _fold_fields(draft.net) or any(changes)


def _choose_cases(rule: Rule) -> bool:
    """A rule that is left with no case stays: its pair sticks, where the kernel might erase or copy."""
    before = [case.when.key for case in rule.cases]
    possible = []
    for case in rule.cases:
        case.when = terms.fold(case.when)
        if case.when.key != terms.FALSE.key:
            possible.append(case)
        if case.when.key == terms.TRUE.key:
            break
    rule.cases = possible
    return before != [case.when.key for case in possible]


def _fold_fields(body: Body) -> bool:
    changed = False
    for cell in list(body.cells):
        data = {field: terms.fold(term) for field, term in cell.data.items()}
        if any(term.key != cell.data[field].key for field, term in data.items()):
            folded = cell.again(data=data)
            wiring = [((cell, port), (folded, port)) for port in range(len(cell.wires))]
            body.apply(Replacement([cell], [folded], wiring))
            changed = True
    return changed
