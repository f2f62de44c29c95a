"""What a run may end with, by the oracle; and what a command says that it ended with."""

from __future__ import annotations

from typing import Any, NamedTuple

from msgspec import Struct

from ainet_semantics.explorer.identity import outcome_key, state_key
from ainet_semantics.explorer.reductions.persistent import is_confluent
from ainet_semantics.files import shape
from ainet_semantics.files.diagnostics import Errors
from ainet_semantics.files.writer import result_net
from ainet_semantics.ir import document
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Ending
from ainet_semantics.ir.source import Source
from ainet_semantics.oracle.net import Net, initial_net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.schedule import schedule
from ainet_semantics.oracle.simulation import simulated_world
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.status import outcome_status

from .final_nets import StatedStatus, final_net

MAX_STEPS = 100_000
_WORK_FOR_EACH_STEP = 200  # in cells copied and transitions fired


class Answer(Ending, frozen=True):
    status: str
    interactions: int
    shape: bytes  # the same for isomorphic nets

    @property
    def key(self) -> tuple[str, int, bytes]:
        return self.status, self.interactions, self.shape

    def as_json(self) -> dict[str, Any]:
        return {"status": self.status, "interactions": self.interactions, "net": result_net(self.net)}


class Allowed(NamedTuple):
    answers: tuple[Answer, ...]
    rules: frozenset[str]  # the ids that some run uses


class _Printed(Struct):
    status: StatedStatus
    interactions: int
    net: document.Net


def read_answer(program: Program, printed: dict[str, Any], source: Source) -> Answer:
    """Raises InputError."""
    errors = Errors(source)
    known = {key: part for key, part in printed.items() if key in _Printed.__struct_fields__}
    stated = shape.convert(known, _Printed, errors)
    return _answer(final_net(program, stated.net, errors), stated.status, stated.interactions)


def allowed_answers(program: Program, max_steps: int = MAX_STEPS) -> Allowed:
    """The end of every run. Raises Cutoff unless all of them end within the bound.

    The explorer cannot tell: it merges the runs that reach one state by different numbers of interactions.
    """
    answers: list[Answer] = []
    rules: set[str] = set()
    seen: set[tuple[bytes, int]] = set()
    to_visit = [(initial_net(simulated_world(program)), 0)]
    work_left = _WORK_FOR_EACH_STEP * max_steps
    while to_visit:
        net, steps = to_visit.pop()
        for transition in schedule(net, 0, lambda each: is_confluent(net, each)):  # noqa: B023
            rules.add(transition.rule)
            steps += transition.label == "STEP"
            work_left -= 1
            if steps > max_steps:
                break
        if steps > max_steps:
            raise Cutoff(f"a run takes more than {max_steps:,} interactions")
        if (work_left := work_left - len(net.cells)) < 0:
            raise Cutoff("it has too many runs")
        if (state := (state_key(net), steps)) in seen:
            continue
        seen.add(state)
        choices = enabled(net)
        if not choices:
            answers.append(_answer(net, outcome_status(net).status, steps))
        for choice in choices:
            rules.add(choice.rule)
            choice.fire(after := net.copy())
            to_visit.append((after, steps + (choice.label == "STEP")))
    distinct = {answer.key: answer for answer in answers}
    return Allowed(tuple(distinct[key] for key in sorted(distinct)), frozenset(rules))


def _answer(net: Net, status: str, interactions: int) -> Answer:
    return Answer(snapshot(net), status, interactions, outcome_key(net))
