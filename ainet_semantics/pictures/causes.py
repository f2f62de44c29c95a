"""The causal past of an output as a picture."""

from __future__ import annotations

import textwrap

from ..explorer.provenance.causes import Cause
from ..explorer.provenance.past import Provenance
from ..ir.expressions import abridge
from ..ir.log import Call
from . import canvas
from .canvas import Picture, text

_WIDTH, _MOST_LINES = 44, 6


def draw_causes(provenance: Provenance) -> Picture:
    """Calls are grey, or red if they gave no answer; decisions are orange. An arrow leads to an effect."""
    picture = Picture()
    picture.shapes = len(provenance.causes) + 1
    for number, cause in enumerate(provenance.causes):
        picture.graph.node(str(number), **_look(cause))
        picture.graph.edges((str(earlier), str(number)) for earlier in cause.after)
    label = _wrapped(f"{provenance.output} = {provenance.value}")
    picture.graph.node("output", label, color=canvas.GOOD, fillcolor=canvas.GOOD_FILL)
    picture.graph.edges((str(earlier), "output") for earlier in provenance.after)
    return picture


def _look(cause: Cause) -> dict[str, str]:
    if cause.kind == "merge":
        return {"label": "", "shape": "point", "width": "0.08", "height": "0.08"}
    look = {"label": _wrapped(cause.text)}
    if not isinstance(cause.entry, Call):
        look |= {"color": canvas.ACTIVE, "fillcolor": canvas.ACTIVE_FILL}
    elif cause.entry.end != "ok":
        look |= {"color": canvas.FAULT, "fillcolor": canvas.FAULT_FILL}
    return look


def _wrapped(line: str) -> str:
    return text(*textwrap.wrap(abridge(line, _WIDTH * _MOST_LINES), _WIDTH), width=2 * _WIDTH)
