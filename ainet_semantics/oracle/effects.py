"""EFF-REQ, EFF-DONE, EFF-FAIL and EFF-CANCEL: the life of a call."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..ir.agents import CANCEL, CANCELLED, EFFECT, ERA, ERROR, PENDING, RESULT
from .net import Answer, Cell, Net
from .transition import Transition


def request(net: Net, request: Cell, effect: Cell) -> Iterator[Transition]:
    """EFF-REQ: an Effect and a Request become a Pending on the request's three wires."""
    _, res, cancel, next_ = request.ports

    def fire(net: Net) -> None:
        net.remove_pair(request, effect)
        pending = net.add(
            request.name, 0, PENDING, effect.node, {**effect.data, **request.data}, request.origin
        )
        for old, new in zip((cancel, res, next_), pending.ports, strict=True):
            net.link(old, new)

    yield Transition("EFF-REQ", (request, effect), fire)


def complete(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-DONE, EFF-FAIL: Result or Error on `res`, the Effect again on `next`, Era on `cancel`."""

    def fire(answer: Answer, net: Net) -> None:
        agent, field = (RESULT, "value") if answer.ok else (ERROR, "reason")
        net.remove(pending)
        net.link(
            pending.ports[0], net.add(pending.name, 0, ERA, pending.node, origin=pending.origin).ports[0]
        )
        _reply(
            net, pending, net.add(pending.name, 1, agent, pending.node, {field: answer.value}, pending.origin)
        )

    for index, answer in enumerate(net.world.answers(pending)):
        yield Transition(
            "EFF-DONE" if answer.ok else "EFF-FAIL", (pending,), partial(fire, answer), index, answer=answer
        )


def cancel(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-CANCEL: Cancel and the Pending go; Cancelled on `res`, the Effect on `next`."""
    signal = net.present(pending.ports[0])
    if signal is None or signal.agent is not CANCEL:
        return

    def fire(net: Net) -> None:
        net.remove_pair(pending, signal)
        _reply(net, pending, net.add(pending.name, 1, CANCELLED, pending.node, origin=pending.origin))

    yield Transition("EFF-CANCEL", (pending, signal), fire)


def _reply(net: Net, pending: Cell, reply: Cell) -> None:
    _, res, next_ = pending.ports
    net.link(res, reply.ports[0])
    effect = net.add(pending.name, 2, EFFECT, pending.node, {"op": pending.data["op"]}, pending.origin)
    net.link(next_, effect.ports[0])
