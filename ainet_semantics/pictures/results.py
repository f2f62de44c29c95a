"""Results as pictures. They do not hold their program, so its names for ports are not shown."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ..explorer.traces import Trace
from ..ir import document
from ..ir.agents import built_in
from ..ir.terms import arguments
from . import canvas
from .canvas import Picture, text

_WIDTH = 90
_FAILURES = ("EFF-FAIL", "EFF-HANG", "EFF-DENY", "CRASH", "PARTITION", "REMOTE/lose")


def draw_ending(net: document.Net, *caption: str) -> Picture:
    """A dot is a principal port."""
    picture = Picture(*caption)
    picture.shapes = len(net.cells) + len(net.free)
    ends: dict[str, list[tuple[bool, str]]] = defaultdict(list)
    joined = dict(net.links)
    for number, cell in enumerate(net.cells):
        picture.graph.node(f"cell{number}", text(cell.agent, *arguments(cell.data)[:6]))
        agent = built_in(cell.agent, len(cell.ports))
        for index, wire in enumerate(cell.ports):
            ends[joined.get(wire, wire)].append((index < (agent.principal if agent else 1), f"cell{number}"))
    for number, port in enumerate(net.free):
        picture.graph.node(f"free{number}", text(port), shape="ellipse", **_colours(is_fault=False))
        ends[joined.get(port, port)].append((False, f"free{number}"))
    for tail, head in map(sorted, ends.values()):
        dots = ["dot" if is_principal else "none" for is_principal, _ in (tail, head)]
        picture.graph.edge(tail[1], head[1], dir="both", arrowtail=dots[0], arrowhead=dots[1])
    return picture


def draw_steps(trace: Trace, shown: Sequence[int], *caption: str) -> Picture:
    """The steps with these indexes in a column, and what they come to."""
    picture = Picture(*caption)
    picture.shapes = len(shown) + 1
    for index in shown:
        step = trace.steps[index]
        look = _colours(is_fault=True) if step.rule in _FAILURES else {}
        picture.graph.node(str(index), text(f"{index + 1}. {step.text}", width=_WIDTH), **look)
    terms = [f"{port} = {term}" for port, term in trace.end.terms(width=_WIDTH).items()]
    picture.graph.node("end", _paragraphs(trace.explanation[:6] or terms[:6] or ["the end"]), shape="note")
    column = [*map(str, shown), "end"]
    picture.graph.edges(pairwise(column))
    if (start := trace.loop_start) is not None:
        first = next((str(index) for index in shown if index >= start), "end")
        picture.graph.edge("end", first, " again", style="dashed", constraint="false")
    return picture


def draw_findings(findings: Sequence[tuple[bool, Sequence[str]]], *caption: str) -> Picture:
    """A box for each, which is red if it is a fault."""
    picture = Picture(*caption)
    picture.shapes = len(findings)
    for number, (is_fault, lines) in enumerate(findings):
        picture.graph.node(str(number), _paragraphs(lines), **_colours(is_fault=is_fault))
        if number:
            picture.graph.edge(str(number - 1), str(number), style="invis")
    return picture


def _colours(*, is_fault: bool) -> dict[str, str]:
    colour, fill = (canvas.FAULT, canvas.FAULT_FILL) if is_fault else (canvas.GOOD, canvas.GOOD_FILL)
    return {"color": colour, "fillcolor": fill}


def _paragraphs(lines: Iterable[str]) -> str:
    wrapped = (part for line in lines for part in textwrap.wrap(line, _WIDTH, max_lines=3))
    return text(*wrapped, width=2 * _WIDTH)
