"""The text of Flow v0.1 and its FlowSpec: what they say, and what is refused."""

import json
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import EXAMPLES, ROOT

import ainet
from ainet.codes import catalogue
from ainet.flows import flowspec
from ainet_lang.mailboxes.dialect import is_mailbox_flow
from ainet_lang.mailboxes.spec import MAX_CHARACTERS, MAX_DEPTH

DEMO = (EXAMPLES / "mailboxes/research.flow").read_text("utf-8")
SPEC = (EXAMPLES / "mailboxes/research-pipeline.json").read_text("utf-8")


def diagnostics(text, name="test.flow"):
    try:
        return ainet.check(ainet.loads(text, name=name)).diagnostics
    except ainet.InputError as error:
        return error.diagnostics


def found(text, name="test.flow"):
    return [(each.code, each.line, each.column) for each in diagnostics(text, name)]


def with_config(config):
    return f'flow F {{ agent a = critic({config}) input a {{ tag: "task" }} }}'


@pytest.mark.parametrize(
    ("code", "change"),
    [
        (each.code, block)
        for each in catalogue().values()
        for block in re.findall("```flow-diff\n(.*?)```", each.text, re.S)
    ],
    ids=lambda each: each[:14].strip(),
)
def test_the_example_of_a_code_has_that_fault_and_its_fix_works(code, change):
    faulty, mended = ("\n".join(line[1:] for line in change.splitlines() if line[0] != sign) for sign in "+-")
    assert {each.code for each in diagnostics(faulty)} == {code}
    assert diagnostics(mended) == ()


def test_a_code_of_both_dialects_has_both_meanings():
    assert re.search("no budget to draw on.*In Flow v0.1", ainet.explain("E-BUDGET-01"), re.S)


def test_the_text_and_the_flowspec_of_the_demo_are_one_program():
    text, spec = ainet.loads(DEMO, name="a.flow"), ainet.loads(SPEC)
    assert flowspec(text) == flowspec(spec) == SPEC
    [shown] = re.findall("```flow-v0.1\n(.*?)```", (ROOT / "docs/flow-v0.1.md").read_text("utf-8"), re.S)
    assert flowspec(ainet.loads(shown, name="a.flow")) == SPEC
    assert ainet.dumps(text) == ainet.dumps(spec) == ainet.dumps(json.loads(SPEC))


def test_values_mean_what_they_do_in_json():
    config = r's: "a\"\\\n\t\r // é", n: [10_000, 0.10, 1e-3, -2, 1E+2,], e: [],'
    config += "input: {t: true, f: false, z: null,},"
    written = json.loads(flowspec(ainet.loads(with_config(config), name="a.flow")), parse_float=Decimal)
    assert written["agents"][0]["config"] == {
        "s": 'a"\\\n\t\r // é',
        "n": [10000, Decimal("0.1"), Decimal("0.001"), -2, 100],
        "input": {"t": True, "f": False, "z": None},
        "e": [],
    }


def test_independent_errors_come_together_each_at_its_place():
    text = r"""flow F {
  budget { usd: -1, tokens: 1.5, step: 3 }
  agent a = critic(x: 1.2.3, y: "\q", y: 1) ?
  agent a = critik
  agent null = writer
  b.out -> c
  a.out -> a  a.out -> a
  input d { tag: 1 }
}"""
    assert found(text) == [
        ("E-BUDGET-01", 2, 12),
        ("E-BUDGET-01", 2, 21),
        ("E-BUDGET-01", 2, 34),
        ("E-LEX-02", 3, 23),
        ("E-LEX-04", 3, 34),
        ("E-NAME-01", 3, 39),
        ("E-LEX-01", 3, 45),
        ("E-DUP-AGENT", 4, 9),
        ("E-KIND", 4, 13),
        ("E-PARSE-01", 5, 9),
        ("E-EDGE-SOURCE", 6, 3),
        ("E-EDGE-TARGET", 6, 12),
        ("E-DUP-EDGE", 7, 17),
        ("E-INPUT-TARGET", 8, 9),
        ("E-INPUT-TAG", 8, 13),
    ]


