"""Any text gives a program or a diagnostic. What the checker then passes does not stick."""

import re

import pytest
from core import codes, diagnostics, load, marked, report, result
from hypothesis import given, settings
from hypothesis import strategies as st
from nets import EXAMPLES

import ainet

TOKEN = re.compile(r'"[^"\n]*"|\w+|<>|=>|\S')
SAMPLES = [
    TOKEN.findall(re.sub("//.*", "", path.read_text("utf-8")))
    for path in sorted((EXAMPLES / "core").glob("*.ain"))
]
WORDS = sorted(
    {token for sample in SAMPLES for token in sample} | {"_", "Error", "Cancel", "Dup", "Amb", "end"}
)


def spelled(tokens):
    return " ".join(tokens).replace(" . Response", ".Response").replace("= =", "==").replace("+ +", "++")


@st.composite
def mutants(draw):
    """Mostly a name for a name, so that many get past the parser."""
    tokens = list(draw(st.sampled_from(SAMPLES)))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(tokens) - 1))
        kind = draw(st.sampled_from(["own name"] * 5 + ["any name", "any name", "token", "cut"]))
        if kind == "cut":
            del tokens[at : at + draw(st.integers(1, 12))]
        elif kind == "token":
            tokens.insert(at, draw(st.sampled_from(WORDS)))
        elif tokens[at][0].isalnum():
            pool = tokens if kind == "own name" else WORDS
            tokens[at] = draw(st.sampled_from([each for each in pool if each[0].isalnum() or each == "_"]))
    return spelled(tokens).replace("> =", ">=")


@settings(max_examples=4 * settings().max_examples)
@given(mutants())
def test_a_mutant_is_refused_or_else_neither_sticks_nor_deadlocks(source):
    found = diagnostics(source)
    assert all(each.message and each.help and each.line for each in found)
    if not found and re.search(r"\bnet\b", source):
        verdict = ainet.explore(load(source), max_states=300, max_cells=2_000, max_seconds=2).verdict
        assert verdict not in ("stuck", "deadlock")


@given(st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_any_text_is_read_or_refused(source):
    source = source.encode(errors="replace").decode()
    assert all(each.code.startswith("E-") and each.help for each in diagnostics(source))


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("net { " + "[" * 5_000 + "]" * 5_000 + " }", "E-LIMIT-02"),
        ("net { " + "not " * 5_000 + "true }", "E-LIMIT-02"),
        ("net { x" + ".a" * 5_000 + " }", "E-LIMIT-02"),
        ("type T = " + "!Nat." * 5_000 + "end", "E-LIMIT-02"),
        ("net { " + "9" * 300_000 + " }", "E-LIMIT-03"),
        ("net { 1e999999999 }", "E-LIMIT-03"),
        (
            "".join(f"let f{n}(x) = f{n + 1}(x)\n" for n in range(3_000)) + "let f3000(x) = x net { f0(1) }",
            "E-LIMIT-02",
        ),
        (
            "".join(f"let a{n} = [a{n + 1}, a{n + 1}]\n" for n in range(50)) + "let a50 = 1 net { a0 }",
            "E-LIMIT-05",
        ),
        (
            "net { a0 = 1" + "".join(f" | a{n + 1} = [a{n}, a{n}]" for n in range(60)) + " | a60 }",
            "E-LIMIT-05",
        ),
        ("net { a0 = 1" + "".join(f" | a{n + 1} = [a{n}]" for n in range(500)) + " | a500 }", "E-LIMIT-02"),
        (
            "".join(f"type T{n} = {{a: T{n + 1}, b: T{n + 1}}}\n" for n in range(60)) + "type T60 = Nat",
            "E-TYPE-01",
        ),
    ],
    ids=lambda each: each[:20],
)
def test_input_past_a_limit_is_refused(source, code):
    assert set(codes(source)) == {code}


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("[", "]"),
        ("(fn(x) => ", ")(1)"),
        ("if Same(1) > 0 then ", " else 0"),
        ("Same(", ")"),
        ("1 + abs(", ")"),
    ],
)
def test_deep_terms_within_the_limit_work(opening, closing):
    depth = 95 if opening in ("[", "Same(") else 30
    source = (
        f"agent Same(n: ?Any, out: !Any) rule Same(n) <> x => x net {{ {opening * depth}1{closing * depth} }}"
    )
    assert ainet.run(load(source)).status == "done"


def test_names_may_be_in_any_script_and_keywords_may_be_names():
    source = """// \u7c7b\u578b
        type \u4efb\u52a1 = { input: Nat, state: Nat, caf\u00e9: Nat }
        agent \u0410\u0433\u0435\u043d\u0442(in: ?\u4efb\u52a1, type: !Nat)
        rule \u0410\u0433\u0435\u043d\u0442(in, type) <> \u4efb\u52a1(t) =>
          Send(type, t.input + t.state + t.cafe\u0301);
        net { \u0410\u0433\u0435\u043d\u0442({ input: 1, state: 2, caf\u00e9: 3 }) }"""
    assert result(source) == "Result(6)"


@pytest.mark.parametrize(
    ("source", "place", "words"),
    [
        ("net { \u201chi\u201d }", "\u201c", 'write `"`'),
        ("net { f(1\uff0c 2) }", "\uff0c", "write `,`"),
        ('net { "open }', '"open', "not closed"),
        ("agent A(p: Nat", "", "ends too soon"),
        ("net { 1 < 2 < 3 }", "< 3", "chained"),
        ("net { 5kg }", "5kg", "not a unit"),
        ("rule A(p) => x", "=> x", "`<>`"),
    ],
)
def test_a_syntax_error_names_its_cause_and_place(source, place, words):
    [found] = diagnostics(source)
    assert found.code == "E-SYNTAX-01"
    assert marked(source, found).startswith(place)
    assert words in f"{found.message} {found.help}"
    assert "ANON" not in found.help


def test_an_empty_file_is_a_library_with_nothing_to_run():
    assert report("").diagnostics == ()
    with pytest.raises(ainet.InputError, match="E-NET-01"):
        load("")
