import pytest
from nets import EXAMPLES, ROOT, beside, start

import ainet
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, rule, var
from ainet.testing.deadlocks.faults import faults_of
from ainet_semantics.explorer.traces import follow
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.status import judge
from ainet_types.deadlock.verdict import attempt
from ainet_types.solver import Solver

CASES = ROOT / "tests/cases"
# When it hears Go, it ties a knot.
KNOT = {
    "agents": ["Tie p", "Go p", "Knot p x"],
    "rules": [rule("Tie", "Go", case(cell("Knot w w")))],
}
PASS = {"agents": ["Pass p out", "Go p"], "rules": [rule("Pass out", "Go", case(cell("Go out")))]}


def codes(report):
    return [(each.code, each.severity) for each in report.diagnostics]


@pytest.mark.parametrize(
    ("source", "proof"),
    [
        pytest.param(CASES / "multiply.json", "partitions", id="unary multiplication"),
        pytest.param(ROOT / "benchmarks/workloads/quicksort.json", "partitions", id="quicksort"),
        pytest.param(families.token_ring(5), "priorities", id="endless token ring"),
        pytest.param(families.token_ring(5, hops=12), "priorities", id="token ring"),
        pytest.param(families.fan_out(40), "partitions", id="fan-out"),
        pytest.param(families.race(40), "partitions", id="race"),
        pytest.param(EXAMPLES / "research-pipeline.json", "partitions", id="pipeline"),
        pytest.param(CASES / "idle-actors.json", "priorities", id="idle actors"),
        pytest.param(families.token_ring(3_000), "priorities", id="long ring"),
        pytest.param(beside(families.fan_out(500), families.token_ring(2)), "priorities", id="wide"),
    ],
)
def test_z3_proves(source, proof):
    report = ainet.check(source, timeout=600)
    assert (report.deadlock, report.proof, report.diagnostics) == ("proved", proof, ())


def test_the_token_goes_round_the_ring():
    assert ainet.run(families.token_ring(5, hops=12), engine="oracle").interactions > 12
    assert ainet.explore(families.token_ring(5)).verdict == "ok"


@pytest.mark.parametrize(
    ("source", "ring", "steps"),
    [
        (CASES / "late-vicious-circle.json", ["Cons.p"], 2),
        (EXAMPLES / "lock-order.json", ["Acquire.p", "EditorWithOneLock.p", "Held.p"] * 2, 6),
        (families.philosophers(3), ["Acquire.p", "Held.p", "Reaching.p"] * 3, 9),
    ],
    ids=["late-vicious-circle", "lock-order", "philosophers"],
)
def test_a_deadlock_is_found_with_its_wait_cycle_and_a_run(source, ring, steps):
    report = ainet.check(source)
    assert (report.deadlock, report.proof, codes(report)) == ("found", None, [("E-DEADLOCK-01", "error")])
    [error] = report.errors
    assert sorted(error.ports) == sorted(ring)
    assert sum(" waits on " in note for note in error.notes) == len(ring)
    assert len(report.counterexample.steps) == steps
    net = start(source)
    list(follow(net, [step.identity for step in report.counterexample.steps]))
    assert judge(net, enabled(net)).status == "deadlock"


@pytest.mark.parametrize(
    "cells",
    [
        ["Join a b c", "Go a", "Pass c b"],
        ["Barrier a b b c", "Go a", "Era c"],
        ["Barrier a b c d", "Barrier c e a f", "Go b", "Go e", "Era d", "Era f"],
        ["Select a b c d e", "Era a", "Pass c b", "Era d", "Era e"],
        ["Select a b c d e", "Era a", "Pass d b", "Era c", "Era e"],
        ["Amb a b a b"],
        ["Join a a b", "Era b"],
        ["Amb a b c d", "Go a", "Era c", "Pass d b"],
        ["Select a b c", "Join b a", "Era c"],
        ["Barrier a b", "Amb b c a d", "Pass d c"],
    ],
    ids=", ".join,
)
def test_a_ring_through_waiters_is_not_proved(cells):
    loaded = ainet.load(program(*map(cell, cells), free="", **PASS))
    assert "deadlock" in faults_of(loaded).found
    assert attempt(loaded, Solver()).proof is None
    assert ainet.check(loaded).deadlock == "found"


