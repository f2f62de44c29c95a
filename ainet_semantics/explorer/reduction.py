"""Which transitions a search may put off without losing an outcome, a fault or a cycle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..ir.agents import PENDING, WATCH
from ..oracle import ledger
from ..oracle.net import INTERFACE, Cell, Net
from ..oracle.status import needs_all
from ..oracle.transition import ENDS_OF_CALLS, Transition

_CHOICES = ENDS_OF_CALLS | {"STEP/select", "STEP/amb", "STEP/cancel", "EFF-HANG"}
_ADMISSIONS = ("EFF-REQ", "EFF-DENY")


def is_confluent(net: Net, transition: Transition) -> bool:
    """Nothing can take it away, and it takes nothing away, so it may as well fire now."""
    if transition.rule in _ADMISSIONS:
        return not _contended(net, transition)
    return transition.rule not in _CHOICES


def _contended(net: Net, transition: Transition) -> list[int]:
    """The scopes in which its order among other transitions may matter."""
    if transition.rule == "STEP/cancel":
        return [transition.cells[0].name]
    holder = transition.cells[transition.rule in _ADMISSIONS]
    if not holder.scopes:
        return []
    is_priced = net.world.program.document.effects[str(holder.data["op"])].cost
    budgets = ledger.budgets(net, holder.scopes) if is_priced else []
    if ledger.is_cancelled(net, holder.scopes):
        return budgets
    return budgets + [scope for scope in ledger.exposed(net, holder.scopes) if scope in net.cells]


def one_round(confluent: Sequence[Transition]) -> list[Transition]:
    """Those that can all fire together: of several packets on one wire, only the first."""
    first: dict[int, Transition] = {}
    for transition in confluent:
        first.setdefault(transition.cells[0].name, transition)
    return list(first.values())


def persistent_set(net: Net, choices: Sequence[Transition]) -> list[Transition]:
    """The choices of a few cells that no run of the other cells can add to. The oldest win a tie."""
    subjects = {transition.cells[0].name: transition for transition in choices}
    holders = _holders(net, subjects) if net.accounts else {}
    best = set(subjects)
    tried: set[int] = set()
    for subject in subjects:
        if len(best) == 1:
            break
        # Calls that contend for one scope lead to one another, so one of them stands for all.
        if tried.isdisjoint(contended := _contended(net, subjects[subject])):
            tried.update(contended)
            best = _closure(net, subject, subjects, holders, len(best)) or best
    return [transition for transition in choices if transition.cells[0].name in best]


def _holders(net: Net, subjects: Mapping[int, Transition]) -> dict[int, list[int]]:
    """For each scope, the cells through which anything can happen in it."""
    requests = {each.cells[1].name: name for name, each in subjects.items() if each.rule in _ADMISSIONS}
    holders = defaultdict(list)
    for cell in net.members():
        for scope in (cell.name,) if cell.agent is WATCH else cell.scopes:
            holders[scope].append(requests.get(cell.name, cell.name))
    return holders


def _compensates(net: Net, cell: Cell) -> bool:
    """Whether a deed is undone depends on which of two calls ends first."""
    program = net.world.program
    op = str(cell.data["op"]) if cell.agent is PENDING and program.undone_ops else None
    return op is not None and (op in program.undone_ops or bool(program.document.effects[op].undoes))


def _closure(
    net: Net, start: int, subjects: Mapping[int, Transition], holders: Mapping[int, list[int]], too_many: int
) -> set[int] | None:
    """The cells that can fire now, among all that must fire before `start` gets another input.

    What is on a wire changes only when the cell at its far end fires; and a cell that cannot fire yet
    waits in turn for the cells at the far ends of its principal wires.
    """
    found = set()
    seen = {start, INTERFACE}
    to_follow = [start]
    unopened = dict(holders)
    for name in to_follow:
        if name in subjects:
            found.add(name)
            if len(found) == too_many or _compensates(net, net.cells[name]):
                return None
        cell = net.cells[name]
        # A call that has hung can be ended by whatever cancels its scope.
        for scope in _contended(net, subjects[name]) if name in subjects else cell.scopes * cell.hung:
            rivals = [holder for holder in unopened.pop(scope, ()) if holder not in seen]
            seen.update(rivals)
            to_follow += rivals
        open_ports = [port for port in cell.ports[: cell.agent.principal] if not net.arrived(port)]
        # A Join waits for all of them, so holding back any one input holds it back.
        for port in open_ports[:1] if needs_all(cell) else open_ports:
            far = net.wires[port][0]
            if far not in seen:
                seen.add(far)
                to_follow.append(far)
    return found
