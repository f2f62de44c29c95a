"""How steps depend on each other through scopes, where no wire shows it."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from ...oracle import ledger
from ...oracle.names import child_name
from ...oracle.net import Net
from ...oracle.transition import AFTER_CANCELLING, ENDS_OF_CALLS, Transition


class _Charge(Struct):
    """A call within budgets. Its steps go by their index."""

    budgets: list[int]
    start: int
    reserves: bool
    end: int | None = None
    is_billed: bool = False


class ScopeCauses:
    """Leaving calls out of a run only frees money. So an admission needs few causes, and a denial many."""

    def __init__(self) -> None:
        self._charges: dict[int, _Charge] = {}  # by Pending
        self._denials: dict[int, int] = {}  # the budget that refused, by step
        self._cancellations: dict[int, int] = {}  # the step, by scope

    def note(self, net: Net, index: int, transition: Transition) -> int | None:
        """Just before it fires. Returns the cancellation that it follows from, if there is one."""
        rule, subject, scopes = transition.rule, transition.cells[0], transition.cells[-1].scopes
        if rule == "STEP/cancel":
            self._cancellations[subject.name] = index
        elif rule == "EFF-REQ" and (budgets := ledger.budgets(net, scopes)):
            self._charges[child_name(subject.name, 0)] = _Charge(budgets, index, any(transition.price[:2]))
        elif rule == "EFF-DENY":
            self._denials[index] = next(
                each for each in scopes if ledger.refusing(net, (each,), transition.price)
            )
        elif rule in ENDS_OF_CALLS and (charge := self._charges.get(subject.name)):
            charge.end, charge.is_billed = index, bool(transition.answer and any(transition.answer.cost[:2]))
        if rule not in AFTER_CANCELLING:
            return None
        return min(self._cancellations.get(scope, index) for scope in ledger.exposed(net, scopes))

    def of_money(self, past: Collection[int]) -> Iterator[tuple[int, int]]:
        """Steps of this past, each with a step without which its budget would have answered otherwise."""
        denials, admissions = defaultdict(list), defaultdict(list)
        for index, budget in self._denials.items():
            if index in past:
                denials[budget].append(index)
        if not denials:
            return
        for charge in self._charges.values():
            for budget in charge.budgets if charge.start in past else ():
                admissions[budget].append(charge.start)
        for steps in denials.values():  # one stands for all that was spent before it
            yield from ((later, earlier) for earlier, later in pairwise(steps))
        for charge in self._charges.values():
            for budget in charge.budgets:
                yield from _needing(charge, denials[budget], admissions[budget], past)


def _needing(
    charge: _Charge, denials: Sequence[int], admissions: Sequence[int], past: Collection[int]
) -> Iterator[tuple[int, int]]:
    denial = _first_after(charge.start, denials)
    if charge.reserves and denial is not None and (charge.end is None or denial < charge.end):
        yield denial, charge.start
    if charge.end is None:
        return
    if charge.is_billed and (denial := _first_after(charge.end, denials)) is not None:
        yield denial, charge.end
    # A reservation that the past holds must be released in it too, or a later call might not fit.
    is_held = charge.start in past and charge.end not in past
    if is_held and (admission := _first_after(charge.end, admissions)) is not None:
        yield admission, charge.end


def _first_after(step: int, steps: Sequence[int]) -> int | None:
    place = bisect(steps, step)
    return steps[place] if place < len(steps) else None
