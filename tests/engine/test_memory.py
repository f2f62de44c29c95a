"""Memory follows the size of the net, not the length of the run."""

import json

import pytest
from nets import ROOT, net_key

import ainet
from ainet.testing import families
from ainet.testing.build import case, cell, program, rule, var
from ainet_impl import engine as engine_module
from ainet_impl.engine import Engine
from ainet_impl.machine import value_table

LESS = {"-": [var("n.v"), 1]}
AGENTS = ["Loop p r: carried", "Num p: v", "Cons p tail: v", "Nil p"]


def loop(turns, *extra, carried=0, links=(), out="r", last=()):
    again = case(cell(f"Loop t {out}", carried=carried), cell("Num t", v=LESS), *extra, links=links)
    step = rule(
        "l:Loop r",
        "n:Num",
        case(cell("Result r", value=var("l.carried")), *last, when={"==": [var("n.v"), 0]}),
        again,
    )
    return program(cell("Loop n result", carried=0), cell("Num n", v=turns), agents=AGENTS, rules=[step])


def finished(document, **options):
    engine = Engine(ainet.load(document), **options)
    return engine, engine.run()


def workload(name, old, new):
    return json.loads((ROOT / f"benchmarks/workloads/{name}.json").read_text().replace(old, new))


@pytest.mark.parametrize(
    "document",
    [
        families.countdown(2**24),
        loop(2**22, cell("Era g"), cell("Cons g h", v=1), cell("Nil h")),
        loop(2**22, cell("Con w r a"), cell("Con w s b"), out="s", links=["a b"]),
    ],
    ids=["counting", "garbage", "forwarding"],
)
def test_a_tail_loop_runs_in_constant_memory(document):
    engine, run = finished(document, max_cells=500_000)
    assert run.status == "done"
    assert len(engine.cells.heap.words) < 1_000_000


def test_a_list_that_is_rewritten_many_times_reuses_its_nodes():
    engine, run = finished(workload("insertion-sort", "25000", "4000"))
    items, seed, checksum = [], 1, 0
    for _ in range(4_000):
        items.append(seed)
        seed = (seed * 75 + 74) % 65537
    for item in sorted(items):
        checksum = (checksum * 31 + item) % 1000003
    assert run.terms() == {"result": f"Num({checksum})"}
    assert run.interactions > 3_000_000
    assert len(engine.cells.heap.words) < 100_000


def test_a_vicious_circle_is_found_among_dead_and_free_nodes():
    document = workload("insertion-sort", "25000", "150")
    document["net"]["cells"] += [cell("Cons a b", v=1), cell("Sort b a")]
    (engine, run), expected = finished(document), ainet.run(document, engine="oracle")
    assert engine.interpreted < run.interactions / 2
    assert (run.status, net_key(run.net)) == ("deadlock", net_key(expected.net))


def test_values_that_are_no_longer_held_are_forgotten_and_held_ones_are_not(monkeypatch):
    monkeypatch.setattr(value_table, "_LEAST_GARBAGE", 0)
    document = loop(20_000, carried={"+": [var("l.carried"), 0.5]})
    document["net"]["cells"].append(cell("Result kept", value="a text"))
    document["net"]["free"].append("kept")
    engine, run = finished(document)
    assert run.terms() == {"result": "Result(10000)", "kept": 'Result("a text")'}
    assert len(engine.cells.values._values) < 2_000


def test_a_net_that_grows_for_ever_stops_just_past_its_cap():
    _, run = finished(families.range_list(-1), max_cells=1_000_000)
    assert run.status == "incomplete"
    assert run.explanation[1] == "The net, of 1,000,001 cells, is left out."


