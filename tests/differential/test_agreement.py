"""The engine does only what the oracle allows."""

import json
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nets import EXAMPLES, ROOT, net_key, outcome_set

import ainet
from ainet.testing import families, strategies
from ainet.testing.differential import compare_engines
from ainet_impl.engine import Engine
from ainet_impl.native import layout, module
from ainet_impl.native.rule_code import is_native
from ainet_impl.rules.plans import plan_for
from ainet_semantics.ir.log import Log
from ainet_semantics.oracle import schedule

seeds = st.integers(0, 999)
FOLDERS = [ROOT / "tests/differential/cases", ROOT / "tests/cases", EXAMPLES]
STORED = [
    path for folder in FOLDERS for path in sorted(folder.glob("*.json")) if ".expected" not in path.suffixes
]


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_programs(path):
    for seed in range(4):
        assert compare_engines(ainet.load(path), seed)


@given(
    strategies.workflows(max_parts=2)
    | strategies.arbitrary_programs()
    | strategies.scoped_workflows(max_parts=1),
    seeds,
)
def test_the_outcome_is_one_that_the_explorer_finds(document, seed):
    program = ainet.load(document)
    exploration = ainet.explore(program, keep_going=True, max_states=500, max_cells=100)
    run = Engine(program, seed=seed, max_steps=500, warm_up=2).run()
    assume(exploration.complete and exploration.verdict != "violation" and run.status != "incomplete")
    assert (run.status, net_key(run.net)) in outcome_set(exploration)


@given(
    strategies.calculations(pure=True)
    | strategies.combinator_nets()
    | strategies.arbitrary_programs(pure=True),
    seeds,
)
def test_pure_nets_agree_in_result_and_count(document, seed):
    program = ainet.load(document)
    run = Engine(program, max_steps=300, warm_up=2).run()
    expected = ainet.run(program, engine="oracle", seed=seed, max_steps=300)
    assume("digits" not in str(run.explanation + expected.explanation))
    assert (run.status, run.interactions) == (expected.status, expected.interactions)
    assert run.status == "incomplete" or net_key(run.net) == net_key(expected.net)


@given(strategies.workflows() | strategies.scoped_workflows(), seeds, st.permutations(["fast", "oracle"]))
def test_a_log_file_of_either_replays_on_the_other(tmp_path_factory, document, seed, engines):
    program, log = ainet.load(document), tmp_path_factory.getbasetemp() / "crossed.log"
    run = ainet.run(program, engine=engines[0], simulate=True, seed=seed, max_steps=300, log=log)
    assume(run.status != "incomplete")
    again = ainet.replay(program, log, engine=engines[1], seed=seed + 1)
    assert net_key(again.net) == net_key(run.net)
    assert sorted(map(repr, again.entries)) == sorted(map(repr, run.entries))


@given(strategies.calculations() | strategies.combinator_nets(), seeds)
def test_rules_agree_when_spread_over_several_functions(document, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "PLANS_IN_A_FUNCTION", 2)
        assert compare_engines(ainet.load(document), seed)


def test_generated_logs_fail_cancel_and_reorder_and_the_engine_follows_each():
    program, endings = ainet.load(families.race(2)), set()

    @given(strategies.logged_runs(program))
    def follows(run):
        again = Engine(program, log=Log("", run.status, run.interactions, run.entries)).run()
        assert again.terms() == run.terms()
        endings.add(tuple((each.input, each.end) for each in run.entries if isinstance(each, ainet.Call)))

    follows()
    assert {
        ((0, "error"), (1, "cancelled")),
        ((1, "ok"), (0, "cancelled")),
        ((1, "ok"), (0, "ok")),
    } <= endings


def ways_of(plan, actors):
    """The fast paths in a plan that has only one branch, and so is sure to have taken them."""
    yield "named" * (plan.left.named and any(cell.kind.named for cell in plan.branches[0].cells))
    yield "lesser name" * plan.lesser_name_is_left
    yield "immediate field" * (not plan.right.size and plan.right.fields)
    yield f"{plan.left.agent.name} {plan.right.agent.name == plan.left.agent.name}"
    if len(plan.branches) == 1:
        [branch] = plan.branches
        laid_out = layout.lay_out(plan, branch, actors)
        yield "node reused" * bool(laid_out.reused)
        yield "wire kept" * (len(laid_out.wires) < len(branch.wiring))
        yield "jump" * bool(laid_out.onward)
        yield "push" * (len(layout.meetings(branch.wiring)) > 1)
        yield "dead link" * layout.rewrites_a_list(plan.right, branch, actors)


def test_the_generated_programs_agree_and_reach_every_rule_and_fast_path(monkeypatch):
    reached = Counter()
    offer = schedule.schedule

    def watched(*arguments):
        for transition in offer(*arguments):
            reached[transition.rule] += 1
            yield transition

    monkeypatch.setattr("ainet_semantics.running.schedule", watched)

    @settings(max_examples=max(1_500, settings().max_examples))
    @given(strategies.programs(), seeds)
    def agree(document, seed):
        program = ainet.load(document)
        interpreted, compiled, *_ = compare_engines(program, seed)
        reached["left to Python"] += bool(
            compiled.interpreted and compiled.interactions > compiled.interpreted
        )
        reached["compiled again"] += compiled.native.compilations > 1
        reached["widened"] += bool(compiled.cells.widenings) and compiled.native.compilations > 1
        reached["out of fuel"] += compiled.interactions - compiled.interpreted > 100
        if compiled.interpreted == 0 and compiled.entries == interpreted.entries:
            kinds = interpreted.cells.kinds
            pairs = [map(kinds.of, pair) for pair in interpreted.native.agents_met()]
            plans = [plan_for(program, kinds, *pair) for pair in pairs]
            assert all(any(is_native(plan, branch) for branch in plan.branches) for plan in plans)
            reached.update(way for plan in plans for way in ways_of(plan, {each.left.tag for each in plans}))

    agree()
    rules = "rule erase annihilate copy join barrier select select-none amb scope narrow unwatch cancel"
    wanted = {f"STEP/{rule}" for rule in rules.split()} | {
        "EFF-REQ",
        "EFF-DONE",
        "EFF-FAIL",
        "EFF-CANCEL",
        "EFF-CANCEL/scope",
        "EFF-CANCEL/late",
        "EFF-DENY",
        "EFF-DENY/cancelled",
        "EFF-HANG",
        "REMOTE",
        "RECV",
    }
    wanted |= {
        "left to Python",
        "compiled again",
        "out of fuel",
        "named",
        "lesser name",
        "immediate field",
        "widened",
    }
    wanted |= {
        "node reused",
        "wire kept",
        "jump",
        "push",
        "dead link",
        "Era False",
        "Con True",
        "Dup True",
        "Dup False",
    }
    assert wanted - set(+reached) == set()


def test_fuzz_reports_agreement(ain):
    status, text, _ = ain("fuzz", "--cases", 20, "--json")
    assert (status, json.loads(text)) == (0, {"verdict": "agree", "cases": 20})


def test_fuzz_shrinks_a_disagreement_and_saves_it(ain, monkeypatch, tmp_path):
    monkeypatch.setattr("ainet_impl.engine.status_of", lambda *_, **__: "waiting")
    status, text, _ = ain("fuzz", "-o", tmp_path / "found.json")
    assert (status, text.split(":")[0]) == (1, "disagree")
    assert len(ainet.load(tmp_path / "found.json").net.cells) <= 2
