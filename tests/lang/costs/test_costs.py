"""`ain cost`, against sums worked out by hand and against the explorer."""

import json
from decimal import Decimal
from fractions import Fraction

import pytest
import sympy
from core import load, on_file
from nets import EXAMPLES

import ainet

EFFECTS = """
effect A { input Text  output Text  cost { usd: 1, tokens: 10, latency: 2, failure_rate: 0.5 }  idempotent }
effect B { input Text  output Bool  cost { usd: 10, latency: 3 }  idempotent }
"""


def flow(items, budget="unbounded"):
    return f"{EFFECTS}flow F {{ input x: Text  output out: Text  budget {budget}\n{items}\n}}"


def cost(source, **values):
    return on_file(ainet.cost, source, values=values)


@pytest.mark.parametrize(
    ("items", "worst", "expected", "latency"),
    [
        ("A.call(A.call(x)) -> out", 2, "1.5", 4),
        ("A.call(x) ++ A.call(x) -> out", 2, 2, 2),
        ("race { A.call(x)  A.call(A.call(x)) } -> out", 3, "2.5", 4),
        ("if B.call(x) { A.call(x) -> out } else { x -> out }", 11, "10.5", 5),
        ("stage out = A.call(x)  retry: 3", 3, "1.75", 6),
        ("stage out = A.call(x)  retry: { attempts: 3, backoff: 1s }  timeout: 1s", 3, "1.75", 6),
        ("with retry(2) { stage out = A.call(x)  retry: 3 }", 6, "1.96875", 12),
        ("supervise { max_restarts: 2  A.call(x) -> out }", 3, "1.75", 6),
        ("supervise { max_restarts: 2  window: 9s  A.call(x) -> out }", None, "1.75", None),
        ("with budget(usd: 2) { stage out = A.call(x)  retry: 3 }", 2, "1.75", 6),
        ("loop t = x, rounds: 2 { until B.call(t)  A.call(t) } -> out", 32, "13.75", 13),
        ("stage out = A.call(x)  undo: B.call(x)", 11, 6, 5),
        ("text(Split([x, x, x], fn(t) => A.call(t))) -> out", 3, 3, 2),
    ],
)
def test_the_figures_are_those_worked_out_by_hand(items, worst, expected, latency):
    estimate = cost(flow(items))
    figures = estimate.worst["usd"], estimate.expected["usd"], estimate.worst["latency"]
    assert [each.value for each in figures] == [worst, Decimal(expected), latency]


@pytest.mark.parametrize("attempts", [1, 2, 5])
@pytest.mark.parametrize("failure", [Fraction(0), Fraction(1, 3), Fraction(9, 10)])
def test_the_closed_form_of_a_retry_is_its_sum(attempts, failure):
    formula = cost(flow("stage out = A.call(x)  retry: 3")).expected["usd"].formula
    assert formula.subs({"attempts": attempts, "fail_A": failure, "usd_A": 7}) == sum(
        7 * failure**k for k in range(attempts)
    )


def test_formulas_are_in_prices_and_attempts_and_symbols_can_be_set():
    source = flow("stage a = A.call(x)  retry: 3  stage b = B.call(a)  text(b) -> out")
    estimate = cost(source, attempts=2, fail_A=1)
    assert estimate.worst["usd"].formula == sympy.sympify("attempts * usd_A + usd_B")
    assert (estimate.worst["usd"].value, estimate.expected["usd"].value) == (12, 2)
    assert [(each.stage, each.worst_usd, each.share) for each in cost(source).stages] == [
        ("a", 3, Decimal("0.166667")),
        ("b", 10, Decimal("0.833333")),
    ]


@pytest.mark.parametrize("values", [{"atempts": 1}, {"fail_A": 2}, {"usd_A": "much"}, {"usd_A": -1}])
def test_a_bad_setting_is_refused(values):
    with pytest.raises(ainet.InputError, match="E-USAGE-01"):
        cost(flow("stage out = A.call(x)  retry: 3"), **values)


def test_a_budget_caps_what_has_no_other_bound():
    source = flow("supervise { max_restarts: 2  window: 9s  A.call(x) -> out }", "{ usd: 5, wall: 60s }")
    assert {key: each.value for key, each in cost(source).worst.items()} == {
        "usd": 5,
        "tokens": None,
        "latency": 60,
    }


@pytest.mark.parametrize(
    ("source", "worst"),
    [
        (
            "agent R(in: ?Text, a: !A, out: !Text)  rule R(in, a) <> t => a.call(a.call(t))  "
            'net %s { R(R("", A), A) }',
            4,
        ),
        (
            "agent R(in: ?Text, a: !A)  rule R(in, a) <> t => a.call(t, reply: in) | R(in, a)  "
            'net %s { R("", A) }',
            None,
        ),
        (
            "agent R(f: ?Unit, g: ?(Unit -> Text), out: !Text)  rule R(f, g) <> _ => g(())  "
            'net %s { R((), fn(_) => A.call("")) }',
            None,
        ),
        (
            'let again(a, n) = if n > 0 then again(a, len(a.call("")) * 0 + n - 1) else 0  '
            "net %s { again(A, 3) }",
            None,
        ),
        ('let twice(f) = f(f(""))  net %s { twice(fn(t) => A.call(t)) }', 2),
    ],
)
def test_core_is_costed_and_what_cannot_be_followed_has_no_bound(source, worst):
    assert cost(EFFECTS + source % "budget unbounded").worst["usd"].value == worst


def test_a_price_that_depends_on_the_input_takes_its_greatest():
    effect = (
        'effect P { input Text  output Text  cost { usd: %s } }  net budget unbounded { P.call(A.call("")) }'
    )
    assert cost(EFFECTS + effect % 'if input == "" then 5 else 2').worst["usd"].value == 6
    assert cost(EFFECTS + effect % "len(input)").worst["usd"].value is None
    assert cost(EFFECTS + effect % "len(input)", usd_P=3).worst["usd"].value == 4


@pytest.mark.parametrize(
    "path",
    sorted([*(EXAMPLES / "patterns").iterdir(), *(EXAMPLES / "flows").iterdir()]),
    ids=lambda path: path.name,
)
def test_the_worst_case_of_an_example_covers_what_exploring_finds(path):
    spend = ainet.explore(load(path.read_text("utf-8"))).spend
    assert (spend.greatest["usd"] if spend else 0) <= ainet.cost(path).worst["usd"].value


def test_the_command_prints_json_and_refuses_what_has_no_source(ain):
    status, out, _ = ain(
        "cost", EXAMPLES / "patterns" / "01-pipeline.flow", "--json", "--set", "usd_LLM_fast=1"
    )
    assert (status, json.loads(out)["worst"]["usd"]) == (
        0,
        {"formula": "Min(1/10, usd_Judge_strong + 2*usd_LLM_fast)", "value": 0.1},
    )
    assert ain("cost", EXAMPLES / "fibonacci.json")[0] == 2
