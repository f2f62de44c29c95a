"""Answering calls from the `outcomes` that the program states for each op."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from msgspec import UNSET, structs

from ..files.diagnostics import Errors, quote
from ..ir.expressions import NoValue, evaluate
from ..ir.program import Program
from ..ir.values import Value
from .net import Answer, Cell, World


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


def _answers(program: Program, pending: Cell) -> list[Answer]:
    return [outcome for outcome in outcomes(program, **pending.data) if isinstance(outcome, Answer)]


def outcomes(program: Program, op: Value, input: Value) -> Iterator[Answer | NoValue]:
    scope = {"input": input}
    for outcome in program.document.effects[str(op)].outcomes:
        ok = outcome.ok is not UNSET
        try:
            yield Answer(ok, evaluate(outcome.ok if ok else outcome.error, scope))
        except NoValue as no_value:
            yield no_value
