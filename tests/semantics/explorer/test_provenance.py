"""The causal past of an output is a run that rebuilds it, and holds nothing else."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nets import EXAMPLES

import ainet
from ainet.testing import strategies
from ainet.testing.build import call, case, cell, program, request, rule
from ainet.testing.families import fan_out
from ainet_semantics.explorer.traces import follow
from ainet_semantics.ir.terms import read_back
from ainet_semantics.oracle.net import World, initial_net
from ainet_semantics.oracle.schedule import Script
from ainet_semantics.oracle.snapshot import snapshot


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("why") / "log"


def pasts(document, log, seed=0):
    """Of each free port. Each is first checked to be a run of the oracle that rebuilds its value."""
    loaded = ainet.load(document)
    run = ainet.run(loaded, engine="oracle", simulate=True, seed=seed, max_steps=300, log=log)
    found = {port: ainet.why(log, port, program=loaded) for port in run.net.free}
    for port, past in found.items():
        net = initial_net(World(loaded, Script(run.entries).answers))
        list(follow(net, past.steps))
        assert without_holes(read_back(snapshot(net), None)[port]) == without_holes(past.value)
        assert run.status == "incomplete" or past.value == run.terms()[port]
        assert reached(past) == set(range(len(past.causes)))
    return found


def without_holes(term):
    return re.sub(r"\?[\w.]*", "?", term)


def reached(past):
    found = set(past.after)
    for number in reversed(range(len(past.causes))):
        found.update(past.causes[number].after if number in found else ())
    return found


def inputs(past):
    return sorted(each.input for each in past.calls)


def on_a_budget(prices, limit, outcomes):
    """A call on each port, whose input is its price."""
    ports = [f"r{index}" for index in range(len(prices))]
    effects = {"call": {"outcomes": outcomes, "cost": {"usd": {"var": "input"}}}}
    cells = [each for port, price in zip(ports, prices, strict=True) for each in call(port, price)]
    document = program(*cells, free=" ".join(ports), effects=effects)
    document["net"]["budget"] = {"usd": limit}
    return document


@settings(max_examples=settings().max_examples // 2)
@given(
    strategies.programs() | strategies.tangles() | strategies.crowds() | strategies.scoped_workflows(),
    st.integers(0, 99),
)
def test_a_causal_past_is_a_run_that_rebuilds_its_output(log, document, seed):
    pasts(document, log, seed)


@settings(max_examples=settings().max_examples // 10)
@given(strategies.flows(), st.integers(0, 99))
def test_so_is_that_of_a_flow(log, source, seed):
    pasts(ainet.loads(source, name="f.flow"), log, seed)


@given(st.lists(st.integers(0, 4), min_size=2, max_size=7), st.integers(2, 8), st.integers(0, 99))
def test_so_is_that_of_a_call_on_a_tight_budget(log, prices, limit, seed):
    document = on_a_budget(prices, limit, [{"ok": 1}, {"error": "down"}, {"error": "busy"}])
    for port, past in pasts(document, log, seed).items():
        if "Denied" not in past.value:
            assert inputs(past) == [prices[int(port[1:])]]
        assert 0 not in inputs(past) or "Denied" not in past.value


def test_a_reservation_that_caused_a_denial_is_released_before_a_later_call(log):
    document = on_a_budget([2, 2], 3, [{"error": "down"}])
    later = [cell("Barrier r1 ready denied cap"), cell("Effect ready", op="call"), *request("cap", "last", 3)]
    document["net"]["cells"] += [*later, cell("Era denied")]
    document["net"]["free"] = ["r0", "last"]
    kinds = [[cause.kind for cause in pasts(document, log, seed)["last"].causes] for seed in range(100)]
    assert ["admission", "call", "call"] in map(sorted, kinds)


def test_a_denial_follows_from_the_call_that_took_the_money(log):
    found = pasts(on_a_budget([2, 3], 4, [{"ok": 1}]), log).values()
    [denied] = [past for past in found if "Denied" in past.value]
    took, denial = denied.causes
    assert (denial.entry.verdict, denial.after) == ("denied", (0,))
    assert took.text.startswith(f"call({5 - denial.input})")


def test_the_loser_of_a_race_is_no_cause(log):
    winners = set()
    for seed in range(8):
        answer, choice = pasts(EXAMPLES / "hedged-request.json", log, seed)["answer"].causes
        assert answer.entry.op == ["small_model", "large_model"][choice.entry.winner]
        winners.add(choice.entry.winner)
    assert winners == {0, 1}


def test_a_rule_that_only_links_wires_brings_in_the_call_that_steered_it(log):
    switch = rule(
        "Switch from to",
        "r:Result",
        case(links=["from to"], when={"var": "r.value"}),
        case(links=["from to"]),
    )
    document = program(
        *call("flag", True),
        *call("value", 1),
        *call("unrelated", 2),
        cell("Switch flag value result"),
        free="result unrelated",
        agents=["Switch p from to"],
        rules=[switch],
        effects={"call": {"outcomes": [{"ok": {"var": "input"}}]}},
    )
    past = pasts(document, log)["result"]
    assert sorted(cause.text for cause in past.causes) == [
        "Switch >< Result(true): `r.value` holds",
        "call(1) answers 1",
        "call(true) answers true",
    ]


def test_many_calls_after_many_others_take_few_edges(log):
    size = 40
    document = fan_out(size)
    gates = " ".join(f"{stem}{index}" for stem in ("in", "cap") for index in range(size + 1))
    document["net"]["cells"] += [
        cell(f"Barrier {gates.replace(f'in{size}', 'result')}"),
        cell(f"Era cap{size}"),
    ]
    for index in range(size):
        document["net"]["cells"] += [
            cell(f"Effect in{index}", op="call"),
            *request(f"cap{index}", f"s{index}", -1),
        ]
    document["net"]["cells"].append(cell(f"Join {' '.join(f's{index}' for index in range(size))} all"))
    document["net"] |= {"free": ["all"], "outputs": ["all"]}
    past = pasts(document, log)["all"]
    assert len(past.calls) == 2 * size
    assert sum(len(cause.after) for cause in past.causes) < 6 * size
