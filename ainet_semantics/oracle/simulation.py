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
from .net import HANG, Answer, Cell, Net, World


def simulated_world(program: Program, *, dedup: bool = True, fencing: bool = True) -> World:
    require_outcomes(program)
    return structs.replace(world_of_outcomes(program), dedup=dedup, fencing=fencing)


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
    stated = [outcome for outcome in outcomes(program, **pending.data) if isinstance(outcome, Answer)]
    if not ledger.has_deadline(net, pending):
        return stated
    # Time is not modelled, so a deadline may cut any call off, before or after it is performed.
    performed = [Answer(False, DENIED, True, ledger.price(program, **pending.data))]
    is_call = program.document.effects[str(pending.data["op"])].kind == "call"
    return [*stated, Answer(False, DENIED, False), *performed] if is_call else stated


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
