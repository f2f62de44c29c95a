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
    """EFF-REQ: `Effect(p) | Request(p, res, cancel, next)`, if it is not denied
    => `Pending(cancel, res, next)`, with the `op` and the `input`. Its price is reserved.
    """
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
    """EFF-DENY: An Effect and a Request, if some scope cannot bear the op's `cost` beside what it has spent
    and reserved
    => `Error("Denied")(res) | Effect(next) | Era(cancel)`

    EFF-DENY/cancelled: An Effect and a Request, in a cancelled scope
    => `Cancelled(res) | Effect(next) | Era(cancel)`
    """
    _, res, cancel, next_ = request.ports
    reply, data = (ERROR, {"reason": DENIED}) if rule == "EFF-DENY" else (CANCELLED, {})

    def fire(net: Net) -> None:
        net.remove_pair(request, effect)
        _leave(net, request, cancel, 0, ERA)
        _leave(net, request, res, 1, reply, data)
        _leave(net, request, next_, 2, EFFECT, effect.data, effect.scopes)

    return Transition(rule, (request, effect), fire, price=most)


def complete(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-DONE: `Pending(cancel, res, next)`, for each `ok` outcome
    => `Result(res) | Effect(next) | Era(cancel)`

    EFF-FAIL: `Pending(cancel, res, next)`, for each `error` outcome
    => `Error(res) | Effect(next) | Era(cancel)`

    EFF-HANG: A Pending, for a `hang` outcome
    => The same, but no outcome can end it any more.
    """
    if ledger.is_cancelled(net, pending.scopes):
        return

    def fire(answer: Answer, net: Net) -> None:
        net.remove(pending)
        _leave(net, pending, pending.ports[0], 0, ERA)
        if answer.ok:
            _end(net, pending, answer, RESULT, {"value": answer.value})
        else:
            _end(net, pending, answer, ERROR, {"reason": answer.value})

    def hang(net: Net) -> None:
        net.replace(structs.replace(pending, hung=True))

    for index, answer in enumerate(net.world.answers(net, pending)):
        if pending.hung and not answer.is_deadline:
            continue
        if answer is HANG:
            yield Transition("EFF-HANG", (pending,), hang, index)
        else:
            rule: RuleId = "EFF-DONE" if answer.ok else "EFF-FAIL"
            yield Transition(rule, (pending,), partial(fire, answer), index, answer=answer)


def cancel(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-CANCEL: `Pending(cancel, res, next) | Cancel(cancel)`
    => `Cancelled(res) | Effect(next)`
    """
    signal = net.present(pending.ports[0])
    if signal is None or signal.agent is not CANCEL or ledger.is_cancelled(net, pending.scopes):
        return

    def fire(net: Net) -> None:
        net.remove_pair(pending, signal)
        _end(net, pending, None, CANCELLED, {})

    yield Transition("EFF-CANCEL", (pending, signal), fire)


def abandon(net: Net, pending: Cell) -> Iterator[Transition]:
    """EFF-CANCEL/scope: A Pending in a cancelled scope. There it cannot answer, fail, hang or take a Cancel.
    => `Cancelled(res) | Effect(next) | Era(cancel)`

    EFF-CANCEL/late: The same, for the cost of each outcome that is performed
    => The same, and that is billed.
    """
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
