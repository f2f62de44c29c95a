"""`ain flow`, and what `ain explore` says of such a flow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from ainet_semantics.explaining.cells import usd_text
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import Diagnostic, printable
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.log import ReplayError

from .. import flows
from ..flows.reading import load_flow
from ..flows.results import FlowRun, Outputs, Schedules
from ..flows.running import MAX_STEPS
from . import reports
from .reports import count
from .terminal import (
    PATH,
    Exit,
    exit_for,
    file_argument,
    json_option,
    print_diagnostics,
    print_json,
    print_lines,
    watching,
)

_MOST_SCHEDULES = 5
_MOST_MESSAGES = 10
_WIDTH = 400

_trace_option = click.option("--save-trace", type=PATH, help="Write the run's events here.")


@click.group()
def flow() -> None:
    """Run Flow v0.1, or its FlowSpec, with mock calls on a fixed schedule."""


@flow.command()
@json_option
@_trace_option
def demo(as_json: bool, **options: Any) -> Exit:
    """Run a researcher, a critic and a writer in a row."""
    return _follow(lambda progress: flows.run_flow(flows.demo_flow(), progress=progress, **options), as_json)


@flow.command()
@file_argument
@json_option
@_trace_option
@click.option("--max-steps", type=click.IntRange(min=0), default=MAX_STEPS, help="Bound beside the budget.")
def run(file: str, as_json: bool, **options: Any) -> Exit:
    """Serve the agent with the lowest id first, until no message is left."""
    return _follow(lambda progress: flows.run_flow(file, progress=progress, **options), as_json)


@flow.command()
@file_argument
@click.argument("trace", type=PATH)
@json_option
def replay(file: str, trace: str, as_json: bool) -> Exit:
    """Reproduce a run from its trace, and compare every event."""
    return _follow(lambda progress: flows.replay_flow(file, trace, progress=progress), as_json, "replayed: ")


@flow.command()
@file_argument
@click.option("-o", "--output", type=PATH, help="Write it to this file instead.")
@click.option("--json", is_flag=True, expose_value=False, help="Print errors as JSON too.")
def compile(file: str, output: str | None) -> None:
    """Print a flow as FlowSpec JSON."""
    program, source = load_flow(file)
    _show(source.warnings)
    written = flows.flowspec(program).encode()
    if output is None:
        click.echo(written, nl=False)
    else:
        disk.check_not_source(output, source)
        disk.write(output, written)


def _follow(start: Callable[[Callable[[int], None]], FlowRun], as_json: bool, heading: str = "") -> Exit:
    try:
        with watching(lambda steps: f"{steps:,} steps (Ctrl-C stops the run)") as progress:
            result = start(progress)
    except (ReplayError, Cutoff) as error:
        status = "incomplete" if isinstance(error, Cutoff) else "diverged"
        click.echo(printable(f"{status}: {error}"), err=True)
        if as_json:
            print_json({"status": status, "explanation": [str(error)]})
        return exit_for(status)
    _show(result.diagnostics)
    if as_json:
        keys = (
            "status",
            "outputs",
            "steps",
            "effects",
            "tokens",
            "usd",
            "state_hash",
            "failure",
            "diagnostics",
        )
        print_json({key: getattr(result, key) for key in keys})
    else:
        ending = result.failure.error if result.failure else "done"
        work = f"{count(result.steps, 'step')} and {count(result.effects, 'effect')}"
        cost = f"{usd_text(result.usd)} and {count(result.tokens, 'token')}"
        print_lines(
            [
                f"{heading}{ending} after {work}, for {cost}",
                *(f"{port}: {_spelt(each)}" for port, sent in result.outputs.items() for each in sent),
                f"state hash: {result.state_hash}",
            ]
        )
    return exit_for(result.status)


def report_schedules(result: Schedules, as_json: bool) -> Exit:
    _show(result.diagnostics)
    if as_json:
        print_json(
            reports.exploration_json(result.exploration)
            | {
                "schedule_dependent": result.schedule_dependent,
                "summary": _summary(result),
                "outputs": result.outputs,
                "failures": result.failures,
                "diagnostics": result.diagnostics,
            }
        )
    else:
        print_lines(schedules_text(result))
    return exit_for(result.exploration.verdict)


def _summary(result: Schedules) -> str:
    if result.schedule_dependent:
        return "Another schedule would change the outputs."
    if result.schedule_dependent is False:
        return "No other schedule would change the outputs."
    if result.failures:
        return "A run fails, so there are no final outputs that another schedule could change."
    return "It is not known whether another schedule would change the outputs."


def schedules_text(result: Schedules) -> Iterator[str]:
    found = result.exploration
    if not result.failures and found.counterexample:
        yield from reports.exploration_text(found)
        return
    # The rest of the usual report speaks of cells that the user has not written.
    for line in reports.exploration_text(found):
        if not line:
            break
        yield line
    yield from ["", _summary(result)]
    yield from (f"  {each.error}: {each.message}" for each in result.failures[:_MOST_SCHEDULES])
    if result.outputs:
        fixed, *others = result.outputs[:_MOST_SCHEDULES]
        differing = [
            port for port in fixed if any(_spelt(each[port]) != _spelt(fixed[port]) for each in others)
        ]
        yield from ["", "`ain flow run` gives:", *_outputs_text(fixed, differing or list(fixed))]
        for outputs in others:
            yield from ["", "Another schedule gives:", *_outputs_text(outputs, differing)]
        if result.outputs[_MOST_SCHEDULES:]:
            yield from [
                "",
                f"... and {len(result.outputs) - _MOST_SCHEDULES:,} more; --json lists them",
            ]


def _outputs_text(outputs: Outputs, ports: Sequence[str]) -> Iterator[str]:
    lines = [f"  {port}: {abridge(_spelt(each), _WIDTH)}" for port in ports for each in outputs[port]]
    yield from lines[:_MOST_MESSAGES] or ["  no output"]
    if lines[_MOST_MESSAGES:]:
        yield f"  ... and {len(lines) - _MOST_MESSAGES:,} more; --json has them all"


def _spelt(data: Any) -> str:
    return json_text.encode(data).decode()


def _show(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        print_diagnostics(diagnostics, err=True)
