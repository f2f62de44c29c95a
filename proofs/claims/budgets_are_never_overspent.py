"""Reserve, then settle. The model follows any two scopes; a call may be in either, both or neither."""

from pathlib import Path
from typing import Any

import z3
from z3 import And, If, Implies, Not

import ainet
from ainet.testing.build import Json, cell, program, var
from ainet_semantics.ir.agents import PENDING
from ainet_semantics.oracle.names import ROOT
from ainet_semantics.oracle.net import Net
from ainet_semantics.oracle.transition import ENDS_OF_CALLS, Transition

from ..method.graphs import graph, start
from ..method.results import Tie, Without, refuted_by
from ..method.solving import Induction, Machine, State, Steps, Term, Values, proved, values
from ..models.compositions import loose_ends

_SCOPES = ("outer", "inner")
_AMOUNTS = ("limit", "spent", "reserved", "held")  # `held` is the sum of the prices of the calls under way


def _account(s: State, scope: str) -> list[Term]:
    return [vars(s)[f"{scope}_{amount}"] for amount in _AMOUNTS]


def _machine(without: Without) -> Machine:
    def initial(s: State) -> Term:
        accounts = [_account(s, scope) for scope in _SCOPES]
        return And(*(And(limit >= 0, *(each == 0 for each in rest)) for limit, *rest in accounts))

    def steps(s: State) -> Steps:
        may_start, may_end = [s.price >= 0], [s.cost >= 0, s.price >= 0]
        if without != "cost at most price":
            may_end.append(s.cost <= s.price)
        started: dict[str, Term] = {}
        ended: dict[str, Term] = {}
        for scope in _SCOPES:
            limit, spent, reserved, held = _account(s, scope)
            inside = vars(s)[f"in_{scope}"]
            price, cost = If(inside, s.price, 0), If(inside, s.cost, 0)
            asked = (
                And(inside, Not(s.in_inner))
                if (without, scope) == ("asking every scope", "outer")
                else inside
            )
            counted = 0 if without == "counting reservations" else reserved
            may_start.append(Implies(asked, spent + counted + s.price <= limit))
            may_end.append(price <= held)
            released = cost if without == "releasing the whole price" else price
            started |= {f"{scope}_reserved": reserved + price, f"{scope}_held": held + price}
            ended |= {f"{scope}_reserved": reserved - released, f"{scope}_held": held - price}
            ended[f"{scope}_spent"] = spent + cost
        return {"start": (And(*may_start), started), "end": (And(*may_end), ended), "other": (True, {})}

    variables = {f"{scope}_{amount}": z3.RealSort() for scope in _SCOPES for amount in _AMOUNTS}
    arguments = {"price": z3.RealSort(), "cost": z3.RealSort()} | {
        f"in_{scope}": z3.BoolSort() for scope in _SCOPES
    }
    return Machine(variables, arguments, initial, steps)


def _invariant(s: State) -> Term:
    accounts = [_account(s, scope) for scope in _SCOPES]
    return And(
        *(
            And(spent + reserved <= limit, reserved == held, held >= 0)
            for limit, spent, reserved, held in accounts
        )
    )


@proved(
    "No scope spends more than its limit, however scopes nest and calls overlap.",
    needs=["counting reservations", "asking every scope", "cost at most price"],
)
def within_the_limit(without: Without) -> Induction:
    return Induction(
        _machine(without),
        _invariant,
        lambda s: And(s.outer_spent <= s.outer_limit, s.inner_spent <= s.inner_limit),
    )


@proved(
    "What a scope has reserved is the sum of the prices of its calls under way.",
    needs=["releasing the whole price"],
)
def reservations_are_conserved(without: Without) -> Induction:
    return Induction(
        _machine(without),
        _invariant,
        lambda s: And(s.outer_reserved == s.outer_held, s.inner_reserved == s.inner_held),
    )


def _nested(unit: str, outer: int, inner: int) -> Json:
    """Two calls in a scope that may be cancelled, and one beside it. A call's input is its price."""
    outcomes = [
        {"ok": 0},
        {"ok": 0, "cost": {unit: 1}},
        {"ok": 0, "cost": {unit: 9}},  # more than is reserved, which the oracle must not take
        {"error": "down"},
    ]
    cells = [
        cell("Effect wide", op="call"),
        cell("ain.Scope wide narrow stop", policy={"record": {unit: inner}}),
        cell("Cancel stop"),
        cell("Dup narrow e0 e1", label=0),
        cell("Effect e2", op="call"),
        *(cell(f"Request e{at} r{at} k{at} n{at}", input=price) for at, price in enumerate([2, 1, 2])),
    ]
    effect = {"cost": {unit: var("input")}, "outcomes": outcomes}
    document = program(*cells, free=" ".join(loose_ends(cells)), effects={"call": effect})
    document["net"]["budget"] = {unit: outer}
    return document


def _abstract(net: Net, unit: str, limits: tuple[int, int]) -> Values:
    found: dict[str, Any] = {}
    inner = next((scope for scope in net.accounts if scope != ROOT), None)
    for name, scope, limit in zip(_SCOPES, (ROOT, inner), limits, strict=True):
        amounts = [limit, 0, 0, 0]
        if scope is not None:
            account = net.accounts[scope]
            prices: list[Any] = [
                each.data["input"] for each in net.members() if each.agent is PENDING and scope in each.scopes
            ]
            amounts[1:] = getattr(account.spent, unit), getattr(account.reserved, unit), sum(prices)
        found |= {f"{name}_{amount}": value for amount, value in zip(_AMOUNTS, amounts, strict=True)}
    return values(**found)


def _step(transition: Transition, unit: str) -> tuple[str, Values]:
    if transition.rule != "EFF-REQ" and transition.rule not in ENDS_OF_CALLS:
        return "other", ()
    scopes = {scope for each in transition.cells for scope in each.scopes}
    call = values(
        price=transition.cells[0].data["input"], in_outer=ROOT in scopes, in_inner=bool(scopes - {ROOT})
    )
    if transition.rule == "EFF-REQ":
        return "start", call
    return "end", call + values(cost=getattr(transition.answer.cost, unit) if transition.answer else 0)


@Tie
def the_oracles_ledger() -> None:
    starts, moves = [], []
    for unit in ("usd", "tokens"):
        for limits in [(4, 2), (3, 3)]:
            states = graph(start(_nested(unit, *limits)))
            seen = {net: _abstract(net, unit, limits) for net in states.states}
            starts.append(seen[states.states[0]])
            for net, transition, later in states.steps():
                step, arguments = _step(transition, unit)
                moves.append((step, seen[net] + arguments, seen[later]))
    _machine(None).admits(starts, moves)


@refuted_by("two-calls-of-one.json", "A limit that each call fits needs no reservations.")
def two_calls_of_one_pass_a_limit_of_one(net: Path) -> None:
    unguarded = ainet.explore(net, keep_going=True)
    assert unguarded.verdict == "violation"
    guarded = ainet.explore(
        ainet.loads(net.read_text("utf-8").replace('"enforced": false', '"enforced": true'))
    )
    assert [each.spend and each.spend.greatest["usd"] for each in (unguarded, guarded)] == [2, 1]
