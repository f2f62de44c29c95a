"""With workers, a result is the very same: its counts, its outcomes and its traces."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from nets import EXAMPLES, SPIN, beside, start
from searches import as_if_large, compiled, in_python

import ainet
from ainet.searching import relay
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, rule
from ainet.testing.strategies import crowds, placements, scoped_workflows, tangles, workflows
from ainet_semantics.explorer.reductions import Reductions
from ainet_semantics.explorer.search import model
from ainet_semantics.explorer.traces import follow

pytestmark = pytest.mark.usefixtures("small_batches")

BASIC = ["rounds", "persistent"]
IGNORES_ITS_ANSWER = program(
    *call("x", 0),
    cell("Sink x"),
    free="",
    agents=["Sink p"],
    rules=[rule("Sink", "Result", case()), rule("Sink", "Error", case())],
)
COMPILED = {
    "no edges": (families.fan_out(5), [], {}),
    "a deadlock and loops": (families.diners(5), [], {}),
    "loops": (families.diners(4, ordered=True), [], {}),
    "a budget": (families.workers(4), [], {}),
    "duplicates": (families.hops(6), [], {"duplicates": 2}),
    "no dedup": (families.hops(3), [], {"duplicates": 1, "dedup": False}),
    "rounds": (families.diners(6), ["rounds"], {}),
    "persistent sets": (families.diners(7, ordered=True), BASIC, {}),
    "choices that a loop puts off": (beside(SPIN, families.philosophers(4)), BASIC, {}),
    "the bound on states": (families.race(5), [], {"max_states": 7_777}),
}
IN_PYTHON = {
    "spend": (families.workers(3), {"reduction": False}),
    "balances": (families.workers(4), {"reduction": ["rounds", "budgets"]}),
    "a crash": (families.hops(2), {"reduction": False, "crashes": 1}),
    "a fault": (families.philosophers(3), {"reduction": False, "keep_going": True}),
    "the first fault": (families.diners(4), {"reduction": False}),
    "a fair loop": (families.diners(3, ordered=True), {"reduction": False, "require": "eventually ended"}),
    "a property": (families.fan_out(3), {"reduction": False, "require": "always count(fails(call)) <= 2"}),
    "a rule that leads to no new state": (
        beside(IGNORES_ITS_ANSWER, families.fan_out(1)),
        {"reduction": False},
    ),
    "a flow": (EXAMPLES / "flows/research.flow", {"reduction": BASIC}),
    "the bound on states": (families.race(4), {"reduction": False, "max_states": 555}),
}


def assert_spread_is_the_same(client, document, **options):
    alone, spread = ainet.explore(document, **options), ainet.explore(document, scheduler=client, **options)
    assert spread.workers == 2
    assert structs.replace(spread, workers=0) == alone
    return spread


@pytest.mark.parametrize("name", COMPILED)
def test_the_compiled_search(crew, name):
    document, reductions, options = COMPILED[name]
    spread = compiled(document, reductions, crew=crew, **options)
    assert spread == compiled(document, reductions, **options)
    assert (spread.search, crew.workers_used) == ("compiled", 2)
    if trace := spread.counterexample:
        list(follow(start(document, **options), [step.identity for step in trace.steps]))


@pytest.mark.parametrize("reductions", [[], ["rounds"]])
def test_no_index_of_a_report_is_out_of_range(crew, reductions):
    document = families.diners(3)
    assert compiled(document, reductions, crew=crew, is_compiled=False) == compiled(document, reductions)
    assert crew.workers_used


@pytest.mark.parametrize("name", IN_PYTHON)
def test_the_search_in_python(client, name):
    document, options = IN_PYTHON[name]
    assert_spread_is_the_same(client, document, engine="oracle", **options)


@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # a thread of Dask's does
def test_generated_nets(crew):
    programs = st.one_of(
        crowds(max_calls=3), workflows(max_parts=2), scoped_workflows(max_parts=2), tangles()
    )

    @settings(max_examples=settings().max_examples // 4)
    @given(
        programs.flatmap(lambda document: st.just(document) | placements(document)),
        st.sampled_from([[], BASIC, Reductions._fields]) | st.sets(st.sampled_from(Reductions._fields)),
        st.dictionaries(st.sampled_from(["duplicates", "migrations", "crashes"]), st.just(1), max_size=1),
        st.integers(0, 2),
    )
    def check(document, reductions, faults, is_wide):
        with as_if_large(is_wide=is_wide):
            for search, most in (in_python, 120), (compiled, 2_000):
                options = {"max_states": most, "max_cells": 40, **faults}
                assert search(document, reductions, crew=crew, **options) == search(
                    document, reductions, **options
                )

    check()
    assert crew.workers_used == 2


def test_the_workers_make_most_expansions_of_the_compiled_search(crew):
    followed, accept = [], relay.Relay.accept

    def counted(machine, report):
        accept(machine, report)
        notes, at = machine._kernel.notes, 0
        while at < len(notes):
            followed.append(bool(notes[at]))
            at += 3 + (notes[at + 2] >> 1)

    with mock.patch.object(relay.Relay, "accept", counted):
        found = compiled(families.fan_out(5), [], crew=crew)
    assert sum(followed) > 0.9 * found.states


def test_the_workers_find_most_keys_of_the_search_in_python(crew):
    with mock.patch.object(model, "state_key", wraps=model.state_key) as keys:
        found = in_python(families.fan_out(3), [], crew=crew)
    assert keys.call_count < found.states / 4


def test_the_first_fault_is_found_at_the_same_state(client):
    with mock.patch.object(relay, "LEAST_BATCH_BYTES", 2**12):
        found = assert_spread_is_the_same(client, families.diners(7), reduction=False)
    assert (found.verdict, found.search) == ("deadlock", "compiled")


def test_a_net_that_grows_past_its_bound_on_a_worker(crew):
    document, options = families.fibonacci(9), {"max_cells": 12}
    for search in (in_python, compiled):
        spread = search(document, [], crew=crew, **options)
        assert (spread.verdict, spread.cutoff) == ("incomplete", "a net grew past the bound of 12 cells")
        assert spread == search(document, [], **options)
    assert crew.workers_used


@pytest.mark.parametrize(("engine", "calls", "most"), [("fast", 6, 40_000), ("oracle", 3, 300)])
def test_a_checkpoint_passes_between_one_process_and_many(client, tmp_path, engine, calls, most):
    document, options = families.fan_out(calls), {"reduction": False, "engine": engine}
    expected, stored = ainet.explore(document, **options), {"checkpoint": tmp_path / "search", **options}
    first = ainet.explore(document, max_states=most, scheduler=client, **stored)
    ainet.explore(document, max_states=most + 50, **stored)
    last = ainet.explore(document, scheduler=client, **stored)
    assert (first.verdict, first.workers, last.workers) == ("incomplete", 2, 2)
    assert (last.verdict, last.states, last.outcomes) == ("ok", expected.states, expected.outcomes)


@pytest.mark.parametrize(
    "options",
    [
        {"max_outcomes": 3},
        {"require": ["always count(fails(call)) <= 4", "sometimes ended"], "keep_going": True},
    ],
)
def test_random_runs(client, options):
    assert_spread_is_the_same(client, families.fan_out(6), random=150, seed=3, **options)


def test_random_runs_stop_at_the_same_fault(client):
    options = {"random": 150, "seed": 3, "require": "always count(fails(call)) <= 5"}
    spread = ainet.explore(families.fan_out(6), scheduler=client, **options)
    assert (spread.verdict, spread.workers > 0) == ("violation", True)
    assert structs.replace(spread, workers=0) == ainet.explore(families.fan_out(6), **options)


def test_a_deeply_nested_value_reaches_the_workers(client):
    value = 1
    for _ in range(240):
        value = [value]
    found = ainet.explore(program(cell("Result result", value=value)), random=4, scheduler=client)
    assert (found.outcome_count, found.workers) == (1, 2)


def test_random_runs_with_a_fault_of_the_network(client):
    options = {"random": 50, "duplicates": 1, "dedup": False, "keep_going": True}
    assert assert_spread_is_the_same(client, families.hops(3), **options).verdict == "violation"
