"""An effect needs no mock: its type, and the program's tests, say how a call may end."""

import pytest
from core import codes, load, outcomes

import ainet

FAILED = 'Error("<E failed>")'


def answers(output, term="E.call()", declarations=""):
    return outcomes(f"{declarations} effect E {{ output {output} }}  net budget unbounded {{ {term} }}")


def test_every_boolean_and_variant_is_tried_with_opaque_text():
    assert answers("{ a: Bool, v: V }", declarations="type V = X | Y { why: Text }") == {
        FAILED,
        *(
            f'Result({{"a":{a},"v":{v}}})'
            for a in ("true", "false")
            for v in ('{"kind":"X"}', '{"kind":"Y","why":"<E.v.why>"}')
        ),
    }


@pytest.mark.parametrize(
    ("output", "test"),
    [
        ("{ score: Nat }", "answer.score > 7"),
        ("{ score: Nat }", "answer.score + 3 == 10"),
        ("{ score: Nat }", "answer.score * 10 > 95"),
        ("{ score: Float }", "answer.score > 0.1 and answer.score < 0.2"),
        ("{ score: Int }", "answer.score < -5"),
        ("Text", 'answer == "yes"'),
        ("Text", "len(answer) > 280"),
        ("List<Text>", "len(answer) >= 3"),
        ("List<Text>", "len(answer) == 0"),
        ("List<{ good: Bool }>", "len(answer) > 0 and answer[0].good"),
        ("{ a: Nat, b: Nat }", "answer.a > answer.b"),
        ("{ a: Text, b: Text }", "answer.a == answer.b"),
        ("Nat", "answer mod 2 == 0"),
        ("Nat", "answer div 10 == 4"),
        ("{ p: Float }", "answer.p * 100 > 50 and answer.p * 100 < 90"),
        ("Nat", "1000 - answer < 100"),
        ("{ a: Nat, b: Nat }", "answer.a * 2 > answer.b + 10"),
        ("Any", "answer == 3"),
    ],
)
def test_both_sides_of_a_test_are_tried(output, test):
    assert answers(output, f"answer = E.call() | {test}") == {FAILED, "Result(true)", "Result(false)"}


def test_a_limit_that_is_kept_in_a_field_is_found():
    gate = """agent Gate(in: ?{ score: Nat }, least: Nat, out: !Bool)
              rule Gate(in, least) <> answer => answer.score >= least * 2"""
    assert answers("{ score: Nat }", "Gate(E.call(), 70)", gate) == {FAILED, "Result(true)", "Result(false)"}


def test_of_many_flags_those_that_are_tested_are_varied():
    flags = "{" + ", ".join(f"f{number}: Bool" for number in range(30)) + "}"
    assert answers(flags, "a = E.call() | a.f3 and not a.f29") == {FAILED, "Result(true)", "Result(false)"}


def test_too_many_outcomes_are_asked_for_and_not_sampled():
    flags = "{" + ", ".join(f"f{number}: Bool" for number in range(12)) + "}"
    test = " and ".join(f"a.f{number}" for number in range(12))
    program = load(f"effect E {{ output {flags} }}  net budget unbounded {{ a = E.call() | {test} }}")
    with pytest.raises(ainet.InputError, match="E-EFFECT-03"):
        ainet.explore(program)


def test_stated_outcomes_replace_the_implied_ones_and_are_checked():
    source = "effect E { input Nat  output Nat  outcomes { %s } }  net budget unbounded { E.call(1) }"
    assert outcomes(source % 'input + 1, ok: 0, Error("a"), error: "b"') == {
        "Result(2)",
        "Result(0)",
        'Error("a")',
        'Error("b")',
    }
    assert codes(source % '"text"') == ["E-TYPE-02"]
    assert codes(source % "maybe: 1") == ["E-EFFECT-02"]
