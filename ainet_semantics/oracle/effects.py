"""The life of a call: it is asked for, starts or is refused, and ends."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from msgspec import structs

from ..ir.agents import CANCEL, CANCELLED, EFFECT, ERA, ERROR, PENDING, RESULT, Agent
from ..ir.costs import DENIED, FREE, Cost
from ..ir.expressions import NoValue
from ..ir.isomorphism import Port
from ..ir.values import Value
from . import ledger, monitors
from .net import HANG, Answer, Cell, Net
from .transition import RuleId, Transition


def ask(net: Net, asking: Cell, effect: Cell) -> Iterator[Transition]:
    """Which of three rules applies to a Request and an Effect. None does if the price has no value."""
    try:
        most = ledger.price(net.world.program, effect.data["op"], asking.data["input"])
    except NoValue:
        return
    if ledger.is_cancelled(net, effect.scopes):
        yield deny("EFF-DENY/cancelled", asking, effect, most)
    elif ledger.refusing(net, effect.scopes, most):
        yield deny("EFF-DENY", asking, effect, most)
    else:
        yield request(asking, effect, most)


def request(request: Cell, effect: Cell, most: Cost) -> Transition:
    """EFF-REQ: an Effect and a Request become a Pending on the request's wires. Its price is reserved."""
    _, res, cancel, next_ = request.ports

    def fire(net: Net) -> None:
        net.remove_pair(request, effect)
        ledger.reserve(net, effect.scopes, most)
        data = {**effect.data, **request.data}
        pending = net.add(request.name, 0, PENDING, effect.node, data, request.origin, effect.scopes)
        for old, new in zip((cancel, res, next_), pending.ports, strict=True):
            net.link(old, new)

    return Transition("EFF-REQ", (request, effect), fire, price=most)


def deny(rule: RuleId, request: Cell, effect: Cell, most: Cost) -> Transition:
    """EFF-DENY, EFF-DENY/cancelled: no call starts. Error or Cancelled on `res`, the Effect on `next`."""
    _, res, cancel, next_ = request.ports
    reply, data = (ERROR, {"reason": DENIED}) if rule == "EFF-DENY" else (CANCELLED, {})

    def fire(net: Net) -> None:
        net.remove_pair(request, effect)
        _leave(net, request, cancel, 0, ERA)
        _leave(net, request, res, 1, reply, data)
        _leave(net, request, next_, 2, EFFECT, effect.data, effect.scopes)

    return Transition(rule, (request, effect), fire, price=most)


def complete(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-DONE, EFF-FAIL, EFF-HANG: Result or Error on `res`, the Effect again on `next`; or nothing."""
    if ledger.is_cancelled(net, pending.scopes):
        return

    def fire(answer: Answer, net: Net) -> None:
        net.remove(pending)
        _leave(net, pending, pending.ports[0], 0, ERA)
        _end(
            net,
            pending,
            answer,
            *((RESULT, {"value": answer.value}) if answer.ok else (ERROR, {"reason": answer.value})),
        )

    def hang(net: Net) -> None:
        net.replace(structs.replace(pending, hung=True))

    for index, answer in enumerate(net.world.answers(net, pending)):
        if pending.hung and (answer.ok or answer.value != DENIED):
            continue
        if answer is HANG:
            yield Transition("EFF-HANG", (pending,), hang, index)
        else:
            rule: RuleId = "EFF-DONE" if answer.ok else "EFF-FAIL"
            yield Transition(rule, (pending,), partial(fire, answer), index, answer=answer)


def cancel(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-CANCEL: Cancel and the Pending go; Cancelled on `res`, the Effect on `next`."""
    signal = net.present(pending.ports[0])
    if signal is None or signal.agent is not CANCEL or ledger.is_cancelled(net, pending.scopes):
        return

    def fire(net: Net) -> None:
        net.remove_pair(pending, signal)
        _end(net, pending, None, CANCELLED, {})

    yield Transition("EFF-CANCEL", (pending, signal), fire)


def abandon(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-CANCEL/scope, EFF-CANCEL/late: in a cancelled scope a call ends as Cancelled; billed, if late."""
    if not ledger.is_cancelled(net, pending.scopes):
        return

    def fire(answer: Answer | None, net: Net) -> None:
        net.remove(pending)
        _leave(net, pending, pending.ports[0], 0, ERA)
        _end(net, pending, answer, CANCELLED, {})

    yield Transition("EFF-CANCEL/scope", (pending,), partial(fire, None))
    late = {answer.cost: answer for answer in net.world.answers(net, pending) if answer.performed}
    for index, answer in enumerate(late.values()):
        yield Transition("EFF-CANCEL/late", (pending,), partial(fire, answer), index, answer=answer)


def _end(net: Net, pending: Cell, answer: Answer | None, reply: Agent, data: Mapping[str, Value]) -> None:
    _, res, next_ = pending.ports
    _leave(net, pending, res, 1, reply, data)
    _leave(net, pending, next_, 2, EFFECT, {"op": pending.data["op"]}, pending.scopes)
    ledger.settle(net, pending, answer.cost if answer else FREE)
    if answer:
        monitors.note(net, pending, answer)


def _leave(
    net: Net,
    parent: Cell,
    port: Port,
    place: int,
    agent: Agent,
    data: Mapping[str, Value] = {},
    scopes: tuple[int, ...] = (),
) -> None:
    net.link(port, net.add(parent.name, place, agent, parent.node, data, parent.origin, scopes).ports[0])
