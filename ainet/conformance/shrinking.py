"""Programs that are a little smaller than a given one. Some of them do not load."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import InputError
from ainet_semantics.files.writer import result_net
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.simulation import simulated_world
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.transition import ENDS_OF_CALLS

from ..loading import load
from ..testing.build import Json
from .generating import delayed, undelayed

_FIRST_STATES = 100


def smaller_programs(program: Program) -> list[Json]:
    """The smallest first."""
    document = _as_json(program.document)
    if plain := undelayed(document):
        with suppress(InputError):
            return [plain, *map(delayed, smaller_programs(load(plain)))]
    nets = [*_later_nets(program, document["net"]), *_parts(document["net"])]
    found = [*(document | {"net": net} for net in nets), *_simpler(document), document]
    by_text = {json_text.encode(each): each for each in map(_without_unused, found)}
    size = len(json_text.encode(document))
    return [by_text[text] for text in sorted(by_text, key=len) if len(text) < size]


def _as_json(data: Any) -> Any:
    return json_text.parse(Source("", json_text.encode(data).decode()))


def _later_nets(program: Program, written: Json) -> Iterator[Json]:
    """The states of one run: the wrong step may come late."""
    net = initial_net(simulated_world(program))
    kept = {key: part for key, part in written.items() if key != "links"}
    pick = Random(0).choice
    for _ in range(_FIRST_STATES):
        if not (offered := enabled(net)):
            return
        # A call ends at once, since a Pending cannot be written.
        pick([each for each in offered if each.rule in ENDS_OF_CALLS] or offered).fire(net)
        yield kept | _as_json(result_net(snapshot(net)))


def _parts(net: Json) -> Iterator[Json]:
    """Without a half of the cells, a quarter, and so on; and just those. Cut wires become free ports."""
    cells = net.get("cells", [])
    for size in {max(1, len(cells) >> halvings) for halvings in range(1, 8)} | {2}:
        for start in range(0, len(cells), size):
            yield _with_cells(net, cells[:start] + cells[start + size :])
            yield _with_cells(net, cells[start : start + size])
    yield _with_cells(net | {"links": []}, cells)


def _with_cells(net: Json, cells: Sequence[Json]) -> Json:
    holders = [*(cell["ports"] for cell in cells), *net.get("links", ())]
    free = [wire for wire, uses in Counter(wire for each in holders for wire in each).items() if uses == 1]
    outputs = [wire for wire in net.get("outputs", ()) if wire in free]
    return net | {"free": free, "outputs": outputs, "cells": cells}


_REMOVABLE = ("meta", "at", "when", "idle", "outputs", "budget", "cost", "types", "properties", "port_types")


def _simpler(part: Any, key: str = "") -> Iterator[Any]:
    """With one rule, case, outcome or optional key less, or with one simpler expression."""
    if isinstance(part, list) and key in ("rules", "cases", "outcomes", "cells"):
        for index, item in enumerate(part):
            if key != "cells":
                yield part[:index] + part[index + 1 :]
            yield from ([*part[:index], each, *part[index + 1 :]] for each in _simpler(item))
    elif isinstance(part, dict):
        for name, inner in part.items():
            if name in _REMOVABLE and key != "data":
                yield {other: kept for other, kept in part.items() if other != name}
            is_expression = key == "data" or name in ("when", "ok", "error")
            options = _simpler_expressions(inner) if is_expression else _simpler(inner, name)
            yield from (part | {name: each} for each in options)


def _simpler_expressions(expression: Any) -> Iterator[Any]:
    yield 0
    if isinstance(expression, dict):
        for operator, operands in expression.items():
            for index, operand in enumerate(operands if isinstance(operands, list) else ()):
                yield operand
                for each in _simpler_expressions(operand):
                    yield {operator: [*operands[:index], each, *operands[index + 1 :]]}


def _without_unused(document: Json) -> Json:
    """Without the rules, agents and ops that the net cannot lead to."""
    cells = document["net"].get("cells", ())
    # The kernel makes these by itself.
    used = {"Era", "Tuple", "Result", "Error", "Cancel", "Cancelled", *(cell["agent"] for cell in cells)}
    while True:
        known = len(used)
        rules = [
            each
            for each in document.get("rules", ())
            if each["left"]["agent"] in used and each["right"]["agent"] in used
        ]
        bodies = (case for each in rules for case in each.get("cases", ()))
        used |= {cell["agent"] for body in bodies for cell in body.get("cells", ())}
        if len(used) == known:
            break
    parts = {
        "rules": rules,
        "agents": {name: agent for name, agent in document.get("agents", {}).items() if name in used},
        "effects": document.get("effects") if "Effect" in used else None,
        "net": {key: part for key, part in document["net"].items() if part},
    }
    return {key: part for key, part in (document | parts).items() if part or key == "net"}
