"""`ain conform` passes both engines, and catches each seeded bug that shows in their output."""

import re
import shlex
import sys

import pytest
import seeded_bugs
from nets import ROOT

import ainet
from ainet.cli.reports import run_json
from ainet.conformance import corpus
from ainet.conformance.commands import Command, Reply
from ainet.conformance.levels import LEVELS
from ainet.running import ENGINES
from ainet_semantics.files import json_text

TABLES = (ROOT / "docs/conformance.md").read_text("utf-8").partition("## Seeded bugs")[2]
CAUGHT = dict(re.findall(r"^\| (.+) \| `(\S+)` \|$", TABLES, re.M))
UNSEEN = re.findall(r"^\| (.+) \| .+\. \|$", TABLES, re.M)
PLANTING = f"""
import sys
sys.path.insert(0, {str(ROOT / "tests/support")!r})
import seeded_bugs
seeded_bugs.plant(sys.argv[1])
from ainet.cli import main
main(["run", "--json", "--simulate", *sys.argv[2:]])
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_passes_every_level(engine, monkeypatch):
    def in_this_process(command, path, abandoned):
        try:
            printed = run_json(ainet.run(path, engine=engine, simulate=True, seed=1))
        except ainet.InputError as error:
            printed = {"diagnostics": error.diagnostics}
        return Reply(0, json_text.encode(printed), "")

    monkeypatch.setattr(Command, "run", in_this_process)
    result = ainet.conform("engine {}", levels=LEVELS, cases=60, jobs=1)
    assert (result.verdict, result.unchecked) == ("agree", ())
    assert result.passed + len(result.skipped) == len(corpus.runs()) + len(corpus.refusals()) + 60
    assert len(result.skipped) < 15


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_passes_as_a_command(ain, engine):
    command = f"{shlex.quote(sys.executable)} -m ainet_semantics run --json --simulate --engine {engine} {{}}"
    cases = [f"--only={name}" for name in ("meta", "vicious-circle", "written-pending")]
    status, output, _ = ain("conform", "--command", command, "--level=all", "--timeout=120", *cases)
    assert (status, output.splitlines()[0]) == (0, "agree: 3 passed, 0 failed, 0 skipped")


def test_the_docs_account_for_every_seeded_bug():
    assert sorted([*CAUGHT, *UNSEEN]) == sorted(seeded_bugs.BUGS)


@pytest.mark.parametrize("bug", CAUGHT)
def test_the_corpus_catches(bug):
    command = [sys.executable, "-c", PLANTING, bug, "--max-steps=10000", "{}"]
    result = ainet.conform(command, only=[CAUGHT[bug]], shrink=False, timeout=120)
    assert result.verdict == "disagree"
    assert result.smallest.kind != "stopped"
    assert "in plant" not in result.smallest.errors
    assert (
        result.smallest.output or "signal" in result.smallest.cause or "ainet_impl" in result.smallest.errors
    )
