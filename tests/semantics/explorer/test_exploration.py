import copy
import pickle
from itertools import pairwise
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import EXAMPLES, beside, start

import ainet
from ainet.testing import families
from ainet.testing.build import case, cell, program, rule, var
from ainet_semantics.explorer.search.graph import Vertex, cyclic_components
from ainet_semantics.explorer.search.survey import Survey
from ainet_semantics.explorer.search.watchdog import Bounds

BASIC = ("rounds", "persistent")
GROWS = program(
    cell("Grow w result"),
    cell("Tick w"),
    agents=["Grow p r", "Tick p", "S p x"],
    rules=[rule("Grow r", "Tick", case(cell("S r t"), cell("Grow w t"), cell("Tick w")))],
)


def explanation(document):
    return "\n".join(ainet.explore(document).counterexample.explanation)


@pytest.mark.parametrize("reduction", [True, False])
@pytest.mark.parametrize(
    ("document", "bound"),
    [
        (families.chain(20), {"max_states": 10}),
        (families.countdown(-1), {"max_states": 50}),
        (families.countdown(-1), {"max_seconds": 0.01}),
        (GROWS, {"max_cells": 200}),
    ],
)
def test_a_bound_is_neither_ok_nor_a_livelock(document, bound, reduction):
    result = ainet.explore(document, reduction=reduction, **bound)
    assert (result.verdict, result.complete, result.counterexample, result.unfired_rules) == (
        "incomplete",
        False,
        None,
        (),
    )
    assert "bound" in result.cutoff


def test_a_bound_that_is_just_enough_gives_the_verdict():
    assert [
        ainet.explore(families.fan_out(3), reduction=BASIC, max_states=most).verdict for most in (14, 15)
    ] == [
        "incomplete",
        "ok",
    ]


def test_the_progress_callback_can_end_the_search_with_what_is_known():
    def stop_soon(progress):
        if progress.outcomes == 1:
            raise ainet.Cutoff("enough")

    result = ainet.explore(families.chain(20), progress=stop_soon)
    assert (result.verdict, result.cutoff, result.outcome_count) == ("incomplete", "enough", 1)


def test_truncated_outcomes_keep_the_faulty_ones():
    result = ainet.explore(EXAMPLES / "forgotten-failure.json", keep_going=True, max_outcomes=1)
    assert ([each.status for each in result.outcomes], result.outcome_count, result.outcomes_truncated) == (
        ["stuck"],
        6,
        True,
    )


def test_a_large_search_stops_at_its_first_fault_unless_told_to_go_on():
    document = beside(families.fan_out(9), program(cell("Cancel z"), cell("Cancel z"), free=""))
    first, everything = (ainet.explore(document, reduction=BASIC, keep_going=each) for each in (False, True))
    assert (first.verdict, first.complete, everything.outcome_count) == ("stuck", False, 512)


def test_a_loop_that_a_run_may_leave_is_ok_but_does_not_terminate():
    path = EXAMPLES / "retry-until-approved.json"
    plain, strict = ainet.explore(path), ainet.explore(path, require=["terminates"])
    assert (plain.verdict, strict.verdict) == ("ok", "violation")
    assert 'judge("draft") answers false' in [
        step.text for step in plain.cycle.steps[plain.cycle.loop_start :]
    ]
    assert ainet.explore(families.chain(2), require=["terminates"]).verdict == "ok"


def test_twelve_philosophers_deadlock_after_twelve_choices_one_philosopher_at_a_time():
    steps = ainet.explore(families.philosophers(12)).counterexample.steps
    assert [step.agents[0] for step in steps] == ["Amb", "Lock", "Hungry"] * 12
    assert ainet.explore(families.philosophers(6, ordered=True)).verdict == "ok"


def test_a_wait_cycle_is_told_by_name():
    text = explanation(EXAMPLES / "lock-order.json")
    assert "6 cells wait for one another" in text
    assert "Acquire (line 48) waits on `p` (wire `second`) for `other` of Held (line 25)" in text


def test_a_missing_rule_names_the_failure_that_led_to_it():
    text = explanation(EXAMPLES / "forgotten-failure.json")
    assert "no rule for Writing >< Error" in text
    assert 'llm("revised draft on tides") fails with "rate limit"' in text


