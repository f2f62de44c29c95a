"""STEP at a cell that waits on several principal ports."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..ir.agents import CANCEL, ERA, Agent, tuple_of
from ..ir.isomorphism import Port
from .net import Cell, Net
from .transition import Transition


def join(net: Net, join: Cell) -> Iterator[Transition]:
    """STEP/join: All inputs of `Join(in1..ink, out)` have arrived.
    => `Tuple(out, in1..ink)`
    """
    arrivals = _all_inputs(net, join)
    if not arrivals:
        return
    *inputs, out = join.ports

    def fire(net: Net) -> None:
        net.remove(join)
        result = net.add(join.name, 0, tuple_of(len(inputs)), join.node, origin=join.origin)
        for old, new in zip([out, *inputs], result.ports, strict=True):
            net.link(old, new)

    yield Transition("STEP/join", (join, *arrivals), fire)


def barrier(net: Net, barrier: Cell) -> Iterator[Transition]:
    """STEP/barrier: All inputs of `Barrier(in1..ink, out1..outk)` have arrived.
    => `ini = outi` for each i
    """
    arrivals = _all_inputs(net, barrier)
    if not arrivals:
        return
    size = barrier.agent.principal

    def fire(net: Net) -> None:
        net.remove(barrier)
        for index in range(size):
            net.link(barrier.ports[index], barrier.ports[size + index])

    yield Transition("STEP/barrier", (barrier, *arrivals), fire)


def select(net: Net, select: Cell) -> Iterator[Transition]:
    """STEP/select: Input i of `Select(in1..ink, out, c1..ck)` has arrived, and is not Era.
    => `ini = out`, `Era(ci)`, and for each other j, `Era(inj) | Cancel(cj)`
    """
    size = select.agent.principal

    def fire(winner: int, net: Net) -> None:
        net.remove(select)
        net.link(select.ports[winner], select.ports[size])
        for index in range(size):
            if index != winner:
                _leave(net, select, select.ports[index], ERA)
            _leave(net, select, select.ports[size + 1 + index], ERA if index == winner else CANCEL)

    for index in range(size):
        arrival = net.present(select.ports[index])
        if arrival and arrival.agent is not ERA:
            yield Transition("STEP/select", (select, arrival), partial(fire, index), choice=index)


def select_none(net: Net, select: Cell) -> Iterator[Transition]:
    """STEP/select-none: Every input of a Select is Era.
    => Those Eras go. `Era(out) | Era(c1) | .. | Era(ck)`
    """
    arrivals = _all_inputs(net, select)
    if not arrivals or any(arrival.agent is not ERA for arrival in arrivals):
        return

    def fire(net: Net) -> None:
        net.remove(select, *arrivals)
        for era in arrivals:
            net.cut(era.ports[0])
        for port in select.ports[len(arrivals) :]:
            _leave(net, select, port, ERA)

    yield Transition("STEP/select-none", (select, *arrivals), fire)


def amb(net: Net, amb: Cell) -> Iterator[Transition]:
    """STEP/amb: An input of `Amb(a, b, first, other)` has arrived, even Era.
    => That input `= first`, the other `= other`
    """
    *inputs, first, other = amb.ports

    def fire(winner: int, net: Net) -> None:
        net.remove(amb)
        net.link(inputs[winner], first)
        net.link(inputs[1 - winner], other)

    for index in (0, 1):
        if arrival := net.present(inputs[index]):
            yield Transition("STEP/amb", (amb, arrival), partial(fire, index), choice=index)


def _all_inputs(net: Net, waiter: Cell) -> list[Cell] | None:
    size = waiter.agent.principal
    # Inputs often come in order. Looking at the last one first keeps a wide Join linear.
    if not net.present(waiter.ports[size - 1]):
        return None
    arrivals = []
    for index in range(size):
        arrival = net.present(waiter.ports[index])
        if arrival is None:
            return None
        arrivals.append(arrival)
    return arrivals


def _leave(net: Net, select: Cell, port: Port, agent: Agent) -> None:
    net.link(port, net.add(select.name, port[1], agent, select.node, origin=select.origin).ports[0])
