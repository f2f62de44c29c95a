import pytest

import ainet
from ainet.testing.build import case, cell, program, rule, var

STREAM = "rec X. +{more: !Nat.X, stop: end}"


def joined(one, other):
    """The codes for a wire between two free ports of these types."""
    document = program(free="one other", links=["one other"])
    document["net"]["port_types"] = {"one": f"~{one}", "other": f"~{other}"}
    return [each.code for each in ainet.check(document).errors]


@pytest.mark.parametrize(
    ("narrow", "wide", "code"),
    [
        ("!Nat", "!Int", "E-PORT-01"),
        ("?Int", "?Nat", "E-PORT-01"),
        ('!"red"', "!Text", "E-PORT-01"),
        ("!List<Nat>", "!List<Float>", "E-PORT-01"),
        ("!{a: Nat, b: Text}", "!{a: Nat}", "E-PORT-01"),
        ("!Nat.?Int", "!Nat.?Nat", "E-SESSION-01"),
        ("+{a: end}", "+{a: end, b: end}", "E-SESSION-01"),
        ("&{a: end, b: end}", "&{a: end}", "E-SESSION-01"),
        ("+{more: !Nat.+{stop: end}}", STREAM, "E-SESSION-01"),
        ("rec X. +{more: !Nat.+{more: !Nat.X}}", STREAM, "E-SESSION-01"),
        # Whoever is handed a port must use it as the sender could have.
        ("!(?Nat)", "!(?Int)", "E-SESSION-01"),
        ("!(!Int)", "!(!Nat)", "E-SESSION-01"),
        ("!(+{a: end, b: end})", "!(+{a: end})", "E-SESSION-01"),
        ("?(?Int).!Nat", "?(?Nat).!Nat", "E-SESSION-01"),
    ],
)
def test_a_subtype_may_stand_for_its_supertype_but_not_the_reverse(narrow, wide, code):
    assert joined(narrow, f"~{wide}") == joined(f"~{wide}", narrow) == []
    assert joined(wide, f"~{narrow}") == joined(f"~{narrow}", wide) == [code]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("!Nat", "!Nat"),
        ("?Nat", "?Nat"),
        ("!Nat.!Nat", "?Nat.?Nat.?Nat"),
        ("!Nat.?Bool", "!Bool.?Nat"),
        ("!(?Nat)", "?(!Nat)"),
        ("rec X. ?X.X", "rec X. !X.X"),
    ],
)
def test_ends_that_disagree_are_a_session_error(one, other):
    assert joined(one, other) == ["E-SESSION-01"]


def delegation(*made):
    """A Boss hands its session with a Client to a Worker, whose rule makes these cells."""
    document = program(
        cell("Result go", value=None),
        cell("Boss go desk line"),
        cell("Worker desk"),
        cell("Client line result"),
        outputs="result",
        agents=["Boss go desk line", "Worker desk", "Client line out", "Port p port"],
        rules=[
            rule("Boss desk line", "Result", case(cell("Port desk line"))),
            rule("Worker", "Port line", case(*made)),
            rule("Client out", "n:Result", case(cell("Result out", value={"+": [var("n.value"), 1]}))),
        ],
    )
    for agent, types in {
        "Boss": {"go": "?Unit", "desk": "!(!Nat)", "line": "!Nat"},
        "Worker": {"desk": "?(!Nat)"},
        "Client": {"line": "?Nat", "out": "!Nat"},
    }.items():
        document["agents"][agent]["port_types"] = types
    return document


def test_a_delegated_session_is_finished_by_its_new_owner():
    document = delegation(cell("Result line", value=41))
    report = ainet.check(document)
    assert (report.diagnostics, report.proof) == ((), "partitions")
    assert ainet.run(document, engine="oracle").terms() == {"result": "Result(42)"}


@pytest.mark.parametrize(
    "made",
    [[cell("Result line", value="text")], [cell("Client line out"), cell("Era out")]],
    ids=["wrong payload", "wrong direction"],
)
def test_the_new_owner_is_held_to_the_protocol(made):
    document = delegation(*made)
    assert ainet.explore(document).verdict == "stuck"
    assert "E-SESSION-01" in [each.code for each in ainet.check(document).errors]
