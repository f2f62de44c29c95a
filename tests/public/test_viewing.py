"""What `ain trace view` and `ain trace export` write. tests/browser looks at the pages."""

import json
import os
import stat
from collections import defaultdict
from itertools import pairwise

import pytest
import viewed
from nets import EXAMPLES, ROOT
from viewed import data_of

import ainet
from ainet.provenance import open_log
from ainet.viewing.logs import Replay
from ainet_semantics.oracle.schedule import log_entry
from ainet_semantics.oracle.snapshot import snapshot

HEDGED = EXAMPLES / "hedged-request.json"


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def step_texts(data, run=0):
    return [data["texts"][step[1]] for step in data["runs"][run]["steps"]]


def ends_of_calls(data):
    return [data["texts"][call[3]] for call in data["runs"][0]["calls"]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "program",
    [HEDGED, EXAMPLES / "flows/research.flow", ROOT / "tests/cases/pipeline-on-three-nodes.json"],
    ids=lambda path: path.name,
)
def test_the_steps_shown_are_the_logged_run_with_its_calls_in_order(tmp_path, program, seed):
    run = ainet.run(program, simulate=True, seed=seed, log=tmp_path / "log.json", engine="oracle")
    loaded, logged, _ = open_log(tmp_path / "log.json", program)
    replay = Replay(loaded, logged, logged.interactions, None)
    steps = list(replay.transitions())
    calls = [each for each in map(log_entry, steps) if isinstance(each, ainet.Call)]
    assert calls == [each for each in run.entries if isinstance(each, ainet.Call)]
    assert sum(step.label == "STEP" for step in steps) == run.interactions
    assert ainet.Outcome(snapshot(replay.net), run.status).terms() == run.terms()


def test_a_real_run_shows_its_calls_spend_and_causes(ain, tmp_path, page):
    _, log = viewed.real_run(tmp_path)
    assert ain("trace", "view", log, "-o", page)[:2] == (0, f"done: wrote {page}\n")
    data = data_of(page)
    [run] = data["runs"]
    assert [text[:6] for text in step_texts(data) if "answers" in text] == ["Ask(1)", "Ask(2)", "Ask(3)"]
    assert sorted(data["texts"][call[2]] for call in run["calls"]) == ["middling", "quick", "slow"]
    assert [(meter["limit"][1], meter["points"][-1][2]) for meter in run["meters"]] == [("$0.05", "$0.03")]
    causes = [data["texts"][text] for _, text, _ in run["outputs"][0]["causes"]]
    assert sorted(causes) == sorted(cause.text for cause in ainet.why(log, "total").causes)


def test_an_unfinished_run_has_open_calls(tmp_path, page):
    _, log = viewed.real_run(tmp_path, handlers={"Ask": ainet.Human()})
    assert ainet.view(log, page) == "incomplete"
    assert ends_of_calls(data_of(page)) == ["open"] * 3


def test_a_run_whose_source_is_gone_keeps_its_line_numbers(tmp_path, page):
    program, log = viewed.real_run(tmp_path)
    program.unlink()
    ainet.view(log, page)
    data = data_of(page)
    assert data["files"] == [{"name": "three.flow", "lines": {}}]
    assert {5, 6, 7} <= {line for _, line in data["places"]}


def test_an_encrypted_log_needs_its_key(ain, tmp_path, page, monkeypatch):
    monkeypatch.setenv("AINET_LOG_KEY", "open sesame")
    _, log = viewed.real_run(tmp_path)
    assert ainet.view(log, page) == "done"
    monkeypatch.delenv("AINET_LOG_KEY")
    status, _, error = ain("trace", "view", log, "-o", page)
    assert (status, "AINET_LOG_KEY" in error) == (2, True)


def test_a_counterexample_is_that_of_explore(ain, page):
    program = EXAMPLES / "lock-order.json"
    assert ain("trace", "view", program, "-o", page)[1].startswith("deadlock")
    trace, data = ainet.explore(program).counterexample, data_of(page)
    assert step_texts(data) == [step.text for step in trace.steps]
    assert data["runs"][0]["explanation"] == list(trace.explanation)
    assert data["runs"][0]["faulty"]


def test_properties_and_faults_reach_the_search(ain, page):
    required = "always count(performed(large_model)) <= 0"
    assert ain("trace", "view", HEDGED, "--require", required, "-o", page)[1].startswith("violation")
    assert [(each["verdict"], each["run"]) for each in data_of(page)["summary"]["properties"]] == [
        ("fails", 0)
    ]
    spread = ROOT / "tests/cases/pipeline-on-three-nodes.json"
    ain("trace", "view", spread, "--duplicates", 1, "--no-dedup", "-o", page)
    assert any("again" in text for text in step_texts(data_of(page)))


