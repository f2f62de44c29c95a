import pytest
from hypothesis import assume, given
from nets import SPIN, beside, outcome_set, results, start

import ainet
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, rule, var
from ainet.testing.strategies import arbitrary_programs, placements, workflows
from ainet_semantics.explorer.search.model import NetModel
from ainet_semantics.explorer.search.watchdog import Bounds, Watchdog
from ainet_semantics.explorer.traces import follow
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.status import judge

programs = arbitrary_programs() | workflows(max_parts=2)
SMALL = {"keep_going": True, "max_states": 600, "max_cells": 40}


def summary(result):
    return result.verdict, outcome_set(result), result.unfired_rules, result.cycle is None


@given(arbitrary_programs() | workflows(max_parts=1))
def test_reduced_and_unreduced_searches_agree(document):
    full = ainet.explore(document, reduction=False, **SMALL)
    assume(full.complete)
    assert summary(ainet.explore(document, keep_going=True)) == summary(full)


@given(programs.flatmap(placements))
def test_locations_and_network_faults_change_no_outcome(placed):
    bodies = [placed["net"], *(each for rule in placed.get("rules", ()) for each in rule["cases"])]
    distributed = ainet.load(placed)
    for each in (each for body in bodies for each in body.get("cells", ())):
        each.pop("at", None)
    plain = ainet.explore(placed, **SMALL)
    assume(plain.complete and plain.states < 40)
    spread = ainet.explore(distributed, keep_going=True, max_cells=2_000)
    if spread.complete:
        assert summary(spread) == summary(plain)
    else:
        # An endless loop may copy garbage faster than delayed Eras erase it, on one node too.
        assert plain.cycle or plain.verdict == "livelock" or not plain.outcomes
        assert "grew past" in spread.cutoff
    rough = ainet.explore(distributed, duplicates=1, migrations=1, **SMALL)
    assert outcome_set(rough) <= outcome_set(plain)
    assert not rough.complete or summary(rough) == summary(plain)


@given(programs.flatmap(placements))
def test_every_counterexample_is_a_run_of_the_oracle_that_shows_its_fault(document):
    result = ainet.explore(document, **SMALL)
    assume(result.verdict in ("stuck", "deadlock", "starved"))
    net = start(document)
    list(follow(net, [step.identity for step in result.counterexample.steps]))
    assert judge(net, enabled(net)).status == result.verdict
    assert result.counterexample.explanation


@pytest.mark.parametrize(
    ("document", "states"),
    [(families.fan_out(5), 63), (families.chain(10), 12), (families.fibonacci(5), 2), (families.race(2), 16)],
)
def test_pinned_state_counts(document, states):
    assert ainet.explore(document, reduction=["rounds", "persistent"]).states == states


def test_a_select_waits_for_a_slow_branch_to_have_its_chance():
    slow = [*call("x", 1), cell("Stage x cap b"), cell("Effect cap", op="call")]
    race = [cell("Result a", value="quick"), cell("Select a b result k l"), cell("Era k"), cell("Era l")]
    document = program(*race, *slow, agents=families.STAGE_AGENTS, rules=families.STAGE_RULES)
    assert results(document) == ['Error("down")', 'Result("quick")', "Result(2)"]


def test_a_call_waits_for_a_cancel_that_is_still_to_be_made():
    stop = [rule("Stop k", agent, case(cell("Cancel k"))) for agent in ("Result", "Error")]
    document = program(
        *call("result", 1, cancel="k"), *call("x", 2), cell("Stop x k"), agents=["Stop p k"], rules=stop
    )
    assert results(document) == ["Cancelled", 'Error("down")', "Result(1)"]


def test_an_orphaned_call_is_part_of_the_state():
    document = program(cell("Cancel result"), *call("x", 1), cell("Leaf x"), agents=["Leaf p"])
    assert ainet.explore(document).verdict == "stuck"


