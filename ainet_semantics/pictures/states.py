"""The graph of a net's states as a picture."""

from __future__ import annotations

import textwrap

from ..explaining.steps import step_text
from ..explorer.model import NetModel, State
from ..explorer.search import Search
from ..explorer.survey import Bounds
from ..explorer.traces import follow
from ..ir.limits import Cutoff
from ..ir.results import FAULTS
from ..ir.terms import read_back
from ..oracle.net import Net
from ..oracle.snapshot import snapshot
from ..oracle.status import judge
from . import canvas
from .canvas import Picture, text


def draw_states(start: Net, *, reduce: bool, max_states: int) -> Picture:
    """An edge is named for its first step, and counts the confluent steps that follow it."""
    model = NetModel(start, reduce=reduce, max_cells=Bounds().max_cells, check=lambda: None)
    search = Search(model, max_states)
    states: dict[bytes, State] = {}
    caption = []
    try:
        for vertex, state in search.visits():
            states[vertex.key] = state
    except Cutoff as cutoff:
        caption = [f"Incomplete: {cutoff}"]
    picture = Picture(*caption)
    picture.shapes = len(search.vertices)
    numbers = {key: str(number) for number, key in enumerate(search.vertices)}
    for key, vertex in search.vertices.items():
        picture.graph.node(numbers[key], **_state_look(states.get(key), numbers[key]))
        if vertex.successors:
            for successor in model.successors(states[key], fully=not vertex.partly)[0]:
                picture.graph.edge(
                    numbers[key], numbers[model.key(successor)], _edge_text(states[key], successor)
                )
    return picture


def _state_look(state: State | None, number: str) -> dict[str, str]:
    finding = judge(state.net, state.transitions) if state else None
    if state is None or finding is None:
        label = "start" if number == "0" else number
        return {"label": label, "shape": "ellipse", "style": "filled" if state else "dashed"}
    terms = [f"{port} = {term}" for port, term in read_back(snapshot(state.net), 60).items()]
    color, fill = (
        (canvas.FAULT, canvas.FAULT_FILL) if finding.status in FAULTS else (canvas.GOOD, canvas.GOOD_FILL)
    )
    return {"label": text(finding.status, *terms[:4], width=60), "color": color, "fillcolor": fill}


def _edge_text(state: State, successor: State) -> str:
    first = next(follow(state.net, successor.steps))
    more = len(successor.steps) - 1
    lines = textwrap.wrap(step_text(state.net.world.program, first), 22, max_lines=4)
    return text(*lines, *([f"+{more} more"] if more else []))
