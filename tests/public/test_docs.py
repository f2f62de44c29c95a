"""What the docs show is what the product does.

On most pages each block stands alone, and a `console` block is one command, run in the checkout.

A page with the line `<!-- walkthrough -->` is followed from top to bottom in an empty folder:

- A block fenced as ```` ```toml title="ainet.toml" ```` (in any language) is written to that file.
- A block fenced as ```` ```diff title="refund.flow" ```` edits it: the lines with a space or `-` in
  front must occur once, together, and give way to those with a space or `+`.
- A `console` block has any number of `$ ` commands, each followed by all that it prints, standard error
  first. `...` stands for any text within a line; alone on a line, for any lines. The commands are `ain`,
  `cat`, and `echo $?` for the last exit status. There is no shell.
- Any other block is only shown.
"""

import re
import shlex
from pathlib import Path
from typing import get_args

import core
import pytest
from nets import EXAMPLES, ROOT

import ainet
from ainet_semantics.oracle.transition import RuleId

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WALKTHROUGHS = [page for page in PAGES if "<!-- walkthrough -->" in page.read_text("utf-8")]


def blocks(language):
    found = [
        block
        for page in PAGES
        if page not in WALKTHROUGHS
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


def follow(page, ain):
    status = 0
    for language, name, block in re.findall(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', page, re.S | re.M):
        if name:
            path = Path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(patched(path.read_text("utf-8"), block) if language == "diff" else block, "utf-8")
        elif language == "console":
            assert block.startswith("$ ")
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                status, printed = execute(command, status, ain)
                assert is_abridged(shown, printed), f"$ {command}\n{printed}"


def patched(text, diff):
    lines = [line or " " for line in diff.splitlines()]
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1, old
    return text.replace(old, new)


def execute(command, last_status, ain):
    match shlex.split(command):
        case ["ain", *arguments]:
            status, out, errors = ain(*arguments)
            return status, errors + out
        case ["cat", name]:
            return 0, Path(name).read_text("utf-8")
        case ["echo", "$?"]:
            return 0, f"{last_status}\n"
    pytest.fail(f"a walkthrough cannot run `{command}`")


def is_abridged(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in printed.splitlines()))


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=lambda page: page.name)
def test_a_walkthrough_goes_as_shown(ain, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(page.read_text("utf-8"), ain)


@pytest.mark.parametrize("shown", ["a\n", "a\nc\n", "...\nb\n", "a...c\n", ""])
def test_a_walkthrough_that_shows_other_output_fails(ain, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = '```text title="f"\na\nb\n```\n```diff title="f"\n b\n+c\n```\n```console\n$ cat f\n%s```\n'
    follow(page % "a\n...\nc\n", ain)
    with pytest.raises(AssertionError):
        follow(page % shown, ain)


@pytest.mark.parametrize("page", [*PAGES, EXAMPLES / "README.md"], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else []
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)]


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
    command = (ROOT / ".ci/run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text("utf-8").splitlines()
