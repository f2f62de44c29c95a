"""`ain validate`."""

import json
import random

import msgspec
import pytest
from nets import EXAMPLES

import ainet
from ainet.conformance.generating import generate
from ainet.testing import families
from ainet.testing.build import call, cell, program
from ainet_semantics.explaining.steps import step_of
from ainet_semantics.files.writer import result_net
from ainet_semantics.oracle.net import Faults, initial_net
from ainet_semantics.oracle.relation import enabled, enabled_at, network_faults
from ainet_semantics.oracle.simulation import simulated_world
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.status import outcome_status

HEAD = {"format": "ainet-trace", "version": 1}
ERASING = program(cell("Era p"), cell("Result p", value=1), free="")


def trace(*steps, **end):
    return HEAD | {"steps": [{"rule": each} if isinstance(each, str) else each for each in steps], **end}


def calling(**effect):
    return program(*call("result", 7), effects={"call": effect})


def random_run(loaded, seed):
    """With faults of the network, and all that the oracle says of each step."""
    chance, steps = random.Random(seed), []
    net = initial_net(simulated_world(loaded), Faults(1, 1, 1, 1, 1))
    while (offered := enabled(net)) and len(steps) < 40:
        transition = chance.choice(network_faults(net) * (chance.random() < 0.15) or offered)
        steps.append(msgspec.to_builtins(step_of(loaded, transition)))
        transition.fire(net)
    return steps, {"status": "incomplete" if offered else outcome_status(net).status}, snapshot(net)


@pytest.mark.parametrize("seed", range(40))
def test_a_run_of_the_oracle_is_valid_with_or_without_names(saved, seed):
    loaded = ainet.load(generate(1, seed, ["kernel", "extensions"]).document)
    steps, end, net = random_run(loaded, seed)
    exact = msgspec.json.encode(trace(*steps, **end, net=result_net(net)))
    assert ainet.validate(loaded, saved(exact)).verdict == "valid"
    kept = ("rule", "agents", "choice", "node", "job")
    loose = [{key: step[key] for key in kept if key in step} for step in steps[:8]]
    assert ainet.validate(loaded, loose, max_work=20_000).verdict != "invalid"
    for index, step in enumerate(steps):
        if step["label"] == "STEP":
            result = ainet.validate(loaded, [*steps[: index + 1], step])
            assert (result.verdict, result.matched) == ("invalid", index + 1)
            break


def test_a_message_to_any_input_is_found_by_the_name_of_its_receiver():
    loaded = ainet.load(program(cell("Join x y result", at="a"), cell("Era y", at="b"), free="x result"))
    [leaving] = enabled(initial_net(simulated_world(loaded)))
    step = {"rule": "REMOTE", "cells": [None, step_of(loaded, leaving).cells[1]]}
    assert ainet.validate(loaded, [step]).verdict == "valid"


@pytest.mark.parametrize("which", [0, 1])
def test_a_nameless_loss_may_be_that_of_either_of_two_equal_packets(which):
    pairs = (cell(f"{agent} {wire}", at=agent) for wire in "pq" for agent in ("Era", "Cancel"))
    loaded = ainet.load(program(*pairs, free=""))
    leaving = enabled(initial_net(simulated_world(loaded)))[which]
    again = {"rule": "REMOTE/retransmit", "wire": step_of(loaded, leaving).wire}
    assert ainet.validate(loaded, trace("REMOTE", "REMOTE", "REMOTE/lose", again)).verdict == "valid"


def test_null_is_a_key_left_out_in_a_counterexample_too():
    assert ainet.validate(ERASING, {"counterexample": [{"label": "STEP", "job": None}]}).verdict == "valid"


@pytest.mark.parametrize("name", ["forgotten-failure.json", "lock-order.json", "switch-then-join.json"])
def test_a_counterexample_is_valid(ain, saved, name):
    explored = ain("explore", EXAMPLES / name, "--json")[1]
    status, output, _ = ain("validate", EXAMPLES / name, saved(explored), "--json")
    assert (status, json.loads(output)["matched"]) == (0, len(json.loads(explored)["counterexample"]))


def test_a_run_without_a_safeguard_is_valid_only_if_that_is_said(ain, saved):
    net = saved(program(cell("Era p", at="a"), cell("Result p", value=1, at="b"), free=""))
    explored = saved(ain("explore", net, "--json", "--duplicates=1", "--no-dedup")[1], "trace.json")
    assert [ain("validate", net, explored, *flag)[0] for flag in ([], ["--no-dedup"])] == [1, 0]


def test_the_first_wrong_step_is_shown_with_what_was_enabled(ain, saved):
    wrong = saved(trace({"label": "STEP", "agents": ["Era", "Error"]}, "STEP/join"), "trace.json")
    status, output, _ = ain("validate", saved(ERASING), wrong)
    assert status == 1
    assert output.splitlines() == [
        "invalid: at step 1 of 2, each `STEP` that is enabled differs in `agents`",
        '  {"label":"STEP","agents":["Era","Error"]}',
        "Enabled there:",
        "  STEP/erase        Era erases Result(1)",
    ]


