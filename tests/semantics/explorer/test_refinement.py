"""`refine` against a plain enumeration of runs, against itself unreduced, and by example."""

import copy

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nets import EXAMPLES, ROOT, SPIN, after, beside, start

import ainet
from ainet.testing import strategies
from ainet.testing.build import call, case, cell, program, request, rule, var
from ainet.testing.families import chain, fan_out
from ainet_semantics.explorer.identity import state_key
from ainet_semantics.explorer.refinement.comparison import compare
from ainet_semantics.explorer.refinement.observations import event_of, is_visible, last_observations
from ainet_semantics.explorer.refinement.stepping import Stepper
from ainet_semantics.explorer.search.watchdog import Bounds, Watchdog
from ainet_semantics.oracle.relation import enabled

SMALL = {"max_states": 300, "max_cells": 60}
few = settings(max_examples=settings().max_examples // 4)
small_programs = st.one_of(
    strategies.workflows(max_parts=2),
    strategies.scoped_workflows(max_parts=1),
    strategies.arbitrary_programs(),
    strategies.tangles(),
    strategies.crowds(max_calls=2),
)


def answering(*outcomes, input=0):
    return program(*call("result", input), outputs="result", effects={"call": {"outcomes": list(outcomes)}})


def last_of(difference):
    return difference.observed[-1]


def reduced_against_unreduced(document, sees_calls, **bounds):
    watchdog = Watchdog(Bounds(**bounds))
    sides = (
        Stepper(start(document), watchdog, sees_calls=sees_calls, reduces=each) for each in (True, False)
    )
    return compare(*sides, watchdog)


@few
@given(small_programs.flatmap(lambda each: st.just(each) | strategies.placements(each)), st.booleans())
def test_the_reductions_change_no_behaviour(document, sees_calls):
    result = reduced_against_unreduced(document, sees_calls, **SMALL)
    assert result.verdict != "different"
    assume(result.complete)


@pytest.mark.parametrize("sees_calls", [True, False])
@pytest.mark.parametrize(
    "name",
    ["budget-bears-one-call", "cancel-inside-a-cancelled-scope", "call-beside-a-cancelled-scope", "amb"],
)
def test_nor_do_they_where_steps_contend(name, sees_calls):
    assert reduced_against_unreduced(ROOT / f"tests/cases/{name}.json", sees_calls).verdict == "same"


def whole_runs(document):
    """What each run of the plain oracle shows. Gives up on a loop, or on many runs."""
    known = {}

    def onward(net):
        if (key := state_key(net)) not in known:
            assume(len(known) < 150)
            known[key], offered = None, enabled(net)
            runs = {(each.key,) for each in last_observations(net, is_outcome=not offered)}
            for each in offered:
                shown = (event_of(each).key,) if is_visible(each) else ()
                runs |= {shown + rest for rest in onward(after(net, each))}
            known[key] = runs
        assume(known[key] is not None and len(known[key]) < 2_000)
        return known[key]

    return onward(start(document))


@st.composite
def with_mutants(draw):
    """An op loses an outcome, or two wires of the net change places."""
    document = draw(small_programs)
    mutant = copy.deepcopy(document)
    lists = [each["outcomes"] for each in mutant.get("effects", {}).values() if len(each["outcomes"]) > 1]
    ends = [
        (each["ports"], index)
        for each in mutant["net"].get("cells", ())
        for index in range(len(each["ports"]))
    ]
    if lists and draw(st.booleans()):
        outcomes = draw(st.sampled_from(lists))
        del outcomes[draw(st.integers(0, len(outcomes) - 1))]
    elif ends:
        (one, first), (other, second) = (draw(st.sampled_from(ends)) for _ in range(2))
        one[first], other[second] = other[second], one[first]
    return draw(st.permutations([document, mutant]))


@few
@given(with_mutants())
def test_each_direction_is_inclusion_of_the_runs_of_the_oracle(pair):
    a, b = map(whole_runs, pair)
    result = ainet.refine(*pair, keep_going=True)
    assert (result.a_refines_b, result.b_refines_a) == (a <= b, b <= a)
    ends_a, ends_b = ({run[-1] for run in runs} for runs in (a, b))
    coarse = ainet.refine(*pair, observe="outcomes", keep_going=True)
    assert (coarse.a_refines_b, coarse.b_refines_a) == (ends_a <= ends_b, ends_b <= ends_a)


@few
@given(st.data(), strategies.workflows(max_parts=2) | strategies.scoped_workflows(max_parts=1))
def test_three_nodes_behave_as_one(data, document):
    result = ainet.refine(document, data.draw(strategies.placements(document)), **SMALL)
    assert result.verdict != "different"
    assume(result.complete)


@pytest.mark.parametrize(
    "name", ["core/church.ain", "core/hedged.ain", "flows/research.flow", "retry-until-approved.json"]
)
def test_a_program_behaves_as_its_optimised_form(name):
    loaded = ainet.load(EXAMPLES / name)
    assert ainet.refine(loaded, ainet.optimise(loaded)).verdict == "same"


def test_calls_in_turn_refine_calls_in_parallel_and_have_their_outcomes():
    parallel = program(*call("x", 1), *call("y", 2), free="x y")
    first = [cell("Effect e", op="call"), cell("Request e x k next", input=1), cell("Era k")]
    in_turn = program(*first, *request("next", "y", 2), free="y x")
    result = ainet.refine(parallel, in_turn)
    assert (result.verdict, result.a_refines_b, result.b_refines_a) == ("different", False, True)
    assert [(each.kind, each.input) for each in result.only_a.observed] == [("starts", 2)]
    assert [(each.kind, each.input) for each in result.only_a.instead] == [("starts", 1)]
    assert ainet.refine(parallel, in_turn, observe="outcomes").verdict == "same"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (answering({"ok": 0}, input=1), answering({"ok": 0}, input=True)),
        (answering({"ok": 0}, input="x" * 999 + "a"), answering({"ok": 0}, input="x" * 999 + "b")),
        (answering({"error": "down"}), answering({"error": "down", "performed": True})),
        (answering({"ok": 0}), answering({"ok": 0}, {"hang": True})),
        (program(cell("Era result")), program(cell("Era result"), outputs="result")),
        (program(cell("Era x"), free="x"), program(cell("Era y"), free="y")),
        (program(free="a b c d", links=["a b", "c d"]), program(free="a b c d", links=["a c", "b d"])),
        (program(cell("Con a b c"), free="a b c"), program(cell("Con a c b"), free="a b c")),
        (
            program(cell("Join x w result"), cell("Result w", value=1), free="x result"),
            program(cell("Join x w result"), cell("Result w", value=2), free="x result"),
        ),
        (
            program(cell("Result result", value=1), cell("Cancel w"), cell("Cancel w")),
            program(cell("Result result", value=2), cell("Cancel w"), cell("Cancel w")),
        ),
    ],
)
def test_a_small_difference_is_seen(one, other):
    assert ainet.refine(one, other).verdict == "different"


