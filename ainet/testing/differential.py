"""Holding the engine to the oracle on one program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ainet_impl.engine import Engine
from ainet_impl.native.threads.pacing import Tuning
from ainet_semantics import running as oracle
from ainet_semantics.explorer.identity import outcome_key
from ainet_semantics.files import json_text
from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.costs import DENIED
from ainet_semantics.ir.log import Call, Log, ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run
from ainet_semantics.ir.values import equal
from ainet_semantics.oracle.net import Answer
from ainet_semantics.oracle.simulation import outcomes, world_of_outcomes
from ainet_semantics.oracle.snapshot import restore

MAX_STEPS = 120
EAGER = Tuning(first_try=0, first_purse=2**60, fullest_purse=2**60, slice=2, most_slices=1, most_copied=1)
"""Threads from the first step, whatever they cost. A round is one slice, so a run can be repeated."""
_NEVER = 10**9


class Disagreement(AssertionError):
    """The engine did something that the oracle does not allow."""


def compare_engines(program: Program, seed: int) -> list[Engine]:
    """Each runs and the other replays; the engine in Python, compiled and on threads.

    Returns the engine's runs on one thread.
    """
    interpreted = Engine(program, seed=seed, max_steps=MAX_STEPS, warm_up=_NEVER)
    _check_allowed(program, interpreted.run(), seed)
    pairs = interpreted.native.agents_met()
    compiled = _compiled(program, pairs, seed, None)
    _check_allowed(program, compiled.run(), seed)
    if seed % 2 == 0:  # it costs about as much as the rest
        _check_threads(program, pairs, seed)
    expected = oracle.run(program, seed=seed, max_steps=MAX_STEPS)
    if expected.status == "incomplete":
        return [interpreted, compiled]
    replaying = _compiled(program, pairs, seed, _log_of(expected))
    try:
        _check_same(program, replaying.run(), expected)
    except ReplayError as error:
        raise Disagreement(f"the engine cannot replay the oracle's log: {error}") from None
    return [interpreted, compiled, replaying]


def _compiled(
    program: Program, pairs: Iterable[tuple[Agent, Agent]], seed: int, log: Log | None, **threading: Any
) -> Engine:
    engine = Engine(program, seed=seed, max_steps=MAX_STEPS, log=log, warm_up=3, **threading)
    engine.native.compile(pairs)
    return engine


def _check_threads(program: Program, pairs: Sequence[tuple[Agent, Agent]], seed: int) -> None:
    """The oracle allows a run on several, and the seed decides as it does on one."""
    engine = _compiled(program, pairs, seed, None, threads=2 + seed // 2 % 2, tuning=EAGER)
    run = engine.run()
    if not engine.native.crew:
        return
    _check_allowed(program, run, seed)
    if not run.entries or run.status == "incomplete":
        return
    alone = _compiled(program, pairs, seed, None, threads=1, tuning=EAGER).run()
    if list(map(json_text.encode, run.entries)) != list(map(json_text.encode, alone.entries)):
        raise Disagreement(f"the log is {run.entries} on several threads, and {alone.entries} on one")


def _check_allowed(program: Program, run: Run, seed: int) -> None:
    """The oracle, held to the run's answers and decisions, must end as it did."""
    for call in run.entries:
        if isinstance(call, Call) and call.end != "cancelled" and not _is_an_outcome(program, call):
            raise Disagreement(f"{call} is none of its op's outcomes")
    try:
        expected = oracle.run(program, seed=seed, max_steps=MAX_STEPS, log=_log_of(run))
    except ReplayError as error:
        raise Disagreement(f"the oracle cannot replay the engine's log: {error}") from None
    if run.status != "incomplete":
        _check_same(program, run, expected)
    elif expected.status != "incomplete" and not any(cell.agent == "Pending" for cell in expected.net.cells):
        raise Disagreement(f"the engine does not finish, but the oracle is {expected.status}")
    elif not _is_linear(run):
        raise Disagreement("the engine's unfinished net is not linear")


def _check_same(program: Program, run: Run, expected: Run) -> None:
    world = world_of_outcomes(program)
    for what, view in (
        ("status", lambda each: each.status),
        ("number of interactions", lambda each: each.interactions),
        ("log", lambda each: sorted(map(json_text.encode, each.entries))),
    ):
        if view(run) != view(expected):
            raise Disagreement(f"the {what} is {view(run)} on the engine, and {view(expected)} on the oracle")
    if not _is_linear(run) or outcome_key(restore(world, run.net)) != outcome_key(
        restore(world, expected.net)
    ):
        raise Disagreement(
            f"the nets differ: {run.terms()} on the engine, and {expected.terms()} on the oracle"
        )


def _is_an_outcome(program: Program, call: Call) -> bool:
    return call.value == DENIED or any(
        isinstance(answer, Answer)
        and (answer.ok, answer.performed, answer.cost)
        == (call.end == "ok", call.end == "ok" or call.performed, call.cost)
        and equal(answer.value, call.value)
        for answer in outcomes(program, call.op, call.input)
    )


def _is_linear(run: Run) -> bool:
    holders = [run.net.free, *run.net.links, *(cell.ports for cell in run.net.cells)]
    return set(Counter(wire for holder in holders for wire in holder).values()) <= {2}


def _log_of(run: Run) -> Log:
    return Log("", run.status, run.interactions, tuple(run.entries))
