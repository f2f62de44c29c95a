"""What each site holds at the end of a run, and the one net and one trace that they make together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from ainet_semantics.ir import document
from ainet_semantics.ir.program import Program

from ..rules.kinds import agent_named
from .placement import locations
from .wires import messages

TraceStep: TypeAlias = dict[str, Any]
"""As `ain validate` reads it."""


class Remnant(Struct, array_like=True):
    agent: str
    wires: list[str]
    data: messages.Packed


class Step(Struct, array_like=True):
    clock: int
    label: Literal["STEP", "RECV"]
    cell: int
    receiver: int | None = None


class Ending(Struct):
    cells: list[Remnant]
    links: list[tuple[str, str]]  # two names of one wire
    steps: list[Step]  # if the run is traced


class Decided(Struct):
    """A step of the hub's, and the waiter that it has used up, if any."""

    clock: int
    step: TraceStep
    waiter: int | None


def free_wire(port: int) -> str:
    return f"free {port}"


def remote_wire(home: int, number: int) -> str:
    return f"{home}/{number}"


def merged_net(program: Program, endings: Sequence[Ending]) -> document.Net:
    merged: dict[str, str] = {}

    def root(wire: str) -> str:
        while wire in merged:
            merged[wire] = merged.get(merged[wire], merged[wire])
            wire = merged[wire]
        return wire

    for one, other in (link for ending in endings for link in ending.links):
        if root(one) != root(other):
            merged[root(one)] = root(other)
    free = program.document.net.free
    names: dict[str, str] = {}
    ends = [(names.setdefault(root(free_wire(index)), port), port) for index, port in enumerate(free)]
    taken = set(free)
    fresh = (name for number in count(1) if (name := f"w{number}") not in taken)
    cells = []
    for cell in (cell for ending in endings for cell in ending.cells):
        wires = [names.get(key) or names.setdefault(key, next(fresh)) for key in map(root, cell.wires)]
        fields = agent_named(program, (cell.agent, len(wires))).fields
        data = dict(zip(fields, messages.unpack(cell.data), strict=True))
        cells.append(document.Cell(cell.agent, tuple(wires), data))
    return document.Net(free=free, cells=tuple(cells), links=tuple(end for end in ends if end[0] != end[1]))


def merged_steps(
    program: Program, endings: Sequence[Ending], decided: Sequence[Decided]
) -> Iterator[TraceStep]:
    """By their clocks. A decision stands where the hub took it, and a crossing where it ended."""
    placed: list[tuple[Step | Decided, str]] = [(each, "") for each in decided]
    placed += [
        (step, node) for node, each in zip(locations(program), endings, strict=True) for step in each.steps
    ]
    gone: set[int | None] = {None}
    for each, node in sorted(placed, key=lambda pair: pair[0].clock):
        if isinstance(each, Decided):
            gone.add(each.waiter)
            yield each.step
            continue
        cell = f"{each.cell:016x}"
        if each.label == "STEP":
            yield {"label": "STEP", "cells": [cell], "node": node}
        elif each.receiver in gone:
            # It set out for a waiter that has fired meanwhile. To the semantics, it has simply moved.
            yield {"rule": "MIGRATE", "cells": [cell], "node": node}
            yield {"rule": "RECV/fenced", "wire": cell}
        else:
            yield {"rule": "REMOTE", "cells": [cell, f"{each.receiver:016x}"], "node": node}
            yield {"rule": "RECV", "wire": cell, "node": node}
