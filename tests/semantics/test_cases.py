"""Every net in tests/cases, and every example."""

import pytest
from nets import EXAMPLES, ROOT, net_key, outcome_set, parse

import ainet

CASES = sorted(path for path in (ROOT / "tests/cases").glob("*.json") if ".expected" not in path.suffixes)
NETS = [*CASES, *sorted(EXAMPLES.glob("*.json"))]


def pinned(key):
    found = []
    for path in CASES:
        expected = path.with_suffix(".expected.json")
        if expected.exists() and key in (answers := parse(expected.read_bytes())):
            found.append(pytest.param(path, answers[key], id=path.stem))
    return pytest.mark.parametrize(("path", "expected"), found)


each_net = pytest.mark.parametrize("path", NETS, ids=lambda path: path.stem)


@pinned("verdict")
def test_verdict(path, expected):
    assert ainet.explore(path, keep_going=True).verdict == expected


@pinned("outcomes")
def test_outcomes(path, expected):
    found = outcome_set(ainet.explore(path, keep_going=True))
    assert found == {(outcome["status"], net_key(outcome["net"])) for outcome in expected}


@pinned("states")
def test_state_count(path, expected):
    assert ainet.explore(path, keep_going=True, reduction=False).states == expected


@pinned("interactions")
def test_interaction_count(path, expected):
    counts = {ainet.run(path, engine="oracle", simulate=True, seed=seed).interactions for seed in range(5)}
    assert counts == {expected}


@pinned("confluence")
def test_confluence(path, expected):
    assert ainet.confluence(path).verdict == expected


@each_net
def test_the_full_search_agrees_or_is_incomplete(path):
    reduced = ainet.explore(path, keep_going=True)
    full = ainet.explore(path, keep_going=True, reduction=False, max_states=1_000)
    assert reduced.complete
    assert outcome_set(full) <= outcome_set(reduced)
    if full.complete:
        assert (full.verdict, outcome_set(full)) == (reduced.verdict, outcome_set(reduced))


@each_net
def test_other_nodes_change_no_outcome(path):
    document = parse(path.read_bytes())
    for index, cell in enumerate(document["net"].get("cells", ())):
        cell["at"] = "xyz"[index % 3]
    placed, plain = (ainet.explore(each, keep_going=True) for each in (document, path))
    assert (placed.verdict, outcome_set(placed)) == (plain.verdict, outcome_set(plain))


@each_net
def test_runs_end_in_explored_outcomes_and_replay(path, tmp_path):
    exploration = ainet.explore(path, keep_going=True)
    for seed in range(4):
        run = ainet.run(
            path, engine="oracle", simulate=True, seed=seed, max_steps=5_000, log=tmp_path / "log"
        )
        again = ainet.replay(path, tmp_path / "log", engine="oracle", seed=seed + 100)
        assert (again.status, again.interactions) == (run.status, run.interactions)
        if run.status != "incomplete":
            assert (run.status, net_key(run.net)) in outcome_set(exploration)
            assert net_key(again.net) == net_key(run.net)
