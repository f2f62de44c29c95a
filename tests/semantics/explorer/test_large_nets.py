"""Families whose states would be exponential in number. The counts are pinned, so no time is measured."""

from math import comb
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import beside, outcome_set, results
from searches import compiled, in_python

import ainet
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, rule
from ainet_semantics.explorer import supersets
from ainet_semantics.explorer.reductions import Reductions


@pytest.mark.parametrize(
    ("document", "states", "outcomes"),
    [
        (families.fan_out(100), 1, 2**100),
        (families.checked_fan_out(100), 102, 2),
        (families.checked_fan_out(20, counting=True), comb(22, 2), 21),
        (families.race(30), 124, 31),
        (families.hops(100), 15, 1),
    ],
    ids=["join", "tested", "counted", "race", "hops"],
)
def test_the_states_are_few_and_the_outcomes_all_counted(document, states, outcomes):
    result = ainet.explore(document, engine="oracle", max_outcomes=3, duplicates=9)
    assert (result.verdict, result.states, result.outcome_count) == ("ok", states, outcomes)
    assert not result.more_outcomes_may_exist


@pytest.mark.parametrize(
    ("document", "verdict", "states"),
    [(families.diners(50), "deadlock", 51), (families.diners(50, ordered=True), "ok", 2_407)],
    ids=["deadlock", "ordered"],
)
def test_philosophers_who_eat_for_ever_need_the_symmetry_of_amb(document, verdict, states):
    result = compiled(document, Reductions._fields, max_cells=500)
    assert (result.verdict, result.states, result.complete) == (verdict, states, True)


def test_a_large_search_is_compiled_unless_the_oracle_is_asked_for():
    fast, plain = (
        ainet.explore(
            families.philosophers(4), reduction=False, keep_going=True, engine=engine, max_states=most
        )
        for engine, most in (("fast", 10**6), ("oracle", 3_000))
    )
    assert (fast.search, plain.search) == ("compiled", "oracle")
    assert len(fast.counterexample.steps) == 12


def test_the_counterexample_of_a_wide_join_picks_the_one_answer_that_matters():
    document = families.checked_fan_out(100)
    document["rules"] = [each for each in document["rules"] if each["right"]["agent"] != "Error"]
    result = ainet.explore(document)
    assert result.verdict == "stuck"
    assert [step.rule for step in result.counterexample.steps].count("EFF-FAIL") == 1


def test_workers_on_one_budget_get_a_verdict_real_outcomes_and_bounds_on_spend():
    result = ainet.explore(families.workers(50), max_outcomes=30)
    assert (result.verdict, result.complete, result.more_outcomes_may_exist) == ("ok", True, True)
    assert (result.spend.greatest["usd"], result.spend.is_tight) == (25, False)
    terms = [outcome.terms()["result"] for outcome in result.outcomes]
    assert len(set(terms)) == 30
    assert all(term.count("Result") <= 25 for term in terms)
    assert all(term.count("Denied") <= 25 for term in terms)


def test_a_fault_that_only_a_superset_has_is_not_reported():
    """Each call fits the budget once the others have ended, so the last one is never denied."""
    ends = [
        rule("Then cap out", end, case(cell("Request cap out k n", input=0), cell("Era k"), cell("Era n")))
        for end in ["Tuple a b c d e"]
    ]
    ends[0]["cases"][0]["cells"] += [cell(f"Era {wire}") for wire in "abcde"]
    document = program(
        *(each for index in range(5) for each in call(f"r{index}", 0)),
        cell("Join r0 r1 r2 r3 r4 all"),
        cell("Then all cap last"),
        cell("Effect cap", op="call"),
        cell("Need last"),
        free="",
        agents=["Then p cap out", "Need p"],
        rules=[*ends, rule("Need", "Result", case())],
        effects={"call": {"outcomes": [{"ok": 0, "cost": {"usd": 0}}], "cost": {"usd": 1}}},
    )
    document["net"]["budget"] = {"usd": 2}
    assert ainet.explore(document).verdict == "ok"


