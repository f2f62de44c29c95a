"""What holds of every flow, on generated ones."""

from collections import Counter
from itertools import islice

import core
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import ainet
from ainet.testing.differential import compare_engines
from ainet.testing.strategies import flows
from ainet_semantics.ir.agents import PENDING
from ainet_semantics.ir.costs import FREE, total
from ainet_semantics.oracle import ledger
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.schedule import schedule
from ainet_semantics.oracle.simulation import simulated_world

fewer = settings(max_examples=settings().max_examples // 3)
seeds = st.integers(0, 1_000)


@fewer
@given(flows())
def test_a_compiled_flow_passes_the_checker(source):
    report = core.report(source)
    assert not report.diagnostics, "\n".join(map(str, report.diagnostics))
    assert report.deadlock == "proved"


@fewer
@given(flows())
def test_no_run_spends_more_than_the_budget_or_the_worst_case(source):
    program = core.load(source)
    result = ainet.explore(program, max_states=3_000, keep_going=True)
    assume(result.complete)
    worst, budget = core.on_file(ainet.cost, source).worst, program.document.net.budget
    if result.verdict != "ok":
        assert "for ever" in result.counterexample.explanation[0]
        assert worst["usd"].value is None
        return
    for name in ("usd", "tokens"):
        if name in result.spend.greatest and (most := worst[name].value) is not None:
            assert result.spend.greatest[name] <= most
        if isinstance(limit := getattr(budget, name), int) or limit:
            assert result.spend.greatest[name] <= limit


def test_reservations_last_as_long_as_their_calls_and_no_call_starts_in_a_cancelled_scope():
    reached = Counter()

    @settings(max_examples=3 * settings().max_examples)  # late cancellations are rare
    @given(flows(), seeds)
    def holds(source, seed):
        net = initial_net(simulated_world(core.load(source)))
        for transition in islice(schedule(net, seed), 3_000):
            reached[transition.rule] += 1
            if transition.rule == "EFF-REQ":
                assert not any(net.accounts[each].cancelled for each in transition.cells[1].scopes)
            if transition.label != "STEP":
                calls = [each for each in net.members() if each.agent is PENDING]
                for name in ledger.budgets(net, tuple(net.accounts)):
                    held = (
                        ledger.price(net.world.program, **each.data) for each in calls if name in each.scopes
                    )
                    assert net.accounts[name].reserved == total(held)
        assert net.touched or all(account.reserved == FREE for account in net.accounts.values())

    holds()
    assert all(
        reached[rule] for rule in ("EFF-DENY", "EFF-DENY/cancelled", "EFF-CANCEL/late", "EFF-CANCEL/scope")
    )


@settings(max_examples=settings().max_examples // 10)
@given(flows(max_parts=2), seeds)
def test_the_engine_agrees_with_the_oracle(source, seed):
    assert compare_engines(core.load(source), seed)
