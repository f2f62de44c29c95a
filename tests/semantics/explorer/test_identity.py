"""States that a monitor will judge differently are not merged, whichever of them is met first."""

import pytest

import ainet
from ainet.testing.build import MAY_FAIL, call, case, cell, program, request, rule

SUCCEEDS = {"outcomes": [{"ok": 0}]}
UNDOABLE = {"do": SUCCEEDS, "undo": SUCCEEDS | {"undoes": "do"}}

each_search = pytest.mark.parametrize("reduction", [True, False])
either_first = pytest.mark.parametrize("order", [1, -1])


def assert_violation(document, reduction, why):
    found = ainet.explore(document, reduction=reduction)
    assert found.verdict == "violation"
    assert why in found.counterexample.explanation[0]


@each_search
@either_first
def test_an_undo_that_matches_no_input_takes_whichever_deed_came_last(reduction, order):
    in_scope = [
        cell("Effect outer", op="do"),
        cell("ain.Scope outer inner cancel", policy={"record": {}}),
        *request("inner", "a", 1),
    ]
    first, second = [in_scope, call("b", 2, op="do")][::order]
    undoing = case(cell("Era a"), cell("Era b"), cell("Cancel cancel"), *request("cap", "result", 0))
    document = program(
        *first,
        *second,
        cell("Join a b both"),
        cell("Effect cap", op="undo"),
        cell("Then both cancel cap result"),
        agents=["Then p cancel cap result"],
        rules=[rule("Then cancel cap result", "Tuple a b", undoing)],
        effects=UNDOABLE,
    )
    assert_violation(document, reduction, "undo")


@each_search
@either_first
def test_equal_calls_differ_by_the_line_that_makes_them(reduction, order):
    def asking(reply):
        asked = case(cell("Request cap res cancel next", input=0), cell("Era cancel"))
        return rule("Ask cap res next", reply, asked)

    document = program(
        cell("Effect outer", op="do"),
        cell("ain.Scope outer inner never", policy={"record": {"retries": True}}),
        cell("Era never"),
        cell("Result go", value=0),
        cell("Ask go inner first again"),
        cell("Era first"),
        *call("picked", 0, op="pick"),
        cell("Ask picked again result last"),
        cell("Era last"),
        agents=["Ask p cap res next"],
        rules=[asking("Result"), asking("Error")],
        effects={"do": SUCCEEDS, "pick": {"outcomes": [{"ok": 0}, {"error": "down"}][::order]}},
    )
    assert_violation(document, reduction, "again")


@each_search
@either_first
def test_equal_deeds_differ_by_whether_a_shield_was_around_them(reduction, order):
    def narrowing(reply, **policy):
        scope = cell("ain.Scope cap inner never", policy={"record": policy})
        return rule("Pick cap inner", reply, case(scope, cell("Era never")))

    document = program(
        cell("Effect outer", op="do"),
        cell("ain.Scope outer cap cancel", policy={"record": {}}),
        *call("picked", 0, op="pick"),
        cell("Pick picked cap inner"),
        *request("inner", "done", 0),
        cell("Effect waiting", op="wait"),
        cell("Wait done waiting cancel"),
        free="",
        agents=["Pick p cap inner", "Wait p cap cancel", "Stop p cancel"],
        rules=[
            narrowing("Result", shield=True),
            narrowing("Error"),
            rule("Wait cap stop", "Result", case(*request("cap", "late", 0), cell("Stop late stop"))),
            rule("Stop stop", "Result", case(cell("Cancel stop"))),
        ],
        effects=UNDOABLE | {"wait": SUCCEEDS, "pick": {"outcomes": [{"ok": 0}, {"error": "down"}][::order]}},
    )
    assert_violation(document, reduction, "undo")


def test_a_path_through_twins_that_did_their_deeds_in_another_order_can_be_walked_again():
    priced = MAY_FAIL | {"cost": {"usd": 2}}
    document = program(
        *call("a", 0, cancel="stop_a", op="do"),
        *call("b", 0, cancel="stop_b", op="do"),
        *call("c", 1, cancel="stop_c", op="undo"),
        cell("Select a b c result stop_a stop_b stop_c"),
        effects={"do": priced, "undo": priced | {"undoes": "do"}},
    )
    assert ainet.explore(document, keep_going=True, reduction=False).spend.greatest["usd"] == 6
