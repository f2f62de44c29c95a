import io
import json
import os
import signal
import subprocess
import sys

import pytest
from nets import EXAMPLES, net_key, parse

from ainet.testing import families
from ainet.testing.build import cell, program

PIPELINE, FORGOTTEN, HEDGED = (
    EXAMPLES / f"{name}.json" for name in ("research-pipeline", "forgotten-failure", "hedged-request")
)
MODULE = [sys.executable, "-m", "ainet_semantics"]


@pytest.mark.parametrize(
    ("arguments", "status", "first_word"),
    [
        (["explore", PIPELINE], 0, "ok:"),
        (["explore", FORGOTTEN], 1, "stuck:"),
        (["explore", PIPELINE, "--max-states", 2], 3, "incomplete:"),
        (["explore", PIPELINE, "--duplicates", 1, "--no-dedup"], 1, "violation:"),
        (["explore", EXAMPLES / "retry-until-approved.json", "--require", "terminates"], 1, "violation:"),
        (["confluence", PIPELINE], 0, "confluent:"),
        (["confluence", HEDGED], 1, "schedule-dependent:"),
        (["run", PIPELINE, "--simulate", "--engine", "oracle"], 0, "done"),
        (["run", EXAMPLES / "switch-then-join.json", "--simulate"], 1, "starved"),
        (["run", EXAMPLES / "fibonacci.json", "--max-steps", 3], 3, "incomplete"),
    ],
)
def test_exit_status_text_and_json_agree(ain, arguments, status, first_word):
    code, text, errors = ain(*arguments)
    assert (code, text.split()[0], errors) == (status, first_word, "")
    code, text, _ = ain(*arguments, "--json")
    report = json.loads(text)
    assert (code, report.get("verdict") or report["status"]) == (status, first_word.rstrip(":"))


def test_explore_prints_the_keys_of_the_contract(ain):
    report = json.loads(ain("explore", FORGOTTEN, "--json", "--keep-going")[1])
    assert (report["states"], report["outcomes_truncated"], len(report["outcomes"])) == (12, False, 6)
    assert report["transitions"] > report["states"]
    assert report["counterexample"][-1]["label"] == "EFF-FAIL"
    assert {"wire", "seq"} <= next(
        step for step in report["counterexample"] if step["label"] == "REMOTE"
    ).keys()
    assert not any("at" in each for outcome in report["outcomes"] for each in outcome["net"]["cells"])


def test_a_printed_net_has_the_form_of_the_file(ain, saved):
    document = program(
        cell("Result result", value=[{"record": {"var": 0.1}}, 10**30]), free="result x y", links=["x y"]
    )
    printed = parse(ain("run", saved(document), "--json")[1])["net"]
    assert net_key(printed) == net_key(parse(json.dumps(document))["net"])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["explore", "missing.json"], "E-FILE-01"),
        (["explore", EXAMPLES], "E-PROJECT-01"),
        (["explore", PIPELINE, "--max-states", "many"], "E-USAGE-01"),
        (["explore"], "E-USAGE-01"),
        (["run", PIPELINE], "E-EFFECT-04"),
        (["run", PIPELINE, "--simulate", "--log", EXAMPLES / "missing/run.log"], "E-FILE-01"),
        (["replay", PIPELINE, PIPELINE], "E-LOG-01"),
    ],
)
def test_bad_input_is_status_2_with_diagnostics(ain, arguments, code):
    status, text, errors = ain(*arguments, "--json")
    diagnostic = json.loads(text)["diagnostics"][0]
    assert (status, diagnostic["code"], diagnostic["severity"]) == (2, code, "error")
    assert {"line", "column", "message"} <= diagnostic.keys()
    assert errors.startswith(f"error[{code}]")


def test_run_and_replay_print_the_same_and_a_failed_replay_is_status_1(ain, tmp_path):
    log = tmp_path / "run.log"
    assert ain("run", HEDGED, "--simulate", "--seed", 3, "--log", log) == ain(
        "replay", HEDGED, log, "--seed", 9
    )
    status, _, errors = ain("replay", PIPELINE, log)
    assert (status, errors.startswith("replay failed")) == (1, True)


def test_an_output_never_overwrites_the_program(ain, saved):
    path = saved(families.fan_out(1), "net.dot")
    before = path.read_bytes()
    assert ain("run", path, "--simulate", "--log", path)[0] == ain("render", path, "-o", path)[0] == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(("show", "files"), [("net", 1), ("states", 1), ("run", 7), ("counterexample", 7)])
def test_render(ain, tmp_path, show, files):
    assert (
        ain("render", EXAMPLES / "switch-then-join.json", "-o", tmp_path / "out.svg", "--show", show)[0] == 0
    )
    assert len(list(tmp_path.glob("out*.svg"))) == files


def test_step_lists_fires_undoes_and_draws(ain, tmp_path, monkeypatch):
    typed = [
        "u",
        "auto",
        "99",
        "2",
        "undo",
        "1",
        "a",
        f"draw {tmp_path / 'now.svg'}",
        "d bad.gif",
        "trace",
        "q",
        "1",
    ]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
    status, text, _ = ain("step", EXAMPLES / "switch-then-join.json")
    replies = text.split("\n> ")
    assert (status, len(replies)) == (0, len(typed))
    assert replies[1] == "There is nothing to undo."
    assert '[2] EFF-DONE   classify("I was charged twice") answers "technical"' in replies[2]
    assert replies[5] == replies[2]
    assert 'reply = Tuple(Reply("refund sent"), Era)\nstarved' in replies[7]
    assert "E-USAGE-01" in replies[9]
    assert 'answers "billing"' in replies[10]
    assert (tmp_path / "now.svg").exists()


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        (b"\xef\xbb\xbf1\r\n1\r\n", "After 2 steps:"),
        (b"1\r1\r", "After 2 steps:"),
        (b"caf\xe9\n", "`caf\ufffd` is not a command"),
        (b"99\n", "`99` is not a command"),
    ],
)
def test_step_obeys_a_saved_file_or_names_what_it_cannot(ain, monkeypatch, typed, reply):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8", newline="\n"))
    status, text, _ = ain("step", HEDGED)
    assert (status, reply in text) == (0, True)


def test_the_module_runs_anywhere_and_in_any_encoding(tmp_path, saved):
    path = saved(program(cell("Result result", value="\u7ebf\x1b")))
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*MODULE, "explore", path], cwd=tmp_path, env=env, capture_output=True, check=True)
    assert b'Result("\\u7ebf\\u001b")' in done.stdout


def test_exploring_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *MODULE[1:], "explore", PIPELINE]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "msgspec" in imported
    assert not imported & {"graphviz", "pygraphviz", "hypothesis", "llvmlite"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("command", [["explore"], ["run", "--max-steps", 10**15]], ids=["explore", "run"])
def test_long_work_shows_progress_and_ctrl_c_prints_what_is_known(saved, command):
    arguments = [*MODULE, *map(str, command), saved(families.countdown(-1))]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "Ctrl-C" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        text, _ = process.communicate(timeout=60)
    assert (process.returncode, text.split()[0].rstrip(":")) == (3, "incomplete")
    assert "it was interrupted" in text
