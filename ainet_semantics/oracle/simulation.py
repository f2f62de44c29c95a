"""Answering calls from the `outcomes` that the program states for each op."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from msgspec import UNSET, structs

from ..files.diagnostics import Errors, quote
from ..ir import document
from ..ir.costs import DENIED, FREE, Cost
from ..ir.expressions import NoValue, evaluate
from ..ir.program import Program
from ..ir.values import Value
from . import ledger
from .net import ALL_SAFEGUARDS, HANG, Answer, Cell, Net, Safeguards, World

IN_DOUBT = "In doubt"


def simulated_world(program: Program, safeguards: Safeguards = ALL_SAFEGUARDS) -> World:
    require_outcomes(program)
    return structs.replace(world_of_outcomes(program), safeguards=safeguards)


def world_of_outcomes(program: Program) -> World:
    return World(program, partial(_answers, program))


def require_outcomes(program: Program) -> None:
    errors = Errors(program.source)
    for op in dict.fromkeys(cell.data["op"] for cell in program.capabilities()):
        if not program.document.effects[op].outcomes:
            fix = 'say how a call may end: "outcomes": [{"ok": {"var": "input"}}, {"error": "down"}]'
            errors.add([("effects", op)], "E-EFFECT-03", f"op {quote(op)} has no outcomes", fix, key=True)
    errors.raise_if_any()


def outcomes_without_value(program: Program, pending: Cell) -> list[NoValue]:
    return [outcome for outcome in outcomes(program, **pending.data) if isinstance(outcome, NoValue)]


def _answers(program: Program, net: Net, pending: Cell) -> list[Answer]:
    answers = [outcome for outcome in outcomes(program, **pending.data) if isinstance(outcome, Answer)]
    is_call = program.document.effects[str(pending.data["op"])].kind == "call"
    # Time is not modelled, so a deadline may cut any call off; and a person may give up on one in doubt.
    if is_call and ledger.has_deadline(net, pending):
        answers += _given_up(program, pending, DENIED, is_deadline=True)
    if pending.in_doubt:
        answers += _given_up(program, pending, IN_DOUBT, is_deadline=False)
    return answers


def _given_up(program: Program, pending: Cell, reason: str, *, is_deadline: bool) -> list[Answer]:
    """It may have been performed, or not."""
    most = ledger.price(program, **pending.data)
    return [Answer(False, reason, False, FREE, is_deadline), Answer(False, reason, True, most, is_deadline)]


def outcomes(program: Program, op: Value, input: Value) -> Iterator[Answer | NoValue]:
    for outcome in program.document.effects[str(op)].outcomes:
        try:
            yield HANG if outcome.hang else _answer(outcome, input, ledger.price(program, op, input))
        except NoValue as no_value:
            yield no_value


def _answer(outcome: document.Outcome, input: Value, most: Cost) -> Answer:
    ok = outcome.ok is not UNSET
    performed = ok or outcome.performed
    cost = ledger.cost_of(outcome.cost, input) if outcome.cost else most if performed else FREE
    if cost.usd > most.usd or cost.tokens > most.tokens:
        raise NoValue(
            [cost.usd, cost.tokens], "it costs more than its op's `cost`, which is what is reserved"
        )
    return Answer(ok, evaluate(outcome.ok if ok else outcome.error, {"input": input}), performed, cost)
