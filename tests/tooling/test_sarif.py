"""The SARIF of `check` and `explore`, as another's reader sees it."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from nets import EXAMPLES, ROOT
from sarif_pydantic import Sarif

from ainet import checking
from ainet.cli.sarif.messages import message, rules
from ainet.codes import VERDICTS, catalogue


@pytest.fixture
def sarif(ain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status, text, _ = ain(*arguments, "--sarif", "-")
        [read] = Sarif.model_validate_json(text).runs
        [run] = json.loads(text)["runs"]
        for result in read.results:
            assert read.tool.driver.rules[result.rule_index].id == result.rule_id
            assert result.locations[0].physical_location.region.start_line >= 1
        return status, run

    return run


def source_at(location):
    physical = location["physicalLocation"]
    region, file = physical["region"], unquote(physical["artifactLocation"]["uri"]).removeprefix("file://")
    line = Path(file).read_text("utf-8").split("\n")[region["startLine"] - 1]
    return line[region["startColumn"] - 1 : region["endColumn"] - 1]


def steps(result):
    return [each["location"] for each in result["codeFlows"][0]["threadFlows"][0]["locations"]]


def test_a_sound_program_has_no_result(sarif):
    for command in ("check", "explore"):
        status, run = sarif(command, EXAMPLES / "core/multiply.ain")
        assert (status, run["results"], run["invocations"][0]["executionSuccessful"]) == (0, [], True)


@pytest.mark.parametrize("command", ["check", "explore"])
def test_a_diagnostic_has_its_place_in_code_points(sarif, saved, command):
    status, run = sarif(command, saved('net { "\U0001f600" ++ missing(1) }', "c: \u00e9#%.ain"))
    [location] = run["results"][0]["locations"]
    assert (status, run["columnKind"], source_at(location)) == (1, "unicodeCodePoints", "missing")
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "c%3A%20%C3%A9%23%25.ain"


def test_a_uri_starts_at_the_top_of_the_repository(sarif, tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    Path("a.ain").write_text("net {")
    [location] = sarif("check", "a.ain")[1]["results"][0]["locations"]
    assert location["physicalLocation"]["artifactLocation"]["uri"] == "inner/a.ain"


@pytest.mark.parametrize(("file", "code"), [("missing.ain", "E-FILE-01"), ("a.json", "E-JSON-01")])
def test_an_input_error_is_a_result_of_a_failed_invocation(sarif, saved, file, code):
    saved("{", "a.json")
    status, run = sarif("check", file)
    assert (status, run["results"][0]["ruleId"], run["invocations"][0]["executionSuccessful"]) == (
        2,
        code,
        False,
    )


@pytest.mark.parametrize("more", [[], ["--aut", "graph.aut"], ["--random", 1, "--max-states", 1000]])
def test_incomplete_never_looks_clean(sarif, more):
    status, run = sarif("explore", EXAMPLES / "research-pipeline.json", "--max-states", 2, *more)
    assert (status, run["results"][0]["ruleId"]) == (3, "incomplete")
    assert not run["invocations"][0]["executionSuccessful"]


def test_a_counterexample_is_a_code_flow_through_the_source(sarif, monkeypatch):
    monkeypatch.chdir(ROOT)
    [result] = sarif("explore", "examples/field-bugs/pays-twice.flow")[1]["results"]
    assert (result["ruleId"], source_at(result["locations"][0])) == ("violation", "Pay.call(100)")
    payments = [each for each in steps(result) if each["message"]["text"].startswith("EFF-REQ: Pay(")]
    assert [source_at(each) for each in payments] == ["Pay.call(100)"] * 2


@pytest.mark.parametrize("command", ["check", "explore"])
def test_a_deadlock_has_a_code_flow(sarif, command):
    status, run = sarif(command, EXAMPLES / "lock-order.json")
    assert status == 1
    assert "wait" in steps(run["results"][0])[-1]["message"]["text"]


def test_each_property_that_fails_is_a_result_where_it_is_stated(sarif, saved):
    text = """effect E { input Nat  output Nat }
    property quiet { never starts(E) }
    property denial { sometimes denied(E) }
    net budget unbounded { E.call(1) }"""
    results = sarif("explore", saved(text, "a.ain"), "--keep-going")[1]["results"]
    lines = [each["locations"][0]["physicalLocation"]["region"]["startLine"] for each in results]
    assert (lines, ["codeFlows" in each for each in results]) == ([2, 3], [True, False])


def test_a_fingerprint_outlives_an_edit_above(sarif, saved):
    before, after = (sarif("check", saved(start + "net { f(1) }", "a.ain"))[1] for start in ("", "\n\n"))
    assert before["results"][0]["partialFingerprints"] == after["results"][0]["partialFingerprints"]


def test_text_is_neither_a_placeholder_nor_a_link():
    assert message("{0} A[B](1)")["text"] == r"{{0}} A\[B\](1)"
    assert message("[1, 2] \x1b")["text"] == r"[1, 2] \x1b"


def test_every_rule_has_what_github_requires():
    for rule in rules([*catalogue(), *VERDICTS]):
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert re.fullmatch(r"(?:[^{}]|\{\{|\}\})+", rule["help"]["text"])


def test_a_file_gets_the_log_and_the_report_is_still_printed(ain, tmp_path):
    status, text, _ = ain("explore", EXAMPLES / "lock-order.json", "--json", "--sarif", tmp_path / "log")
    [result] = Sarif.model_validate_json((tmp_path / "log").read_text("utf-8")).runs[0].results
    assert (status, json.loads(text)["verdict"], result.rule_id) == (1, "deadlock", "deadlock")


def test_a_crash_leaves_no_clean_log_of_an_earlier_run(ain, saved, tmp_path, monkeypatch):
    command = "check", saved("net { 1 }", "a.ain"), "--sarif", tmp_path / "log"
    assert ain(*command)[0] == 0
    monkeypatch.setattr(checking, "check", None)
    assert ain(*command)[0] == 70
    assert json.loads((tmp_path / "log").read_text())["runs"][0]["results"][0]["ruleId"] == "incomplete"


def test_the_log_never_takes_the_place_of_a_program(ain, saved):
    source, net = saved("net { 1 }", "a.ain"), saved("{", "broken")
    assert ain("check", "--sarif", source)[0] == ain("check", net, "--sarif", net)[0] == 2
    assert (source.read_text(), net.read_text()) == ("net { 1 }", "{")


def test_a_hollow_ok_does_not_look_clean(sarif, saved):
    source = """
        effect Ask { input Nat  output Bool  outcomes { true } }
        effect Pay { input Nat  output Nat }
        flow F { output o: Nat  budget unbounded  if Ask.call(1) { 0 -> o } else { Pay.call(1) -> o } }"""
    status, run = sarif("explore", saved(source, "f.flow"), "--require", "starts(Pay) leads to ended")
    assert (status, [each["ruleId"] for each in run["results"]]) == (0, ["W-VACUOUS", "W-UNFIRED"])


@pytest.mark.parametrize("victim", ["other.flow", "other.ain", "ainet.toml"])
@pytest.mark.parametrize(
    "command", ["explore {} --itf", "explore {} --aut", "trace view {} -o", "compile {} -o"]
)
def test_no_output_replaces_what_a_user_has_written(ain, saved, command, victim):
    path = saved("mine", victim)
    status, _, errors = ain(*(each.format(EXAMPLES / "lock-order.json") for each in command.split()), path)
    assert (status, path.read_text(), "would overwrite" in errors) == (2, "mine", True)