def test_a_timeout_around_many_calls_is_polynomial():
    work = f"len(Split({list(range(12))}, fn(n) => Worker.run(n)))"
    source = f"flow F {{ output o: Any budget unbounded\n with retry(2), timeout(9s) {{ {work} }} -> o }}"
    result = ainet.explore(ainet.loads(source, name="f.flow"), max_states=2_000)
    assert (result.verdict, result.outcome_count, result.more_outcomes_may_exist) == ("ok", 3, False)


def test_so_is_a_race_of_many_in_a_flow_though_its_outcomes_are_not_all_ruled_in_or_out():
    entrants = "\n".join(f'Worker.run("{index}")' for index in range(12))
    source = f"flow F {{ output o: Any budget unbounded\n race {{\n{entrants}\n}} -> o }}"
    with mock.patch.dict(supersets._PATIENCE, late=0):
        result = ainet.explore(ainet.loads(source, name="f.flow"), max_states=2_000)
    assert (result.verdict, result.outcome_count, result.more_outcomes_may_exist) == ("ok", 2, True)


def test_symmetry_forgets_the_outcomes_of_a_last_join_and_says_so():
    names = ["rounds", "persistent", "symmetry"]
    result = in_python(families.fan_out(30), names)
    assert (result.verdict, result.states, result.more_outcomes_may_exist) == ("ok", 32, True)


@given(
    st.lists(st.lists(st.sets(st.integers(0, 2), min_size=1), min_size=2, max_size=2), min_size=1, max_size=3)
)
def test_products_that_overlap_are_counted_once(choices):
    """A first call picks which two others are joined."""
    effects = {
        f"op{at}{side}": {"outcomes": [{"ok": each} for each in sorted(values)]}
        for at, pair in enumerate(choices)
        for side, values in enumerate(pair)
    }
    capabilities = [f"cap{op}" for op in effects]

    def picked(at):
        requests = [cell(f"Request capop{at}{side} r{side} k{side} n{side}", input=0) for side in (0, 1)]
        spare = [
            *(each for each in capabilities if not each.startswith(f"capop{at}")),
            "k0",
            "k1",
            "n0",
            "n1",
        ]
        return case(
            *requests,
            cell("Join r0 r1 out"),
            *(cell(f"Era {each}") for each in spare),
            when={"==": [{"var": "x.value"}, at]},
        )

    document = program(
        *call("which", 0, op="pick"),
        cell(f"Pick which result {' '.join(capabilities)}"),
        *(cell(f"Effect cap{op}", op=op) for op in effects),
        agents=[f"Pick p out {' '.join(capabilities)}"],
        rules=[rule(f"Pick out {' '.join(capabilities)}", "x:Result", *map(picked, range(len(choices))))],
        effects=effects | {"pick": {"outcomes": [{"ok": at} for at in range(len(choices))]}},
    )
    expected = {
        f"Tuple(Result({one}), Result({other}))"
        for first, second in choices
        for one in first
        for other in second
    }
    assert results(document) == sorted(expected)
    assert ainet.explore(document).outcome_count == len(expected)


def test_an_undecided_answer_that_an_idle_actor_holds_is_part_of_the_outcome():
    document = beside(
        program(*call("x", 1), cell("Keep w w x"), free="", agents=["idle Keep p back held"]),
        families.fan_out(1),
    )
    assert outcome_set(ainet.explore(document)) == outcome_set(ainet.explore(document, reduction=False))
    assert ainet.explore(document).outcome_count == 4


def test_a_race_stays_polynomial_if_its_calls_may_hang():
    document = families.race(20) | {
        "effects": {"call": {"outcomes": [{"ok": 1}, {"error": "down"}, {"hang": True}]}}
    }
    result = ainet.explore(document, keep_going=True, engine="oracle", max_states=200)
    assert (result.verdict, result.complete) == ("stuck", True)


def test_a_part_that_does_what_could_be_undone_is_not_summarised():
    effects = {"book": {"outcomes": [{"ok": 1}]}, "unbook": {"outcomes": [{"ok": 1}], "undoes": "book"}}
    booked = [each for wire in "ab" for each in (*call(wire, 0, op="book"), cell(f"Era {wire}"))]
    assert (
        ainet.explore(program(*booked, cell("Error result", reason="x"), effects=effects)).verdict
        == "violation"
    )
