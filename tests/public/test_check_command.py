import json
import re

import pytest
import z3
from nets import EXAMPLES, ROOT

import ainet
from ainet.testing import families

CASES = ROOT / "tests/cases"


@pytest.mark.parametrize(
    ("path", "status", "deadlock", "codes"),
    [
        (EXAMPLES / "research-pipeline.json", 0, "proved", []),
        (EXAMPLES / "lock-order.json", 1, "found", ["E-DEADLOCK-01"]),
        (CASES / "late-vicious-circle.json", 1, "found", ["E-DEADLOCK-01"]),
        (CASES / "missing-rule.json", 1, "proved", ["E-STATE-01"]),
        (CASES / "unhandled-failure.json", 1, "proved", ["E-STATE-01"]),
        (CASES / "divide-by-zero.json", 1, "proved", ["E-VALUE-01"]),
    ],
    ids=lambda each: getattr(each, "stem", ""),
)
def test_the_text_and_the_json_give_one_verdict(ain, path, status, deadlock, codes):
    text_status, text, err = ain("check", path)
    json_status, out, _ = ain("check", path, "--json")
    report = json.loads(out)
    assert (text_status, json_status, err) == (status, status, "")
    assert report["deadlock"] == deadlock
    assert f"deadlock: {deadlock}" in text
    assert [each["code"] for each in report["diagnostics"]] == re.findall(r"error\[(.+?)\]", text) == codes
    for each in report["diagnostics"]:
        assert each["severity"] == "error"
        assert each["message"] in text
        assert f"{path}:{each['line']}:{each['column']}" in text
        assert path.read_text().splitlines()[each["line"] - 1].strip() in text


def test_a_deadlock_comes_with_its_ring_and_its_run(ain):
    text = ain("check", EXAMPLES / "lock-order.json")[1]
    report = json.loads(ain("check", EXAMPLES / "lock-order.json", "--json")[1])
    assert text.count(" waits on ") == 6
    assert len(report["counterexample"]) == 6
    assert all(step["label"] == "STEP" and step["text"] in text for step in report["counterexample"])
    minimal = json.loads((EXAMPLES / "lock-order.json").read_text()) | {
        "net": report["diagnostics"][0]["net"]
    }
    assert ainet.explore(minimal).verdict == "deadlock"


def test_only_strict_fails_on_a_warning(ain):
    hurried = ["check", CASES / "multiply.json", "--timeout", "1e-9"]
    status, out, _ = ain(*hurried, "--json")
    report = json.loads(out)
    assert (status, report["deadlock"]) == (0, "unknown")
    assert [(each["code"], each["severity"]) for each in report["diagnostics"]] == [
        ("E-DEADLOCK-02", "warning")
    ]
    assert ain(*hurried, "--strict")[0] == 3
    assert ain("check", CASES / "multiply.json", "--strict")[0] == 0
    assert ain("check", CASES / "missing-rule.json", "--strict", "--timeout", "1e-9")[0] == 1


def test_the_effects_that_a_program_asks_for_are_listed(ain, saved):
    path = saved(families.fan_out(2))
    assert json.loads(ain("check", path, "--json")[1])["effects"] == ["call"]
    assert "effects: `call`" in ain("check", path)[1]


@pytest.mark.parametrize(
    ("content", "options", "code"),
    [
        (None, [], "E-FILE-01"),
        ("{", [], "E-JSON-01"),
        ({"version": 1}, [], "E-FORMAT-02"),
        (families.fan_out(2), ["--timeout", "0"], "E-USAGE-01"),
        (families.fan_out(2), ["--timeout", "nan"], "E-USAGE-01"),
    ],
)
def test_what_cannot_be_read_exits_with_2(ain, saved, tmp_path, content, options, code):
    status, out, _ = ain("check", saved(content) if content else tmp_path / "none.json", "--json", *options)
    assert (status, [each["code"] for each in json.loads(out)["diagnostics"]]) == (2, [code])


def answers(folder):
    """The topic of each script, and what a fresh z3 says to it."""
    found = []
    for path in sorted(folder.iterdir()):
        assert path.read_text().endswith("(check-sat)\n")
        solver = z3.Solver(ctx=z3.Context())
        solver.from_file(str(path))
        found.append((path.stem.partition("-")[2], str(solver.check())))
    return found


@pytest.mark.parametrize(
    ("arguments", "last"),
    [
        (["check", CASES / "multiply.json"], ("no-bad-cycle", "unsat")),
        (["check", families.token_ring(3)], ("priorities", "sat")),
        (["check", CASES / "late-vicious-circle.json"], ("priorities", "unsat")),
        (["dual", "rec X. !Nat.X", "rec Y. ?Nat.?Nat.Y"], ("duality", "sat")),
        (["dual", "rec X. !Nat.X", "?Nat.?Nat"], ("duality", "unsat")),
    ],
)
def test_the_emitted_scripts_give_the_answers_behind_the_verdict(ain, saved, tmp_path, arguments, last):
    arguments = [saved(each) if isinstance(each, dict) else each for each in arguments]
    assert ain(*arguments, "--emit-smt", tmp_path / "smt") == ain(*arguments)
    *earlier, final = answers(tmp_path / "smt")
    assert final == last
    assert "unknown" not in [answer for _, answer in earlier]


def test_a_folder_that_cannot_be_made_is_refused(ain, saved):
    path = saved(families.fan_out(2))
    status, _, err = ain("check", path, "--emit-smt", path)
    assert (status, err[:16]) == (2, "error[E-FILE-01]")


def test_a_code_is_explained_in_any_case_and_listed(ain):
    status, out, _ = ain("explain", "e-rule-04")
    assert (status, out.splitlines()[0]) == (0, "E-RULE-04: a rule creates an Effect")
    assert re.search("^E-RULE-04 +a rule creates an Effect$", ain("explain")[1], re.MULTILINE)
    status, _, err = ain("explain", "E-RULE-4")
    assert status == 2
    assert "did you mean `E-RULE-04`" in err
