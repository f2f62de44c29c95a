"""`ain run` and `ain replay`."""

from __future__ import annotations

import gc
from typing import Any

import click

from ainet_semantics.files.diagnostics import printable
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.ir.log import ReplayError
from ainet_semantics.ir.results import Run

from .. import running
from . import reports
from .terminal import Exit, exit_for, file_argument, json_option, print_json, print_lines, watching

_engine_option = click.option("--engine", type=click.Choice(running.ENGINES), default=running.ENGINES[0])
_seed_option = click.option("--seed", type=int, default=0, help="Chooses the schedule.")
_max_cells_option = click.option("--max-cells", type=click.IntRange(min=0), help="Bound on cells.")


@click.command()
@file_argument
@json_option
@_engine_option
@click.option("--simulate", is_flag=True, help="Answer calls from their outcomes, by seed.")
@_seed_option
@click.option("--log", type=click.Path(readable=False), help="Write the answers and decisions here.")
@click.option("--max-steps", type=click.IntRange(min=0), help="Bound on interactions.")
@_max_cells_option
def run(file: str, as_json: bool, **options: Any) -> Exit:
    """Follow one schedule to its end."""
    with no_cycle_collection():
        with watching(_describe) as progress:
            result = running.run(file, progress=progress, **options)
        return _report(result, as_json)


@click.command()
@file_argument
@click.argument("log", type=click.Path(readable=False))
@json_option
@_engine_option
@_seed_option
@_max_cells_option
def replay(file: str, log: str, as_json: bool, **options: Any) -> Exit:
    """Reproduce a logged run."""
    try:
        with watching(_describe) as progress:
            result = running.replay(file, log, progress=progress, **options)
    except ReplayError as error:
        click.echo(printable(f"replay failed: {error}"), err=True)
        if as_json:
            print_json({"status": "diverged", "explanation": [str(error)]})
        return Exit.FAULT
    return _report(result, as_json)


def _report(result: Run, as_json: bool) -> Exit:
    if as_json:
        print_json(reports.run_json(result))
    else:
        print_lines(reports.run_text(result))
    gc.freeze()  # the process is about to end, and need not look through the net for garbage first
    return exit_for(result.status)


def _describe(interactions: int) -> str:
    return f"{interactions:,} interactions (Ctrl-C stops the run)"