@pytest.mark.parametrize(
    "cells",
    [
        [cell("Amb a b lost w"), cell("Go a"), cell("Era b"), cell("Era lost")],
        [
            cell("Select a b c d e"),
            cell("Go a"),
            cell("Go b"),
            cell("Era c"),
            cell("Era d"),
            cell("Hear e w"),
        ],
        [*call("r", 0), cell("Hear r w")],
        [*call("r", 0, cancel="k"), cell("Cancel k"), cell("Late r w")],
    ],
    ids=["amb", "cancel", "error", "cancelled"],
)
def test_a_knot_that_only_one_schedule_ties_is_found(cells):
    tells = {"Hear": ["Cancel", "Error"], "Late": ["Cancelled"]}
    rules = [
        rule(f"{agent} w", signal, case(cell("Go w" if signal in heard else "Era w")))
        for agent, heard in tells.items()
        for signal in ("Result", "Error", "Cancel", "Cancelled")
    ]
    agents = [*KNOT["agents"], "Hear p w", "Late p w"]
    report = ainet.check(program(*cells, cell("Tie w"), free="", agents=agents, rules=rules + KNOT["rules"]))
    assert report.deadlock == "found"


@pytest.mark.parametrize(
    "way", [["Select box out k", "Era k"], ["Barrier box out"], ["Amb box b out k", "Go b", "Era k"]], ids=str
)
def test_a_waiter_passes_a_message_on_at_its_own_level(way):
    """If it could raise the message, the net would have levels, though opening the Box closes a ring."""
    rules = [rule("Open r", "Box x", case(cell("Pass r x"))), rule("Open r", "Go", case(cell("Era r")))]
    agents = ["Open p r", "Box p x", *PASS["agents"]]
    cells = map(cell, ["Box box back", *way, "Open out back"])
    loaded = ainet.load(program(*cells, free="", agents=agents, rules=rules))
    assert "deadlock" in faults_of(loaded).found
    assert attempt(loaded, Solver()).proof is None


def test_a_knot_that_erasing_ties_is_found():
    rules = [rule("Tie", "Era", case(cell("Knot w w")))]
    cells = map(cell, ["Era a", "Con a b c", "Tie b", "Go c"])
    assert ainet.check(program(*cells, free="", agents=KNOT["agents"], rules=rules)).deadlock == "found"


def test_a_small_ring_is_not_lost_in_a_large_net():
    ring = program(cell("Pass a b"), cell("Pass b a"), free="", **PASS)
    for large in (families.fan_out(500), families.token_ring(500)):
        failed = attempt(ainet.load(beside(large, ring)), Solver(600))
        assert (failed.proof, failed.timed_out) == (None, False)


def test_a_rule_that_cannot_fire_does_not_stand_in_the_way():
    report = ainet.check(program(cell("Tie w"), cell("Era w"), free="", **KNOT))
    assert report.proof == "partitions"


@pytest.mark.parametrize(
    "document",
    [
        program(cell("Tie input"), free="input", **KNOT),
        program(cell("Select input w k"), cell("Tie w"), cell("Era k"), free="input", **KNOT),
        beside(program(cell("Tie input"), free="input", **KNOT), families.token_ring(2)),
        program(free="", **KNOT),
    ],
    ids=["input", "behind a waiter", "beside an endless loop", "library"],
)
def test_a_net_that_an_input_could_deadlock_is_not_proved(document):
    report = ainet.check(document)
    assert (report.deadlock, codes(report)) == ("unknown", [("E-DEADLOCK-02", "warning")])


def guarded_knot(first):
    """It would tie a knot if a count went below zero."""
    count = rule(
        "c:Count",
        "Go",
        case(when={"==": [var("c.n"), 0]}),
        case(cell("Knot w w"), when={"<": [var("c.n"), 0]}),
        case(cell("Count w", n={"-": [var("c.n"), 1]}), cell("Go w")),
    )
    agents = ["Count p: n", "Go p", "Knot p x"]
    return program(cell("Count w", n=first), cell("Go w"), free="", agents=agents, rules=[count])


def test_a_search_proves_only_what_it_has_seen_to_the_end():
    assert ainet.check(guarded_knot(3)).proof == "search"
    report = ainet.check(guarded_knot(10**9))
    assert (report.deadlock, codes(report)) == ("unknown", [("E-DEADLOCK-02", "warning")])
    assert "Count >< Go" in report.warnings[0].notes[0]


def test_a_search_proves_nothing_of_a_net_with_calls():
    with_call = program(*call("result", 0))
    assert ainet.check(beside(guarded_knot(3), with_call)).deadlock == "unknown"


@pytest.mark.parametrize("source", [CASES / "multiply.json", families.token_ring(3)], ids=["tree", "ring"])
def test_a_time_out_is_unknown_and_a_warning(source):
    report = ainet.check(source, timeout=1e-9)
    assert (report.deadlock, report.proof, report.errors) == ("unknown", None, ())
    [warning] = [each for each in report.warnings if each.code == "E-DEADLOCK-02"]
    assert "--timeout" in warning.help


def test_a_time_out_does_not_hide_a_deadlock():
    assert ainet.check(EXAMPLES / "lock-order.json", timeout=1e-9).deadlock == "found"
