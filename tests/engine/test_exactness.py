"""Machine code gives the exact answer or leaves the step to Python."""

from itertools import product

import pytest
from nets import net_key

import ainet
from ainet.testing import families
from ainet.testing.build import case, cell, program, rule, var
from ainet_impl.engine import Engine

EDGES = sorted(
    {sign * 2**bits + step for bits in (0, 24, 32, 47, 61, 63) for sign in (1, -1) for step in (-1, 0)}
)


def compiled(document, **options):
    engine = Engine(ainet.load(document), **options)
    engine.native.compile(engine.program.rules)
    return engine, engine.run()


@pytest.mark.parametrize("result", ["Boxed", "Immediate"])
@pytest.mark.parametrize("operator", ["+", "-", "*", "div", "mod", "<", ">=", "==", "!="])
def test_every_operator_at_every_edge(operator, result):
    a, b = var("x.a"), var("x.b")
    pairs = list(product(EDGES, repeat=2))
    # The inner operands are results too, so that they may use all 64 bits.
    formulas = [{operator: [a, b]}, {operator: [{"*": [a, 4]}, b]}, {operator: [a, -1]}, {operator: [a, 7]}]
    for formula in formulas:
        made = cell("Boxed r", v=formula, w=0) if result == "Boxed" else cell("Immediate r", v=formula)
        cells = [
            each
            for at, (x, y) in enumerate(pairs)
            for each in (cell(f"Op w{at} r{at}", a=x, b=y), cell(f"Go w{at}"))
        ]
        document = program(
            *cells,
            free=" ".join(f"r{at}" for at in range(len(pairs))),
            agents=["Op p r: a b", "Go p", "Boxed p: v w", "Immediate p: v"],
            rules=[rule("x:Op r", "Go", case(made))],
        )
        (_, run), expected = compiled(document), ainet.run(document, engine="oracle")
        assert (run.status, run.terms()) == (expected.status, expected.terms())


def test_a_zero_divisor_is_stuck_and_names_the_expression():
    document = families.countdown(10_000)
    document["rules"][0]["cases"][0]["cells"][0]["data"]["v"] = {"div": [1, var("n.v")]}
    run = ainet.run(document)
    assert (run.status, run.interactions) == ("stuck", 10_000)
    assert "`1 div n.v` has no value: the divisor is zero." in run.explanation


@pytest.mark.parametrize("first", [0, 2**47 - 5_000, -(2**61), "text"])
def test_a_loop_stays_compiled_whatever_it_carries(first):
    carried = var("s.total") if first == "text" else {"+": [var("s.total"), 1]}
    step = rule(
        "k:Keep r",
        "s:Sum",
        case(cell("Sum r", total=var("s.total")), when={"==": [var("k.left"), 0]}),
        case(cell("Keep t r", left={"-": [var("k.left"), 1]}), cell("Sum t", total=carried)),
    )
    cells = [cell("Keep s result", left=1_000_000), cell("Sum s", total=first)]
    engine = Engine(ainet.load(program(*cells, agents=["Keep p r: left", "Sum p: total"], rules=[step])))
    assert engine.run().cell("result").data["total"] == (first if first == "text" else first + 1_000_000)
    assert engine.interpreted < 5_000


def test_many_rules_are_compiled_in_several_functions():
    engine, run = compiled(families.relay(70, 300))
    assert (run.terms(), engine.interpreted) == ({"result": f"Num({sum(range(70)) * 300 - 69})"}, 0)


def test_a_rule_of_5000_cells():
    items = [cell(f"Cons l{at} l{at + 1}", v=at) for at in range(5_000)]
    unfold = rule("Go l0", "Era", case(*items, cell("Era l5000")))
    document = program(
        cell("Go w result"), cell("Era w"), agents=["Go p r", "Cons p tail: v"], rules=[unfold]
    )
    assert net_key(compiled(document)[1].net) == net_key(ainet.run(document, engine="oracle").net)


def test_wide_cells_are_copied_and_erased():
    wires = " ".join(f"x{at}" for at in range(100))
    leaves = [cell(f"Result x{at}", value=at) for at in range(100)]
    document = program(*leaves, cell(f"Join {wires} t"), cell("Dup t result gone", label=0), cell("Era gone"))
    assert ainet.run(document).terms() == ainet.run(document, engine="oracle").terms()


@pytest.mark.parametrize("steps", [0, 1, 1_999, 2_001, 65_536, 200_000])
def test_fuel_is_exact_and_the_unfinished_net_is_whole(steps):
    run = ainet.run(families.countdown(10**6), max_steps=steps)
    assert (run.status, run.interactions) == ("incomplete", steps)
    assert sorted((each.agent, each.data) for each in run.net.cells) == [
        ("Count", {}),
        ("Num", {"v": 10**6 - steps}),
    ]


def test_runs_that_go_from_python_to_machine_code_agree_with_the_oracle():
    for document in (families.fibonacci(18), families.increment_list(5_000), families.range_list(5_000)):
        run, expected = ainet.run(document), ainet.run(document, engine="oracle")
        assert (run.terms(), run.interactions) == (expected.terms(), expected.interactions)
