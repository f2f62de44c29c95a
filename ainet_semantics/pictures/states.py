"""The graph of a net's states as a picture."""

from __future__ import annotations

import textwrap

from ..explorer.exports import labelled_search
from ..explorer.reductions import BASIC, NONE
from ..explorer.search.model import State
from ..explorer.search.watchdog import Bounds, Watchdog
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
    search = labelled_search(start, BASIC if reduce else NONE, Watchdog(Bounds(max_states=max_states)))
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
        for later, (_, step, more) in zip(vertex.successors or (), vertex.weights, strict=True):
            lines = textwrap.wrap(step, 22, max_lines=4)
            picture.graph.edge(
                numbers[key], numbers[later.key], text(*lines, *[f"+{more} more"] * bool(more))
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