def test_an_exploration_has_a_way_to_each_outcome_and_the_dearest_run(page):
    program = EXAMPLES / "patterns/04-race.flow"
    assert ainet.view(program, page) == "ok"
    data = data_of(page)
    summary, runs = data["summary"], data["runs"]
    assert runs[summary["dearest"]]["cost"].startswith(f"${ainet.explore(program).spend.greatest['usd']},")
    assert len(summary["outcomes"]) == 3
    for outcome in summary["outcomes"]:
        assert [f"{each['name']} = {each['value']}" for each in runs[outcome["run"]]["outputs"]] == outcome[
            "terms"
        ]


def test_a_page_grows_linearly(tmp_path, page):
    sizes = []
    for calls in (1, 201, 401):
        program, log = viewed.simulated(tmp_path, viewed.chain_of_calls(calls))
        ainet.view(log, page, program=program)
        sizes.append(page.stat().st_size)
    assert sizes[2] - sizes[1] < 1.15 * (sizes[1] - sizes[0]) < 200_000


def test_a_long_run_is_cut_short_and_says_so(tmp_path, page):
    program, log = viewed.simulated(tmp_path, viewed.chain_of_calls(50))
    assert ainet.view(log, page, program=program, max_steps=30) == "done"
    [run] = data_of(page)["runs"]
    assert (len(run["steps"]), len(run["deltas"])) == (30, 31)
    assert "Only the first 30 steps" in run["notes"][0]


@pytest.mark.parametrize("command", ["view", "export"])
def test_no_output_overwrites_the_program_or_the_log(ain, tmp_path, command):
    source, folder = viewed.real_run(tmp_path)
    source.write_text(viewed.FAN_OUT.replace("(3)", "(4)"))
    program, log = viewed.simulated(tmp_path, viewed.echo("a"))
    os.link(folder / "journal.db", tmp_path / "alias")
    before = [path.read_bytes() for path in (source, program, log, folder / "journal.db")]
    for output in (source, folder / "journal.db", folder / "new.html", tmp_path / "alias"):
        assert ain("trace", command, folder, "-o", output)[0] == 2
    for output in (program, log):
        assert ain("trace", command, log, "--program", program, "-o", output)[0] == 2
    assert ain("trace", "view", program, "-o", program)[0] == 2
    assert before == [path.read_bytes() for path in (source, program, log, folder / "journal.db")]


@pytest.mark.parametrize("write", [ainet.view, ainet.export_timeline])
def test_an_output_is_as_private_as_its_log(tmp_path, page, write):
    _, folder = viewed.real_run(tmp_path)
    program, log = viewed.simulated(tmp_path, viewed.echo("a"))
    for subject, options, mode, expected in [
        (folder, {}, 0o700, 0o600),
        (log, {"program": program}, 0o640, 0o600),
        (log, {"program": program}, 0o644, 0o644),
    ]:
        page.touch()
        page.chmod(0o644)
        subject.chmod(mode)
        write(subject, page, **options)
        assert stat.S_IMODE(page.stat().st_mode) == expected


def test_mistakes_are_named(ain, tmp_path, page):
    program, log = viewed.simulated(tmp_path, viewed.echo("a"))
    for arguments, expected, words in [
        ([log], 2, "--program FILE"),
        ([log, "--program", program, "--crashes", 1], 2, "this is a log"),
        ([log, "--program", HEDGED], 1, "replay failed"),
        ([program, "--program", program], 2, "not an Ainet log"),
        ([tmp_path / "absent.flow"], 2, "cannot read"),
    ]:
        status, _, error = ain("trace", "view", *arguments, "-o", page)
        assert (status, words in error, page.exists()) == (expected, True, False)
    assert "cannot write" in ain("trace", "view", program, "-o", tmp_path / "absent/page.html")[2]


def test_exported_calls_agree_with_the_ledger_and_never_overlap_in_a_thread(ain, tmp_path):
    _, log = viewed.real_run(tmp_path, viewed.ONE_AGENT)
    assert ain("trace", "export", log, "-o", tmp_path / "out.json")[0] == 0
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    rows = ainet.ledger(log)
    assert {(each["args"]["job"], each["args"]["usd"]) for each in slices} == {
        (row["job_id"], float(row["usd"])) for row in rows
    }
    threads = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert sorted(threads[each["tid"]] for each in slices) == ["total", "total (2)", "total (3)"]
    assert [event["args"]["spent"] for event in events if event["name"] == "usd"][-1] == 0.03


def test_calls_in_turn_share_a_thread(tmp_path):
    program, log = viewed.simulated(tmp_path, viewed.chain_of_calls(5))
    ainet.export_timeline(log, tmp_path / "out.json", program=program)
    threads = defaultdict(list)
    for event in json.loads((tmp_path / "out.json").read_text())["traceEvents"]:
        if event["ph"] == "X":
            threads[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    [slices] = threads.values()
    assert len(slices) == 5
    assert all(start < stop <= later for (start, stop), (later, _) in pairwise(slices))