@pytest.mark.parametrize(
    ("module", "cap", "size", "document", "words"),
    [
        (engine_module, "MAX_BYTES", 2**23, families.range_list(-1), "GiB"),
        (engine_module, "MAX_RESULT_CELLS", 100, families.range_list(200), "the result has more"),
        (
            engine_module,
            "MAX_INTERPRETED_STEPS",
            3_000,
            loop(-1, carried=[var("n.v")]),
            "outside machine code",
        ),
        (engine_module, "MAX_BYTES", 2**23, workload("effects", "100000", "-1"), "GiB"),
        (engine_module, "MAX_BYTES", 2**23, loop(-1, cell("Join j j r2"), cell("Era r2")), "GiB"),
        (engine_module, "MAX_BYTES", 2**23, loop(-1, cell("Nil z"), cell("Nil z")), "GiB"),
        (
            value_table,
            "MAX_HELD_SIZE",
            2**20,
            loop(-1, cell("Cons r s", v=[var("n.v")]), out="s"),
            "values have more",
        ),
    ],
)
def test_each_cap_ends_a_runaway_net(monkeypatch, module, cap, size, document, words):
    monkeypatch.setattr(module, cap, size)
    _, run = finished(document)
    assert run.status == "incomplete"
    assert words in run.explanation[0]


def test_a_long_result_is_read_back_without_recursion():
    assert ainet.run(families.range_list(100_000)).terms()["result"].endswith("Cons(1, Nil" + ")" * 100_000)


def test_dead_list_nodes_hold_no_values(monkeypatch):
    monkeypatch.setattr(value_table, "MAX_HELD_SIZE", 2**22)
    item = [cell("Cons l e", v=["x" * 9_000, var("n.v")]), cell("Nil e"), cell("Map l m"), cell("Era m")]
    document = loop(5_000, *item)
    document["agents"]["Map"] = {"ports": ["p", "r"]}
    keep = case(cell("Cons r t", v=var("c.v")), cell("Map xs t"))
    document["rules"] += [rule("Map r", "c:Cons xs", keep), rule("Map r", "Nil", case(cell("Nil r")))]
    assert ainet.run(document).status == "done"


def test_a_producer_waits_for_a_slow_consumer():
    document = families.range_list(2**22)
    document["agents"] |= {"Eat": {"ports": ["p", "r"]}, "Chew": {"ports": ["p", "rest", "r"]}}
    chew = case(cell("Chew k xs r"), cell("Num k", v=LESS))
    document["rules"] += [
        rule("Eat r", "Nil", case(cell("Nil r"))),
        rule("Eat r", "Cons xs", case(cell("Chew k xs r"), cell("Num k", v=8))),
        rule("Chew xs r", "n:Num", case(cell("Eat xs r"), when={"==": [var("n.v"), 0]}), chew),
    ]
    document["net"]["cells"] = [cell("Range n list"), cell("Num n", v=2**22), cell("Eat list result")]
    assert ainet.run(document, max_cells=500_000).status == "done"


def test_a_program_in_many_phases_is_compiled_only_a_few_times():
    rules = [
        rule(
            f"P{at} r",
            "n:Num",
            case(cell(f"P{at + 1} t r"), cell("Num t", v=50_000), when={"==": [var("n.v"), 0]}),
            case(cell(f"P{at} t r"), cell("Num t", v=LESS)),
        )
        for at in range(100)
    ]
    agents = ["Num p: v", *(f"P{at} p r" for at in range(101))]
    engine, run = finished(program(cell("P0 n result"), cell("Num n", v=50_000), agents=agents, rules=rules))
    assert run.interactions == 100 * 50_001
    assert engine.native.compilations <= 4


def test_slow_steps_still_report_progress():
    reports = []

    def slowly(interactions):
        reports.append(interactions)
        if interactions > 20:
            raise ainet.Cutoff("enough")

    square = {"mod": [{"*": [{"+": [var("l.carried"), 3]}] * 2}, 3**100_000]}
    _, run = finished(loop(-1, carried=square), progress=slowly)
    assert run.explanation == ("Stopped early: enough.",)
    assert reports[-1] < 1_000
