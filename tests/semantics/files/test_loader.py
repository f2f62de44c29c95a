import json
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import EXAMPLES, outcome_set, results

import ainet
from ainet.testing.build import case, cell, program, rule, var
from ainet_semantics.files import disk

AB = ["A p", "B p x", "N p: v"]


def net(*cells, **parts):
    return json.dumps(program(*cells, **{"free": "", "agents": AB, **parts}))


def with_rules(*rules):
    return net(rules=rules)


def value(text):
    return net(cell("N r", v="@"), free="r").replace('"@"', text)


def refusal(text):
    with pytest.raises(ainet.InputError) as raised:
        ainet.loads(text)
    return raised.value.diagnostics


# The code, a file, the text at which the error points, and words of its message or help.
REFUSALS = [
    ("E-JSON-01", "", "", "empty"),
    ("E-JSON-01", '{"version": 1, "net": {', "", "ends too soon"),
    ("E-JSON-01", '{"version": 1, "net": {},}', ",}", "remove this comma"),
    ("E-JSON-01", '{"version": 1, // note\n"net": {}}', "// note", "no comments"),
    ("E-JSON-01", "{\u201cversion\u201d: 1}", "\u201cversion", "straight double quotes"),
    ("E-JSON-01", '{"version":\u00a01}', "\u00a01", "invisible"),
    ("E-JSON-01", '{"version": 1 "net": {}}', '"net"', "missing comma"),
    ("E-JSON-01", value("NaN"), "NaN", "not a JSON number"),
    ("E-JSON-01", value('"\\ud800"'), '"\\ud800"', "surrogate"),
    ("E-JSON-02", '{"version": 1, "net": {}, "n\\u0065t": {}}', '"n\\u0065t"', "`net` occurs twice"),
    ("E-LIMIT-02", "[" * 100_000, "[", "nested more than 256"),
    ("E-LIMIT-03", value("1e999999999"), "1e999999999", "digits"),
    ("E-LIMIT-03", value("1e-99999999999999999999999"), "1e-9", "digits"),
    ("E-LIMIT-03", value("7" * 250_001), "777", "digits"),
    ("E-VERSION-01", '{"version": 2, "novelty": 1}', "2", "upgrade"),
    ("E-VERSION-01", '{"version": 0, "net": {}}', "0", "no such format version"),
    ("E-FORMAT-01", '{"version": 1, "net": {"cels": []}}', '"cels"', "did you mean `cells`?"),
    ("E-FORMAT-01", '{"version": 1, "nett": {}}', '"nett"', "did you mean `net`?"),
    ("E-FORMAT-02", '{"net": {}}', "{", "`version` is missing"),
    ("E-FORMAT-03", "[]", "[]", "must be an object"),
    ("E-FORMAT-03", '{"version": true, "net": {}}', "true", "whole number"),
    ("E-FORMAT-03", '{"version": 1, "net": {"free": "a"}}', '"a"', "square brackets"),
    ("E-FORMAT-03", '{"version": 1, "net": {"links": [["a"]]}}', '["a"]', "joins 2 wires"),
    (
        "E-FORMAT-03",
        '{"version": 1, "agents": {"A": {"ports": ["p"], "idle": 1}}, "net": {}}',
        "1}",
        "true or false",
    ),
    ("E-FORMAT-03", value('{"not": true}'), "true", "must be a list"),
    ("E-AGENT-01", net(agents=["Join p"]), '"Join"', "reserved"),
    ("E-AGENT-01", net(agents=["ain.Timer p"]), '"ain.Timer"', "reserved"),
    ("E-AGENT-02", net(agents=["A"]), "[]", "no port"),
    ("E-NAME-01", net(free="a a"), '"a"]', "listed twice"),
    ("E-NAME-01", net(agents=["A p: v v"]), '"v"]', "listed twice"),
    ("E-NAME-01", with_rules(rule("B x", "Con x y", case())), '"x", "y"', "listed twice"),
    ("E-NAME-01", with_rules(rule("n:A", "n:N", case())), '"n"}, "cases', "both sides"),
    ("E-NAME-02", net(cell("A result"), free="result", outputs="reslt"), '"reslt"', "did you mean `result`?"),
    ("E-CELL-01", net(cell("Eraa w"), cell("A w")), '"Eraa"', "did you mean `Era`?"),
    ("E-CELL-02", net(cell("A w w")), '["w", "w"]', "ports of `A` are (p)"),
    ("E-CELL-02", net(cell("Select a a b b")), '["a", "a"', "cancel1..cancelk"),
    ("E-CELL-02", net(cell("Tuple r"), free="r"), '["r"]}]', "x1..xk"),
    ("E-CELL-02", with_rules(rule("A x y", "N", case(links=["x y"]))), '["x", "y"]', "but the first"),
    ("E-CELL-03", net(cell("N r"), free="r"), '{"agent"', "lacks a value for `v`"),
    ("E-CELL-03", net(cell("Result r", valu=1), free="r"), '"valu"', "did you mean `value`?"),
    (
        "E-CELL-04",
        net(cell("Pending a b c", op="x", input=1), free="a b c"),
        '"Pending"',
        "cannot be written",
    ),
    ("E-LINEAR-01", net(cell("A a"), cell("A a"), cell("A a")), '"a"]', "`a` is used 3 times: at 1:"),
    ("E-LINEAR-01", net(cell("B a a"), cell("B a a")), '"a", "a"', "`a` is used 4 times"),
    ("E-LINEAR-01", with_rules(rule("B x", "A", case())), '"x"]}, "right', "only once"),
    (
        "E-RULE-01",
        with_rules(rule("A", "N", case()), rule("N", "A", case())),
        '{"agent": "N"}, "r',
        "two rules",
    ),
    ("E-RULE-02", with_rules(rule("Era", "Cancel", case())), '{"agent": "Era"', "both built in"),
    ("E-RULE-03", with_rules(rule("A", "Effect", case())), '"Effect"', "no rule may match"),
    ("E-RULE-03", with_rules(rule("Join x", "A", case())), '"Join"', "no rule may match"),
    ("E-RULE-04", with_rules(rule("B x", "A", case(cell("Effect x", op="f")))), '"Effect"', "may not create"),
    ("E-RULE-05", with_rules(rule("B x", "B y", case(cell("A x"), cell("Era y")))), '{"cells"', "no order"),
    (
        "E-RULE-05",
        with_rules(rule("a:N", "b:N", case(when={"<": [var("a.v"), var("b.v")]}))),
        '{"when"',
        "no order",
    ),
    ("E-EXPR-01", value('{"plus": [1, 2]}'), '"plus"', "unknown operator"),
    ("E-EXPR-01", value('{"a": 1, "b": 2}'), '{"a"', '{"record"'),
    ("E-EXPR-01", value('{"var": "x", "meta": 1}'), '{"var"', "exactly one key"),
    ("E-EXPR-02", value('{"+": [1, 2, 3]}'), "[1, 2, 3]", "takes 2 operands"),
    ("E-EXPR-03", value('{"div": [1, 0]}'), '{"div"', "divisor is zero"),
    (
        "E-EFFECT-01",
        net(cell("Effect r", op="lm"), free="r", effects={"llm": {}}),
        '"lm"',
        "did you mean `llm`?",
    ),
    ("E-EFFECT-01", net(cell("Effect r", op=[1]), free="r", effects={}), "[1]", "unknown op"),
    ("E-EFFECT-02", net(effects={"f": {"outcomes": [{"ok": 1, "error": 2}]}}), '{"ok"', "exactly one"),
]


