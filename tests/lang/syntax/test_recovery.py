"""Errors that a newcomer makes come together, each with what to write instead."""

import pytest
from core import diagnostics


def flow(items):
    effect = "effect E { input Any  output Any }"
    return f"{effect}\nflow F {{ input x: Any  output o: Any  budget unbounded\n{items}\n}}"


def test_each_declaration_has_its_first_error():
    source = "let a = ]\nflow F {\n  output o Text\nagent A = B\n}\n"
    source += "/*\nlet b = ]\n*/\nagent C(,)\nlet d = 1\nlet e = ]"
    assert [each.line for each in diagnostics(source)] == [1, 3, 9, 11]


def test_only_what_can_follow_is_offered():
    [found] = diagnostics("let a = [1 }")
    assert "`]`" in found.help
    assert not any(word in found.help for word in ("`stage`", "`effect`", "`)`", "the end"))


@pytest.mark.parametrize(
    ("items", "advice"),
    [
        ("# note", "`//`"),
        ("x && x -> o", "`and`"),
        ("x || x -> o", "`or`"),
        ("'a' -> o", "double quotes"),
        ("if !x { x -> o }", "`not`"),
        ("if x = 1 { x -> o }", "`==`"),
        ("E.call(x) retry: 3 -> o", "put the option last"),
        ("a = E.call(x)", "`stage name = ...`"),
        ("loop y = x, rounds: 2 { y } -> o", "`{ name; }`"),
        ("E(x) -> o", "`E.call(...)`"),
        ("map(x, fn(y) => y) -> o", "`Split("),
        ("input y: String  y -> o", "`Text`"),
    ],
)
def test_a_habit_from_another_language_gets_advice(items, advice):
    [found] = diagnostics(flow(items))
    assert advice in found.help


def test_a_block_of_one_name_can_be_written_as_advised():
    assert not diagnostics(flow("loop y = x, rounds: 2 { y; } -> o"))


def test_a_port_that_is_at_odds_with_itself_is_noted_once():
    source = """type T = rec X. &{ go: ?Nat.X }
        agent A(line: T)  rule A(line) <> .go => A(line)
        net { A(l) | Send(l, .go) | Send(l, 1) | drop(l) }"""
    found = diagnostics(source)
    assert found
    assert all(len(set(each.notes)) == len(each.notes) for each in found)
