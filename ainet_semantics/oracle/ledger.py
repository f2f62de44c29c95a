"""What the scopes of a call say about it: whether it is cancelled, and whether it can be paid for."""

from __future__ import annotations

from msgspec import structs

from ..ir import document
from ..ir.costs import FREE, Cost, is_amount
from ..ir.expressions import NoValue, evaluate
from ..ir.program import Program
from ..ir.values import Value
from .net import Account, Cell, Net


def price(program: Program, op: Value, input: Value) -> Cost:
    """The most that the call can cost. Raises NoValue."""
    stated = program.document.effects[str(op)].cost
    return cost_of(stated, input) if stated else FREE


def cost_of(stated: document.Price, input: Value) -> Cost:
    amounts = []
    for key in Cost._fields:
        amounts.append(evaluate(getattr(stated, key), {"input": input}))
        if not is_amount(amounts[-1]):
            raise NoValue(getattr(stated, key), "a cost is a number of at least 0")
    return Cost(*amounts)  # type: ignore[arg-type]


def exposed(net: Net, scopes: tuple[int, ...]) -> tuple[int, ...]:
    """The scopes whose cancellation reaches a call: those from its innermost shield inward."""
    shields = [index for index, scope in enumerate(scopes) if net.accounts[scope].policy.shield]
    return scopes[shields[-1] :] if shields else scopes


def is_cancelled(net: Net, scopes: tuple[int, ...]) -> bool:
    return bool(scopes) and any(net.accounts[scope].cancelled for scope in exposed(net, scopes))


def has_deadline(net: Net, call: Cell) -> bool:
    return any(net.accounts[scope].policy.wall is not None for scope in exposed(net, call.scopes))


def refusing(net: Net, scopes: tuple[int, ...], most: Cost) -> Account | None:
    """The first scope that could not bear so much beside what it has spent and reserved."""
    for account in (net.accounts[scope] for scope in scopes):
        policy = account.policy
        if policy.has_limits:
            usd, tokens, _ = account.spent.plus(account.reserved).plus(most)
            if policy.usd is not None and usd > policy.usd:
                return account
            if policy.tokens is not None and tokens > policy.tokens:
                return account
    return None


def reserve(net: Net, scopes: tuple[int, ...], most: Cost) -> None:
    for scope in budgets(net, scopes):
        account = net.accounts[scope]
        net.accounts[scope] = structs.replace(account, reserved=account.reserved.plus(most))


def settle(net: Net, pending: Cell, cost: Cost) -> None:
    """Release the call's reservation, and charge what it has cost."""
    for scope in budgets(net, pending.scopes):
        account = net.accounts[scope]
        reserved = account.reserved.minus(price(net.world.program, **pending.data))
        net.accounts[scope] = structs.replace(account, reserved=reserved, spent=account.spent.plus(cost))


def budgets(net: Net, scopes: tuple[int, ...]) -> list[int]:
    """A capability that is narrowed twice by one scope is charged once."""
    return [scope for scope in dict.fromkeys(scopes) if net.accounts[scope].policy.has_limits]
