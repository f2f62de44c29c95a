"""Bounds on memory, checkpoints and random runs."""

import shutil
from pathlib import Path

import pytest
from nets import EXAMPLES, outcome_set, start

import ainet
from ainet.testing import families
from ainet.testing.build import cell, program
from ainet_semantics.explorer.search.model import NetModel
from ainet_semantics.explorer.traces import follow

STORED = Path(__file__).parent / "stored"
SEARCHES = {
    "unreduced": (families.race(2), {"reduction": False}, 30),
    "guesses": (families.race(6), {}, 10),
    "loops": (families.diners(4, ordered=True), {}, 12),
    "balances": (families.workers(3), {}, 40),
    "flow": (EXAMPLES / "flows/research.flow", {"require": "starts(Search) leads to ended"}, 20),
    "fault": (EXAMPLES / "forgotten-failure.json", {"keep_going": True}, 5),
    "compiled": (families.race(5), {"reduction": False}, 40_000),
    "compiled loops": (families.diners(6), {"reduction": False, "keep_going": True}, 9_000),
    "compiled rounds": (families.philosophers(22, ordered=True), {}, 2_000),
}


def stop_at(states):
    def progress(so_far):
        if so_far.states >= states:
            raise ainet.Cutoff("it was interrupted")

    return progress


def essence(result):
    return (
        result.verdict,
        result.states,
        outcome_set(result),
        result.spend and (result.spend.least, result.spend.greatest),
        result.properties,
        result.unfired_rules,
    )


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_that_is_stopped_again_and_again_ends_as_one_that_is_not(name, tmp_path):
    document, options, step = SEARCHES[name]
    expected, path = ainet.explore(document, **options), tmp_path / "search"
    for turn in range(1, 40):
        bound = (
            {"max_states": turn * step} if name.startswith("compiled") else {"progress": stop_at(turn * step)}
        )
        result = ainet.explore(document, checkpoint=path, **bound, **options)
        if result.complete:
            break
    assert turn > 1
    assert essence(result) == essence(expected)
    assert (result.search == "compiled") == name.startswith("compiled")


def test_what_a_checkpoint_has_is_not_expanded_again(tmp_path, monkeypatch):
    options = {"reduction": False, "engine": "oracle", "checkpoint": tmp_path / "search"}
    ainet.explore(families.fan_out(3), max_states=500, **options)
    expanded, successors = [], NetModel.successors
    monkeypatch.setattr(
        NetModel, "successors", lambda *given, **more: expanded.append(1) or successors(*given, **more)
    )
    result = ainet.explore(families.fan_out(3), **options)
    assert (result.verdict, len(expanded) < result.states - 300) == ("ok", True)


def test_a_checkpoint_of_version_1_still_opens(tmp_path):
    path = shutil.copy(STORED / "race-1.checkpoint", tmp_path)
    result = ainet.explore(families.race(2), reduction=False, checkpoint=path, max_states=1)
    assert (result.verdict, result.states) == ("incomplete", 30)
    assert essence(ainet.explore(families.race(2), reduction=False, checkpoint=path)) == essence(
        ainet.explore(families.race(2), reduction=False)
    )


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        (lambda data: b"my notes", {}, "not the checkpoint"),
        (lambda data: data[:-9], {}, "damaged"),
        (lambda data: data.replace(b" 1 ", b" 2 ", 1), {}, "version"),
        (lambda data: data, {"crashes": 1}, "other faults"),
    ],
)
def test_a_file_that_will_not_do_is_refused_and_left_alone(change, options, said, tmp_path):
    path = tmp_path / "search"
    ainet.explore(families.race(3), checkpoint=path, max_states=5)
    path.write_bytes(data := change(path.read_bytes()))
    with pytest.raises(ainet.InputError, match=said):
        ainet.explore(families.race(3), checkpoint=path, **options)
    assert path.read_bytes() == data


@pytest.mark.parametrize("engine", ["fast", "oracle"])
def test_the_memory_cap_ends_a_search(engine):
    result = ainet.explore(families.fan_out(12), reduction=False, engine=engine, max_memory=12)
    assert (result.verdict, result.cutoff) == (
        "incomplete",
        "the search reached its bound of 12 MB of memory",
    )


def test_random_runs_never_say_ok_and_depend_only_on_their_seed():
    one, again, other = (ainet.explore(families.fan_out(8), random=20, seed=seed) for seed in (1, 1, 2))
    assert (one.verdict, one.complete, one.search) == ("incomplete", False, "random")
    assert one == again != other
    assert (
        ainet.explore(program(cell("Cancel result")), random=5, require="eventually ended").verdict
        == "incomplete"
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_trace_of_a_random_run_is_shrunk(seed):
    document = families.checked_fan_out(30)
    document["rules"] = [each for each in document["rules"] if each["right"]["agent"] != "Error"]
    result = ainet.explore(document, random=50, seed=seed, duplicates=3, migrations=3)
    rules = [step.rule for step in result.counterexample.steps]
    assert (result.verdict, rules.count("EFF-FAIL"), rules.count("MIGRATE")) == ("stuck", 1, 0)
    list(follow(start(document), [step.identity for step in result.counterexample.steps]))


def test_random_runs_meet_faults_of_the_network_and_check_properties():
    assert ainet.explore(families.hops(3), random=50, duplicates=1, dedup=False).verdict == "violation"
    document = families.fan_out(30)
    result = ainet.explore(
        document, random=50, require=["always count(fails(call)) <= 2", "sometimes ended"], keep_going=True
    )
    assert [each.holds for each in result.properties] == [False, True]
    assert len(result.counterexample.steps) == 6


def test_a_bound_below_what_a_checkpoint_has_still_ends_the_search(tmp_path):
    options = {"reduction": False, "checkpoint": tmp_path / "search"}
    first, second = (
        ainet.explore(families.fan_out(6), max_states=most, **options) for most in (60_000, 20_000)
    )
    assert (second.verdict, second.states) == ("incomplete", first.states)
