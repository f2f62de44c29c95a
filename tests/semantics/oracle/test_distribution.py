import pytest
from nets import EXAMPLES, after, fire, outcome_set, rules_enabled, start

import ainet
from ainet.testing.build import case, cell, program, rule
from ainet.testing.families import chain
from ainet_semantics.oracle.relation import enabled, network_faults

PING = {"agents": ["Ask p r", "Ping p"], "rules": [rule("Ask r", "Ping", case(cell("Ping r")))]}
ONE_HOP = program(cell("Ask w result", at="b"), cell("Ping w", at="a"), **PING)


def fault(net, rule, agent=None):
    offered = (each for each in network_faults(net) if each.rule == rule)
    return after(net, next(each for each in offered if agent in (None, each.cells[0].agent.name)))


@pytest.mark.parametrize("nodes", ["ab", "ba"])
@pytest.mark.parametrize(
    ("message", "receiver", "free"),
    [
        (cell("Ping w"), cell("Ask w r"), "r"),
        (cell("Request w x y z", input=0), cell("Effect w", op="f"), "x y z"),
        (cell("Era w"), cell("Effect w", op="f"), ""),
        (cell("Dup w x y", label=0), cell("Effect w", op="f"), "x y"),
        (cell("Effect w", op="f"), cell("Join w r"), "r"),
        (cell("Era w"), cell("Select w r k"), "r k"),
    ],
)
def test_the_message_travels_whichever_node_it_is_on(message, receiver, free, nodes):
    net = start(program(message | {"at": nodes[0]}, receiver | {"at": nodes[1]}, free=free, **PING))
    [remote] = enabled(net)
    assert (remote.rule, remote.cells[0].agent.name, remote.packet.destination) == (
        "REMOTE",
        message["agent"],
        nodes[1],
    )


def test_otherwise_the_cell_on_the_greater_node_name_travels():
    [remote] = enabled(start(program(cell("Era w", at="a"), cell("Cancel w", at="b"), free="")))
    assert remote.packet.destination == "a"


def test_nothing_fires_while_the_message_is_in_flight_and_children_are_born_where_the_rule_fires():
    net = fire(start(ONE_HOP), "REMOTE")
    assert rules_enabled(net) == ["RECV"]
    assert [each.node for each in fire(fire(net, "RECV"), "STEP/rule").members()] == ["b"]


def test_packets_overtake_each_other():
    net = start(
        program(cell("Join x y result", at="b"), cell("Cancel x", at="a"), cell("Cancelled y", at="a"))
    )
    for _ in range(2):
        net = after(net, next(each for each in enabled(net) if each.rule == "REMOTE"))
    assert rules_enabled(net) == ["RECV", "RECV"]


def test_a_duplicate_is_dropped_even_after_its_cell_has_been_consumed():
    net = fault(fire(start(ONE_HOP, duplicates=1), "REMOTE"), "REMOTE/resend")
    assert network_faults(net) == []
    net = fire(fire(fire(net, "RECV", 0), "STEP/rule"), "RECV/duplicate")
    assert (net.packets, net.delivered, net.second_copies) == ({}, set(), ())


def test_a_message_follows_a_receiver_that_has_moved_under_its_next_seq():
    net = fault(fire(start(ONE_HOP, migrations=1), "REMOTE"), "MIGRATE", "Ask")
    net = fire(fire(net, "RECV"), "RECV/fenced")
    [forward] = enabled(net)
    assert (forward.rule, forward.packet.seq, forward.packet.destination) == ("REMOTE", 1, "a")
    assert list(net.epochs.values()) == [1]


@pytest.mark.parametrize("reduction", [True, False])
@pytest.mark.parametrize(
    ("faults", "safeguard", "cause"),
    [({"duplicates": 1}, "dedup", "REMOTE/resend"), ({"migrations": 1}, "fencing", "MIGRATE")],
)
def test_each_safeguard_is_needed_and_enough(faults, safeguard, cause, reduction):
    document = chain(1, "a")
    assert ainet.explore(document, reduction=reduction, **faults).verdict == "ok"
    assert ainet.explore(document, reduction=reduction, **{safeguard: False}).verdict == "ok"
    broken = ainet.explore(document, reduction=reduction, **faults, **{safeguard: False})
    assert broken.verdict == "violation"
    assert cause in [step.rule for step in broken.counterexample.steps]
    assert "came to life twice" in broken.counterexample.explanation[0]


def test_the_research_pipeline_keeps_its_outcomes_under_duplicates_and_migrations():
    path = EXAMPLES / "research-pipeline.json"
    calm, rough = ainet.explore(path), ainet.explore(path, duplicates=2, migrations=2)
    assert (rough.verdict, outcome_set(rough)) == ("ok", outcome_set(calm))
    assert rough.states > 10 * calm.states
