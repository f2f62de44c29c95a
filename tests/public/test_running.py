import json

import pytest
from msgspec import structs
from nets import EXAMPLES, ROOT, net_key

import ainet
from ainet.running import ENGINES
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, request, rule, var
from ainet_semantics.files.log_file import read_log, write_log

pytestmark = pytest.mark.parametrize("engine", ENGINES)
STORED = ROOT / "tests/public/stored"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.log"


def test_a_seed_fixes_the_run_and_seeds_reach_every_outcome(engine):
    def ends():
        return [
            ainet.run(families.race(2), engine=engine, simulate=True, seed=seed).terms()["result"]
            for seed in range(60)
        ]

    assert ends() == ends()
    assert set(ends()) == {"Result(0)", "Result(1)", 'Error("down")'}


def test_two_equal_parallel_calls_are_two_jobs_and_each_keeps_its_answer(engine, log):
    shared = [
        cell("Effect e", op="call"),
        cell("Dup e x y", label=0),
        *request("x", "a", 0),
        *request("y", "b", 0),
    ]
    document = program(*shared, free="a b")
    seen = set()
    for seed in range(30):
        run = ainet.run(document, engine=engine, simulate=True, seed=seed, log=log)
        assert len({entry.job for entry in run.entries}) == 2
        assert ainet.replay(document, log, engine=engine, seed=seed + 1).terms() == run.terms()
        seen.add(tuple(run.terms().values()))
    assert len(seen) == 4


def test_replay_keeps_the_order_of_arrival(engine, log):
    document = program(*call("a", 1), *call("b", 2), cell("Amb a b first other"), free="first other")
    for seed in range(10):
        run = ainet.run(document, engine=engine, simulate=True, seed=seed, log=log)
        assert all(
            ainet.replay(document, log, engine=engine, seed=other).terms() == run.terms()
            for other in range(5)
        )


def test_replay_takes_answers_from_the_log_alone(engine, log):
    run = ainet.run(families.fan_out(4), engine=engine, simulate=True, log=log)
    without_outcomes = families.fan_out(4) | {"effects": {"call": {}}}
    assert net_key(ainet.replay(without_outcomes, log, engine=engine).net) == net_key(run.net)


def test_a_version_1_log_still_replays(engine):
    run = ainet.replay(STORED / "v1-net.json", STORED / "v1-log.json", engine=engine)
    assert (run.status, run.terms()) == ("done", json.loads((STORED / "v1-terms.json").read_bytes()))


def test_another_program_is_refused(engine, log):
    ainet.run(families.fan_out(2), engine=engine, simulate=True, log=log)
    with pytest.raises(ainet.ReplayError, match="other rules or another net"):
        ainet.replay(families.fan_out(3), log, engine=engine)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda entries: [each for each in entries if isinstance(each, ainet.Call)], "does not say whether"),
        (lambda entries: [each for each in entries if isinstance(each, ainet.Choice)], "does not say how"),
        (lambda entries: [*entries, ainet.Choice("0" * 16, 0)], "no place for this entry"),
    ],
)
def test_a_log_with_too_few_or_too_many_entries_fails(engine, log, edit, message):
    ainet.run(families.race(2), engine=engine, simulate=True, log=log)
    logged = read_log(log)
    write_log(structs.replace(logged, entries=tuple(edit(logged.entries))), log)
    with pytest.raises(ainet.ReplayError, match=message):
        ainet.replay(families.race(2), log, engine=engine)


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda text: text.replace('"input":1', '"input":2'), "E-LOG-02"),
        (lambda text: text[: len(text) // 2], "E-JSON-01"),
        (lambda text: text.replace('"version":1', '"version":2'), "E-VERSION-01"),
        (lambda text: text.replace('"end"', '"ending"'), "E-FORMAT-01"),
        (lambda text: text.replace('"end":"', '"end":"not '), "`end` cannot have this value"),
        (lambda text: text.replace('"kind":"call"', '"kind":[]'), "no known `kind`"),
        (lambda text: "", "restore the log"),
        (lambda text: '{"version": 1, "net": {}}', "E-LOG-01"),
    ],
)
def test_a_damaged_log_is_refused(engine, log, damage, code):
    ainet.run(families.fan_out(2), engine=engine, simulate=True, log=log)
    log.write_text(damage(log.read_text()))
    with pytest.raises(ainet.InputError, match=code):
        ainet.replay(families.fan_out(2), log, engine=engine)


def test_a_reformatted_log_replays(engine, log):
    path = EXAMPLES / "research-pipeline.json"
    run = ainet.run(path, engine=engine, simulate=True, log=log)
    text = json.dumps(json.loads(log.read_bytes()), indent=4, sort_keys=True)
    log.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert ainet.replay(path, log, engine=engine).terms() == run.terms()


def test_a_log_that_could_not_be_read_back_is_not_written(engine, log):
    def nested(depth):
        wrap = case(cell("Wrap t cap", v=[var("w.v")]), cell("Num t", v={"-": [var("n.v"), 1]}))
        ask = case(*request("cap", "r", var("w.v")), cell("Era r"), when={"==": [var("n.v"), 0]})
        cells = [cell("Wrap n cap", v=0), cell("Num n", v=depth), cell("Effect cap", op="call")]
        return program(
            *cells,
            free="",
            agents=["Wrap p cap: v", "Num p: v"],
            rules=[rule("w:Wrap cap", "n:Num", ask, wrap)],
        )

    ainet.run(nested(250), engine=engine, simulate=True, log=log)
    with pytest.raises(ainet.InputError, match="E-LIMIT-02"):
        ainet.run(nested(251), engine=engine, simulate=True, log=log)
    assert ainet.replay(nested(250), log, engine=engine).status == "done"


def test_the_bound_on_steps_is_exact(engine):
    runs = [ainet.run(families.countdown(9), engine=engine, max_steps=most) for most in (0, 9, 10)]
    assert [(run.status, run.interactions) for run in runs] == [
        ("incomplete", 0),
        ("incomplete", 9),
        ("done", 10),
    ]


def test_a_net_that_grows_for_ever_stops_at_the_cap(engine):
    grow = rule("Grow r", "Tick", case(cell("S r t"), cell("Grow w t"), cell("Tick w")))
    document = program(
        cell("Grow w result"), cell("Tick w"), agents=["Grow p r", "Tick p", "S p x"], rules=[grow]
    )
    run = ainet.run(document, engine=engine, max_cells=1_000)
    assert run.status == "incomplete"
    assert "1,000 cells" in run.explanation[0]


def test_a_call_is_never_mocked_unless_asked(engine):
    refusal = "the oracle makes no real calls" if engine == "oracle" else "op `call` has no handler"
    with pytest.raises(ainet.InputError, match=refusal):
        ainet.run(families.fan_out(1), engine=engine)
    with pytest.raises(ainet.InputError, match="op `call` has no outcomes"):
        ainet.run(families.fan_out(1) | {"effects": {"call": {}}}, engine=engine, simulate=True)


def test_a_result_gives_its_cells_and_python_values(engine):
    run = ainet.run(
        program(
            cell("Result w1", value={"record": {"xs": [1, 0.5]}}),
            cell("Con a b b"),
            free="w1 a x y",
            links=["x y"],
        ),
        engine=engine,
    )
    assert run.cell("w1").data == {"value": {"xs": [1, 0.5]}}
    assert run.cell("x") is None
    assert run.terms() == {"w1": 'Result({"xs":[1,0.5]})', "a": "Con(?w2, ?w2)", "x": "?y", "y": "?x"}
