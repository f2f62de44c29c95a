"""What `ain conform` makes of commands that are wrong in each way."""

import json
import shlex
import subprocess
import sys

import pytest

import ainet
from ainet.cli.reports import run_json
from ainet.conformance.commands import Command, Reply
from ainet.conformance.generating import generate
from ainet.testing import families
from ainet.testing.build import cell, program
from ainet_semantics.files import json_text
from ainet_semantics.ir.limits import MAX_FILE_BYTES

ONE = program(cell("Result result", value=1))
RIGHT = {"status": "done", "interactions": 0, "net": {"free": ["result"], "cells": ONE["net"]["cells"]}}


def python(code):
    return shlex.join([sys.executable, "-I", "-S", "-c", code, "{}"])


def with_cells(*cells, **others):
    return RIGHT | {"net": {"free": ["result"], "cells": cells} | others}


@pytest.fixture
def answering(monkeypatch):
    """Puts a function from a path to what is printed in the place of the command."""

    def install(answer):
        def run(command, path, abandoned):
            return Reply(0, json_text.encode(answer(path)), "")

        monkeypatch.setattr(Command, "run", run)

    return install


def cause_of(printed, answering, **options):
    answering(lambda path: printed)
    result = ainet.conform("engine {}", shrink=False, **(options or {"programs": [ONE]}))
    return result.smallest and result.smallest.cause


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (RIGHT | {"status": "waiting"}, "is `done`, not `waiting`"),
        (RIGHT | {"status": "incomplete"}, "gave up"),
        (RIGHT | {"status": ["done"]}, "`status` cannot have this value"),
        (RIGHT | {"interactions": 1}, "is 0, not 1"),
        (RIGHT | {"interactions": False}, "must be a whole number"),
        ({"status": "done", "interactions": 0}, "`net` is missing"),
        ({"diagnostics": [{"code": "X"}]}, "refused a file that is sound"),
        ([RIGHT], "not a JSON object"),
        (with_cells(cell("Result result", value=True)), "no run ends in its net"),
        (with_cells(cell("Result result", value=1), cell("Era a"), cell("Era a")), "no run ends in its net"),
        (with_cells(cell("Result result", value={"+": [0, 1]})), "not of the form"),
        (with_cells(cell("Result result", value=1, more=2)), "the fields of `Result`"),
        (with_cells(cell("Nobody result")), "no agent `Nobody`"),
        (with_cells(cell("Result result", value=1), cell("Era a")), "used only once"),
        (with_cells(cell("Result other", value=1), free=["other"]), "the free ports are"),
    ],
)
def test_a_wrong_answer_fails_with_its_cause(answering, printed, cause):
    assert cause in cause_of(printed, answering)


def test_spelling_does_not_matter(answering):
    printed = with_cells(cell("Result a", value=1.0), links=[["a", "b"], ["result", "b"]]) | {"mine": 1}
    assert cause_of(printed, answering) is None


def test_the_net_and_the_count_must_come_from_one_run(answering):
    case = next(each for each in ainet.conformance.corpus.runs() if each.name == "call-races-cancel")
    allowed = [json.loads(bytes(each)) for each in case.allowed]
    assert {each["interactions"] for each in allowed} == {0, 1}
    for each in allowed:
        assert cause_of(each, answering, only=[case.name]) is None
        assert cause_of(each | {"interactions": 1 - each["interactions"]}, answering, only=[case.name])


def test_codes_matter_only_at_their_level(answering):
    refusal, only = {"diagnostics": [{"code": "MINE"}]}, ["written-pending"]
    assert cause_of(refusal, answering, only=only) is None
    assert "not with `E-CELL-04`" in cause_of(refusal, answering, only=only, levels=["diagnostics"])
    assert "must refuse" in cause_of(RIGHT, answering, only=only)
    assert "must refuse" in cause_of({"diagnostics": []}, answering, only=only)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise SystemExit('oops')", "printed nothing, and exited with 1"),
        ("import os; os.kill(os.getpid(), 9)", "died of a signal"),
        ("print('starting')", "this is not JSON"),
        ("import os; os.write(1, b'\\xff')", "not UTF-8"),
        ("while True: print('x' * 99999)", "more than 16 MiB"),
        (f"print({json.dumps(RIGHT)!r}); raise SystemExit(101)", "exited with 101"),
    ],
)
def test_a_command_that_breaks_down_disagrees(ain, saved, code, cause):
    status, output, _ = ain("conform", saved(ONE), "--command", python(code), "--no-shrink", "--json")
    assert status == 1
    assert cause in json.loads(output)["disagreement"]["cause"]


