from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nets import EXAMPLES, SPIN, beside, start

import ainet
from ainet.testing import families
from ainet.testing.build import MAY_FAIL, call, case, cell, program, request, rule, var
from ainet_semantics.explorer.properties.product import Product
from ainet_semantics.explorer.search.graph import Vertex
from ainet_semantics.explorer.search.weights import Note, Weight
from ainet_semantics.explorer.traces import follow
from ainet_semantics.ir.formulas import FALSE, TRUE, Formula, negated

EFFECTS = {"approve": {"outcomes": [{"ok": True}, {"ok": False}]}, "publish": MAY_FAIL | {"cost": {"usd": 2}}}
GUARDED = program(
    *call("verdict", "draft", op="approve"),
    cell("Gate verdict cap result"),
    cell("Effect cap", op="publish"),
    agents=["Gate p cap out"],
    rules=[
        rule(
            "Gate cap out",
            "x:Result",
            case(*request("cap", "out", "draft"), when=var("x.value")),
            case(cell("Era cap"), cell("Error out", reason="refused")),
        )
    ],
    effects=EFFECTS,
)
SIDE_BY_SIDE = program(
    *call("a", 0, op="approve"), *call("b", 0, op="publish"), cell("Join a b result"), effects=EFFECTS
)


def checked(document, text, **options):
    [result] = ainet.explore(document, require=text, keep_going=True, **options).properties
    return result


@pytest.mark.parametrize("reduction", [True, False])
@pytest.mark.parametrize(
    ("text", "when_guarded", "side_by_side"),
    [
        ("no starts(publish) before succeeds(approve where value == true)", True, False),
        ("no succeeds(approve) before starts(approve)", True, True),
        ("always count(performed(publish)) <= 1", True, True),
        ("never performed(publish)", False, False),
        ("eventually starts(publish)", False, True),
        ("succeeds(approve where value) leads to starts(publish)", True, False),
        ("always spent.usd <= 2", True, True),
        ("always spent.usd < 2", False, False),
        ('sometimes output(result is Error where reason == "refused")', True, False),
        ("sometimes fails(publish) and count(succeeds(approve)) == 0", False, True),
        ("eventually always not exists(Pending)", True, True),
        ("not ended until succeeds(approve)", True, True),
        ('never exists(_ holding "raf")', False, True),
        ("never denied(publish) and never cancelled(publish)", True, True),
        ("terminates", True, True),
    ],
)
def test_a_property_holds_just_where_it_should(text, when_guarded, side_by_side, reduction):
    for document, holds in ((GUARDED, when_guarded), (SIDE_BY_SIDE, side_by_side)):
        result = ainet.explore(document, require=text, reduction=reduction)
        assert (result.properties[0].holds, result.verdict) == (holds, "ok" if holds else "violation")


def test_a_counterexample_has_only_what_led_to_the_failure():
    document = beside(
        SIDE_BY_SIDE,
        families.countdown(50) | {"net": {"free": ["c"], "cells": [cell("Count n c"), cell("Num n", v=50)]}},
    )
    trace = checked(document, "no starts(publish) before succeeds(approve)").trace
    assert [step.text.split()[0] for step in trace.steps] == ["publish(0)"]


def test_data_that_leaves_its_node_is_caught_in_flight():
    def sent_to(node):
        cells = [
            cell("Result w", value={"record": {"card": "no. 4111"}}, at="eu"),
            cell("Read w", at=node),
            cell("Era r", at="us"),
        ]
        return program(*cells, free="r", agents=["Read p"], rules=[rule("Read", "Result", case())])

    text = 'never exists(_ holding "4111" outside eu)'
    assert (checked(sent_to("eu"), text).holds, checked(sent_to("eu"), text).vacuous) == (True, ())
    assert [step.rule for step in checked(sent_to("us"), text).trace.steps] == ["REMOTE"]
    assert [step.rule for step in checked(sent_to("eu"), text, migrations=1).trace.steps] == ["MIGRATE"]
    assert checked(sent_to("us"), text.replace("4111", "4112")).vacuous == ('exists(_ holding "4112")',)


@pytest.mark.parametrize(
    ("text", "premise"),
    [
        ("denied(publish) leads to ended", "denied(publish)"),
        ("always (fails(approve) implies ended)", "fails(approve)"),
        ("no cancelled(publish) before ended", "cancelled(publish)"),
        ("always count(fails(approve)) <= 1", "fails(approve)"),
    ],
)
def test_a_premise_that_never_occurs_is_flagged(text, premise):
    assert (checked(GUARDED, text).holds, checked(GUARDED, text).vacuous) == (True, (premise,))