@pytest.mark.parametrize(
    ("detail", "fits"),
    [
        ({"agents": ["Result", "Era"], "data": [{"value": 1.0}], "node": "main"}, True),
        ({"agents": ["Result"], "cells": [None, None], "job": None}, True),
        ({"agents": ["Era", "Result"], "data": [{"value": 1}]}, False),
        ({"agents": ["Era", "Result", "Era"]}, False),
        ({"data": [{}, {"value": True}]}, False),
        ({"cells": ["0" * 16]}, False),
        ({"choice": 1}, False),
        ({"node": "edge"}, False),
        ({"job": "abc"}, False),
        ({"seq": 0}, False),
        ({"answer": {"ok": 1}}, False),
    ],
)
def test_each_detail_of_a_step_is_checked(detail, fits):
    assert ainet.validate(ERASING, [{"label": "STEP"} | detail]).verdict == ("valid" if fits else "invalid")


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        ({"status": "stuck"}, "the run ends `done`"),
        ({"interactions": 0}, "its STEPs number 1"),
        ({"net": ERASING["net"]}, "do not lead to its net"),
    ],
)
def test_each_claim_about_the_end_is_checked(end, reason):
    result = ainet.validate(ERASING, trace("STEP/erase", **end))
    assert (result.verdict, result.matched) == ("invalid", 1)
    assert reason in result.reason


def test_a_later_name_tells_isomorphic_readings_apart():
    twins = program(cell("Era a"), cell("Era a"), cell("Era b"), cell("Era b"), free="")
    for step in ainet.validate(twins, trace("STEP/join")).enabled:
        assert ainet.validate(twins, trace("STEP/erase", {"label": "STEP", "cells": step.cells})).matched == 2


def test_an_op_without_outcomes_is_answered_by_the_trace():
    def verdict(*steps, **end):
        return ainet.validate(calling(cost={"usd": 2}), trace("EFF-REQ", *steps, **end)).verdict

    def answer(**parts):
        return {"label": "EFF-DONE", "answer": parts}

    assert verdict(answer(ok=None, cost={"usd": 2}), "STEP/erase", "STEP/erase", status="done") == "valid"
    assert verdict(answer(ok=None, cost={"usd": 3})) == "invalid"
    assert verdict(answer(error="down")) == "invalid"
    assert "or an `answer`" in ainet.validate(calling(), trace("EFF-REQ", "EFF-DONE")).reason
    assert verdict(status="stuck") == "invalid"


def test_a_hung_call_takes_no_answer():
    steps = trace("EFF-REQ", "EFF-HANG", {"label": "EFF-FAIL", "answer": {"error": "Denied"}})
    assert ainet.validate(calling(outcomes=[{"hang": True}]), steps).matched == 2


@pytest.mark.parametrize("end", [0, -1], ids=["queue", "stack"])
def test_a_nameless_trace_of_a_queue_or_a_stack_needs_no_search(end):
    loaded = ainet.load(families.fibonacci(12))
    net, steps = initial_net(simulated_world(loaded)), []
    while net.touched:
        for transition in enabled_at(net, net.touched.pop(end)):
            agents, data = zip(
                *((each.agent.name, dict(each.data)) for each in transition.cells), strict=True
            )
            steps.append({"label": "STEP", "agents": agents, "data": data})
            transition.fire(net)
    assert ainet.validate(loaded, trace(*steps, status="done"), max_work=1).verdict == "valid"


def test_too_many_readings_are_inconclusive(ain, saved):
    net, steps = saved(families.fibonacci(9)), [{"label": "STEP"}] * 100
    assert ain("validate", net, saved(trace(*steps), "trace.json"), "--max-work=1")[0] == 0
    assert ain("validate", net, saved(trace(*steps, "HEAL"), "trace.json"), "--max-work=500")[0] == 3


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", "E-CONFORM-02"),
        ("[", "E-JSON-01"),
        ("[7]", "E-FORMAT-03"),
        (ERASING, "E-CONFORM-02"),
        ({"verdict": "ok"}, "E-CONFORM-02"),
        ({"verdict": "stuck", "counterexample": None}, "E-FORMAT-03"),
        ({"steps": []}, "E-FORMAT-02"),
        (trace() | {"version": 2}, "E-VERSION-01"),
        (trace(status="ok"), "E-FORMAT-03"),
        (trace(staus="done"), "E-FORMAT-01"),
        (trace({}), "E-CONFORM-02"),
        (trace("STEP/erse"), "E-CONFORM-02"),
        (trace({"label": "RECV", "rule": "STEP/erase"}), "E-CONFORM-02"),
        (trace({"label": "STEP", "agent": "Era"}), "E-FORMAT-01"),
        (trace({"label": "STEP", "cells": [17]}), "E-CONFORM-02"),
        (trace({"label": "STEP", "choice": "0"}), "E-FORMAT-03"),
        (trace({"label": "EFF-DONE", "answer": {}}), "E-CONFORM-02"),
        (trace({"label": "EFF-DONE", "answer": {"ok": 1, "cost": {"usd": "1"}}}), "E-CONFORM-02"),
        (trace(net={"cells": [cell("Nobody a a")]}), "E-CONFORM-01"),
    ],
)
def test_a_malformed_trace_is_refused_at_its_place(ain, saved, content, code):
    status, output, _ = ain("validate", saved(ERASING), saved(content, "trace.json"), "--json")
    first = json.loads(output)["diagnostics"][0]
    assert (status, first["code"], first["line"] > 0) == (2, code, True)
