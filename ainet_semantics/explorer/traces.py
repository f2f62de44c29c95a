"""Traces for people. Each is shortened, and then replayed on the oracle before it is believed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

from msgspec import Struct

from ..explaining.faults import explain, wait_cycle
from ..explaining.steps import Step, step_of
from ..ir.display import Displayed
from ..ir.expressions import Expression
from ..ir.program import Program
from ..ir.results import Ending
from ..oracle.net import Cell, Faults, Net, Safeguards, initial_net
from ..oracle.relation import enabled, find
from ..oracle.simulation import simulated_world
from ..oracle.snapshot import snapshot
from ..oracle.status import Finding, judge
from ..oracle.transition import Identity, Transition
from .causality import History
from .identity import state_key
from .reductions.persistent import is_confluent
from .search.search import Misled
from .search.survey import Findings

_MOST_CAUSES = 5
_MOST_TURNS = 4
# Finding the first repeated state costs steps times cells. Past this, a lasso is left as it is.
_LASSO_EFFORT = 200_000


class Trace(Struct, Displayed, frozen=True):
    steps: tuple[Step, ...]
    end: Ending
    safeguards: Safeguards
    explanation: tuple[str, ...] = ()
    loop_start: int | None = None  # the steps from this index on lead back to the state before them
    required: tuple[Expression, ...] = ()  # the conditions for which the program's outcomes were implied


class NotEnabled(Exception):
    """A step of a trace is not a transition of the oracle."""


def follow(net: Net, identities: Iterable[Identity]) -> Iterator[Transition]:
    """Offers each step, and fires it when the next is asked for."""
    for identity in identities:
        transition = step_named(net, identity)
        yield transition
        transition.fire(net)


def start_of(trace: Trace, program: Program) -> Net:
    """The trace itself shows how many faults of the network it needs."""
    faults = Faults(*[len(trace.steps)] * len(Faults._fields))
    return initial_net(simulated_world(program.implied_for(trace.required), trace.safeguards), faults)


def plain_trace(start: Net, identities: Sequence[Identity]) -> Trace:
    net = start.copy()
    steps = tuple(step_of(net.world.program, transition) for transition in follow(net, identities))
    return _trace(net, steps)


def trace_to_fault(start: Net, identities: Sequence[Identity], status: str) -> Trace:
    """The causal past of the fault, if that alone shows it; else that first, and then the rest."""
    history = History(start.copy())
    for identity in identities:
        history.fire(step_named(history.net, identity))
    finding = judge(history.net, enabled(history.net))
    assert finding, "the oracle finds no fault at the end of a counterexample"
    past = history.past_of_calls() if finding.deed else history.past_of(_culprits(history.net, finding))
    needed = set(past)
    rest = [index for index in history.all_steps() if index not in needed]
    for order in (past, history.past_of(finding.cells), past + rest, range(len(identities))):
        net = start.copy()
        try:
            fired = list(follow(net, (identities[index] for index in order)))
        except NotEnabled:
            continue
        if (shown := judge(net, enabled(net))) and shown.status == status:
            steps = tuple(
                step_of(net.world.program, transition, incidental=index not in needed)
                for index, transition in zip(order, fired, strict=True)
            )
            return _trace(net, steps, (*explain(net, shown), *causes(steps)))
    raise AssertionError("the oracle finds another fault at the end of a counterexample")


def round_trip(
    start: Net,
    found: Findings[Any],
    stem: Sequence[Any],
    loop: Sequence[Any],
    weights: tuple[Sequence[Any], Sequence[Any]] | None = None,
) -> Trace:
    """A path of a search and its loop, as a lasso. With `weights`, it keeps to those edges, and all of them.

    An answer may be decided a turn after it is given. Then only a later turn closes on the oracle.
    """
    for turns in (1, _MOST_TURNS):
        parts = found.steps_along(
            [*stem, *list(loop) * turns], [*weights[0], *list(weights[1]) * turns] if weights else ()
        )
        steps = [step for part in parts for step in part]
        marks = [sum(map(len, parts[: len(stem) + turn * len(loop)])) for turn in range(turns + 1)]
        for first, last in combinations(marks, 2):
            if first < last and (trace := _lasso(start, steps[:last], first, shorten=weights is None)):
                return trace
    raise Misled


def _lasso(start: Net, identities: Sequence[Identity], stem: int, *, shorten: bool) -> Trace | None:
    """None if the loop does not close."""
    loop_start, length = (_first_loop(start, identities, stem) if shorten else None) or (
        stem,
        len(identities),
    )
    net = start.copy()
    fired = list(follow(net, identities[:loop_start]))
    key = state_key(net)
    fired += follow(net, identities[loop_start:length])
    if state_key(net) != key:
        return None
    steps = tuple(step_of(net.world.program, transition) for transition in fired)
    return _trace(net, steps, tuple(causes(steps[:loop_start])), loop_start)


def _trace(
    end: Net, steps: tuple[Step, ...], explanation: tuple[str, ...] = (), loop_start: int | None = None
) -> Trace:
    required = end.world.program.source.required
    return Trace(steps, Ending(snapshot(end)), end.world.safeguards, explanation, loop_start, required)


def _first_loop(start: Net, identities: Sequence[Identity], stem: int) -> tuple[int, int] | None:
    """Chains of confluent steps may go round a loop many times. Once is enough to show."""
    net = start.copy()
    seen = {state_key(net): 0}
    effort = 0
    for index, identity in enumerate(identities, 1):
        transition = step_named(net, identity)
        is_choice = not is_confluent(net, transition)
        transition.fire(net)
        if index <= stem and is_choice:
            seen.clear()  # a loop through this choice is one that a run may leave
        if (first := seen.setdefault(state_key(net), index)) != index:
            return first, index
        if (effort := effort + len(net.cells)) > _LASSO_EFFORT:
            break
    return None


def step_named(net: Net, identity: Identity) -> Transition:
    transition = find(net, identity)
    if transition is None:
        raise NotEnabled(identity)
    return transition


def _culprits(net: Net, finding: Finding) -> Sequence[Cell]:
    if finding.status == "deadlock":
        return [net.cells[name] for name, _ in wait_cycle(net, finding.cells)]
    if finding.status == "starved" and finding.cells[0].agent.principal:
        return [*finding.cells, net.cells[net.wires[finding.cells[0].ports[0]][0]]]
    return finding.cells


def causes(steps: Sequence[Step]) -> Iterator[str]:
    """The failures and decisions behind the end of a trace; failing those, its last answer."""
    numbered = [(number, step) for number, step in enumerate(steps, 1) if not step.incidental]
    decisive = (
        "EFF-FAIL",
        "EFF-CANCEL",
        "EFF-HANG",
        "EFF-DENY",
        "STEP/select",
        "STEP/amb",
        "STEP/cancel",
        "CRASH",
    )
    causes = [(number, step) for number, step in numbered if step.rule in decisive]
    causes = causes or [(number, step) for number, step in numbered if step.rule == "EFF-DONE"][-1:]
    for number, step in causes[-_MOST_CAUSES:]:
        yield f"It follows from step {number}: {step.text}."