def test_fields_go_by_name():
    def point(**data):
        document = program(cell("Point result", **data))
        return document | {"agents": {"Point": {"ports": ["p"], "data": list(data)}}}

    assert ainet.refine(point(x=1, y=2), point(y=1, x=2)).verdict == "different"
    assert ainet.refine(point(paid=1), point(owed=1)).verdict == "different"
    assert ainet.refine(point(x=1, y=2), point(y=2, x=1)).verdict == "same"


@pytest.mark.parametrize("observe", ["calls", "outcomes"])
def test_an_outcome_with_no_value_is_seen_beside_one_that_has(observe):
    result = ainet.refine(
        answering({"ok": 1}, {"ok": {"div": [1, 0]}}), answering({"ok": 1}), observe=observe
    )
    assert (last_of(result.only_a).kind, result.b_refines_a) == ("sticks", True)


def test_a_pure_loop_is_seen_and_hides_no_call():
    result = ainet.refine(beside(answering({"ok": 1}), SPIN), answering({"ok": 1}))
    assert (last_of(result.only_a).kind, last_of(result.only_b).kind) == ("diverges", "ends")
    assert result.only_a.trace.loop_start is not None
    one, other = (beside(answering({"ok": value}), SPIN) for value in (1, 2))
    assert last_of(ainet.refine(one, other).only_b).value == 2
    outcomes = ainet.refine(one, other, observe="outcomes")
    assert (outcomes.only_a, outcomes.only_b, outcomes.endless) == (None, None, True)


def test_programs_are_never_the_same_if_a_run_cannot_end_and_show_its_ports():
    one, other = (beside(program(cell("Result result", value=value)), SPIN) for value in (1, 2))
    result = ainet.refine(one, other)
    assert (result.verdict, result.endless, result.a_refines_b) == ("incomplete", True, None)
    may_end = EXAMPLES / "retry-until-approved.json"
    assert ainet.refine(may_end, may_end).verdict == "same"


def test_a_loop_of_unseen_calls_is_a_run_that_never_ends():
    published = program(cell("Result result", value="published"), outputs="result")
    result = ainet.refine(EXAMPLES / "retry-until-approved.json", published, observe="outcomes")
    assert (last_of(result.only_a).kind, result.b_refines_a) == ("diverges", True)
    trace = result.only_a.trace
    assert "EFF-DONE" in [step.rule for step in trace.steps[trace.loop_start :]]


@pytest.mark.parametrize("bound", [{"max_states": 20}, {"max_memory": 0.01}, {"max_seconds": 1e-9}])
def test_a_bound_is_never_taken_for_sameness(bound):
    result = ainet.refine(fan_out(3), fan_out(3), **bound)
    assert (result.verdict, result.a_refines_b, result.b_refines_a) == ("incomplete", None, None)
    assert "bound" in result.cutoff


def test_a_pure_loop_with_no_end_of_states_meets_a_bound():
    step = rule("n:Count", "Go", case(cell("Count w", n={"+": [var("n.n"), 1]}), cell("Go w")))
    counter = program(
        cell("Count w", n=0), cell("Go w"), free="", agents=["Count p: n", "Go p"], rules=[step]
    )
    assert ainet.refine(counter, SPIN, max_states=20).verdict == "incomplete"


def test_a_difference_before_a_bound_leaves_the_other_direction_open():
    sure = chain(30) | {"effects": {"call": {"outcomes": [{"ok": var("input")}]}}}
    result = ainet.refine(chain(30), sure, max_states=20)
    assert (result.verdict, result.a_refines_b, result.b_refines_a) == ("different", False, None)
