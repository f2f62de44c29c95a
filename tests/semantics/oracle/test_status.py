import pytest

import ainet
from ainet.testing.build import call, cell, program

AGENTS = ["Wait p x", "Leaf p", "idle Actor p x"]


@pytest.mark.parametrize(
    ("status", "cells", "free", "outputs"),
    [
        ("done", [], "", ""),
        ("done", ["Era r"], "r", ""),
        ("done", ["Actor a b", "Wait b a"], "", ""),
        ("done", ["Join x y r", "Leaf r"], "x y", ""),
        ("stuck", ["Leaf a", "Leaf a", "Wait b b"], "", ""),
        ("stuck", ["Actor a b", "Actor a b"], "", ""),
        ("stuck", ["Join a r", "Join a s"], "r s", ""),
        ("deadlock", ["Wait b b", "Era r"], "r", "r"),
        ("deadlock", ["Join a a r"], "r", ""),
        ("deadlock", ["Join x back back"], "x", ""),
        ("deadlock", ["Join a back back", "Actor a r"], "r", ""),
        ("deadlock", ["Select e back r back k", "Era e", "Era k"], "r", ""),
        ("waiting", ["Select x back r back k", "Era k"], "x r", ""),
        ("waiting", ["Amb back x back r"], "x r", ""),
        ("waiting", ["Wait x r"], "x r", "r"),
        ("waiting", ["Wait r hole", "Wait x hole"], "x r", "r"),
        ("starved", ["Wait r e", "Era e", "Wait x y"], "x y r", "r"),
        ("starved", ["Con r hole hole"], "r", "r"),
        ("starved", ["Actor a a2", "Actor b r", "Con a2 a b"], "r", "r"),
        ("done", ["Con r hole hole"], "r", ""),
    ],
)
def test_status(status, cells, free, outputs):
    document = program(*map(cell, cells), free=free, outputs=outputs, agents=AGENTS)
    assert [outcome.status for outcome in ainet.explore(document).outcomes] == [status]


def test_an_error_on_an_output_is_done():
    assert ainet.run(program(cell("Error result", reason=1), outputs="result")).status == "done"


@pytest.mark.parametrize("others", [[], [{"error": "down"}]])
@pytest.mark.parametrize("cancelled", [False, True])
def test_an_outcome_without_a_value_is_stuck_even_if_the_call_can_end_otherwise(others, cancelled):
    effects = {"call": {"outcomes": [{"ok": {"var": "input.text"}}, *others]}}
    document = program(
        *call("result", 1, cancel="k"), cell("Cancel k" if cancelled else "Era k"), effects=effects
    )
    for reduction in (True, False):
        result = ainet.explore(document, reduction=reduction)
        assert result.verdict == "stuck"
        assert "`input.text` has no value" in " ".join(result.counterexample.explanation)