def test_a_starved_join_names_its_input_and_the_choice():
    text = explanation(EXAMPLES / "switch-then-join.json")
    assert "got Era, not a value, on `in2` (wire `technical`)" in text
    assert 'answers "billing"' in text


def test_false_guards_are_shown_with_their_data():
    gate = rule("Gate", "n:Result", case(when={">": [var("n.value"), 10]}))
    text = explanation(
        program(cell("Gate w"), cell("Result w", value=3), free="", agents=["Gate p"], rules=[gate])
    )
    assert 'The guard `n.value > 10` is false.\nHere n = {"value":3}.' in text


def test_rules_and_cases_that_never_fire_are_named():
    assert ainet.explore(families.fibonacci(1)).unfired_rules == (
        "Fib >< Num, case 2",
        "Plus >< Num",
        "PlusK >< Num",
    )


def test_nothing_recurses_on_the_depth_of_a_net():
    [outcome] = ainet.explore(families.increment_list(5_000)).outcomes
    assert outcome.terms()["result"].endswith("Cons(5000, Nil" + ")" * 5_000)
    knot = program(
        *(cell(f"Wait w{at} w{(at + 1) % 5_000}") for at in range(5_000)), free="", agents=["Wait p x"]
    )
    assert "5000 cells wait" in explanation(knot)
    late = families.countdown(5_000)
    late["rules"][0]["cases"][0]["cells"][0]["data"]["v"] = {"div": [1, 0]}
    assert len(ainet.explore(late).counterexample.steps) == 5_000


@given(st.lists(st.lists(st.integers(0, 6), max_size=3), min_size=7, max_size=7))
def test_cyclic_components_are_the_sets_that_reach_one_another(edges):
    vertices = [Vertex(number, None) for number in range(7)]
    for vertex, targets in zip(vertices, edges, strict=True):
        vertex.successors = [vertices[target] for target in targets]
    reach = [set(targets) for targets in edges]
    for _ in range(7):
        reach = [near.union(*(reach[other] for other in near)) for near in reach]
    expected = {frozenset(far for far in reach[one] if one in reach[far]) for one in range(7)} - {frozenset()}
    assert {
        frozenset(vertex.key for vertex in component) for component in cyclic_components(vertices)
    } == expected


def test_long_values_count_towards_the_bound_on_memory_but_shared_ones_only_once():
    prompt, options = "x" * 100_000, {"reduction": BASIC, "max_memory": 1}
    answers = {"call": {"outcomes": [{"ok": {"cat": [prompt, end]}} for end in "ab"]}}
    assert "1 MB of memory" in ainet.explore(families.fan_out(6) | {"effects": answers}, **options).cutoff
    shared = beside(families.fan_out(6), program(cell("Result p", value=prompt), free="p"))
    assert ainet.explore(shared, **options).verdict == "ok"


def test_a_search_that_ends_at_its_fault_is_complete():
    knot = program(
        *(cell(f"Wait w{at} w{(at + 1) % 11_000}") for at in range(11_000)), free="", agents=["Wait p x"]
    )
    assert ainet.explore(knot).complete


@pytest.mark.parametrize("name", ["switch-then-join", "research-pipeline", "lock-order"])
def test_a_program_and_its_result_can_be_copied_or_sent_to_another_process(name):
    loaded = ainet.load(EXAMPLES / f"{name}.json")
    result = ainet.explore(loaded)
    assert ainet.explore(copy.deepcopy(loaded)) == ainet.explore(pickle.loads(pickle.dumps(loaded))) == result
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_path_is_retraced_with_one_move_for_each_edge():
    """By the last edge of each state, which is seldom the one that found the next."""
    survey = Survey.basic(start(families.workers(4)), Bounds())
    survey.advance()
    path = [survey.search.root]
    while path[-1].successors:
        path.append(path[-1].successors[-1])
    assert any(later.parent is not before for before, later in pairwise(path))
    with mock.patch.object(survey.model, "after", wraps=survey.model.after) as after:
        survey.steps_along(path)
    assert after.call_count == len(path) - 1
