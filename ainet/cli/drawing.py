"""`ain render`."""

from __future__ import annotations

import click

from .. import drawing
from ..arguments import usage_error
from ..exploring import explore
from ..loading import load
from .terminal import PATH, file_argument, print_lines


@click.command()
@file_argument
@click.option("-o", "--output", required=True, type=PATH, help="A .svg, .png or .dot file.")
@click.option(
    "--show",
    type=click.Choice(["net", "states", "run", "counterexample"]),
    default="net",
    help="A run or a counterexample gets a numbered file for each step.",
)
@click.option("--seed", type=int, default=0, help="Chooses the run.")
@click.option("--reduction/--no-reduction", default=True, help="Without it, every state is drawn.")
@click.option(
    "--max-states", type=click.IntRange(min=1), default=drawing.MAX_DRAWN_STATES, help="States to draw."
)
def render(file: str, output: str, show: str, seed: int, reduction: bool, max_states: int) -> None:
    """Draw the net, its states, or a trace step by step."""
    program = load(file)
    if show == "net":
        drawing.render(program, output)
    elif show == "states":
        drawing.render_states(program, output, reduction=reduction, max_states=max_states)
    elif show == "run":
        print_lines(drawing.render_trace(program, output, seed=seed))
    elif (result := explore(program, reduction=reduction)).counterexample:
        print_lines(drawing.render_trace(program, output, trace=result.counterexample))
    else:
        raise usage_error(
            f"there is no counterexample: the verdict is {result.verdict}", "draw a run: --show run"
        )