def test_an_error_shows_its_line_a_caret_and_a_fix():
    assert str(diagnostics("flow F {\n  agent a = critik\n}")[0]).splitlines()[1:] == [
        "  --> test.flow:2:13",
        "2 |   agent a = critik",
        "  |             ^^^^^^",
        "help: did you mean `critic`?",
    ]


@pytest.mark.parametrize(
    ("text", "code", "column", "fix"),
    [
        ("", "E-PARSE-01", 1, "`flow Name { ... }`"),
        ("flow F { agent a = critic", "E-PARSE-01", 26, "`}`"),
        ("flow F { agent a = critic(x: 1 }", "E-PARSE-01", 32, "`)`"),
        ("flow F { agent a = critic(x: 1 y: 2) }", "E-PARSE-01", 32, "here: `)`, `,`"),
        ("flow F { agent a = critic 5 }", "E-PARSE-01", 27, "here: `(`, `}`, a name"),
        ("flow F { agent a = critic(x 1) }", "E-PARSE-01", 29, "`:`"),
        ("flow F { agent a = critic(x: fast) }", "E-PARSE-01", 30, '`"fast"`'),
        ("flow F { } }", "E-PARSE-01", 12, "the end of the file"),
        ("flow F { a.out => b }", "E-LEX-01", 17, "from.out -> to"),
        ("flow F { agent a = critic(x: 'y') }", "E-LEX-01", 30, "double quotes"),
        ("flow F { agent a = critic(x: -) }", "E-LEX-02", 30, "`-2`"),
        ("flow F { agent a = critic(x: 1__0) }", "E-LEX-02", 30, "`10_000`"),
        ('flow F { agent a = critic(x: "y\\") }', "E-LEX-03", 30, "close it"),
        ("flow F { budget {} }", "E-BUDGET-01", 10, "`usd`, `tokens`, `steps`"),
        ("flow F { budget { usd: true, tokens: 1, steps: 1 } }", "E-BUDGET-01", 19, "0.10"),
        ("flow F { budget { usd: 1, tokens: 1, steps: 1 } budget {} }", "E-BUDGET-01", 49, "remove one"),
    ],
)
def test_a_slip_is_named(text, code, column, fix):
    assert any((each.code, each.column) == (code, column) and fix in each.help for each in diagnostics(text))


@pytest.mark.parametrize("word", ["flow", "budget", "agent", "input", "true", "false", "null"])
@pytest.mark.parametrize("item", ["agent {} = critic", "agent a = critic  a.{} -> a"])
def test_a_reserved_word_is_no_name(word, item):
    [refusal] = diagnostics(f"flow F {{ {item.format(word)} }}")
    assert (refusal.code, refusal.message) == (
        "E-PARSE-01",
        f"`{word}` is a reserved word, and cannot be a name",
    )


