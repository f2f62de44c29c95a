"""Scopes, budgets and monitors, by example and as properties of every run."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import start

import ainet
from ainet.testing.build import cell, program, request
from ainet.testing.strategies import scoped_workflows
from ainet_semantics.ir.agents import PENDING
from ainet_semantics.ir.costs import FREE, total
from ainet_semantics.oracle import ledger
from ainet_semantics.oracle.schedule import schedule

SIX = {"outcomes": [{"ok": 1}], "cost": {"usd": 6}}


def scope(outer, inner, cancel, **policy):
    return cell(f"ain.Scope {outer} {inner} {cancel}", policy={"record": policy})


def two_calls(effect, *narrowing, **budget):
    cells = [
        cell("Effect root", op="call"),
        *narrowing,
        cell(f"Dup {'cap' if narrowing else 'root'} a b", label=0),
    ]
    document = program(
        *cells,
        *request("a", "x", 1),
        *request("b", "y", 2),
        free="x y",
        outputs="x y",
        effects={"call": effect},
    )
    document["net"] |= {"budget": budget} if budget else {}
    return ainet.explore(document, keep_going=True)


def endings(result):
    return {tuple(sorted(outcome.terms().values())) for outcome in result.outcomes}


@pytest.mark.parametrize("nested", [False, True])
def test_of_two_parallel_calls_that_a_budget_cannot_both_bear_one_is_denied(nested):
    narrowing = [scope("root", "cap", "c", usd=10), cell("Era c")] * nested
    result = two_calls(SIX, *narrowing, **{} if nested else {"usd": 10})
    assert endings(result) == {('Error("Denied")', "Result(1)")}
    assert (result.spend.least["usd"], result.spend.greatest["usd"]) == (6, 6)


def test_a_limit_that_is_not_enforced_is_checked():
    result = two_calls(SIX, usd=10, enforced=False)
    assert result.verdict == "violation"
    assert result.counterexample.explanation[0] == "This run spends $12.00, and the limit is $10.00."
    assert two_calls(SIX, usd=12, enforced=False).verdict == "ok"


def test_what_a_call_does_not_use_is_released():
    cheap = SIX | {"outcomes": [{"ok": 1, "cost": {"usd": 4}}]}
    assert ("Result(1)", "Result(1)") in endings(two_calls(cheap, usd=10))


def test_money_is_exact():
    tenth = SIX | {"cost": {"usd": {"*": [{"var": "input"}, 0.1]}}}
    result = two_calls(tenth, usd=0.3)
    assert endings(result) == {("Result(1)", "Result(1)")}
    assert result.spend.greatest["usd"] == Decimal("0.3")


def test_a_late_completion_is_billed_but_not_injected():
    result = two_calls(SIX, scope("root", "cap", "c"), cell("Cancel c"))
    assert ("Cancelled", "Cancelled") in endings(result)
    assert (result.spend.least["usd"], result.spend.greatest["usd"]) == (0, 12)


def test_a_shield_keeps_a_cancellation_out_but_not_a_budget():
    narrowing = [
        scope("root", "w", "c", usd=10),
        cell("Cancel c"),
        scope("w", "cap", "e", shield=True),
        cell("Era e"),
    ]
    assert endings(two_calls(SIX, *narrowing)) == {('Error("Denied")', "Result(1)")}


def test_an_outcome_that_reads_like_a_deadline_cannot_end_a_call_that_hangs():
    hangs = {"outcomes": [{"error": "Denied"}, {"hang": True}]}
    assert two_calls(hangs).verdict == "stuck"
    assert two_calls(hangs, wall=60).verdict == "ok"


def test_a_call_that_hangs_is_stuck_unless_a_deadline_cuts_it_off():
    hangs = {"outcomes": [{"ok": 1}, {"hang": True}]}
    result = two_calls(hangs)
    assert result.verdict == "stuck"
    assert "never answers" in result.counterexample.explanation[0]
    assert two_calls(hangs, wall=60).verdict == "ok"


def test_a_call_that_hangs_is_no_fault_if_its_scope_is_cancelled_later():
    timer = [cell("Effect t", op="call"), *request("t", "rang", 0), cell("Select rang never first stop c")]
    ends = [cell("Era never"), cell("Era first"), cell("Era stop")]
    hangs = {"outcomes": [{"ok": 1}, {"hang": True}]}
    slow = [cell("Effect root", op="slow"), scope("root", "cap", "c"), *request("cap", "result", 1)]
    document = program(*timer, *ends, *slow, effects={"call": SIX, "slow": hangs})
    for reduction in (True, False):
        result = ainet.explore(document, reduction=reduction)
        assert (result.verdict, endings(result)) == ("ok", {("Cancelled",), ("Result(1)",)})


@pytest.mark.parametrize(
    ("effect", "narrowing", "words"),
    [
        (SIX | {"cost": {"usd": -1}}, [], "has no price"),
        (SIX | {"outcomes": [{"ok": 1, "cost": {"usd": 7}}]}, [], "costs more"),
        (SIX, [scope("root", "cap", "c", eur=1), cell("Era c")], "has no policy"),
    ],
)
def test_an_impossible_amount_is_stuck(effect, narrowing, words):
    result = two_calls(effect, *narrowing)
    assert result.verdict == "stuck"
    assert words in " ".join(result.counterexample.explanation)


def test_interactions_are_limited_by_exploring():
    assert [two_calls(SIX, interactions=most).verdict for most in (4, 5)] == ["violation", "ok"]


@given(scoped_workflows(), st.integers(0, 1_000))
def test_in_every_state_the_books_are_right(document, seed):
    net, billed = start(document), {}
    for count, transition in enumerate(schedule(net, seed)):
        subject = transition.cells[0]
        if transition.rule == "EFF-REQ":
            assert not any(
                net.accounts[each].cancelled for each in ledger.exposed(net, transition.cells[1].scopes)
            )
        calls = [each for each in net.members() if each.agent is PENDING]
        for name in ledger.budgets(net, tuple(net.accounts)):
            account = net.accounts[name]
            held = (ledger.price(net.world.program, **each.data) for each in calls if name in each.scopes)
            assert (account.reserved, account.spent) == (total(held), billed.get(name, FREE))
            for limit, amount in zip(account.policy[:2], account.spent.plus(account.reserved), strict=False):
                assert limit is None or amount <= limit
        for name in set(subject.scopes) if transition.answer else ():
            billed[name] = billed.get(name, FREE).plus(transition.answer.cost)
        if count == 300:
            break
