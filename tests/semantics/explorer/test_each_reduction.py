"""Each reduction, alone and with others, on both engines, against the unreduced oracle."""

from collections import Counter
from unittest import mock

from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from nets import start
from searches import as_if_large, assert_agrees, compiled, in_python

import ainet
from ainet.testing.build import call, cell, program, request
from ainet.testing.strategies import (
    arbitrary_programs,
    crowds,
    placements,
    properties,
    scoped_workflows,
    tangles,
    workflows,
)
from ainet_semantics.explorer.reductions import Reductions
from ainet_semantics.explorer.search.model import NetModel
from ainet_semantics.explorer.traces import follow

NAMES = Reductions._fields
BASIC = ["rounds", "persistent"]
mixes = st.sampled_from([NAMES, *([each] for each in NAMES), *([*BASIC, each] for each in NAMES)]) | st.sets(
    st.sampled_from(NAMES)
)


def perhaps_placed(programs):
    return programs.flatmap(lambda document: st.just(document) | st.just(document) | placements(document))


tiny = perhaps_placed(st.one_of(crowds(max_calls=2), workflows(max_parts=1), arbitrary_programs(), tangles()))
small = perhaps_placed(st.one_of(crowds(), crowds(), workflows(max_parts=2), scoped_workflows(max_parts=2)))
faults = st.dictionaries(
    st.sampled_from(["duplicates", "losses", "partitions", "migrations", "crashes"]), st.just(1), max_size=2
)
safeguards = st.dictionaries(
    st.sampled_from(["dedup", "fencing", "retransmission"]), st.just(False), max_size=1
)


def check_both_engines(document, names, expected, *, is_wide=0, **options):
    with as_if_large(is_wide=is_wide):
        results = [in_python(document, names, **options), compiled(document, names, **options)]
    for result in filter(None, results):
        assert_agrees(result, expected)


RACE_THAT_NOBODY_WINS = program(
    *(each for wire in "ab" for each in (cell(f"Era {wire}.p"), cell(f"Con {wire}.p {wire} {wire}.r"))),
    *(cell(f"Era {wire}") for wire in ("a.r", "b.r", "stop_a", "stop_b")),
    cell("Select a b result stop_a stop_b"),
    outputs="result",
)


@example(RACE_THAT_NOBODY_WINS, ["guesses"], 0)
@given(tiny | scoped_workflows(max_parts=1), mixes, st.integers(0, 2))
def test_any_reductions_give_the_verdict_and_outcomes_of_the_unreduced_oracle(document, names, is_wide):
    expected = in_python(document, [], max_states=400, max_cells=40)
    assume(expected.complete)
    check_both_engines(document, names, expected, is_wide=is_wide)


@given(tiny.flatmap(placements), mixes, faults, safeguards)
def test_so_they_do_under_faults(document, names, faults, safeguards):
    expected = in_python(document, [], max_states=600, max_cells=40, **faults, **safeguards)
    assume(expected.complete)
    check_both_engines(document, names, expected, **faults, **safeguards)


RACE_WITH_A_SCOPE = program(
    *call("timer", 0, cancel="stop"),
    cell("Effect outer", op="call"),
    cell("ain.Scope outer inner cancel", policy={"record": {}}),
    *request("inner", "work", 1),
    cell("Select timer work result stop cancel"),
    outputs="result",
)


def test_on_larger_nets_each_is_used_and_agrees_with_rounds_alone():
    """Unreduced, these have too many states, or no end of them."""
    used, after = Counter(), NetModel.after

    def counted(model, before, move):
        name, [first, *_] = move
        used[
            name if isinstance(name, str) else "guess" if first.choice < 0 else first.cells[-1].agent.name
        ] += 1
        used[type(model).__name__] += 1
        return after(model, before, move)

    @settings(max_examples=max(200, settings().max_examples))
    @example(RACE_WITH_A_SCOPE, NAMES, 1)
    @example(RACE_WITH_A_SCOPE, NAMES, 2)
    @given(small, mixes, st.integers(0, 2))
    def agree(document, names, is_wide):
        expected = in_python(document, ["rounds"], max_states=500, max_cells=100)
        assume(expected.complete)
        with mock.patch.object(NetModel, "after", counted):
            check_both_engines(document, ["rounds", *names], expected, is_wide=is_wide)

    agree()
    assert (
        min(
            used[each]
            for each in (
                "subnets",
                "guess",
                "ain.Undecided",
                "Lenient, exact",
                "NetModel, late",
                "NetModel, early",
                "Open",
                "Ample",
            )
        )
        >= 5
    )


COPY_OUTLIVES_ITS_CELL = program(cell("Era w", at="b"), cell("Cancel w", at="a"), free="")
BUDGET_OUTLIVES_ITS_CALLS = program(
    *call("a", 0, cancel="stop_a"),
    *call("b", 0, cancel="stop_b"),
    cell("Select a b result stop_a stop_b"),
    effects={"call": {"outcomes": [{"ok": 0}, {"error": "down"}], "cost": {"usd": 2}}},
)
BUDGET_OUTLIVES_ITS_CALLS["net"]["budget"] = {"usd": 2}


@example(BUDGET_OUTLIVES_ITS_CALLS, {}, False)
@example(COPY_OUTLIVES_ITS_CELL, {"duplicates": 1}, False)
@given(tiny, faults, st.booleans())
def test_the_compiled_search_counts_the_states_and_transitions_of_the_oracle(document, faults, is_compiled):
    expected = in_python(document, [], max_states=400, max_cells=40, **faults)
    assume(expected.complete)
    result = compiled(document, [], is_compiled=is_compiled, **faults)
    assume(result)
    assert (result.states, result.transitions) == (expected.states, expected.transitions)
    assert_agrees(result, expected)


@given(small, st.booleans())
def test_and_its_rounds_end_where_those_in_python_do(document, is_compiled):
    expected = in_python(document, ["rounds"], max_states=300, max_cells=60)
    assume(expected.complete)
    result = compiled(document, ["rounds"], is_compiled=is_compiled)
    assume(result)
    assert result.states == expected.states
    assert_agrees(compiled(document, NAMES, is_compiled=is_compiled), expected)


def check_property(document, text, reference, names, **faults):
    options = {"require": text, "keep_going": True, "max_cells": 60, **faults}
    expected = ainet.explore(document, reduction=reference, engine="oracle", max_states=400, **options)
    [wanted] = expected.properties
    assume(expected.complete and wanted.holds is not None)
    with as_if_large():
        result = ainet.explore(document, reduction=names, **options)
    [found] = result.properties
    assert (result.verdict, found.holds) == (expected.verdict, wanted.holds)
    assert found.vacuous == wanted.vacuous
    if found.trace:
        list(follow(start(document, **faults), [step.identity for step in found.trace.steps]))


@given(tiny.flatmap(lambda each: st.tuples(st.just(each), properties(each))), mixes, st.just({}) | faults)
def test_any_reductions_keep_any_property(stated, names, faults):
    check_property(*stated, False, names, **faults)


@given(small.flatmap(lambda each: st.tuples(st.just(each), properties(each))), mixes)
def test_so_they_do_on_larger_nets_and_in_loops(stated, names):
    check_property(*stated, ["rounds"], ["rounds", *names])
