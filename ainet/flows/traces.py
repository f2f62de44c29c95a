"""The trace of a run as a JSON file, one event a line."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, structs

from ainet_lang.mailboxes.spec import FlowSpec
from ainet_semantics.files import disk, json_text, shape
from ainet_semantics.files.diagnostics import Errors, InputError
from ainet_semantics.ir.source import Source

from .results import Event, digest

FORMAT_VERSION = 1


class Trace(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["ainet-flow-trace"]
    version: int
    flow_hash: str
    events: tuple[dict[str, Any], ...]


def flow_hash(flow: FlowSpec) -> str:
    """The same for a text and its FlowSpec, whatever the flow's name and the order of agents and edges."""
    agents = sorted(flow.agents, key=lambda agent: agent.id)
    edges = sorted(flow.edges, key=lambda edge: (edge.sender, edge.port))
    inputs = sorted(flow.inputs, key=lambda given: given.to)  # those of one agent keep their order
    return digest([list(flow.limits), agents, edges, inputs])


def write_trace(flow: FlowSpec, events: Sequence[Event], path: disk.FilePath) -> None:
    head = json_text.encode(Trace("ainet-flow-trace", FORMAT_VERSION, flow_hash(flow), ())).removesuffix(
        b"]}"
    )
    data = b"%s\n%s\n]}\n" % (head, b",\n".join(map(json_text.encode, events)))
    disk.check_size(os.fspath(path), len(data))
    disk.write(path, data)


def read_trace(path: disk.FilePath) -> tuple[Trace, Source]:
    source = disk.read(path)
    errors = Errors(source)
    try:
        parsed = json_text.parse(source)
        if not isinstance(parsed, dict) or parsed.get("format") != "ainet-flow-trace":
            fix = "write one with `ain flow run FILE --save-trace TRACE`"
            errors.add([()], "E-LOG-01", "this is not the trace of a flow", fix)
            errors.raise_if_any()
        shape.check_version(parsed, FORMAT_VERSION, errors)
        return shape.convert(parsed, Trace, errors), source
    except InputError as error:
        # Nobody types a trace, so advice on how to write JSON would not help.
        fix = "restore the trace, or record the run again"
        is_damage = error.diagnostics[0].code.startswith(("E-JSON", "E-FORMAT"))
        raise InputError(
            *(structs.replace(each, help=fix) if is_damage else each for each in error.diagnostics)
        ) from None
