"""Duality is the greatest relation whose pairs agree at the head, and go on as pairs of the relation."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple, TypeAlias

import z3
from z3 import And, ForAll, Implies

import ainet
from ainet_semantics.ir.source import Source
from ainet_types.duality import decide
from ainet_types.notation.parsing import parse_type
from ainet_types.solver import Solver
from ainet_types.types.definitions import Definitions

from ..method.results import Tie, Without, refuted
from ..method.solving import Implication, Term, proved

_TYPE = z3.DeclareSort("Type")
_KINDS = {"end": 0, "!": 1, "?": -1, "+": 2, "&": -2}  # opposite kinds add up to 0
_KIND = z3.Function("kind", _TYPE, z3.IntSort())
_PAYLOAD = z3.Function("payload", _TYPE, z3.IntSort())  # equal payloads have one number
_HAS = z3.Function("has", _TYPE, z3.IntSort(), z3.BoolSort())  # a message is a choice of one label
_NEXT = z3.Function("next", _TYPE, z3.IntSort(), _TYPE)
_RELATED = z3.Function("related", _TYPE, _TYPE, z3.BoolSort())
_ONE, _OTHER = z3.Consts("one other", _TYPE)
_LABEL = z3.Int("label")


class _Head(NamedTuple):
    kind: Term
    payload: Term
    has_label: Term


def _heads_agree(one: _Head, other: _Head, without: Without = None) -> Term:
    labels = (
        Implies(one.has_label, other.has_label)
        if without == "equal labels"
        else one.has_label == other.has_label
    )
    return And(
        one.kind + other.kind == 0, Implies(without != "equal payloads", one.payload == other.payload), labels
    )


def _is_duality(related: Term, without: Without) -> Term:
    heads = [_Head(_KIND(each), _PAYLOAD(each), _HAS(each, _LABEL)) for each in (_ONE, _OTHER)]
    onward = Implies(_HAS(_ONE, _LABEL), related(_NEXT(_ONE, _LABEL), _NEXT(_OTHER, _LABEL)))
    demands = And(_heads_agree(heads[0], heads[1], without), Implies(without != "dual continuations", onward))
    return ForAll([_ONE, _OTHER, _LABEL], Implies(related(_ONE, _OTHER), demands))


@proved("The converse of a duality is a duality, so the greatest one is symmetric.", needs=["equal labels"])
def symmetric(without: Without) -> Implication:
    premises = [_is_duality(_RELATED, without), _RELATED(_ONE, _OTHER), _HAS(_ONE, _LABEL)]
    return Implication(premises, _is_duality(lambda one, other: _RELATED(other, one), without))


@proved(
    "What either of two dual ends sends, the other receives, and they are dual afterwards.",
    needs=["equal labels", "equal payloads", "dual continuations"],
)
def preserved_by_a_step(without: Without) -> Implication:
    sender, receiver = z3.Consts("sender receiver", _TYPE)
    ends = z3.Or(And(sender == _ONE, receiver == _OTHER), And(sender == _OTHER, receiver == _ONE))
    received = And(
        _KIND(receiver) == -_KIND(sender), _HAS(receiver, _LABEL), _PAYLOAD(receiver) == _PAYLOAD(sender)
    )
    return Implication(
        [
            _is_duality(_RELATED, without),
            _RELATED(_ONE, _OTHER),
            ends,
            _KIND(sender) > 0,
            _HAS(sender, _LABEL),
        ],
        And(received, _RELATED(_NEXT(_ONE, _LABEL), _NEXT(_OTHER, _LABEL))),
    )


_Session: TypeAlias = tuple[tuple[str, ...], str]  # some actions, and then `end`, or `X` to start again
_PAYLOADS = ["Nat", "(!Nat)", "(?Nat)"]
_ACTIONS = ["!Nat", "?Nat", "!(!Nat)", "?(!Nat)", "?(?Nat)", "+a", "&a", "+ab", "&ab"]


def _sessions() -> Iterator[_Session]:
    yield (), "end"
    for first, second, last in product(_ACTIONS, [(), ("!Nat",), ("?Nat",), ("+a",), ("&a",)], ["end", "X"]):
        yield (first, *second), last


def _spelled(session: _Session) -> str:
    actions, text = session
    for action in reversed(actions):
        other = ", b: end" if action.endswith("b") else ""
        text = f"{action}.{text}" if action[0] in "!?" else f"{action[0]}{{a: {text}{other}}}"
    return f"rec X. {text}"


@cache
def _actions_agree(one: str, other: str) -> bool:
    def head(action: str, label: str) -> _Head:
        if action == "end":
            return _Head(z3.IntVal(0), z3.IntVal(-1), z3.BoolVal(False))
        sign, rest = action[0], action[1:]
        payload, labels = (_PAYLOADS.index(rest), "a") if sign in "!?" else (-1, rest)
        return _Head(z3.IntVal(_KINDS[sign]), z3.IntVal(payload), z3.BoolVal(label in labels))

    return all(z3.is_true(z3.simplify(_heads_agree(head(one, label), head(other, label)))) for label in "ab")


def _unfolded(session: _Session) -> tuple[str, ...]:
    """Four actions: by then any two of these sessions repeat."""
    actions, last = session
    return (actions * 4 if last == "X" else actions + ("end",) * 4)[:4]


@Tie
def the_checker() -> None:
    definitions, solver = Definitions({}, {}, (), any_payload=True), Solver(seconds=600)
    types = {each: definitions.port(parse_type(Source("type", _spelled(each)))) for each in _sessions()}
    assert not definitions.errors
    verdicts = set()
    for one, other in product(types, repeat=2):
        dual = all(map(_actions_agree, _unfolded(one), _unfolded(other)))
        assert decide(types[one], types[other], solver).dual == dual, (_spelled(one), _spelled(other))
        verdicts.add(dual)
        solver.queries.clear()
    assert verdicts == {True, False}


@refuted("Flipping each `!` and `?` of `rec X. ?X.X` gives its dual.")
def flipping_signs_changes_a_payload() -> None:
    assert not ainet.dual("rec X. ?X.X", "rec X. !X.X").dual
    assert ainet.dual("rec X. ?X.X", "rec Y. !(rec X. ?X.X).Y").dual
