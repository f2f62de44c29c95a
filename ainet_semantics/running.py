"""Running one schedule on the oracle, and replaying its log."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import structs

from .explaining.cells import call_text
from .explaining.faults import explain
from .explaining.steps import step_text
from .ir import document
from .ir.agents import PENDING
from .ir.limits import Cutoff
from .ir.log import Entry, Log, ReplayError
from .ir.program import Program
from .ir.results import FAULTS, Run, RunStatus
from .oracle.net import Net, World, initial_net
from .oracle.relation import enabled
from .oracle.schedule import Script, log_entry, schedule
from .oracle.simulation import simulated_world, world_of_outcomes
from .oracle.snapshot import restore, snapshot
from .oracle.status import outcome_status
from .oracle.transition import Transition

MAX_STEPS = 10_000_000
MAX_CELLS = 2_000_000
_STEPS_BETWEEN_REPORTS = 16


def run(
    program: Program,
    *,
    seed: int = 0,
    max_steps: int | None = None,
    max_cells: int | None = None,
    progress: Callable[[int], None] | None = None,
    log: Log | None = None,
    observe: Callable[[Transition], None] | None = None,
) -> Run:
    """Calls are answered from their `outcomes` by seed or, given a log, as the log says."""
    max_steps = MAX_STEPS if max_steps is None else max_steps
    max_cells = MAX_CELLS if max_cells is None else max_cells
    script = Script(log.entries) if log else None
    net = initial_net(World(program, script.answers) if script else simulated_world(program))
    interactions = 0
    entries: list[Entry] = []
    status: RunStatus
    try:
        for transition in schedule(net, seed, script.allows if script else None):
            if transition.label == "STEP":
                if interactions == max_steps:
                    raise Cutoff(f"the run reached its bound of {max_steps:,} interactions")
                if len(net.cells) > max_cells + 1:
                    raise Cutoff(f"the net grew past its bound of {max_cells:,} cells")
                if progress and interactions % _STEPS_BETWEEN_REPORTS == 0:
                    progress(interactions)
                interactions += 1
            if observe:
                observe(transition)
            if entry := log_entry(transition):
                entries.append(entry)
                if script:
                    script.note(entry, net)
        if log:
            _check_nothing_waits(net, log)
    except Cutoff as cutoff:
        status, explanation = "incomplete", [f"Stopped early: {cutoff}."]
    else:
        finding = outcome_status(net)
        assert finding.status != "violation"
        status, explanation = finding.status, explain(net, finding)
    return Run(snapshot(net), status, interactions, tuple(entries), tuple(explanation))


def explained(program: Program, result: Run) -> Run:
    """Another engine's run, with the cause of its fault, if it has one."""
    if result.status not in FAULTS:
        return result
    return structs.replace(result, explanation=(*explain_ending(program, result.net), *result.explanation))


def explain_ending(program: Program, ending: document.Net) -> tuple[str, ...]:
    """Why a final net that another engine has reached is at fault."""
    net = restore(world_of_outcomes(program), ending)
    return tuple(explain(net, outcome_status(net)))


def _check_nothing_waits(net: Net, log: Log) -> None:
    """A replay may come to rest only where the logged run did, not for want of an entry."""
    program = net.world.program
    unknown = [f"whether {step_text(program, transition)}" for transition in enabled(net)]
    if log.status != "stuck":  # a stuck run may leave a call that has no possible answer
        unknown += [f"how {call_text(cell, cell)} ends" for cell in net.members() if cell.agent is PENDING]
    if unknown:
        raise (Cutoff if log.status == "incomplete" else ReplayError)(f"the log does not say {unknown[0]}")
