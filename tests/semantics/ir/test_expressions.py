import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import parse

import ainet
from ainet.testing.build import case, cell, program, rule, var
from ainet_semantics.ir.expressions import NoValue, evaluate
from ainet_semantics.ir.values import ListValue, equal, from_json, number, to_json

SCOPE = {"n": {"v": 3, "r": from_json({"a": {"b": 1}})}}
FAILS = '{"div": [1, 0]}'


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('{"==": [{"+": [0.1, 0.2]}, 0.3]}', "true"),
        ('{"+": [9223372036854775807, 1]}', "9223372036854775808"),
        ('{"+": [1000000000000000000000000000000000, 0.1]}', "1000000000000000000000000000000000.1"),
        ('{"*": [0.5, 4]}', "2"),
        ('{"div": [-7, 2]}', "-4"),
        ('{"mod": [-7, 2]}', "1"),
        ('{"mod": [7, -2]}', "-1"),
        ('{"div": [-0.7, 0.2]}', "-4"),
        ('{"mod": [-0.7, 0.2]}', "0.1"),
        ('{"==": [1, true]}', "false"),
        ('{"==": [[0], [false]]}', "false"),
        ('{"==": [[], {"record": {}}]}', "false"),
        ('{"!=": ["1", 1]}', "true"),
        ('{"==": [{"record": {"a": 1, "b": 2}}, {"record": {"b": 2, "a": 1}}]}', "true"),
        ('{"and": []}', "true"),
        ('{"or": []}', "false"),
        (f'{{"and": [true, false, {FAILS}]}}', "false"),
        (f'{{"or": [false, true, {FAILS}]}}', "true"),
        (f'{{"if": [false, {FAILS}, 2]}}', "2"),
        ('{"not": [false]}', "true"),
        ('{"cat": ["a", "", "b"]}', '"ab"'),
        ('{"var": "n.r.a.b"}', "1"),
        ('{"var": "n"}', '{"r":{"a":{"b":1}},"v":3}'),
        ('[null, {"var": "n.v"}]', "[null,3]"),
        ('{"ain.text": ["a"]}', '"a"'),
        ('{"ain.text": [[0.5, "a"]]}', r'"[0.5,\"a\"]"'),
        ('{"ain.len": ["h\u00e9"]}', "2"),
        ('{"ain.get": [[5, 6], 1]}', "6"),
        ('{"ain.get": [{"var": "n.r"}, "a"]}', '{"b":1}'),
        ('{"ain.pluck": [[{"record": {"a": 1}}, {"record": {"a": 2}}], "a"]}', "[1,2]"),
        ('{"ain.append": [[1], [2, 3]]}', "[1,2,3]"),
        ('{"ain.slice": [[1, 2, 3], 1, 9]}', "[2,3]"),
        ('{"ain.slice": ["abc", 0, 2]}', '"ab"'),
    ],
)
def test_value(expression, value):
    assert to_json(evaluate(parse(expression), SCOPE)) == value


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ('{"+": [1, true]}', "true is not a number"),
        ('{"<": ["a", "b"]}', '"a" is not a number'),
        ('{"mod": [1, 0]}', "`1 mod 0` has no value: the divisor is zero"),
        ('{"cat": ["a", 1]}', "1 is not a text"),
        ('{"if": [1, 2, 3]}', "must be true or false"),
        ('{"and": [true, 1]}', "must be true or false"),
        ('{"not": [null]}', "must be true or false"),
        ('{"var": "n.w"}', "no field `w`"),
        ('{"var": "m"}', "no variable `m`"),
        ('{"var": "n.v.x"}', "3 is not a record"),
        ('{"ain.get": [[5, 6], -1]}', "does not apply"),
        ('{"ain.get": [[5, 6], true]}', "does not apply"),
        ('{"ain.get": [[5, 6], 2]}', "does not apply"),
        ('{"ain.len": [5]}', "does not apply"),
        ('{"ain.append": [[1], "a"]}', "does not apply"),
    ],
)
def test_nothing_is_coerced(expression, cause):
    with pytest.raises(NoValue, match=cause):
        evaluate(parse(expression), SCOPE)


numbers = (st.integers() | st.decimals(allow_nan=False, allow_infinity=False, places=35)).map(number)


@given(numbers, numbers)
def test_arithmetic_agrees_with_fractions(left, right):
    a, b = Fraction(left), Fraction(right)
    expected = {"+": a + b, "-": a - b, "*": a * b, "<": a < b, ">=": a >= b, "==": a == b}
    if b:
        expected |= {"div": math.floor(a / b), "mod": a - b * math.floor(a / b)}
    for name, value in expected.items():
        assert Fraction(evaluate({name: [left, right]}, {})) == value


json_data = st.recursive(
    st.sampled_from([None, True, False, 0, 1, Decimal("0.5"), "", "1", "[", "x" * 80]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab["), inner, max_size=2),
    max_leaves=3,
)


@given(json_data, json_data)
def test_values_are_equal_exactly_when_their_canonical_texts_are(one, other):
    one, other = from_json(one), from_json(other)
    assert equal(one, from_json(parse(to_json(one))))
    assert equal(one, other) == (to_json(one) == to_json(other))


def test_a_deep_value_is_compared_and_written_without_recursion():
    one = other = 0
    for _ in range(20_000):
        one, other = ListValue([one]), ListValue([other])
    assert equal(one, other)
    assert one == other
    assert to_json(one) == "[" * 20_000 + "0" + "]" * 20_000


@pytest.mark.parametrize(("first", "grow"), [(3, "*"), (0.3, "*"), ("ab", "cat"), (0, None)])
def test_a_value_that_doubles_for_ever_ends_the_search_as_incomplete(first, grow):
    twice = [var("g.v"), var("g.v")]
    step = rule("g:Grow", "Tick", case(cell("Grow w", v={grow: twice} if grow else twice), cell("Tick w")))
    net = program(
        cell("Grow w", v=first), cell("Tick w"), free="", agents=["Grow p: v", "Tick p"], rules=[step]
    )
    result = ainet.explore(net)
    assert result.verdict == "incomplete"
    assert "has more than" in result.cutoff
