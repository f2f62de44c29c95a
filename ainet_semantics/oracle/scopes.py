"""STEP at a scope. A scope never cuts the graph: it marks capabilities, and calls ask after their marks."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import structs

from ..ir.agents import CANCEL, EFFECT, ERA, NARROW, PENDING, WATCH
from ..ir.costs import policy_of
from .net import Account, Cell, Net
from .transition import Transition


def open_(net: Net, scope: Cell, cell: Cell) -> Iterator[Transition]:
    """STEP/scope: `Scope(p, out, cancel)` meets any cell but Era, Dup, Scope or Narrow.
    => `Narrow(p, out) | Watch(cancel)`, of a new scope
    """
    policy = policy_of(scope.data["policy"])
    if policy is None:
        return

    def fire(net: Net) -> None:
        net.remove(scope)
        watch = net.add(scope.name, 0, WATCH, scope.node, origin=scope.origin)
        narrow = net.add(scope.name, 1, NARROW, scope.node, origin=scope.origin, scopes=(watch.name,))
        net.accounts[watch.name] = Account(policy, scope.origin)
        for old, new in zip(scope.ports, (*narrow.ports, *watch.ports), strict=True):
            net.link(old, new)

    yield Transition("STEP/scope", (scope, cell), fire)


def narrow(net: Net, narrow: Cell, cell: Cell) -> Iterator[Transition]:
    """STEP/narrow: `Narrow(p, out) | A(p, x1..xn)`, for any cell but Era, Dup, Scope or Narrow
    => `A(out, y1..yn)`, and `Narrow(xi, yi)` for each i. An Effect gains the scope.
    """
    scopes = cell.scopes + narrow.scopes if cell.agent is EFFECT else ()

    def fire(net: Net) -> None:
        net.remove_pair(narrow, cell)
        passed = net.add(cell.name, 0, cell.agent, narrow.node, cell.data, cell.origin, scopes)
        net.link(narrow.ports[1], passed.ports[0])
        for index in range(1, len(cell.ports)):
            fork = net.add(narrow.name, index - 1, NARROW, narrow.node, {}, narrow.origin, narrow.scopes)
            net.link(fork.ports[0], cell.ports[index])
            net.link(fork.ports[1], passed.ports[index])

    yield Transition("STEP/narrow", (narrow, cell), fire)


def cancel(net: Net, watch: Cell) -> Iterator[Transition]:
    """STEP/cancel: `Watch(c) | Cancel(c)`
    => Nothing. The scope is cancelled.
    """
    signal = net.present(watch.ports[0])
    if signal is None or signal.agent is not CANCEL:
        return

    def fire(net: Net) -> None:
        net.remove_pair(watch, signal)
        net.accounts[watch.name] = structs.replace(net.accounts[watch.name], cancelled=True)
        net.touched += (
            cell.name for cell in net.members() if cell.agent is PENDING and watch.name in cell.scopes
        )

    yield Transition("STEP/cancel", (watch, signal), fire)


def unwatch(net: Net, watch: Cell) -> Iterator[Transition]:
    """STEP/unwatch: Any cell but Cancel has arrived at a Watch.
    => The Watch becomes Era.
    """
    arrival = net.present(watch.ports[0])
    if arrival is None or arrival.agent is CANCEL:
        return

    def fire(net: Net) -> None:
        net.remove(watch)
        net.link(watch.ports[0], net.add(watch.name, 0, ERA, watch.node, origin=watch.origin).ports[0])

    yield Transition("STEP/unwatch", (watch, arrival), fire)
