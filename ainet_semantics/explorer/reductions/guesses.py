"""Picking the winner of a Select before the race is run.

All that the losers do before it fires could as well be done after it. So once the winner is fixed, only
its branch has to move. Every run agrees with one of the guesses; a state that belies its guess is dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import structs

from ...ir.agents import ERA, PENDING
from ...oracle.net import INTERFACE, Cell, Net
from ...oracle.transition import Transition
from .undecided import Shortcut

NO_WINNER = -1
_LEAST_RIVALS = 3


def guess_of(cell: Cell) -> int | None:
    guess = cell.data.get("winner") if cell.data and cell.agent.name == "Select" else None
    assert guess is None or isinstance(guess, int)
    return guess


def guesses_at(select: Cell) -> list[Transition]:
    def guess(winner: int) -> Transition:
        guessed = structs.replace(select, data={"winner": winner})
        return Shortcut("STEP/select", (select,), lambda net: net.replace(guessed), -2 - winner)

    return [guess(winner) for winner in [*range(select.agent.principal), NO_WINNER]]


def unguessed(net: Net) -> Iterator[Cell]:
    return (cell for cell in net.members() if cell.agent.name == "Select" and not cell.data)


def worth_guessing(net: Net, subjects: Collection[int]) -> Cell | None:
    """The Select with the most of these subjects behind its inputs, if several inputs compete."""
    best, most = None, _LEAST_RIVALS - 1
    for select in unguessed(net) if len(subjects) > most else ():
        seen = {select.name, INTERFACE}
        behind = [
            _behind(net, net.wires[port][0], subjects, seen)
            for port in select.ports[: select.agent.principal]
        ]
        arrived = sum(net.arrived(port) is not None for port in select.ports[: select.agent.principal])
        if sum(behind) > most and sum(map(bool, behind)) + arrived > 1:
            best, most = select, sum(behind)
    return best


def _behind(net: Net, start: int, subjects: Collection[int], seen: set[int]) -> int:
    count, to_follow = 0, [start]
    for name in to_follow:
        if name not in seen:
            seen.add(name)
            count += name in subjects
            if (cell := net.cells[name]).agent is not PENDING:
                to_follow += (net.wires[port][0] for port in cell.ports[: cell.agent.principal])
    return count


def allowed(offered: Sequence[Transition]) -> Sequence[Transition]:
    guess = guess_of(offered[0].cells[0])
    if guess == NO_WINNER:
        return [each for each in offered if each.rule == "STEP/select-none"]
    return offered if guess is None else [each for each in offered if each.choice == guess]


def is_belied(net: Net, can_move: Callable[[int], bool]) -> bool:
    """A winner's input is Era, or will never come; or one has come where there was to be no winner."""
    for cell in net.members():
        if (guess := guess_of(cell)) is not None:
            arrivals = [net.arrived(port) for port in cell.ports[: cell.agent.principal]]
            if guess == NO_WINNER:
                if any(each and each.agent is not ERA for each in arrivals):
                    return True
            elif winner := arrivals[guess]:
                if winner.agent is ERA:
                    return True
            elif not can_move(cell.name):
                return True
    return False


def without_guesses(net: Net) -> Net:
    if not (guessed := [cell for cell in net.members() if guess_of(cell) is not None]):
        return net
    net = net.copy()
    for cell in guessed:
        net.replace(structs.replace(cell, data={}))
    return net
