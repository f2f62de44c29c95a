"""Which transitions a search may put off without losing an outcome, a fault or a cycle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ...ir.agents import PENDING, WATCH
from ...oracle import ledger
from ...oracle.distribution import may_be_doubted
from ...oracle.net import ALL_SAFEGUARDS, INTERFACE, Cell, Net
from ...oracle.status import needs_all
from ...oracle.transition import ENDS_OF_CALLS, Transition
from .guesses import NO_WINNER, guess_of

_CHOICES = ENDS_OF_CALLS | {"STEP/select", "STEP/amb", "STEP/cancel", "EFF-HANG"}
_ADMISSIONS = ("EFF-REQ", "EFF-DENY")


def is_confluent(net: Net, transition: Transition) -> bool:
    """Nothing can take it away, and it takes nothing away, so it may as well fire now."""
    if transition.rule in _ADMISSIONS:
        return not contended(net, transition)
    if any(net.faults_left) and may_be_overtaken(transition):
        # Where a cell is matters if a fault can do harm.
        return not net.faults_left.crashes and net.world.safeguards == ALL_SAFEGUARDS
    return transition.rule not in _CHOICES


def may_be_overtaken(transition: Transition) -> bool:
    """A waiter that fires on another input first may send this message elsewhere, or nowhere."""
    return (
        transition.rule == "REMOTE"
        and transition.cells[1].agent.waiter
        and not needs_all(transition.cells[1])
    )


def contended(net: Net, transition: Transition) -> bool:
    """Its order among other transitions in its scopes may matter."""
    return any(_stakes(net, transition))


def compensates(net: Net, cell: Cell) -> bool:
    """Whether a deed is undone depends on which of two calls ends first."""
    program = net.world.program
    op = str(cell.data["op"]) if cell.agent is PENDING and program.undone_ops else None
    return op is not None and (op in program.undone_ops or bool(program.document.effects[op].undoes))


def persistent_set(
    net: Net, choices: Mapping[int, Sequence[Transition]], in_order: Collection[int] = ()
) -> Collection[int]:
    """A few of the subjects, to whose choices no run of the other cells can add.

    Those that are `in_order` can be taken only together with all the others.
    """
    holders = _holders(net) if net.accounts else {}
    best: Collection[int] = choices.keys()
    tried: set[int] = set()
    for subject in _by_demand(net, choices) if len(best) > 1 else ():
        if len(best) == 1:
            break
        # Calls that share a budget lead to one another, so one of them stands for all.
        if tried.isdisjoint(shared := _stakes(net, choices[subject][0])[0]):
            tried.update(shared)
            best = _closure(net, subject, choices, holders, in_order, len(best)) or best
    return best


def can_move(net: Net, name: int, subjects: Collection[int]) -> bool:
    """False if this cell is sure never to fire."""
    seen, to_follow = {name}, [name]
    for each in to_follow:
        if each in subjects:
            return True
        cell = net.cells[each]
        onward = {*awaited(net, cell), *(_watches(net, cell) if cell.hung else ())} - seen
        seen |= onward
        to_follow += onward
    return False


def _by_demand(net: Net, subjects: Collection[int]) -> Iterator[int]:
    """First those that the outputs wait for, depth first: one branch then ends before the next has begun."""
    seen = {INTERFACE}
    to_follow = [net.wires[port][0] for port in reversed(net.cells[INTERFACE].ports)]
    while to_follow:
        if (name := to_follow.pop()) not in seen:
            seen.add(name)
            if name in subjects:
                yield name
            to_follow += reversed(list(awaited(net, net.cells[name])))
    yield from (name for name in subjects if name not in seen)


def _stakes(net: Net, transition: Transition) -> tuple[list[int], list[int]]:
    """The scopes in which it contends with every call, and the Watches whose cancellation it races."""
    if transition.rule == "STEP/cancel":
        return [transition.cells[0].name], []
    is_admission = transition.rule in _ADMISSIONS
    holder = transition.cells[is_admission]
    if not holder.scopes or not (is_admission or holder.agent is PENDING):
        return [], []
    is_priced = net.world.program.document.effects[str(holder.data["op"])].cost
    return ledger.budgets(net, holder.scopes) if is_priced else [], _watches(net, holder)


def _watches(net: Net, holder: Cell) -> list[int]:
    if ledger.is_cancelled(net, holder.scopes):
        return []
    return [scope for scope in ledger.exposed(net, holder.scopes) if scope in net.cells]


def _holders(net: Net) -> dict[int, list[int]]:
    """For each scope, the cells through which anything can happen in it."""
    holders = defaultdict(list)
    for cell in net.members():
        for scope in (cell.name,) if cell.agent is WATCH else cell.scopes:
            holders[scope].append(cell.name)
    return holders


def _closure(
    net: Net,
    start: int,
    choices: Mapping[int, Sequence[Transition]],
    holders: Mapping[int, list[int]],
    in_order: Collection[int],
    too_many: int,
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
        cell = net.cells[name]
        onward = list(awaited(net, cell))
        if name in choices:
            found.add(name)
            if (
                len(found) == too_many
                or name in in_order
                or compensates(net, cell)
                or may_be_doubted(net, cell)
            ):
                return None
            shared, watches = _stakes(net, choices[name][0])
            onward += [*watches, *(holder for scope in shared for holder in unopened.pop(scope, ()))]
        elif cell.hung:  # it can be ended by whatever cancels its scope
            onward += _watches(net, cell)
        for far in onward:
            if far not in seen:
                seen.add(far)
                to_follow.append(far)
    return found


def awaited(net: Net, cell: Cell) -> Iterable[int]:
    """Cells that hold this one back: it gains no transition until one of them has fired."""
    ports = cell.ports[: cell.agent.principal]
    if not cell.agent.waiter:
        return [net.wires[port][0] for port in ports]
    guess = guess_of(cell)
    if guess is not None and guess != NO_WINNER:
        ports = [ports[guess]]
    open_ends = (net.wires[port][0] for port in ports if not net.present(port))
    # A Join waits for all of them, so holding back any one input holds it back.
    return [next(open_ends, INTERFACE)] if needs_all(cell) or guess == NO_WINNER else open_ends
