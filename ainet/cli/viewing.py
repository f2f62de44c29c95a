"""`ain trace view` and `ain trace export`."""

from __future__ import annotations

from typing import Any

import click
from click.core import ParameterSource

from ainet_semantics.explorer.search.watchdog import Progress
from ainet_semantics.ir.log import ReplayError

from ..viewing import MAX_STEPS
from .durable import log_argument
from .exploring import bound_options, describe_search, network_options
from .running import describe_run, diverged
from .terminal import PATH, Exit, print_lines, watching

_program_option = click.option("--program", type=PATH, help="The log's program, if it made no real call.")


@click.group()
def trace() -> None:
    """Look at a run, a counterexample or an exploration."""


@trace.command()
@click.argument("subject", metavar="LOG|FILE", type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The .html file to write.")
@_program_option
@click.option("--max-steps", type=click.IntRange(min=1), default=MAX_STEPS, help="Steps to keep of a run.")
@click.option("--require", metavar="PROPERTY", multiple=True, help="A property that must hold.")
@click.option("--keep-going", is_flag=True, help="Finish the search even after a fault.")
@bound_options
@network_options
def view(subject: str, output: str, **options: Any) -> Exit:
    """Write a page on which to step through a logged run.

    Given a program, explore it, and show its counterexample or its outcomes. The options from --require on
    are those of `ain explore`.
    """
    from ..viewing import api

    source_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in options.items() if source_of(name) != ParameterSource.DEFAULT}
    try:
        with watching(_describe) as progress:
            verdict = api.view(subject, output, progress=progress, **given)
    except ReplayError as error:
        return diverged(error, as_json=False)
    print_lines([f"{verdict}: wrote {output}"])
    return Exit.HOLDS


@trace.command()
@log_argument
@click.option("-o", "--output", required=True, type=PATH, help="The .json file to write.")
@_program_option
def export(log: str, output: str, program: str | None) -> Exit:
    """Write a logged run's calls and spend as trace JSON for Perfetto."""
    from ..viewing.api import export_timeline

    try:
        export_timeline(log, output, program=program)
    except ReplayError as error:
        return diverged(error, as_json=False)
    print_lines([f"wrote {output}"])
    return Exit.HOLDS


def _describe(progress: Progress | int) -> str:
    return describe_run(progress) if isinstance(progress, int) else describe_search(progress)
