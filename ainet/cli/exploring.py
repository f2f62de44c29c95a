"""`ain explore` and `ain confluence`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from ainet_semantics.explorer.results import Exploration
from ainet_semantics.explorer.search.watchdog import Progress
from ainet_semantics.ir.program import Program

from .. import exploring
from ..arguments import usage_error
from ..exploring import BOUNDS, MAX_OUTCOMES
from ..flows import Schedules, explore_flow
from ..flows.reading import is_flow
from ..running import ENGINES
from . import flows, reports
from .sarif.option import STANDARD_OUTPUT, sarif_log, sarif_option
from .terminal import PATH, Exit, exit_for, file_argument, json_option, print_json, print_lines, watching
from .workers import say_who_worked, wants_workers, worker_options

F = TypeVar("F", bound=Callable[..., Any])
_COUNT, _BOUND = click.IntRange(min=0), click.IntRange(min=1)
_FAULTS = {
    "duplicates": "Duplicate packets",
    "losses": "Lost packets",
    "partitions": "Nodes cut off",
    "migrations": "Migrations",
    "crashes": "Crashes of a node",
}
_NOT_FOR_A_GRAPH = (
    "require",
    "keep_going",
    "engine",
    "max_outcomes",
    "checkpoint",
    "random",
    "seed",
    "workers",
    "scheduler",
)


def network_options(command: F) -> F:
    for option in (
        click.option("--retransmission/--no-retransmission", default=True, help="Send lost packets again."),
        click.option("--fencing/--no-fencing", default=True, help="Refuse writes under an old lease."),
        click.option("--dedup/--no-dedup", default=True, help="Drop packets that arrive twice."),
        *(
            click.option(f"--{name}", type=_COUNT, default=0, help=f"{what} allowed in one run.")
            for name, what in reversed(_FAULTS.items())
        ),
    ):
        command = option(command)
    return command


def bound_options(command: F) -> F:
    for option in (
        click.option("--max-memory", type=float, default=BOUNDS.max_memory, help="Bound on memory, in MB."),
        click.option("--max-seconds", type=float, default=BOUNDS.max_seconds, help="Bound on time."),
        click.option("--max-cells", type=_BOUND, default=BOUNDS.max_cells, help="Bound on a net's growth."),
        click.option("--max-states", type=_BOUND, default=BOUNDS.max_states, help="Bound on states."),
    ):
        command = option(command)
    return command


@click.command()
@file_argument
@json_option
@click.option(
    "--require", metavar="PROPERTY", multiple=True, help="Such as 'always count(performed(pay)) <= 1'."
)
@click.option("--keep-going", is_flag=True, help="Finish the search even after a fault.")
@click.option("--reduction/--no-reduction", default=True, help="Without it, every state is visited.")
@click.option(
    "--engine", type=click.Choice(ENGINES), default=ENGINES[0], help="`oracle` never uses compiled code."
)
@click.option("--max-outcomes", type=_COUNT, default=MAX_OUTCOMES, help="How many outcomes to list.")
@bound_options
@network_options
@click.option("--checkpoint", type=PATH, help="Keep the search here, and go on from it if it is there.")
@click.option("--random", type=_BOUND, metavar="RUNS", help="Make random runs in place of a search.")
@click.option("--seed", type=_COUNT, default=0, help="Chooses the random runs.")
@worker_options
@click.option("--itf", type=PATH, help="Write the counterexample here, in the Informal Trace Format.")
@click.option("--aut", type=PATH, help="Write the state graph here, in the Aldebaran format.")
@sarif_option
def explore(
    file: str, as_json: bool, itf: str | None, aut: str | None, sarif: str | None, **options: Any
) -> Exit:
    """Search every schedule and answer for a fault."""
    paths = [os.path.realpath(each) for each in (itf, aut, sarif, options["checkpoint"]) if each]
    if len(set(paths)) < len(paths):
        fix = "give --itf, --aut, --sarif and --checkpoint a file each"
        raise usage_error("two outputs have the same path", fix)
    if not as_json:
        options["max_outcomes"] = min(options["max_outcomes"], reports.MOST_OUTCOMES)
    with sarif_log(sarif, file, as_json=as_json) as log:
        program, _ = exploring.requiring(file, options["require"])
        result, schedules = _search(program, aut, options)
        if log:
            log.add_diagnostics(schedules.diagnostics if schedules else ())
            log.add_exploration(program, result)
        if itf and result.counterexample:
            exploring.export_trace(program, itf, trace=result.counterexample)
    if sarif == STANDARD_OUTPUT:
        return exit_for(result.verdict)
    if schedules:
        return flows.report_schedules(schedules, as_json)
    if as_json:
        print_json(reports.exploration_json(result))
    else:
        print_lines(reports.exploration_text(result))
    return exit_for(result.verdict)


def _search(
    program: Program, aut: str | None, options: dict[str, Any]
) -> tuple[Exploration, Schedules | None]:
    with watching(describe_search) as progress:
        if aut:
            if wants_workers(options):
                click.echo("note: the search for --aut runs on one process", err=True)
            shared = {name: value for name, value in options.items() if name not in _NOT_FOR_A_GRAPH}
            exploring.export_states(program, aut, progress=progress, **shared)
        found = explore_any(program, progress=progress, **options)
    if wants_workers(options):
        say_who_worked(found[0].workers)
    return found


def explore_any(program: Program, **options: Any) -> tuple[Exploration, Schedules | None]:
    """A flow with mailboxes has its schedules compared too."""
    schedules = explore_flow(program, **options) if is_flow(program) else None
    return schedules.exploration if schedules else exploring.explore(program, **options), schedules


@click.command()
@file_argument
@json_option
@bound_options
def confluence(file: str, as_json: bool, **options: Any) -> Exit:
    """Say whether the schedule can change the result."""
    with watching(describe_search) as progress:
        result = exploring.confluence(file, progress=progress, **options)
    if as_json:
        print_json(reports.confluence_json(result))
    else:
        print_lines(reports.confluence_text(result))
    return exit_for(result.verdict)


def describe_search(progress: Progress) -> str:
    counts = (
        f"{progress.states:,} states, {progress.transitions:,} transitions, {progress.outcomes:,} outcomes"
    )
    return f"{progress.seconds:.0f} s: {counts} (Ctrl-C shows what is known)"
