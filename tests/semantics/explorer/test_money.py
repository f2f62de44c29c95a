"""The searches that leave a budget's balance out, and their reductions, against plainer ones."""

from collections import Counter
from decimal import Decimal
from unittest import mock

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nets import outcome_set, results

import ainet
from ainet.testing.build import call, program
from ainet.testing.strategies import scoped_workflows
from ainet_semantics.explorer.money import budgets
from ainet_semantics.explorer.reductions import persistent

BOUNDS = {"keep_going": True, "max_states": 1_500, "max_cells": 100}


def plainly(document):
    """With the balance in the state, and every choice tried in every state."""
    with mock.patch.object(persistent, "contended", return_value=True):
        return ainet.explore(document, reduction=["rounds"], **BOUNDS)


def test_every_search_gives_the_verdict_outcomes_and_spend_of_the_plain_one():
    stood, confirm = Counter(), budgets.confirm

    def counted(survey, **options):
        balances = confirm(survey, **options)
        stood[type(survey.model).__name__] += 1
        return balances

    @settings(max_examples=max(250, settings().max_examples))
    @given(scoped_workflows(max_parts=2))
    def agree(document):
        expected = plainly(document)
        assume(expected.complete)
        with mock.patch.object(budgets, "confirm", counted):
            result = ainet.explore(document, keep_going=True)
        assert (result.verdict, outcome_set(result)) == (expected.verdict, outcome_set(expected))
        if result.verdict == "ok":
            assert result.spend.least.items() <= expected.spend.least.items()
            assert result.spend.greatest.items() <= expected.spend.greatest.items()
            assert bool(result.cycle) == bool(expected.cycle)

    agree()
    assert min(stood[name] for name in ("Ample", "Open", "NetModel")) >= 5


@given(scoped_workflows(max_parts=1))
def test_the_reduced_search_agrees_with_the_unreduced_one(document):
    full = ainet.explore(document, reduction=False, keep_going=True, max_states=400, max_cells=60)
    assume(full.complete)
    result = ainet.explore(document, keep_going=True)
    assert (result.verdict, outcome_set(result)) == (full.verdict, outcome_set(full))


@given(scoped_workflows(max_parts=2), st.integers(0, 1_000), st.sampled_from(["oracle", "fast"]))
def test_no_run_spends_less_than_the_least_or_more_than_the_greatest(document, seed, engine):
    result = ainet.explore(document, **BOUNDS)
    run = ainet.run(document, engine=engine, simulate=True, seed=seed, max_steps=2_000)
    assume(result.verdict == "ok" and run.status != "incomplete")
    for name, amount in (run.cost._asdict() | {"interactions": run.interactions}).items():
        most = result.spend.greatest.get(name)
        assert result.spend.least.get(name, 0) <= amount
        assert most is None or amount <= most


def test_a_limit_of_many_digits_is_not_rounded():
    document = program(*call("result", 0), effects={"call": {"outcomes": [{"ok": 0}], "cost": {"usd": 1}}})
    document["net"]["budget"] = {"usd": Decimal("0." + "9" * 30)}
    assert results(document) == ['Error("Denied")']