@pytest.mark.parametrize(("code", "text", "place", "words"), REFUSALS, ids=[row[0] for row in REFUSALS])
def test_refusal_has_its_code_place_carets_and_fix(code, text, place, words):
    [error] = refusal(text)
    assert error.code == code
    assert text.split("\n")[error.line - 1][error.column - 1 :].startswith(place)
    assert words in f"{error.message} {error.help}"
    assert "^" in error.excerpt
    assert error.help


def test_carets_stand_under_each_use_even_after_wide_characters():
    text = '{"version": 1, "net": {"cells": [\n{"agent": "Con", "ports": ["\u7ebf", "\u7ebf", "\u7ebf"]}]}}'
    assert str(refusal(text)[0]).splitlines() == [
        "error[E-LINEAR-01]: wire `\u7ebf` is used 3 times: at 2:28, 2:33 and 2:38",
        "  --> <text>:2:28",
        '2 | {"agent": "Con", "ports": ["\u7ebf", "\u7ebf", "\u7ebf"]}]}}',
        "  |                            ^^^^  ^^^^  ^^^^",
        'help: a wire has two ends: rename one use, or share the value through a "Dup" cell',
    ]


def test_independent_errors_come_together_and_are_capped():
    assert [error.code for error in refusal(net(cell("X a"), cell("A a b")))] == [
        "E-CELL-01",
        "E-CELL-02",
        "E-LINEAR-01",
    ]
    assert len(refusal(net(*(cell(f"A w{index}") for index in range(500))))) == 20


