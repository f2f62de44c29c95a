"""Programs as tests, in a pytest of their own."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from nets import EXAMPLES

from ainet.cli.tooling.expecting import complaint_about

SOUND = "net { 1 + 1 }"
PAYS_TWICE = (EXAMPLES / "field-bugs/pays-twice.flow").read_text("utf-8")
DEADLOCK, PIPELINE = (
    json.loads((EXAMPLES / f"{name}.json").read_text("utf-8")) for name in ("lock-order", "research-pipeline")
)


def run_pytest(folder, *arguments):
    """The failure of each test by its file, or None."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "ainet_pytest", "--junitxml=report.xml", *arguments],
        cwd=folder,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    cases = ElementTree.parse(folder / "report.xml").iter("testcase")
    return {case.get("classname"): case.findtext("failure") for case in cases}


def test_unused_it_imports_nothing_of_ainet(saved, tmp_path):
    saved(SOUND, "fixture.ain")
    saved(DEADLOCK, "test_data.json")
    test = (
        "import sys\ndef test(): assert [m for m in sys.modules if m.startswith('ainet')] == ['ainet_pytest']"
    )
    saved(test, "test_it.py")
    assert run_pytest(tmp_path) == {"test_it": None}


def test_programs_are_collected_by_name_by_pattern_and_from_the_command_line(saved, tmp_path):
    (tmp_path / "tests").mkdir()
    saved("[pytest]\nainet_files = tests/*.json\n", "pytest.ini")
    saved(SOUND, "named.ain")
    saved({"version": 1, "net": {"port": 80}}, "tests/settings.json")
    saved(SOUND, "tests/fixture.ain")
    saved(PAYS_TWICE, "tests/test_pay.flow")
    saved(DEADLOCK, "tests/locks.json")
    found = run_pytest(tmp_path, "tests", "named.ain", "-p", "xdist.plugin", "-n", "1", "-m", "ainet")
    assert found.pop("named.ain") is None
    assert "is performed twice" in found.pop("tests.test_pay.flow")
    assert found.pop("tests.locks.json").startswith("error[E-DEADLOCK")
    assert not found


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.flow", f"// pytest: --expect violation\n{PAYS_TWICE}", None),
        ("a.flow", f"// pytest: --expect stuck\n{PAYS_TWICE}", "expected stuck, but found violation"),
        ("a.ain", f"// pytest: --expect deadlock\n{SOUND}", "expected deadlock, but found ok"),
        ("a.json", DEADLOCK | {"meta": {"pytest": "--expect deadlock"}}, None),
        ("a.json", PIPELINE | {"meta": {"pytest": "--max-states 2"}}, "incomplete:"),
        ("a.json", PIPELINE | {"meta": {"pytest": "--max-states 2 --expect incomplete"}}, "cannot expect"),
        ("a.json", PIPELINE | {"meta": {"pytest": "--duplicates 1 --no-dedup"}}, "violation:"),
        ("a.json", PIPELINE | {"meta": {"pytest": {"expect": "stuck"}}}, "is not a text"),
        ("a.ain", "// pytest: --expect E-SYNTAX-01\nnet {", None),
        ("a.ain", f"// pytest: --expect E-LINEAR-01\n{SOUND}", "does not report"),
        ("a.ain", f"// pytest: --expcet stuck\n{SOUND}", "--expcet"),
        ("a.ain", f"// pytest: --require 'never\n{SOUND}", "No closing quotation"),
        ("a.ain", "net {", "E-SYNTAX-01"),
        ("lib.ain", "let a = 1", None),
        ("test_a.ain", "let a = 1", "E-NET-01"),
        ("a.flow", (EXAMPLES / "mailboxes/endless-review.flow").read_text("utf-8"), "BudgetExceeded"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_program_passes_only_with_what_it_expects(saved, name, content, complaint):
    found = complaint_about(str(saved(content, name)), [])
    assert found is None if complaint is None else complaint in found


def test_a_file_overrides_the_shared_options(saved):
    assert "incomplete" in complaint_about(str(saved(PIPELINE)), ["--max-states", "2"])
    roomy = PIPELINE | {"meta": {"pytest": "--max-states 100000"}}
    assert complaint_about(str(saved(roomy)), ["--max-states", "2"]) is None


@pytest.mark.parametrize(
    ("source", "is_obeyed"),
    [
        ("net { 1 }  // pytest: --expect stuck", True),
        ("/// pytest: --expect stuck\nnet { 1 }", True),
        ('net { "// pytest: --expect stuck" }', False),
        ("// see // pytest: --expect stuck\nnet { 1 }", False),
    ],
)
def test_options_count_in_any_comment_that_starts_with_them(saved, source, is_obeyed):
    assert bool(complaint_about(str(saved(source, "test_it.ain")), [])) == is_obeyed


def test_a_library_with_options_for_exploring_does_not_pass_unexplored(saved):
    assert "has no net" in complaint_about(
        str(saved("// pytest: --require terminates\nlet a = 1", "lib.ain")), []
    )
