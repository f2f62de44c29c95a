"""A net that is dealt out to sites does only what the oracle allows."""

import msgspec
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from loopback import Loopback
from nets import EXAMPLES, net_key

import ainet
from ainet.testing import strategies
from ainet.testing.build import cell, program
from ainet.testing.differential import EAGER
from ainet_impl.cluster.sites.site import Site
from ainet_semantics import running as oracle
from ainet_semantics.files import json_text
from ainet_semantics.ir.log import Log

seeds = st.integers(0, 999)
placed_programs = (
    strategies.arbitrary_programs()
    | strategies.tangles()
    | strategies.combinator_nets()
    | strategies.calculations()
    | strategies.workflows()
    | strategies.scoped_workflows(max_parts=2)
).flatmap(strategies.placements)


def log_of(run):
    return Log("", run.status, run.interactions, tuple(run.entries))


def check_allowed(loaded, loopback, run):
    expected = oracle.run(loaded, log=log_of(run))
    assert (run.status, run.interactions) == (expected.status, expected.interactions)
    assert net_key(run.net) == net_key(expected.net)
    trace = {"format": "ainet-trace", "version": 1, "status": run.status, "steps": loopback.hub.steps()}
    trace |= {"interactions": run.interactions}
    validation = ainet.validate(
        loaded, json_text.parse(json_text.Source("", json_text.encode(trace).decode()))
    )
    assert validation.verdict == "valid", validation


@settings(max_examples=settings.default.max_examples * 2)
@given(placed_programs, seeds)
def test_the_oracle_replays_the_log_and_accepts_the_trace(document, seed):
    loaded = ainet.load(document)
    loopback = Loopback(loaded, seed)
    run = loopback.run()
    assume(run.status != "incomplete")
    check_allowed(loaded, loopback, run)


@pytest.mark.parametrize("threads", [1, 3])
@given(placed_programs, seeds)
def test_a_site_sends_the_same_again_however_it_reduces(threads, document, seed):
    loaded = ainet.load(document)
    loopback = Loopback(loaded, seed)
    loopback.run()
    for address, turns in loopback.turns.items():
        again = Site(loaded, int(address), warm_up=1, max_steps=300, threads=threads, tuning=EAGER)
        again.native.compile(loopback.sites[address].native.agents_met())
        for packets, sent in turns:
            list(again.take(packets))
            assert msgspec.json.encode(dict(again.outbox), order="sorted") == sent
            again.outbox.clear()


@given(placed_programs, seeds)
def test_sites_replay_a_log_of_the_oracle(document, seed):
    loaded = ainet.load(document)
    expected = oracle.run(loaded, seed=seed, max_steps=200)
    assume(expected.status != "incomplete")
    run = Loopback(loaded, seed, log=log_of(expected), is_traced=False).run()
    assert (run.status, run.interactions) == (expected.status, expected.interactions)
    assert net_key(run.net) == net_key(expected.net)


@pytest.mark.parametrize("seed", range(20))
def test_a_waiter_hears_when_the_one_that_it_faces_has_gone(seed):
    loaded = ainet.load(
        program(
            cell("Select x shared first c1 c2", at="a"),
            cell("Result x", at="a", value=1),
            cell("Amb shared later second third", at="b"),
            free="first c1 c2 later second third",
        )
    )
    loopback = Loopback(loaded, seed)
    run = loopback.run()
    assert run.terms()["second"] == "Era"
    check_allowed(loaded, loopback, run)


def test_cells_cross_only_where_the_program_places_them_apart():
    loaded = ainet.load(EXAMPLES / "research-pipeline.json")
    loopback = Loopback(loaded, 1)
    run = loopback.run()
    check_allowed(loaded, loopback, run)
    arrivals = [step["node"] for step in loopback.hub.steps() if step.get("rule") == "RECV"]
    assert set(arrivals) == set(loaded.nodes)