def test_a_message_shows_control_characters_as_escapes():
    shown = str(refusal(net(cell("\x1b[2J r"), free="r"))[0])
    assert "\x1b" not in shown
    assert "\\x1b[2J" in shown


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("Critic", "\u8bc4\u8bba\u5bb6").replace("inbox", "bo\u00eete").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(resave, saved):
    path = EXAMPLES / "forgotten-failure.json"
    clean, resaved = ainet.explore(path), ainet.explore(saved(resave(path.read_text("utf-8"))))
    assert resaved.counterexample.explanation == clean.counterexample.explanation
    assert outcome_set(resaved) == outcome_set(clean)


def test_bytes_that_are_not_utf8_are_refused_with_their_place(saved):
    with pytest.raises(ainet.InputError) as raised:
        ainet.load(saved('{\r\n"meta": "caf\u00e9"}'.encode("cp1252")))
    [error] = raised.value.diagnostics
    assert (error.code, error.line, error.column) == ("E-FILE-02", 2, 13)


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(disk, "MAX_FILE_BYTES", 20)
    with pytest.raises(ainet.InputError, match="E-LIMIT-01"):
        ainet.load(saved('{"version": 1, "net": {}}'))


def test_the_deepest_expression_allowed_runs():
    deepest = "[" * 251 + "]" * 251
    assert results(json.loads(value(deepest))) == [f"N({deepest})"]
    assert refusal(value(f"[{deepest}]"))[0].code == "E-LIMIT-02"


def test_brackets_in_a_text_are_not_nesting():
    assert results(json.loads(value('"' + "[" * 999 + '"'))) == ['N("' + "[" * 999 + '")']


def test_numbers_are_read_exactly():
    def read(text):
        return ainet.loads(value(text)).net.cells[0].data["v"]

    assert read("1" + "0" * 5000) == 10**5000
    assert read("0.1000000000000000000000000000000000001") == Decimal(
        "0.1000000000000000000000000000000000001"
    )
    assert [type(read(text)) for text in ("1.0", "1e2", "-0.0")] == [int] * 3


def test_meta_means_nothing_but_may_be_a_name():
    document = program(
        cell("meta r", meta={"record": {"meta": 1}}) | {"meta": [1]}, free="r", agents=["meta p: meta"]
    )
    assert results(document | {"meta": {"any": "thing"}, "$schema": "x"}) == ['meta({"meta":1})']


def test_a_symmetric_rule_may_reorder_commutative_operands():
    total = {"+": [var("a.v"), var("b.v")]}
    merge = rule(
        "a:M x",
        "b:M y",
        case(cell("N x", v=total), cell("N y", v=total), when={"!=": [var("a.v"), var("b.v")]}),
    )
    document = program(
        cell("M w r", v=1), cell("M w s", v=2), free="r s", agents=["M p x: v", "N p: v"], rules=[merge]
    )
    assert results(document) == ["N(3)"]


def test_links_chain_and_a_closed_wire_vanishes():
    assert results(program(cell("Cancel a"), links=["a b", "c b", "c result", "x x", "y z", "z y"])) == [
        "Cancel"
    ]


SAMPLE = (EXAMPLES / "switch-then-join.json").read_text("utf-8")
TOKENS = list(re.finditer(r'"[^"]*"|\S', SAMPLE))


@given(
    st.lists(
        st.tuples(
            st.sampled_from(TOKENS),
            st.sampled_from([*(token[0] for token in TOKENS), "", "null", "1.5", "[]", "{}"]),
        ),
        min_size=1,
        max_size=2,
    )
)
def test_a_damaged_file_loads_or_is_refused_with_a_place(edits):
    text = SAMPLE
    for token, replacement in sorted(edits, key=lambda edit: -edit[0].start()):
        text = text[: token.start()] + replacement + text[token.end() :]
    try:
        verdict = ainet.explore(ainet.loads(text), max_states=100).verdict
    except ainet.InputError as error:
        verdict = "refused" if all(each.line and each.column for each in error.diagnostics) else "no place"
    assert verdict in ("refused", "ok", "stuck", "deadlock", "starved")
