"""Whether a transition is one that a loosely stated step may mean."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from ainet_semantics.explaining.steps import step_of
from ainet_semantics.ir.costs import FREE
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import equal, from_json
from ainet_semantics.oracle import ledger
from ainet_semantics.oracle.names import spell
from ainet_semantics.oracle.net import INTERFACE, Answer, Cell
from ainet_semantics.oracle.transition import Transition

from .reading import StatedAnswer, StatedStep


def misfit(program: Program, step: StatedStep, transition: Transition) -> str | None:
    """The first key of the step that does not fit."""
    return next(_misfits(program, step, transition), None)


def _misfits(program: Program, step: StatedStep, transition: Transition) -> Iterator[str]:
    if step.family != transition.label:
        yield "label"
    if step.rule and step.rule != transition.rule:
        yield "rule"
    cells = () if transition.cells[0].name == INTERFACE else transition.cells
    # A pair has no order; a message and its receiver have.
    may_swap = len(cells) == 2 and transition.packet is None
    if (key := _misfit_of_cells(step, cells)) and not (may_swap and not _misfit_of_cells(step, cells[::-1])):
        yield key
    if step.choice is not UNSET and step.choice != transition.choice:
        yield "choice"
    if step.answer and not (transition.answer and _fits(step.answer, transition.answer)):
        yield "answer"
    if step.node is not UNSET and step.node != _node(program, transition):
        yield "node"
    if keys := [key for key in ("job", "wire", "seq", "epoch") if getattr(step, key) is not UNSET]:
        exact = step_of(program, transition)
        yield from (key for key in keys if getattr(step, key) != getattr(exact, key))


def _misfit_of_cells(step: StatedStep, cells: Sequence[Cell]) -> str | None:
    if step.agents != tuple(cell.agent.name for cell in cells[: len(step.agents)]):
        return "agents"
    names = zip(step.cells, cells, strict=False)
    if len(step.cells) > len(cells) or any(name and name != spell(cell.name) for name, cell in names):
        return "cells"
    fields = (
        (cell.data, *each) for data, cell in zip(step.data, cells, strict=False) for each in data.items()
    )
    agree = all(field in held and equal(held[field], from_json(value)) for held, field, value in fields)
    return None if agree and len(step.data) <= len(cells) else "data"


def _node(program: Program, transition: Transition) -> str:
    if transition.packet:
        return transition.packet.destination
    subject = transition.cells[0]
    return program.nodes[transition.choice] if subject.name == INTERFACE else subject.node


def _fits(stated: StatedAnswer, answer: Answer) -> bool:
    return (
        answer.ok == (stated.ok is not UNSET)
        and equal(answer.value, from_json(stated.ok if answer.ok else stated.error))
        and stated.performed in (UNSET, answer.performed)
        and stated.amounts in (None, answer.cost)
    )


def unlisted_answers(
    program: Program, pending: Cell, stated: StatedAnswer, listed: Sequence[Answer]
) -> Iterator[Answer]:
    """The trace's own answer, if no outcome gives it. It is billed and bounded as an outcome would be."""
    if pending.hung or any(_fits(stated, answer) for answer in listed):
        return
    ok, most = stated.ok is not UNSET, ledger.price(program, **pending.data)
    performed = ok or stated.performed is True
    cost = stated.amounts or (most if performed else FREE)
    if cost.usd <= most.usd and cost.tokens <= most.tokens:
        yield Answer(ok, from_json(stated.ok if ok else stated.error), performed, cost)
