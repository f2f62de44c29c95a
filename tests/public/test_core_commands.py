"""Every command takes Core, and speaks in its names and lines."""

import json
import re

import core
import pytest
from nets import EXAMPLES, ROOT

import ainet
from ainet.codes import catalogue

RESEARCHER = EXAMPLES / "core" / "researcher.ain"
PROGRAMS = [*sorted((EXAMPLES / "core").glob("*.ain")), EXAMPLES / "core" / "review"]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_an_example_is_proved_and_its_ir_is_the_same_program(ain, tmp_path, path):
    assert ain("compile", path, "-o", tmp_path / "net.json")[0] == 0
    reports = [json.loads(ain("check", each, "--json")[1]) for each in (path, tmp_path / "net.json")]
    for report in reports:
        assert (report["diagnostics"], report["deadlock"]) == ([], "proved")
        assert report["proof"] in ("partitions", "priorities")
    explored = [json.loads(ain("explore", each, "--json")[1]) for each in (path, tmp_path / "net.json")]
    assert explored[0]["verdict"] == "ok"
    assert explored[0]["outcomes"] == explored[1]["outcomes"]


def test_a_run_of_source_replays(ain, tmp_path):
    status, out, _ = ain("run", RESEARCHER, "--simulate", "--log", tmp_path / "log")
    assert status == 0
    assert ain("replay", RESEARCHER, tmp_path / "log")[:2] == (0, out)
    assert ain("confluence", RESEARCHER)[0] == 0


def test_a_picture_has_the_names_and_lines_of_the_source(ain, tmp_path):
    assert ain("render", RESEARCHER, "-o", tmp_path / "net.dot")[0] == 0
    assert re.search(r"Researcher\[Idle\].{1,8}line 28", (tmp_path / "net.dot").read_text())


@pytest.mark.parametrize("command", ["check", "explore", "run", "compile"])
def test_a_failed_check_exits_with_1_and_unreadable_source_with_2(ain, saved, command):
    assert ain(command, saved("net (out: !Nat) { out = 1 | out = 2 }", "a.ain"))[0] == 1
    assert ain(command, saved("net {", "a.ain"))[0] == 2


def test_a_library_compiles_but_is_never_called_ok(ain, saved):
    library = saved("agent A(p: ?Nat)  rule A(p) <> _ => drop(0)", "lib.ain")
    assert json.loads(ain("compile", library)[1])["agents"]["A"]["port_types"] == {"p": "?Nat"}
    assert ain("explore", library)[0] == 2


def test_every_code_in_the_source_is_explained(ain):
    sources = [path for package in ROOT.glob("ainet*") for path in package.rglob("*.py")]
    written = re.compile(r'E-[A-Z]+-\d\d|(?<=")[EW](?:-[A-Z]+)+(?=")')
    used = {code for path in sources for code in written.findall(path.read_text("utf-8"))}
    families = {code[:-3] for code in used if code[-1].isdigit()}  # the source tests for these as prefixes
    assert used - families == set(catalogue())
    assert ain("explain", "e-linear-01")[1].startswith("E-LINEAR-01: ")
    assert ain("explain", "E-LINEAR-99")[0] == 2


@pytest.mark.parametrize(
    ("code", "change"),
    [
        (each.code, block)
        for each in catalogue().values()
        for block in re.findall("```diff\n(.*?)```", each.text, re.S)
    ],
    ids=lambda each: each[:13].strip(),
)
def test_the_example_of_a_code_has_that_fault_and_its_fix_works(code, change):
    faulty, mended = ("\n".join(line[1:] for line in change.splitlines() if line[0] != sign) for sign in "+-")
    assert set(core.codes(faulty)) == {code}
    assert core.codes(mended) == []
    assert ainet.explain(code).startswith(code)