def test_a_command_that_hangs_is_stopped(ain, saved):
    hang = python("import signal; signal.pause()")
    status, output, _ = ain("conform", saved(ONE), "--command", hang, "--timeout=0.1", "--no-shrink")
    assert (status, "did not end within 0.1 s" in output) == (1, True)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--command", "engine"],
        ["--command", "engine '{}"],
        ["--command", "./no-such-engine {}"],
        ["--command", python("pass"), "--only", "no-such-case"],
        ["--command", python("pass"), "--timeout", "0"],
    ],
)
def test_a_bad_command_line_is_refused(ain, arguments):
    status, _, errors = ain("conform", *arguments)
    assert (status, errors[:17]) == (2, "error[E-USAGE-01]")


def test_a_net_that_is_not_settled_is_never_passed(ain, saved, monkeypatch):
    monkeypatch.setattr("ainet.conformance.campaign.MAX_STEPS", 100)
    status, output, _ = ain("conform", saved(families.countdown(-1)), "--command", python("pass"))
    assert (status, output.splitlines()[0]) == (3, "incomplete: 0 passed, 0 failed, 1 skipped")


def test_the_levels_left_out_are_named(ain, answering):
    answering(lambda path: {"diagnostics": [{"code": "MINE"}]})
    status, output, _ = ain("conform", "--command", "engine {}", "--level", "loader")
    assert status == 0
    assert [line.split()[1] for line in output.splitlines()[2:]] == ["kernel:", "extensions:", "diagnostics:"]


def test_an_interruption_is_no_agreement(answering):
    def interrupt(result):
        if result.passed:
            raise ainet.Cutoff("it was interrupted")

    answering(lambda path: {"diagnostics": [{"code": "MINE"}]})
    assert ainet.conform("engine {}", levels=["loader"], progress=interrupt).verdict == "incomplete"


def wrong_at(old, new):
    def answer(path):
        with open(path, encoding="utf-8") as file:
            return run_json(
                ainet.run(ainet.loads(file.read().replace(old, new)), engine="oracle", simulate=True)
            )

    return answer


@pytest.mark.parametrize(
    ("case", "old", "new"), [("factorial-25", '"*"', '"+"'), ("long-rounding", '"mod"', '"div"')]
)
def test_a_disagreement_is_shrunk_and_saved(ain, answering, tmp_path, case, old, new):
    answering(wrong_at(old, new))
    saved = tmp_path / "wrong.json"
    status, output, _ = ain("conform", "--command", "engine {}", "--jobs=1", "--only", case, "-o", saved)
    assert (status, "The oracle allows:" in output) == (1, True)
    small = ainet.load(saved)
    assert (len(small.net.cells), len(small.rules)) == (2, 1)
    assert ain("conform", "--command", "engine {}", "--jobs=1", "--no-shrink", saved)[0] == 1


def test_a_file_that_is_too_large_is_saved_whole(ain, answering, tmp_path):
    answering(lambda path: RIGHT)
    saved = tmp_path / "wrong.json"
    assert ain("conform", "--command", "engine {}", "--only", "file-too-large", "-o", saved)[0] == 1
    assert saved.stat().st_size > MAX_FILE_BYTES


def test_generated_nets_find_what_the_corpus_lacks(answering, monkeypatch):
    monkeypatch.setattr("ainet.conformance.corpus.runs", tuple)
    answering(wrong_at('"mod"', '"div"'))
    result = ainet.conform("engine {}", levels=["kernel"], jobs=1, shrink=False)
    assert result.smallest.trial.name.startswith("generated net")


def test_generated_nets_keep_to_their_level():
    for level, is_extended in (("kernel", False), ("extensions", True)):
        texts = [json_text.encode(generate(0, number, [level]).document) for number in range(60)]
        assert {b'"ain.' in text for text in texts} == {is_extended}


def test_start_up_does_not_load_the_kit_nor_the_kit_hypothesis():
    check = (
        "import sys, ainet.cli; assert 'ainet.conformance.campaign' not in sys.modules;"
        "ainet.conform; assert 'hypothesis' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
