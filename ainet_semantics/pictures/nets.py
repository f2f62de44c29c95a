"""A net as a picture, and a trace as one picture for each step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..explaining.cells import line_of
from ..explorer.traces import Trace, follow
from ..ir.isomorphism import Port
from ..ir.program import Program
from ..ir.source import CompiledSource
from ..ir.terms import arguments
from ..oracle.net import INTERFACE, Cell, Net
from ..oracle.relation import enabled
from ..oracle.status import judge
from . import canvas
from .canvas import Picture, text


def draw_net(net: Net, *caption: str, active: Iterable[Cell] | None = None) -> Picture:
    """A dot is a principal port. `active` cells, by default all that can fire, are orange; faults, red."""
    transitions = enabled(net)
    if active is None:
        active = (cell for transition in transitions for cell in transition.cells)
    finding = judge(net, transitions)
    colours = {cell.name: (canvas.FAULT, canvas.FAULT_FILL) for cell in (finding.cells if finding else ())}
    colours |= {cell.name: (canvas.ACTIVE, canvas.ACTIVE_FILL) for cell in active}
    picture = Picture(*caption)
    picture.shapes = len(net.cells)
    _draw_cells(picture.graph, net, colours)
    for one, other in net.wires.items():
        if (_is_principal(net, one), other) < (_is_principal(net, other), one):
            _draw_wire(picture.graph, net, one, other, colours)
    return picture


def draw_trace(start: Net, trace: Trace) -> Iterator[Picture]:
    """The net before each step, with that step's cells marked, and then the last net."""
    net = start.copy()
    transitions = follow(net, (step.identity for step in trace.steps))
    for number, (transition, step) in enumerate(zip(transitions, trace.steps, strict=True), 1):
        caption = f"Step {number} of {len(trace.steps)}: {step.rule}"
        yield draw_net(net, caption, step.text, active=transition.cells)
    loop = () if trace.loop_start is None else (f"The same as before step {trace.loop_start + 1}",)
    yield draw_net(net, "The end", *loop, *trace.explanation[:1], active=())


def _draw_cells(graph: Any, net: Net, colours: dict[int, tuple[str, str]]) -> None:
    by_node = defaultdict(list)
    for cell in net.members():
        by_node[cell.node].append(cell)
    several_nodes = len(net.world.program.nodes) > 1
    for number, (node, cells) in enumerate(by_node.items()):
        with graph.subgraph(name=f"cluster_{number}" if several_nodes else None) as part:
            part.attr(
                label=text(node), style="rounded,dashed", color=canvas.QUIET, labeljust="r", fontsize="12"
            )
            for cell in cells:
                part.node(_shape_id(cell.ports[0]), **_cell_look(net.world.program, cell, colours))
    for port, name in zip(net.cells[INTERFACE].ports, net.cells[INTERFACE].agent.ports, strict=True):
        graph.node(
            _shape_id(port), text(name), shape="ellipse", color=canvas.GOOD, fillcolor=canvas.GOOD_FILL
        )


def _cell_look(program: Program, cell: Cell, colours: dict[int, tuple[str, str]]) -> dict[str, str]:
    lines = [cell.agent.name, *arguments(cell.data)[:6], *["(in flight)"] * cell.in_flight]
    if isinstance(program.source, CompiledSource) and cell.origin and cell.origin.agent is cell.agent:
        lines += filter(None, [line_of(program, cell.origin.path).strip(" ()")])
    look = {"label": text(*lines)}
    if cell.agent.waiter:
        look["peripheries"] = "2"
    if cell.in_flight:
        look["style"] = "rounded,filled,dashed"
    if cell.name in colours:
        look["color"], look["fillcolor"] = colours[cell.name]
    return look


def _draw_wire(graph: Any, net: Net, tail: Port, head: Port, colours: dict[int, tuple[str, str]]) -> None:
    """From an auxiliary port to a principal one, if the wire has such ends."""
    if tail[0] == INTERFACE and not _is_principal(net, head):
        tail, head = head, tail
    ends = ["dot" if _is_principal(net, port) else "none" for port in (tail, head)]
    look = {"dir": "both", "arrowtail": ends[0], "arrowhead": ends[1]}
    if ends == ["dot", "dot"] and tail[0] in colours and head[0] in colours:
        look |= {"color": colours[tail[0]][0], "penwidth": "2.2"}
    named = [
        (net.cells[port[0]].agent.name, name) for port in (tail, head) if (name := _port_name(net, port))
    ]
    lines = [f" {agent}.{name} " if len(named) == 2 else f" {name} " for agent, name in named]
    graph.edge(_shape_id(tail), _shape_id(head), label=text(*lines) if lines else None, **look)


def _port_name(net: Net, port: Port) -> str:
    """The dot is name enough for a cell's only principal port."""
    agent = net.cells[port[0]].agent
    return "" if port[0] == INTERFACE or (port[1] == 0 and not agent.waiter) else agent.ports[port[1]]


def _is_principal(net: Net, port: Port) -> bool:
    return port[1] < net.cells[port[0]].agent.principal


def _shape_id(port: Port) -> str:
    return f"free{port[1]}" if port[0] == INTERFACE else f"cell{port[0]:x}"
