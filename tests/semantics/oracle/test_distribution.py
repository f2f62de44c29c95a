import pytest
from nets import EXAMPLES, after, beside, fire, outcome_set, rules_enabled, start

import ainet
from ainet.testing.build import call, case, cell, program, request, rule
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


def test_a_lost_packet_is_sent_again():
    net = fault(fire(start(ONE_HOP, losses=1), "REMOTE"), "REMOTE/lose")
    assert (rules_enabled(net), network_faults(net)) == (["REMOTE/retransmit"], [])
    assert rules_enabled(fire(net, "REMOTE/retransmit")) == ["RECV"]


def test_nothing_crosses_a_partition_until_it_heals():
    net = fire(fault(fire(start(ONE_HOP, partitions=1), "REMOTE"), "PARTITION"), "RECV/unreachable")
    assert rules_enabled(net) == ["HEAL"]
    assert rules_enabled(fire(net, "HEAL")) == ["REMOTE/retransmit"]


@pytest.mark.parametrize("reduction", [True, False])
@pytest.mark.parametrize("faults", ["losses", "partitions", "crashes"])
def test_retransmission_is_needed_and_enough(faults, reduction):
    options = {faults: 1, "reduction": reduction}
    assert outcome_set(ainet.explore(ONE_HOP, **options)) == outcome_set(ainet.explore(ONE_HOP))
    broken = ainet.explore(ONE_HOP, retransmission=False, **options)
    assert (broken.verdict, getattr(broken.faults, faults)) == ("stuck", 1)
    assert "is lost on its way to b, and nothing sends it again" in broken.counterexample.explanation[0]


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_crash_leaves_a_call_in_doubt_unless_it_is_idempotent(idempotent):
    declared = f"effect Pay {{ input Nat output Nat outcomes {{ 1 }} {'idempotent' * idempotent} }}"
    flow = "flow F { output o: Nat budget unbounded\n with retry(2) { Pay.call(1) } -> o }"
    loaded = ainet.loads(f"{declared}\n{flow}", name="f.flow")
    assert ainet.explore(loaded).verdict == "ok"
    result = ainet.explore(loaded, crashes=1)
    assert result.verdict == ("ok" if idempotent else "violation")
    assert idempotent or "main crashes" in " ".join(result.counterexample.explanation)


def test_one_crash_catches_any_calls_that_can_be_under_way_together():
    document = beside(chain(2), program(*call("x", 7), free="x")) | {
        "effects": {"call": {"outcomes": [{"ok": 1}]}}
    }
    reduced, full = (ainet.explore(document, crashes=1, reduction=each) for each in (True, False))
    assert outcome_set(reduced) == outcome_set(full)
    assert reduced.outcome_count == 4


def test_a_cell_that_an_amb_does_not_wait_for_stays_on_the_node_that_crashes():
    document = program(
        cell("Cancel quick", at="y"),
        cell("Effect slow", op="call", at="x"),
        cell("Amb quick slow first other", at="y"),
        cell("Era first"),
        *request("other", "a", 0),
        *(each | {"at": "x"} for each in call("b", 0)),
        free="a b",
        effects={"call": {"outcomes": [{"ok": 1}]}},
    )
    ends = [outcome.terms() for outcome in ainet.explore(document, crashes=1, keep_going=True).outcomes]
    assert dict.fromkeys("ab", 'Error("In doubt")') in ends