@pytest.mark.parametrize("reduction", [True, False, ["rounds"]])
@pytest.mark.parametrize("loops", [1, 2])
def test_a_call_beside_endless_loops_is_answered_in_every_fair_run(loops, reduction):
    spinning = SPIN | {
        "net": {
            "free": [],
            "cells": [each for at in range(loops) for each in (cell(f"Spin s{at}"), cell(f"Top s{at}"))],
        }
    }
    document = beside(spinning, program(*call("x", 0), free="x")) | {"service": True}
    assert checked(document, "eventually (succeeds(call) or fails(call))", reduction=reduction).holds
    trace = checked(document, "eventually succeeds(call)", reduction=reduction).trace
    assert "EFF-FAIL" in [step.rule for step in trace.steps[: trace.loop_start]]
    assert trace.steps[trace.loop_start :]


def test_fairness_does_not_choose_an_answer_or_a_winner():
    trace = checked(EXAMPLES / "retry-until-approved.json", "eventually ended").trace
    assert 'judge("draft") answers false' in [step.text for step in trace.steps[trace.loop_start :]]
    list(follow(start(EXAMPLES / "retry-until-approved.json"), [step.identity for step in trace.steps]))
    assert checked(families.diners(3, ordered=True), "always eventually exists(Drop)").holds


def test_a_property_is_about_whole_runs_though_a_monitor_fails_on_the_way():
    source = """effect Pay { input Nat output Unit }
        flow F { output o: Unit  budget unbounded  with retry(3) { Pay.call(1) } -> o }"""
    flow = ainet.loads(source, name="f.flow")
    assert [checked(flow, f"always count(performed(Pay)) <= {most}").holds for most in (2, 3)] == [
        False,
        True,
    ]


def test_a_bound_leaves_a_property_open_but_what_has_failed_is_still_found():
    endless = beside(
        GUARDED,
        families.countdown(-1) | {"net": {"free": ["c"], "cells": [cell("Count n c"), cell("Num n", v=-1)]}},
    )
    result = ainet.explore(endless, require="never denied(publish)", max_states=50)
    assert (result.verdict, result.properties[0].holds) == ("incomplete", None)
    assert ainet.explore(endless, require="never starts(approve)", max_states=50).verdict == "violation"


def test_calls_that_a_property_does_not_name_are_still_reduced():
    wide = families.checked_fan_out(40)
    document = beside(wide, program(*call("p", 0, op="publish"), free="p", effects=EFFECTS))
    assert checked(document, "always count(performed(publish)) <= 1", max_states=500).holds
    assert checked(families.workers(30), "always spent.usd <= 30", max_states=2_000).holds


def test_properties_come_from_the_file_and_from_the_caller_and_survive_compiling():
    source = (
        'property sent { // "}" in a comment\n sometimes output(o is Result where value == '
        '"}") }\nnet (o: !Text) { Send(o, "}") }'
    )
    compiled = ainet.loads(ainet.dumps(ainet.optimise(ainet.loads(source, name="p.ain"))))
    result = ainet.explore(compiled, require={"ends": "eventually ended"})
    assert [(each.name, each.holds) for each in result.properties] == [("sent", True), ("ends", True)]


