"""`ain flow`, and the other commands on Flow v0.1."""

import json
from decimal import Decimal

import pytest
from nets import EXAMPLES

import ainet
from ainet import flows

FOLDER = EXAMPLES / "mailboxes"
TEXT, SPEC = FOLDER / "research.flow", FOLDER / "research-pipeline.json"
TWO, ENDLESS = FOLDER / "two-senders.flow", FOLDER / "endless-review.flow"


@pytest.fixture
def as_json(ain):
    def run(*arguments):
        status, output, _ = ain(*arguments, "--json")
        return status, json.loads(output, parse_float=Decimal)

    return run


@pytest.fixture
def changed(saved):
    def change(old, new, path=TEXT):
        text = path.read_text("utf-8")
        assert old in text
        return saved(text.replace(old, new, 1), f"changed{path.suffix}")

    return change


@pytest.fixture
def trace(tmp_path):
    flows.run_flow(TEXT, save_trace=tmp_path / "trace.json")
    return tmp_path / "trace.json"


def test_the_demo_takes_seven_steps_and_four_effects(as_json):
    status, demo = as_json("flow", "demo")
    assert (status, demo["steps"], demo["effects"], round(demo["usd"], 4)) == (0, 7, 4, Decimal("0.0003"))
    assert [each["tag"] for each in demo["outputs"]["writer.out"]] == ["final"]
    assert as_json("flow", "run", TEXT) == as_json("flow", "run", SPEC) == (0, demo)


def test_a_hundred_runs_are_the_same():
    program = ainet.load(TWO)
    first = flows.run_flow(program)
    assert all(flows.run_flow(program) == first for _ in range(99))
    assert first.state_hash != flows.run_flow(TEXT).state_hash


def test_a_trace_has_every_event_and_replays_with_either_form(as_json, trace):
    events = json.loads(trace.read_text())["events"]
    call, send = ["receive", "act", "effect"], ["receive", "act", "send"]
    assert [each["event"] for each in events] == [*call, *(call + send) * 3, "finish"]
    assert len({each["request_hash"] for each in events if each["event"] == "effect"}) == 4
    assert as_json("flow", "replay", SPEC, trace) == as_json("flow", "run", TEXT)


def test_a_replay_takes_its_responses_from_the_trace(saved, trace):
    lines = trace.read_text().splitlines()
    # From the last call on, but for its request, the writer's answer is another.
    forged = [*lines[:-6], *(line.replace("[mock-fast] Write", "Forged") for line in lines[-6:])]
    with pytest.raises(ainet.ReplayError, match=r"event 22 .*`state_hash` is"):
        flows.replay_flow(TEXT, saved("\n".join(forged)))


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("How do", "Why do", "event 1 "),
        ('critic(model: "mock-fast")', 'critic(model: "other")', "`request_hash` is"),
        ('critic(model: "mock-fast")', "critic(temperature: 1)", "`request_hash` is"),
        ("steps: 100", "steps: 3", '`event` is "receive" in the trace, but "error"'),
        ("steps: 100", "steps: 99", "`flow_hash`"),
    ],
)
def test_a_changed_flow_does_not_replay(as_json, changed, trace, old, new, difference):
    status, result = as_json("flow", "replay", changed(old, new), trace)
    assert (status, result["status"]) == (1, "diverged")
    assert result["explanation"][0].startswith("the trace is of another flow")
    assert difference in result["explanation"][0]


@pytest.mark.parametrize(
    ("old", "new", "status", "complaint"),
    [
        ('"request_hash":"', '"request_hash":"0', 1, "event 3 "),
        ('"state_hash":"', '"state_hash":"0', 1, "`state_hash` is"),
        ('"response":["A', '"response":["The', 1, "event 4 "),
        ('"response":', '"answer":', 1, "`response` is absent"),
        ('"writer.out":[{"tag":"final"', '"writer.out":[{"tag":"last"', 1, "`outputs` is"),
        ('"step":1,', '"step":true,', 1, "`step` is true"),
        ("\n]}", ",{}]}", 1, "already finished"),
        ("\n]}", "", 2, "E-JSON-01"),
        ('"events":[', '"events":[1,', 2, "E-FORMAT-03"),
        ('"version":1', '"version":2', 2, "E-VERSION-01"),
        ("ainet-flow-trace", "ainet-log", 2, "E-LOG-01"),
    ],
)
def test_a_damaged_trace_is_refused(ain, changed, trace, old, new, status, complaint):
    refused, output, errors = ain("flow", "replay", TEXT, changed(old, new, trace))
    assert (refused, output) == (status, "")
    assert complaint in errors


def test_no_shorter_trace_replays(saved, trace):
    whole = json.loads(trace.read_text())
    for length in range(len(whole["events"])):
        with pytest.raises(ainet.ReplayError, match="it ends where the run goes on"):
            flows.replay_flow(TEXT, saved(whole | {"events": whole["events"][:length]}))


