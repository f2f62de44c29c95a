import pytest

import ainet
from ainet.testing.build import case, cell, program, request, rule, var
from ainet_types.checking import check_types
from ainet_types.solver import Solver


def codes(document):
    return [each.code for each in check_types(ainet.load(document), Solver())[1]]


@pytest.mark.parametrize("labels", [(1, "text"), ("text", 1), (1, 2)])
def test_each_dup_that_copying_leaves_keeps_the_type_of_its_own_label(labels):
    cells = [
        each
        for at, label in enumerate(labels)
        for each in (
            cell(f"Go go{at}"),
            cell(f"Make go{at} box{at}"),
            cell(f"Dup box{at} l{at} r{at}", label=label),
        )
    ]
    document = program(
        *cells,
        free="l0 r0 l1 r1",
        agents=["Go p", "Make p out", "Box p content", "Reader p"],
        rules=[
            rule("Make out", "Go", case(cell("Box out inner"), cell("Reader inner"))),
            rule(
                "Reader", "d:Dup l r", case(cell("Result l", value={"+": [var("d.label"), 1]}), cell("Era r"))
            ),
        ],
    )
    sticks = "text" in labels
    assert (ainet.explore(document).verdict == "stuck") == sticks
    assert codes(document) == ["E-TYPE-02"] * sticks


@pytest.mark.parametrize(
    "way",
    [
        ["Barrier in other out rest", "Go other", "Era rest"],
        ["Amb in other out rest", "Go other", "Era rest"],
        ["Amb in other rest out", "Go other", "Era rest"],
        ["Select other in out k1 k2", "Go other", "Era k1", "Era k2"],
        ["Select in other rest out k2", "Go other", "Era rest", "Era k2"],
        ["Join in out"],
        ["Con w in rest", "Con w out other", "Go other", "Era rest"],
    ],
    ids=lambda way: way[0],
)
def test_a_message_without_a_rule_is_seen_through_the_kernel(way):
    document = program(
        cell("Odd in"),
        *map(cell, way),
        cell("Sink out"),
        free="",
        agents=["Go p", "Odd p", "Sink p"],
        rules=[rule("Sink", "Go", case())],
    )
    assert ainet.explore(document).verdict == "stuck"
    assert codes(document) == ["E-STATE-01"]


@pytest.mark.parametrize("written", ["?Cancel", "?Stop"])
def test_a_cancel_may_come_under_another_name(written):
    cells = [cell("Effect cap", op="call"), *request("cap", "result", 1, cancel="stop")]
    document = program(*cells, free="result stop") | {"types": {"Stop": "Halt", "Halt": "Cancel"}}
    document["net"] |= {"port_types": {"stop": written}, "budget": {"unbounded": True}}
    assert not ainet.check(document).errors
