"""`ain why`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from ainet_semantics.explaining.cells import cost_text
from ainet_semantics.explorer.provenance.past import Provenance
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.log import ReplayError

from .. import provenance
from .durable import log_argument
from .reports import abridged, count
from .running import describe_run, diverged, max_cells_option
from .terminal import PATH, Exit, json_option, print_json, print_lines, watching

_MOST_CAUSES = 40
_VALUE_WIDTH = 300


@click.command()
@log_argument
@click.argument("output")
@json_option
@click.option("--program", type=PATH, help="The program, if the run made no real call.")
@click.option("-o", "--picture", type=PATH, help="Also draw the causes, in a .svg, .png or .dot file.")
@max_cells_option
def why(log: str, output: str, as_json: bool, **options: Any) -> Exit:
    """Show the calls and decisions that made an output of a logged run."""
    try:
        with watching(describe_run) as progress:
            result = provenance.why(log, output, progress=progress, **options)
    except ReplayError as error:
        return diverged(error, as_json)
    if as_json:
        print_json(_json(result))
    else:
        print_lines(_text(result))
    return Exit.INCONCLUSIVE if result.status == "incomplete" else Exit.HOLDS


def _json(result: Provenance) -> dict[str, Any]:
    fields = {name: getattr(result, name) for name in result.__struct_fields__}
    return fields | {"steps": len(result.steps), "calls": len(result.calls), "cost": result.cost._asdict()}


def _text(result: Provenance) -> Iterator[str]:
    yield f"{result.output} = {abridge(result.value, _VALUE_WIDTH)}"
    if result.status not in ("done", "waiting"):
        yield from (f"The run's status is {result.status}.", *result.explanation)
    if result.value == "?":
        yield "No value has come to this port."
        return
    calls = f"{len(result.calls):,} of the run's {count(result.calls_in_run, 'call')}"
    bill = f" ({cost_text(result.cost)})" * any(result.cost[:2])
    lines = [f"  {cause.kind:<12} {cause.text}" for cause in result.causes if cause.kind != "merge"]
    steps = f"{len(result.steps):,} of its {count(result.steps_in_run, 'step')}"
    yield f"It follows from {calls}{bill}, and {steps}{':' if lines else '.'}"
    yield from abridged(lines, _MOST_CAUSES, "cause")
