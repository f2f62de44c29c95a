"""`ain explore` and `ain confluence`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ainet_semantics.explorer.survey import Progress

from .. import exploring
from ..exploring import BOUNDS, MAX_OUTCOMES, PROPERTIES
from ..flows import explore_flow
from ..flows.reading import is_flow
from ..loading import load
from . import flows, reports
from .terminal import Exit, exit_for, file_argument, json_option, print_json, print_lines, watching

F = TypeVar("F", bound=Callable[..., Any])
_COUNT, _BOUND = click.IntRange(min=0), click.IntRange(min=1)


def network_options(command: F) -> F:
    for option in (
        click.option("--fencing/--no-fencing", default=True, help="Refuse writes under an old lease."),
        click.option("--dedup/--no-dedup", default=True, help="Drop packets that arrive twice."),
        click.option("--migrations", type=_COUNT, default=0, help="Migrations allowed in one run."),
        click.option("--duplicates", type=_COUNT, default=0, help="Duplicate packets allowed in one run."),
    ):
        command = option(command)
    return command


def _bound_options(command: F) -> F:
    for option in (
        click.option("--max-seconds", type=float, default=BOUNDS.max_seconds, help="Bound on time."),
        click.option("--max-cells", type=_BOUND, default=BOUNDS.max_cells, help="Bound on a net's growth."),
        click.option("--max-states", type=_BOUND, default=BOUNDS.max_states, help="Bound on states."),
    ):
        command = option(command)
    return command


@click.command()
@file_argument
@json_option
@click.option("--keep-going", is_flag=True, help="Finish the search even after a fault.")
@click.option("--reduction/--no-reduction", default=True, help="Without it, every state is visited.")
@click.option("--require", type=click.Choice(PROPERTIES), multiple=True, help="A property that must hold.")
@click.option("--max-outcomes", type=_COUNT, default=MAX_OUTCOMES, help="How many outcomes to list.")
@_bound_options
@network_options
def explore(file: str, as_json: bool, **options: Any) -> Exit:
    """Search every schedule and answer for a fault."""
    program = load(file)
    if is_flow(program):
        with watching(_describe) as progress:
            schedules = explore_flow(program, progress=progress, **options)
        return flows.report_schedules(schedules, as_json)
    with watching(_describe) as progress:
        result = exploring.explore(program, progress=progress, **options)
    if as_json:
        print_json(reports.exploration_json(result))
    else:
        print_lines(reports.exploration_text(result))
    return exit_for(result.verdict)


@click.command()
@file_argument
@json_option
@_bound_options
def confluence(file: str, as_json: bool, **options: Any) -> Exit:
    """Say whether the schedule can change the result."""
    with watching(_describe) as progress:
        result = exploring.confluence(file, progress=progress, **options)
    if as_json:
        print_json(reports.confluence_json(result))
    else:
        print_lines(reports.confluence_text(result))
    return exit_for(result.verdict)


def _describe(progress: Progress) -> str:
    counts = (
        f"{progress.states:,} states, {progress.transitions:,} transitions, {progress.outcomes:,} outcomes"
    )
    return f"{progress.seconds:.0f} s: {counts} (Ctrl-C shows what is known)"