def test_limits_are_kept_to_the_last_level_and_digit():
    def nested(depth):
        return with_config(f"x: {'{x: ' * (depth - 1)}1{'}' * (depth - 1)}")

    deepest = ainet.loads(nested(MAX_DEPTH), name="a.flow")
    assert ainet.explore(ainet.loads(ainet.dumps(ainet.loads(flowspec(deepest))))).verdict == "ok"
    assert found(with_config("x: 1e39")) == []
    for text, name, code in [
        (nested(MAX_DEPTH + 1), "a.flow", "E-LIMIT-02"),
        (flowspec(deepest).replace('"x": 1', '"x": [1]'), "a.json", "E-LIMIT-02"),
        (with_config("x: " + "[" * 100_000), "a.flow", "E-LIMIT-02"),
        (with_config("x: 1e40"), "a.flow", "E-LIMIT-03"),
        (with_config("x: 1e" + "9" * 30), "a.flow", "E-LIMIT-03"),
        (SPEC.replace("10000", "1e40"), "a.json", "E-LIMIT-03"),
        (DEMO + " " * MAX_CHARACTERS, "a.flow", "E-LIMIT-01"),
    ]:
        assert [each.code for each in diagnostics(text, name)] == [code]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"version": 1', '"version": 2', ("E-VERSION-01", 2, 14)),
        ('"kind": "writer"', '"kind": "poet"', ("E-KIND", 8, 30)),
        ('"kind": "writer"', '"kinds": "writer"', ("E-FORMAT-01", 8, 22)),
        ('"to": "writer"', '"to": "editor"', ("E-EDGE-TARGET", 12, 45)),
        ('"to": "researcher"', '"to": "x"', ("E-INPUT-TARGET", 15, 11)),
        ('"tag": "task",', "", ("E-INPUT-TAG", 14, 12)),
        ('"steps": 100', '"steps": "100"', ("E-BUDGET-01", 4, 52)),
        ('"protocol": "draft"', '"protocol": "final"', ("E-PROTOCOL", 11, 71)),
    ],
)
def test_an_error_in_a_flowspec_has_its_place(old, new, expected):
    assert found(SPEC.replace(old, new), "a.json") == [expected]


def test_null_and_meta_in_a_flowspec_are_as_good_as_nothing():
    spec = json.loads(SPEC) | {"budget": None, "meta": "a note"}
    spec["edges"][0]["protocol"] = spec["agents"][0]["config"] = None
    written = json.loads(flowspec(spec))
    assert ("budget" in written, "protocol" in written["edges"][0]) == (False, False)


def test_a_net_whose_agents_are_a_list_is_still_a_net():
    [refusal] = diagnostics('{"version": 1, "agents": [], "net": {}}', "a.json")
    assert refusal.message == "`agents` must be an object, not a list"


@pytest.mark.parametrize(
    "text",
    [
        DEMO,
        "",
        "flw F {",
        "flow F { } agent a = critic net.out -> a }",
        "flow stage { agent stage = critic  stage.out -> stage  agent output = writer }",
        'flow F { a.out -> output : stage  input output { output: 1, s: "stage x" } } // type T',
    ],
)
def test_text_without_a_mark_of_the_newer_flow_is_v01(text):
    assert is_mailbox_flow(text)


@pytest.mark.parametrize(
    "text",
    [
        "flow F { input question: Text }",
        "flow F { budget { usd: 1 } agent a = A() output answer : Text }",
        "flow F { a -> input  output answer: Text }",
        "flow F { stage s = a.b(c) }",
        "import models\nflow F { }",
        "flow F { }\nagent A(p: ?Text)",
        "flow F { } flow G { }",
    ],
)
def test_text_with_such_a_mark_is_not(text):
    assert not is_mailbox_flow(text)


def test_either_ending_holds_either_dialect():
    assert flowspec(ainet.loads(DEMO, name="a.ain")) == SPEC
    assert ainet.run(ainet.loads("net (out: !Nat) { out = 2 }", name="a.flow")).status == "done"
    assert diagnostics("flw F {", "a.ain")[0].code == "E-SYNTAX-01"


_SCRAPS = st.text(max_size=4) | st.sampled_from(
    [*'{}[](),:."\\-\n', "->", "null", "input", "1e999", "-1", "[]", "{}", '"critic"', "writer", "\ud800"]
)


@given(st.data(), st.sampled_from([(DEMO, "a.flow"), (SPEC, "a.json")]))
def test_any_text_gives_a_program_or_a_diagnostic_with_a_place(data, sample):
    text, name = sample
    tokens = re.findall(r'"[^"]*"|\w+|\s+|.', text)
    for index, scrap in data.draw(st.lists(st.tuples(st.integers(0, len(tokens) - 1), _SCRAPS), max_size=3)):
        tokens[index] = scrap
    assert all(each.line and each.column and each.help for each in diagnostics("".join(tokens), name))
