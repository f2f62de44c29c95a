"""A net that another implementation has printed, as a state of the oracle. Nothing about it is trusted."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from ainet_semantics.files import wiring
from ainet_semantics.files.diagnostics import Errors, listing, quote
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import built_in
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import DEFAULT_NODE, Body, End, Program, Template
from ainet_semantics.ir.results import Status
from ainet_semantics.ir.source import Path
from ainet_semantics.ir.values import ListValue, RecordValue, Value
from ainet_semantics.oracle.names import ROOT
from ainet_semantics.oracle.net import INTERFACE, Net, empty_net
from ainet_semantics.oracle.simulation import world_of_outcomes

# `RunStatus` as one Literal, since `shape` takes any union for one of objects.
StatedStatus: TypeAlias = Literal[Status, "incomplete"]

_FIX = "print it in the form of the file's `net`, with values for data"


def final_net(program: Program, written: document.Net, errors: Errors) -> Net:
    """It stands under the key `net` of the errors' source. Raises InputError."""
    free = program.document.net.free
    if sorted(written.free) != sorted(free):
        message = f"the free ports are {listing(written.free)}, but the program's are {listing(free)}"
        errors.add([("net",)], "E-CONFORM-01", message, _FIX)
    cells = [_cell(program, cell, ("net", "cells", at), errors) for at, cell in enumerate(written.cells)]
    errors.raise_if_any()

    def path_of(end: End) -> Path:
        owner, port = end
        if owner == 0:
            return "net", "free", written.free.index(free[port])
        if owner <= len(cells):
            return "net", "cells", owner - 1, "ports", port
        return "net", "links", owner - 1 - len(cells), port

    wires = wiring.connect([free, *(cell.ports for cell in written.cells)], written.links, path_of, errors)
    errors.raise_if_any()
    net, body = empty_net(world_of_outcomes(program)), Body(tuple(filter(None, cells)), wires)
    net.add_body(body, (cell.data for cell in body.cells), [net.cells[INTERFACE]], ROOT, DEFAULT_NODE)
    return net


def _cell(program: Program, cell: document.Cell, path: Path, errors: Errors) -> Template | None:
    agent = built_in(cell.agent, len(cell.ports)) or program.agents.get(cell.agent)
    if agent is None or len(agent.ports) != len(cell.ports):
        message = f"the program has no agent {quote(cell.agent)} with these ports"
    elif cell.data.keys() != set(agent.fields):
        message = f"the fields of {quote(agent.name)} are {listing(agent.fields)}, not {listing(cell.data)}"
    else:
        try:
            data = {field: _value(cell.data[field]) for field in agent.fields}
            return Template(agent, data, None, cell.ports, path)
        except (ValueError, Cutoff) as error:
            message = f"in the data of {quote(agent.name)}, {error}"
    errors.add([path], "E-CONFORM-01", message, _FIX)
    return None


def _value(written: Any) -> Value:
    """Not `evaluate`, which would finish a sum that the engine has left undone."""
    if isinstance(written, list):
        return ListValue(map(_value, written))
    if not isinstance(written, dict):
        scalar: Value = written
        return scalar
    if written.keys() != {"record"} or not isinstance(written["record"], dict):
        raise ValueError('an object is not of the form {"record": {...}}')
    return RecordValue({name: _value(part) for name, part in written["record"].items()})
