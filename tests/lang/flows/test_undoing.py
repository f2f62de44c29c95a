"""What an inner block has done is undone, once, if the flow fails later."""

import pytest
from core import calls, load, outcomes

import ainet

EFFECTS = """
effect Do   { input Text  output Text  outcomes { input ++ "!" } }
effect Undo { input Text  output Unit  undoes Do  outcomes { () } }
effect Down { input Text  output Text  idempotent  outcomes { error: "down" } }
"""
A, B = (f'stage a = Do.call("{name}")  undo: Undo.call(a)' for name in "ab")


def flow(items):
    return f"{EFFECTS} flow F {{ output out: Text  budget unbounded\n{items}\n}}"


@pytest.mark.parametrize(
    ("items", "undone"),
    [
        (f"if true {{ {A} }} else {{ {B} }}  Down.call(a) -> out", ["a!"]),
        (f"if false {{ {A} }} else {{ {B} }}  Down.call(a) -> out", ["b!"]),
        (f'if false {{ {A} }} else {{ "none" -> a }}  Down.call(a) -> out', []),
        (f'if true {{ {A} }}  Down.call("x") -> out', ["a!"]),
        (f'if true {{ {A}  Down.call(a) -> out }} else {{ "" -> out }}', ["a!"]),
        (f"with budget(usd: 1) {{ {A} }}  Down.call(a) -> out", ["a!"]),
        (f'with budget(usd: 1) {{ if true {{ {A} }}  "x" }} -> Down.call() -> out', ["a!"]),
        (f"supervise {{ policy: escalate  {A} }}  Down.call(a) -> out", ["a!"]),
        (f"with budget(usd: 1) {{ {A} }}  a -> out", []),
        (
            "stage c = Do.call(b)  undo: Undo.call(c)  Down.call(c) -> out  "
            f"with budget(usd: 1) {{ {A}  stage b = Do.call(a)  undo: Undo.call(b) }}",
            ["a!!!", "a!!", "a!"],
        ),
    ],
)
def test_an_undo_outlives_its_block(items, undone):
    assert outcomes(flow(items))
    assert [text for op, text in calls(flow(items)) if op == "Undo"] == undone


def test_what_a_loop_leaves_undone_is_reported():
    items = f'loop t = "", rounds: 1 {{ {A}  a }} -> Down.call() -> out'
    assert ainet.explore(load(flow(items))).verdict == "violation"
