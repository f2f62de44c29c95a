import json
import re

import pytest
from nets import EXAMPLES

import ainet
from ainet.testing import families
from ainet.testing.build import call, program

RETRY, STARVED = EXAMPLES / "retry-until-approved.json", EXAMPLES / "switch-then-join.json"


def test_the_report_names_its_bounds_and_each_property(ain):
    properties = "--require", "denied(judge) leads to ended", "--require", "sometimes succeeds(judge)"
    status, out, _ = ain("explore", RETRY, "--losses", 2, "--partitions", 1, *properties)
    assert (status, out.splitlines()[0]) == (
        0,
        "ok: no schedule and no answer leads to a fault (in a run, losses <= 2, partitions <= 1)",
    )
    assert "but only because `denied(judge)` never occurs\n  holds    sometimes succeeds(judge)" in out
    report = json.loads(ain("explore", RETRY, "--json", "--require", "sometimes denied(judge)")[1])
    assert (report["verdict"], report["properties"][0]["holds"], report["faults"]["crashes"]) == (
        "violation",
        False,
        0,
    )


def test_many_outcomes_are_shown_as_a_product(ain, saved):
    assert (
        "1,024 outcomes:\n  done     result = Tuple(ain.OneOf(Result(0), "
        in ain("explore", saved(families.fan_out(10)))[1]
    )
    report = json.loads(ain("explore", saved(families.fan_out(70)), "--json", "--max-outcomes", 2)[1])
    assert (report["outcome_count"], len(report["outcomes"]), report["outcomes_truncated"]) == (
        2**70,
        2,
        True,
    )


def test_a_checkpoint_is_gone_on_from_by_the_same_command(ain, tmp_path):
    command = "explore", EXAMPLES / "research-pipeline.json", "--checkpoint", tmp_path / "search"
    assert [ain(*command, *bound)[0] for bound in (["--max-states", 3], [])] == [3, 0]
    assert ain("explore", RETRY, "--checkpoint", tmp_path / "missing" / "search")[0] == 2


def test_random_runs_are_inconclusive_or_find_a_fault(ain):
    assert [ain("explore", path, "--random", 20)[0] for path in (RETRY, STARVED)] == [3, 1]


@pytest.mark.parametrize("arguments", [[STARVED], [RETRY, "--require", "terminates"]])
def test_a_counterexample_is_exported_as_itf(ain, tmp_path, arguments):
    report = json.loads(ain("explore", *arguments, "--json", "--itf", tmp_path / "t.itf.json")[1])
    trace = json.loads((tmp_path / "t.itf.json").read_bytes())
    states = trace["states"]
    assert [state["step"]["text"] for state in states[1:]] == [
        step["text"] for step in report["counterexample"]
    ]
    assert all(set(state) == {"#meta", *trace["vars"]} for state in states)
    for cells in (dict(state["cells"]["#map"]) for state in states):
        for name, cell in cells.items():
            for index, (far, port) in enumerate(wire["#tup"] for wire in cell["wires"]):
                assert not far or cells[far]["wires"][int(port["#bigint"])]["#tup"] == [
                    name,
                    {"#bigint": str(index)},
                ]
    assert trace.get("loop") == (None if report["loop_start"] is None else report["loop_start"] + 1)


def test_the_state_graph_is_exported_as_aut_and_a_users_text_stays_in_its_label(ain, saved, tmp_path):
    document = program(*call("result", 'a", 1)\n(0, "b'))
    assert ain("explore", saved(document), "--no-reduction", "--aut", tmp_path / "g.aut")[0] == 0
    head, *edges = (tmp_path / "g.aut").read_text("utf-8").splitlines()
    expected = ainet.explore(document, reduction=False)
    assert head == f"des (0, {len(edges)}, {expected.states})"
    assert len(edges) == expected.transitions
    found = [re.fullmatch(r'\((\d+), "[^"]+", (\d+)\)', edge).groups() for edge in edges]
    assert {int(state) for edge in found for state in edge} == set(range(expected.states))
    assert ain("explore", saved(document), "--max-states", 1, "--aut", tmp_path / "none.aut")[0] == 3
    assert not (tmp_path / "none.aut").exists()


def test_no_export_overwrites_a_checkpoint_or_follows_a_printed_result(ain, tmp_path):
    assert ain("explore", STARVED, "--checkpoint", tmp_path / "same", "--aut", tmp_path / "same")[0] == 2
    for option in ("--aut", "--itf"):
        status, out, _ = ain("explore", STARVED, "--json", option, tmp_path / "missing" / "file")
        assert (status, list(json.loads(out))) == (2, ["diagnostics"])