POLL = program(
    cell("Poll poll cap"),
    cell("Result poll", value=0),
    cell("Effect cap", op="poll"),
    free="",
    agents=["Poll p cap"],
    effects={"poll": {"outcomes": [{"ok": 0}]}},
    rules=[
        rule(
            "Poll cap",
            "Result",
            case(cell("Request cap r k next", input=0), cell("Era k"), cell("Poll r next")),
        )
    ],
)
LATE_FAULTS = {
    "stuck": program(
        *call("x", 1), cell("Use x"), free="", agents=["Use p"], rules=[rule("Use", "Result", case())]
    ),
    "deadlock": program(
        *call("x", 1),
        cell("Use x"),
        free="",
        agents=["Use p", "Knot p x"],
        rules=[rule("Use", "Result", case()), rule("Use", "Error", case(cell("Knot w w")))],
    ),
}


@pytest.mark.parametrize("service", [False, True])
@pytest.mark.parametrize("verdict", LATE_FAULTS)
@pytest.mark.parametrize("endless", [SPIN, POLL, families.countdown(-1)], ids=["spin", "poll", "counter"])
def test_a_fault_is_found_beside_a_part_that_runs_for_ever(endless, verdict, service):
    result = ainet.explore(beside(endless, LATE_FAULTS[verdict]) | {"service": service}, max_states=500)
    assert result.verdict == verdict
    assert [step.rule for step in result.counterexample.steps][:2] == ["EFF-REQ", "EFF-FAIL"]


def test_waiters_that_face_each_other_are_no_fault_while_one_can_still_fire():
    cells = [cell("Select a w result k l"), cell("Era k"), cell("Era l"), cell("Join w x"), cell("Era x")]
    assert ainet.explore(program(*call("a", 1), *cells), reduction=False).verdict == "ok"


def test_a_loop_with_no_way_out_is_a_livelock_unless_it_is_a_service():
    result = ainet.explore(POLL)
    assert result.verdict == "livelock"
    assert sorted(step.rule for step in result.counterexample.steps[result.counterexample.loop_start :]) == [
        "EFF-DONE",
        "EFF-REQ",
        "STEP/erase",
        "STEP/rule",
    ]
    assert ainet.explore(POLL | {"service": True}).verdict == "ok"


def stuck_at_the_end(document):
    """Its output meets a cell that has no rule for it."""
    [wire] = document["net"]["free"]
    passes_errors = program(
        cell(f"Leaf {wire}"), free="", agents=["Leaf p"], rules=[rule("Leaf", "Error", case())]
    )
    return beside(document | {"net": document["net"] | {"free": []}}, passes_errors)


@pytest.mark.parametrize("workflow", [families.fan_out(20), families.chain(40)], ids=["join", "chain"])
def test_a_deep_fault_is_found_beside_a_counter(workflow):
    counter = families.countdown(-1) | {
        "net": {"free": ["c"], "cells": [cell("Count n c"), cell("Num n", v=-1)]}
    }
    assert ainet.explore(beside(counter, stuck_at_the_end(workflow)), max_states=3_000).verdict == "stuck"


def test_waiters_that_face_each_other_for_good_are_stuck_beside_a_loop():
    waiters = program(cell("Amb w input a b"), cell("Join w c"), free="input a b c")
    assert ainet.explore(beside(SPIN, waiters) | {"service": True}).verdict == "stuck"


def test_rebuilding_a_counterexample_runs_nothing_that_the_search_put_off():
    square = rule("Use", "x:Result", case(cell("Use w"), cell("Result w", value={"*": [var("x.value")] * 2})))
    explodes = program(*call("x", 3), cell("Use x"), free="", agents=["Use p"], rules=[square])
    late = families.countdown(300)
    late["rules"][0]["cases"][0]["cells"][0]["data"]["v"] = {"div": [1, 0]}
    assert ainet.explore(beside(explodes, late)).verdict == "stuck"


def test_every_cell_of_a_transition_may_migrate_before_it():
    net = start(program(cell("Era w"), cell("Cancel w"), cell("Era r", at="far"), free="r"), migrations=1)
    model = NetModel(net, Watchdog(Bounds()))
    successors, _ = model.successors(model.initial(), fully=False)
    assert sorted(later.records[0][0] for later in successors) == ["MIGRATE", "MIGRATE", "STEP/erase"]
