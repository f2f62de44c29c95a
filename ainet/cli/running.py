"""`ain run` and `ain replay`."""

from __future__ import annotations

import gc
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from ainet_semantics.explaining.cells import cost_text
from ainet_semantics.files.diagnostics import printable
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.ir.log import ReplayError
from ainet_semantics.ir.results import Run

from .. import running
from ..loading import load
from . import reports
from .clustering import cluster_options
from .durable import questions_text
from .inputs import TakesInputs, inputs_for
from .terminal import PATH, Exit, exit_for, file_argument, json_option, print_json, print_lines, watching

if TYPE_CHECKING:
    from ainet_impl.runtime.tally import Activity

    from ..durable.people import Question

_STREAM_WIDTH = 25

_config_option = click.option(
    "--config",
    type=PATH,
    help="Where the handlers are, if not in the ainet.toml beside the program.",
)
_max_steps_option = click.option("--max-steps", type=click.IntRange(min=0), help="Bound on interactions.")
_engine_option = click.option("--engine", type=click.Choice(running.ENGINES), default=running.ENGINES[0])
_seed_option = click.option("--seed", type=int, default=0, help="Chooses the schedule.")
_threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="The most to reduce on; by default, as many as pay."
)
max_cells_option = click.option("--max-cells", type=click.IntRange(min=0), help="Bound on cells.")


@click.command(cls=TakesInputs)
@file_argument
@json_option
@_engine_option
@click.option("--simulate", is_flag=True, help="Answer calls from their outcomes, by seed.")
@_seed_option
@click.option("--log", type=PATH, help="Write the answers and decisions here.")
@click.option(
    "--input", "given", multiple=True, metavar="NAME=VALUE", help="An input of the flow, by any name."
)
@click.option("--inputs", "listed", type=PATH, help="A JSON file with an object of inputs, by name.")
@_config_option
@click.option("--store", type=PATH, help="Keep large values in this folder, not in the log.")
@click.option(
    "--store-above", type=click.IntRange(min=0), metavar="BYTES", help="What is large: 4096, unless given."
)
@click.option("--task", help="For the ledger. By default, the name of the file.")
@click.option("--tenant", default="", help="For the ledger.")
@cluster_options
@_max_steps_option
@max_cells_option
@_threads_option
def run(file: str, as_json: bool, given: Sequence[str], listed: str | None, **options: Any) -> Exit:
    """Follow one schedule to its end, and make its calls. Give a flow's inputs as --NAME VALUE."""
    program = load(file)
    options |= {"source": file, "inputs": inputs_for(program, given, listed)}
    with watching(describe_run) as progress:
        result = running.run(program, progress=progress, watch=_announcing(progress), **options)
    return _report(result, as_json)


@click.command()
@click.argument("log", required=False, type=PATH)
@json_option
@_config_option
@click.option(
    "--as-recorded", is_flag=True, help="Run the program in the log, though its source has changed."
)
@cluster_options
@_max_steps_option
@max_cells_option
@_threads_option
def resume(log: str | None, as_json: bool, **options: Any) -> Exit:
    """Go on with a real run. With no LOG, list those in the default folder."""
    if log is None:
        from ..durable.runs import runs_folder

        print_lines(sorted(map(str, runs_folder().glob("*.ainlog"))) or [f"no run is in {runs_folder()}"])
        return Exit.HOLDS
    try:
        with watching(describe_run) as progress:
            result = running.resume(log, watch=_announcing(progress), **options)
    except ReplayError as error:
        return diverged(error, as_json)
    return _report(result, as_json)


@click.command()
@file_argument
@click.argument("log", type=PATH)
@json_option
@_engine_option
@_seed_option
@max_cells_option
@_threads_option
def replay(file: str, log: str, as_json: bool, **options: Any) -> Exit:
    """Reproduce a logged run."""
    try:
        with watching(describe_run) as progress:
            result = running.replay(file, log, progress=progress, **options)
    except ReplayError as error:
        return diverged(error, as_json)
    return _report(result, as_json)


def _announcing(progress: Callable[[Activity], None]) -> Callable[[Activity], None]:
    """A run that stays says what it asks of people, once."""
    said: set[tuple[str, int]] = set()

    def watch(activity: Activity) -> None:
        from ..durable.people import as_question

        for intent in (each for each in activity.asked if (each.job, each.retries) not in said):
            said.add((intent.job, intent.retries))
            [line] = questions_text([as_question(intent)])
            click.echo(printable(f"{line}: ain answer {shlex.quote(activity.log)} JOB VALUE"), err=True)
        progress(activity)

    return watch


def diverged(error: ReplayError, as_json: bool) -> Exit:
    click.echo(printable(f"replay failed: {error}"), err=True)
    if as_json:
        print_json({"status": "diverged", "explanation": [str(error)]})
    return Exit.FAULT


def _report(result: Run, as_json: bool) -> Exit:
    real = {field: getattr(result, field) for field in ("log", "questions") if hasattr(result, field)}
    with no_cycle_collection():
        if as_json:
            print_json(reports.run_json(result) | real)
        elif real and result.status == "incomplete":
            first, *_ = reports.run_text(result)
            print_lines([first, *result.explanation, *_next_steps(real["log"], real["questions"])])
        else:
            print_lines([*reports.run_text(result), *([f"log: {real['log']}"] if real else [])])
    gc.freeze()  # the process is about to end, and need not look through the net for garbage first
    return exit_for(result.status)


def _next_steps(log: str, questions: Sequence[Question]) -> Iterator[str]:
    yield from questions_text(questions)
    if any(each.why == "in doubt" for each in questions):
        yield "Look the key up at the service. Answer with its result, or --again if it was not performed."
    log = shlex.quote(log)
    yield "To go on: " + f"ain answer {log} JOB VALUE, and then " * bool(questions) + f"ain resume {log}"


def describe_run(progress: int | Activity) -> str:
    if isinstance(progress, int):
        return f"{progress:,} interactions (Ctrl-C stops the run)"
    latest = printable(" ".join(progress.latest.split())[-_STREAM_WIDTH:])
    return f"{cost_text(progress.cost)} spent, {progress.under_way:,} under way  {latest}"
