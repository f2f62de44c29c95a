"""The values that are tried for a flow's inputs, and the types that inputs and outputs must fit."""

import pytest
from core import codes, diagnostics, load, marked, outcomes

import ainet

PAY = 'effect Pay { input Any  output Text  outcomes { "paid", lost: "gone" } }\n'


def verdict(items, claim="terminates"):
    source = f"{PAY} property claim {{ {claim} }}  flow F {{ output o: Any  budget unbounded  {items} }}"
    return ainet.explore(load(source)).verdict


@pytest.mark.parametrize(
    ("given", "test"),
    [
        ("Nat = 40", "x > 100"),
        ("Bool = false", "x"),
        ('Text = "a"', 'x == "b"'),
        ("List<Nat> = []", "len(x) > 0"),
    ],
)
def test_a_default_hides_no_fault_and_is_still_what_a_run_takes(given, test):
    items = f"input x: {given}  if {test} {{ Pay.call(x) -> o  retry: 2 }} else {{ 0 -> o }}"
    assert verdict(items) == "violation"
    pure = load(f"flow F {{ input x: {given}  output o: Bool  {test} -> o }}")
    assert {ainet.run(pure, seed=seed).terms()["o"] for seed in range(4)} == {"Result(false)"}


def test_a_list_is_tried_with_two_items():
    items = "input xs: List<Text>  Split(xs, fn(x) => Pay.call(x)) -> o"
    assert verdict(items, "always count(performed(Pay)) <= 1") == "violation"


@pytest.mark.parametrize(
    ("items", "condition"),
    [
        ("input x: Nat  Pay.call(x) -> o", "input > 100"),
        ("input x: Nat = 1  Pay.call({ amount: x }) -> o", "input.amount > 100"),
        ("input x: Text  Pay.call(x) -> o", 'input == "root"'),
    ],
)
def test_a_value_that_only_a_property_tests_for_is_tried(items, condition):
    assert verdict(items, f"never starts(Pay where {condition})") == "violation"


def test_so_is_one_that_a_required_property_tests_for_and_its_trace_replays(tmp_path):
    program = load(f"{PAY} flow F {{ input x: Nat  output o: Any  budget unbounded  Pay.call(x) -> o }}")
    found = ainet.explore(program, require="never starts(Pay where input == 777)")
    assert found.verdict == "violation"
    ainet.export_trace(program, tmp_path / "trace.json", trace=found.counterexample)
    assert "777" in (tmp_path / "trace.json").read_text()
    assert "777" not in ainet.dumps(program)


@pytest.mark.parametrize(
    ("inner", "place"),
    [
        ('flow S { input n: Nat  output t: Text  "${n}" -> t }', "x)"),
        ("flow S { input n: Text  output t: Nat  n -> t }", "t: Nat"),
        ("flow S { input n: Text  output t: Text  output u: Nat  n -> t  n -> u }", "t: Text"),
        ('let S(n: Nat) = "${n}"', "x)"),
    ],
)
def test_a_declared_type_is_held_to(inner, place):
    source = f"{inner}\nflow F {{ input x: Text  output o: Any  S(x) -> o }}"
    [found] = diagnostics(source)
    assert (found.code, marked(source, found)[: len(place)]) == ("E-TYPE-02", place)


def test_a_named_type_fits_its_structure():
    inner = "flow S { input q: Question  output a: Answer  q -> a }"
    assert outcomes(f"{inner} flow F {{ input x: Text  output o: Text  S(x) -> o }}") == {'Result("<x>")'}


def test_an_unknown_type_of_an_inner_flow_is_refused():
    inner = "flow S { input q: Txt  output a: Text  q -> a }"
    assert codes(f"{inner} flow F {{ input x: Text  output o: Text  S(x) -> o }}") == ["E-TYPE-01"]


@pytest.mark.parametrize(
    "group", ["join // both\n { a, b }", "race // either\n { Pay.call(a)  Pay.call(b) }"]
)
def test_a_comment_may_stand_before_the_brace_of_a_group(group):
    assert verdict(f"stage a = 1  stage b = 2  {group} -> o") == "ok"


@pytest.mark.parametrize(
    ("given", "test", "expected"),
    [
        ('Text = "New"', 'x == "Denied"', "violation"),
        ("Text", 'x == "Timeout"', "violation"),
        ("List<Nat>", "len(x) > 1000", "violation"),
        ("List<Nat>", "len(x) > 1001", "incomplete"),
        ('Text = ""', "len(x) > 200000", "incomplete"),
    ],
)
def test_no_tested_value_is_left_out_in_silence(given, test, expected):
    items = f"input x: {given}  if {test} {{ Pay.call(1) -> o  retry: 2 }} else {{ 0 -> o }}"
    assert verdict(items) == expected


@pytest.mark.parametrize(
    ("argument", "claim"),
    [
        ("x", "always spent.usd <= 1"),
        ("x", "never denied(Buy)"),
        ("x * 100", "never starts(Buy where input == 5000)"),
        ("x", 'never exists(_ holding "secret")'),
    ],
)
def test_prices_arithmetic_and_held_values_call_for_answers_too(argument, claim):
    effect = "effect Buy { input Nat  output Text  cost { usd: input * 0.01 } }"
    flow = f"flow F {{ input x: Nat = 5  output o: Text  budget {{ usd: 1000 }}  Buy.call({argument}) -> o }}"
    assert ainet.explore(load(effect + flow), require=claim).verdict == "violation"