@pytest.mark.parametrize(
    ("text", "code", "column", "said"),
    [
        ("", "E-PROPERTY-01", 1, "not finished"),
        ("allways ended", "E-PROPERTY-01", 1, "did you mean `always`?"),
        ("count(performed(publish)) <= 1", "E-PROPERTY-01", 1, "does not say when"),
        ("always starts(publish) implies ended", "E-PROPERTY-01", 24, "parentheses"),
        ("always (eventually ended or starts(publish))", "E-PROPERTY-01", 26, "parentheses"),
        ("never starts(publsh)", "E-PROPERTY-02", 14, "did you mean `publish`?"),
        ("never starts(publish where value == 1)", "E-PROPERTY-02", 28, "no variable `value`"),
        ("never exists(Result where valu == 1)", "E-PROPERTY-02", 27, "did you mean `value`?"),
        ("never exists(_ at mars)", "E-PROPERTY-02", 19, "no node `mars`"),
        ("never output(out is Result)", "E-PROPERTY-02", 14, "no free port"),
        ("never succeeds(approve where value.ok)", "E-PROPERTY-03", 0, "is not a record"),
        ("always " * 400 + "ended", "E-LIMIT-02", 1, "limit"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_property_is_refused_at_its_place(text, code, column, said):
    with pytest.raises(ainet.InputError) as caught:
        ainet.explore(GUARDED, require=text)
    [diagnostic] = caught.value.diagnostics
    assert (diagnostic.code, diagnostic.column) == (code, column)
    assert said in str(diagnostic)


def test_an_error_in_a_file_points_into_the_file(saved):
    with pytest.raises(ainet.InputError, match=r'"never starts\(nope\)"\n +\| +\^{4}\n'):
        ainet.load(saved(GUARDED | {"properties": {"p": "never starts(nope)"}}))
    with pytest.raises(ainet.InputError, match=r"p\.ain:2:16"):
        ainet.loads("property p {\n  never starts(nope) }\nnet { }", name="p.ain")


formulas = st.recursive(
    st.builds(Formula, st.sampled_from(["holds", "fails"]), st.just(()), st.integers(0, 1))
    | st.sampled_from([TRUE, FALSE]),
    lambda parts: st.builds(
        Formula, st.sampled_from(["and", "or", "until", "release"]), st.tuples(parts, parts)
    ),
    max_leaves=6,
)


def truth(formula, word, loop, at):
    """By the definition, on a word that goes back to `loop` after its end."""
    if formula.operator in ("holds", "fails"):
        return bool(word[at] >> formula.atom & 1) == (formula.operator == "holds")
    if formula.operator in ("and", "or"):
        return (all if formula.operator == "and" else any)(
            truth(part, word, loop, at) for part in formula.parts
        )
    if formula.operator == "release":
        return not truth(negated(formula), word, loop, at)
    ahead = [*range(at, len(word)), *range(loop, at)]
    meanwhile, goal = ([truth(part, word, loop, each) for each in ahead] for part in formula.parts)
    return any(goal[index] and all(meanwhile[:index]) for index in range(len(ahead)))


@given(formulas, st.lists(st.integers(0, 3), min_size=1, max_size=5), st.integers(0, 4))
def test_the_automaton_accepts_just_the_words_that_satisfy_its_formula(formula, word, loop):
    loop %= len(word)
    vertices = [Vertex(index, None) for index in range(len(word))]
    for vertex, later in zip(vertices, [*range(1, len(word)), loop], strict=True):
        vertex.successors, vertex.weights = [vertices[later]], [Weight(notes=(Note(0, 0, 0, word[later]),))]
    found = Product((), formula, {}, lambda _: None).witness(vertices[0], [Note(0, 0, 0, word[0])])
    assert (found is not None) == truth(formula, word, loop, 0)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("eventually succeeds(publish)", False),
        ("never succeeds(call where value > 100)", True),
        ('never fails(call where reason == "other")', True),
    ],
)
def test_a_shortcut_of_the_search_is_no_event(text, holds):
    """Though it is made of cells that have an `op` and an `input`."""
    document = program(
        *(
            each
            for wire in "ab"
            for each in (*call(wire, 0, cancel=f"k{wire}", op="publish"), cell(f"Cancel k{wire}"))
        ),
        *call("x", 0),
        cell("Job x", op="publish", input=0),
        free="a b",
        agents=["Job p: op input"],
        rules=[rule("Job", end, case()) for end in ("Result", "Error")],
        effects={"call": MAY_FAIL, "publish": {"outcomes": [{"error": "down"}]}},
    )
    assert checked(document, text).holds == holds


def test_the_same_property_may_be_stated_twice():
    text = "always count(starts(call)) <= 100"
    result = ainet.explore(families.workers(12) | {"properties": {"few": text}}, require=text)
    assert [each.holds for each in result.properties] == [True, True]


def test_what_a_budget_enforces_holds_however_many_calls_contend():
    assert checked(families.workers(30), "always spent.usd <= 15", max_states=2_000).holds
    assert checked(families.workers(4), "always spent.usd < 2").holds is False


def test_a_property_with_too_many_ways_to_be_met_stays_open():
    parts = (
        f"(always count(starts(approve)) < {at}.1 and always count(starts(approve)) < {at}.2)"
        for at in range(2, 16)
    )
    result = ainet.explore(GUARDED, require=" or ".join(parts))
    assert (result.verdict, "state it in parts" in result.cutoff) == ("incomplete", True)


def test_a_negative_number_of_many_digits_is_not_rounded():
    digits = "-0." + "1" * 30
    document = program(*call("result", 0), effects={"call": {"outcomes": [{"ok": Decimal(digits)}]}})
    assert (
        ainet.explore(document, require=f"never succeeds(call where value == {digits})").verdict
        == "violation"
    )
