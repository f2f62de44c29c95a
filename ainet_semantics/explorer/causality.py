"""Which steps of a trace each cell and wire depends on."""

from __future__ import annotations

from collections.abc import Iterable

from ..ir.isomorphism import Port
from ..oracle.net import INTERFACE, Cell, Net
from ..oracle.transition import Transition


class Event:
    """A step; or, with no index, the joining of two wires, which may be the work of unrelated steps."""

    __slots__ = ("causes", "index")

    def __init__(self, index: int | None, causes: Iterable[Event | None]) -> None:
        self.index = index
        self.causes = [cause for cause in causes if cause]


class History:
    """Fires transitions on a net, and remembers what made each cell and wire.

    Each step in a scope depends on the one before it, unless `orders_scopes` is off: the caller then says
    which do.
    """

    def __init__(self, net: Net, *, orders_scopes: bool = True) -> None:
        self.net = net
        self._orders_scopes = orders_scopes
        self._steps: list[Event] = []
        self._calls: list[Event] = []
        self._in_scopes: list[Event] = []
        self._cells: dict[int, Event | None] = dict.fromkeys(net.cells)
        self._wires: dict[Port, Event] = {}

    def fire(self, transition: Transition) -> None:
        net, subject = self.net, transition.cells[0]
        step = Event(len(self._steps), self._behind(transition.cells))
        if transition.label != "STEP" and not transition.packet:
            self._calls.append(step)
        if transition.rule == "STEP/cancel" or (
            transition.label != "STEP" and any(cell.scopes for cell in transition.cells)
        ):
            if self._orders_scopes:  # budgets and cancellations depend on their order
                step.causes += self._in_scopes[-1:]
            self._in_scopes.append(step)
        if subject.name == INTERFACE:  # what befalls a node may touch anything there
            step.causes += self._steps
        elif on_a_node := self._cells[INTERFACE]:
            step.causes.append(on_a_node)
        self._steps.append(step)
        stays = transition.packet or transition.rule == "EFF-HANG" or subject.name == INTERFACE
        rewired = [] if stays else [port for cell in transition.cells for port in cell.ports]
        far_ends = {net.wires[port]: port for port in rewired}
        transition.fire(net)
        if stays:
            self._cells[subject.name] = step
        for name in reversed(net.cells):
            if name in self._cells:
                break
            self._cells[name] = step
        for port, old_peer in far_ends.items():
            if (peer := net.wires.get(port, old_peer)) != old_peer:
                joined = Event(None, [step, self._wires.get(port), self._wires.get(peer)])
                self._wires[port] = self._wires[peer] = joined

    def add_cause(self, step: int, cause: int) -> None:
        """`cause` is an earlier step."""
        self._steps[step].causes.append(self._steps[cause])

    def events_behind(self, cells: Iterable[Cell]) -> list[Event]:
        """Each comes after its causes. The last stands for the cells themselves."""
        return _events_in_causal_order(self._behind(cells))

    def past_of(self, cells: Iterable[Cell]) -> list[int]:
        """The steps that made these cells and the wires between them, one branch after another."""
        return _in_causal_order(self._behind(cells))

    def past_of_steps(self, indexes: Iterable[int]) -> list[int]:
        return _in_causal_order(self._steps[index] for index in indexes)

    def past_of_calls(self) -> list[int]:
        return _in_causal_order([*self._calls, *self._in_scopes])

    def all_steps(self) -> list[int]:
        return _in_causal_order(self._steps[::-1])

    def _behind(self, cells: Iterable[Cell]) -> list[Event | None]:
        present = {cell.name: cell for cell in cells}
        events = [self._cells[name] for name in present]
        for cell in present.values():
            inner = (port for port in cell.ports if self.net.wires.get(port, (None,))[0] in present)
            events += [self._wires.get(port) for port in inner]
        return events


def _in_causal_order(goals: Iterable[Event | None]) -> list[int]:
    return [event.index for event in _events_in_causal_order(goals) if event.index is not None]


def _events_in_causal_order(goals: Iterable[Event | None]) -> list[Event]:
    order = []
    seen = set()
    root = Event(None, goals)
    calls = [(root, iter(root.causes))]
    while calls:
        event, causes = calls[-1]
        if cause := next((cause for cause in causes if cause not in seen), None):
            seen.add(cause)
            calls.append((cause, iter(cause.causes)))
        else:
            calls.pop()
            order.append(event)
    return order
