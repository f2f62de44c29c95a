"""Which transitions a search may put off without losing an outcome, a fault or a cycle."""

from __future__ import annotations

from collections.abc import Sequence

from ..oracle.net import INTERFACE, Net
from ..oracle.status import needs_all
from ..oracle.transition import Transition

_CHOICES = frozenset(["STEP/select", "STEP/amb", "EFF-DONE", "EFF-FAIL", "EFF-CANCEL"])


def is_confluent(transition: Transition) -> bool:
    """Nothing can take it away, and it takes nothing away, so it may as well fire now."""
    return transition.rule not in _CHOICES


def one_round(confluent: Sequence[Transition]) -> list[Transition]:
    """Those that can all fire together: of several packets on one wire, only the first."""
    first: dict[int, Transition] = {}
    for transition in confluent:
        first.setdefault(transition.cells[0].name, transition)
    return list(first.values())


def persistent_set(net: Net, choices: Sequence[Transition]) -> list[Transition]:
    """The choices of a few cells that no run of the other cells can add to. The oldest win a tie."""
    subjects = dict.fromkeys(transition.cells[0].name for transition in choices)
    best = set(subjects)
    for subject in subjects:
        if len(best) == 1:
            break
        best = _closure(net, subject, subjects, len(best)) or best
    return [transition for transition in choices if transition.cells[0].name in best]


def _closure(net: Net, start: int, subjects: dict[int, None], too_many: int) -> set[int] | None:
    """The cells that can fire now, among all that must fire before `start` gets another input.

    What is on a wire changes only when the cell at its far end fires; and a cell that cannot fire yet
    waits in turn for the cells at the far ends of its principal wires.
    """
    found = set()
    seen = {start, INTERFACE}
    to_follow = [start]
    for name in to_follow:
        if name in subjects:
            found.add(name)
            if len(found) == too_many:
                return None
        cell = net.cells[name]
        open_ports = [port for port in cell.ports[: cell.agent.principal] if not net.arrived(port)]
        # A Join waits for all of them, so holding back any one input holds it back.
        for port in open_ports[:1] if needs_all(cell) else open_ports:
            far = net.wires[port][0]
            if far not in seen:
                seen.add(far)
                to_follow.append(far)
    return found
