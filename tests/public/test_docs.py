"""What the docs show is what the product does."""

import re
import shlex
from typing import get_args

import core
import pytest
from nets import EXAMPLES, ROOT

import ainet
from ainet_semantics.oracle.transition import RuleId

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = [
        block
        for page in PAGES
        for block in re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    assert found
    return pytest.mark.parametrize("block", found, ids=lambda block: block[:40])


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@blocks("console")
def test_a_command_prints_what_is_shown(ain, block):
    command, _, shown = block.partition("\n")
    assert ain(*shlex.split(command)[2:])[1].startswith(shown.removesuffix("...\n"))


@blocks("python")
def test_a_python_example_holds_its_assertions(block):
    assert "assert" in block
    exec(block, {})


@blocks("json")
def test_a_net_is_ok(block):
    assert ainet.explore(ainet.loads(block)).verdict == "ok"


@blocks("(?:ain|flow)")
def test_a_program_passes_its_checks_and_is_ok(block):
    assert core.outcomes(block)


def test_each_example_has_the_verdict_in_its_table():
    table = dict(re.findall(r"^\| `(\S+)` \| `(\w+)`", (EXAMPLES / "README.md").read_text("utf-8"), re.M))
    assert table == {path.name: ainet.explore(path).verdict for path in EXAMPLES.glob("*.json")}


def test_each_rule_is_stated_under_its_id():
    stated = re.findall(
        r"^\| `([A-Z][-A-Za-z/]+)` \|[^|].*\|.*\|$",
        (ROOT / "docs/semantics.md").read_text("utf-8").split("## Outcomes")[0],
        re.M,
    )
    assert stated == list(get_args(RuleId))


def test_ci_runs_the_test_command_of_the_readme():
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] in (ROOT / "README.md").read_text(
        "utf-8"
    ).splitlines()
