"""Two properties that every program has: a retry repeats no deed, and a failure leaves none standing."""

from __future__ import annotations

from msgspec import structs

from ..ir.agents import CANCELLED, ERROR
from ..ir.costs import attempts
from ..ir.values import equal
from . import ledger
from .net import INTERFACE, Answer, Cell, Deed, Net


def note(net: Net, pending: Cell, answer: Answer) -> None:
    """Called when a call has ended with an answer, even a late one."""
    effects = net.world.program.document.effects
    deed = Deed(str(pending.data["op"]), pending.data["input"], pending.origin, pending.scopes)
    effect = effects[deed.op]
    if undone := [each for each in net.deeds if each.op == effect.undoes]:
        latest = max(
            reversed(undone), key=lambda each: (not each.undo_has_failed, equal(each.input, deed.input))
        )
        net.deeds = tuple(each for each in net.deeds if each is not latest)
        # To have tried is all that a program can do. But the deed stands, and must not be repeated.
        if not answer.performed and _attempts(net, latest):
            net.deeds += (structs.replace(latest, undo_has_failed=True),)
    if answer.performed and (can_be_undone(net, deed) or _is_news(net, deed)):
        net.deeds += (deed,)


def can_be_undone(net: Net, deed: Deed) -> bool:
    return deed.op in net.world.program.undone_ops and not deed.undo_has_failed


def repeated(net: Net) -> Deed | None:
    """A deed that the same line of the program has done before, in another attempt of the same retries."""
    for index, deed in enumerate(net.deeds):
        for earlier in net.deeds[:index]:
            if _are_alike(earlier, deed) and _in_other_attempts(net, earlier, deed):
                return deed
    return None


def not_undone(net: Net) -> Deed | None:
    """In an outcome: a deed that could be undone, though its scope was cancelled or an output has failed."""
    arrivals = [net.arrived(port) for port in net.cells[INTERFACE].ports] if net.deeds else []
    has_failed = any(cell and cell.agent in (ERROR, CANCELLED) for cell in arrivals)
    for deed in net.deeds:
        if can_be_undone(net, deed) and (has_failed or ledger.is_cancelled(net, deed.scopes)):
            return deed
    return None


def _is_news(net: Net, deed: Deed) -> bool:
    """To a retry. One of a kind stands for its attempt, so that a loop there can come back to a state."""
    levels = _attempts(net, deed)
    return bool(levels) and (
        None in levels.values()
        or not any(_are_alike(each, deed) and _attempts(net, each) == levels for each in net.deeds)
    )


def _are_alike(one: Deed, other: Deed) -> bool:
    return (one.origin, one.op) == (other.origin, other.op) and equal(one.input, other.input)


def _in_other_attempts(net: Net, one: Deed, other: Deed) -> bool:
    first, second = _attempts(net, one), _attempts(net, other)
    return any(first[scope] is None or first[scope] != second[scope] for scope in first.keys() & second)


def _attempts(net: Net, deed: Deed) -> dict[int, int | None]:
    if deed.op not in net.world.program.unrepeatable_ops:
        return {}
    return attempts(deed.scopes, lambda scope: net.accounts[scope].policy)