@pytest.mark.parametrize(
    ("old", "enough", "too_little", "steps", "effects"),
    [
        ("steps: 100", "steps: 7", "steps: 6", 6, 4),
        ("usd: 0.10", "usd: 0.000293", "usd: 0.000292", 6, 3),
        ("tokens: 10_000", "tokens: 243", "tokens: 242", 6, 3),
    ],
)
def test_a_budget_is_kept_to_the_last_unit(as_json, changed, old, enough, too_little, steps, effects):
    path = changed(old, enough)
    assert (as_json("flow", "run", path)[0], as_json("explore", path)[1]["verdict"]) == (0, "ok")
    path = changed(old, too_little)
    status, run = as_json("flow", "run", path)
    assert (status, run["steps"], run["effects"], run["outputs"]) == (1, steps, effects, {})
    status, found = as_json("explore", path)
    assert (status, found["verdict"], found["schedule_dependent"]) == (1, "starved", None)
    assert run["failure"]["error"] == found["failures"][0]["error"] == "BudgetExceeded"


def test_a_cycle_ends_at_its_budget_or_the_default(as_json, changed):
    assert as_json("flow", "run", ENDLESS)[1]["steps"] == 20
    assert as_json("explore", ENDLESS)[1]["verdict"] == "starved"
    unlimited = changed("budget {", "// {", ENDLESS)
    assert as_json("flow", "run", unlimited)[1]["steps"] == 1_000
    status, run = as_json("flow", "run", unlimited, "--max-steps", 30)
    assert (status, run["status"]) == (3, "incomplete")


def test_a_broken_protocol_stops_a_run_at_its_edge_and_that_replays(ain, as_json, changed, tmp_path):
    path, trace = changed(": review", ": draft"), tmp_path / "failed.json"
    status, run = as_json("flow", "run", path, "--save-trace", trace)
    assert (status, run["steps"], run["failure"]["error"]) == (1, 5, "ProtocolViolation")
    assert [(each["code"], each["line"]) for each in run["diagnostics"]] == [("E-PROTOCOL", 10)]
    assert [each["event"] for each in json.loads(trace.read_text())["events"][-2:]] == ["error", "finish"]
    assert as_json("flow", "replay", path, trace) == (1, run)
    assert ain("explore", path)[0] == ain("check", path)[0] == 1


def test_explore_says_whether_the_schedule_matters(ain, as_json):
    status, found = as_json("explore", TWO, "--max-outcomes", 0)
    assert (status, found["verdict"], found["schedule_dependent"], found["outcomes"]) == (0, "ok", True, [])
    fixed, other = found["outputs"]
    assert fixed == as_json("flow", "run", TWO)[1]["outputs"] == {"writer.out": other["writer.out"][::-1]}
    assert "Another schedule would change the outputs." in ain("explore", TWO)[1]
    assert "No other schedule would change the outputs." in ain("explore", SPEC)[1]
    assert (ain("confluence", TWO)[0], ain("confluence", SPEC)[0]) == (1, 0)


@pytest.mark.parametrize(
    ("path", "expected"),
    [(TEXT, (3, "incomplete", None)), (TWO, (3, "incomplete", True)), (ENDLESS, (1, "starved", None))],
)
def test_a_search_cut_short_says_only_what_some_runs_show(as_json, path, expected):
    status, found = as_json("explore", path, "--max-states", 2)
    assert (status, found["verdict"], found["schedule_dependent"]) == expected


@pytest.mark.parametrize("path", [TEXT, SPEC])
def test_the_other_commands_take_a_flow(ain, as_json, tmp_path, path):
    status, report = as_json("check", path)
    assert (status, report["diagnostics"], report["deadlock"]) == (0, [], "proved")
    assert ain("render", path, "-o", tmp_path / "net.dot")[0] == 0
    assert ain("compile", path, "-o", tmp_path / "net.json")[0] == 0
    assert as_json("run", path, "--simulate") == as_json("run", tmp_path / "net.json", "--simulate")
    assert ain("flow", "compile", path)[1] == SPEC.read_text("utf-8")
    assert ain("flow", "run", tmp_path / "net.json")[0] == 2


def test_exit_statuses_tell_syntax_from_checks_from_warnings(ain, changed):
    for command in (["check"], ["explore"], ["flow", "run"], ["flow", "compile"]):
        assert ain(*command, changed("= writer", "writer"))[0] == 2
        assert ain(*command, changed("= writer", "= poet"))[0] == 1
        status, *printed = ain(*command, changed("= writer", "= writer  agent spare = critic"))
        assert (status, "warning[W-UNREACHABLE]" in "".join(printed)) == (0, True)


@pytest.mark.parametrize("command", [("run", "--save-trace"), ("compile", "-o")])
def test_the_source_is_never_overwritten(ain, saved, tmp_path, command):
    path = saved(TEXT.read_bytes(), "mine.flow")
    (tmp_path / "link").symlink_to(path)
    assert ain("flow", command[0], path, command[1], tmp_path / "link")[0] == 2
    assert path.read_bytes() == TEXT.read_bytes()
