"""Pictures. The ending of the path chooses the format: .svg, .png or .dot."""

from __future__ import annotations

import os
from itertools import islice

from ainet_semantics.explorer.traces import NotEnabled, Trace, plain_trace, start_of
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import Diagnostic, InputError
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.oracle.net import Net, initial_net
from ainet_semantics.oracle.schedule import schedule
from ainet_semantics.oracle.simulation import require_outcomes, world_of_outcomes

from .arguments import require_at_least, usage_error
from .loading import ProgramLike, load

MAX_DRAWN_STATES = 300
MAX_DRAWN_STEPS = 500
_DRAW_BY_HAND = "draw chosen states with `ain step`"


def render(program: ProgramLike, path: FilePath) -> None:
    """Draw the initial net."""
    from ainet_semantics.pictures.nets import draw_net

    draw_net(_start(program, path)).save(path)


def render_states(
    program: ProgramLike, path: FilePath, *, reduction: bool = True, max_states: int = MAX_DRAWN_STATES
) -> None:
    """Draw the graph of states."""
    from ainet_semantics.pictures.states import draw_states

    require_at_least(1, max_states=max_states)
    start = _start(program, path)
    require_outcomes(start.world.program)
    draw_states(start, reduce=reduction, max_states=max_states).save(path)


def render_trace(
    program: ProgramLike, path: FilePath, *, trace: Trace | None = None, seed: int = 0
) -> list[str]:
    """Draw `trace`, or else the simulated run of `seed`, as OUT-1.svg, OUT-2.svg... Returns those paths."""
    from ainet_semantics.pictures.nets import draw_trace

    start = _start(program, path)
    require_outcomes(start.world.program)
    if trace is None:
        trace = _simulated_trace(start, seed)
    if len(trace.steps) > MAX_DRAWN_STEPS:
        message = f"the trace has more than {MAX_DRAWN_STEPS} steps"
        raise InputError(Diagnostic(code="E-LIMIT-04", message=message, help=_DRAW_BY_HAND))
    start = start_of(trace, start.world.program)
    try:
        plain_trace(start, [step.identity for step in trace.steps])
    except NotEnabled:
        raise usage_error(
            "the trace is not a run of this program", "give the program that it came from"
        ) from None
    stem, ending = os.path.splitext(path)
    digits = len(str(len(trace.steps) + 1))
    paths = [f"{stem}-{number:0{digits}}{ending}" for number in range(1, len(trace.steps) + 2)]
    for picture, frame in zip(draw_trace(start, trace), paths, strict=True):
        picture.save(frame)
    return paths


def svg_of(value: object) -> str | None:
    """For a notebook. None if the value is too large to draw at once."""
    from .viewing.notebooks import svg

    return svg(value)


def _simulated_trace(start: Net, seed: int) -> Trace:
    run = schedule(initial_net(start.world), seed)
    try:
        return plain_trace(start, [transition.identity for transition in islice(run, MAX_DRAWN_STEPS + 1)])
    except Cutoff as cutoff:
        message = f"the run cannot be drawn: {cutoff}"
        raise InputError(Diagnostic(code="E-LIMIT-04", message=message, help=_DRAW_BY_HAND)) from None


def _start(program: ProgramLike, path: FilePath) -> Net:
    program = load(program)
    disk.check_not_source(path, program.source)
    return initial_net(world_of_outcomes(program))
