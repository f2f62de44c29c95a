"""From a draft to a Program, each part of which stands where the part that it comes from did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import UNSET, structs

from ainet_semantics.files.loader import resolve
from ainet_semantics.ir import document
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import CompiledSource, Path, Place, Source

from . import terms
from .bodies import Body, End
from .programs import Draft, Rule


class _Origin(NamedTuple):
    path: Path
    levels: int  # of parts below it that are still where they were


class _MovedSource(CompiledSource):
    def __init__(self, original: Source, origins: Mapping[Path, _Origin]) -> None:
        super().__init__(original, original.files, {})
        self._original, self._origins = original, origins

    def place(self, path: Path, *, key: bool = False) -> Place:
        for length in range(len(path), 0, -1):
            if origin := self._origins.get(path[:length]):
                path = (*origin.path, *path[length : length + origin.levels])
                break
        return self._original.place(path, key=key)


def assemble(draft: Draft, agents: Mapping[str, document.Agent] | None = None) -> Program:
    """With only these `agents`, if they are given."""
    written = draft.original.document
    origins: dict[Path, _Origin] = {("net", key): _Origin(("net",), 0) for key in ("cells", "links")}
    rules = tuple(_rule(rule, ("rules", index), origins) for index, rule in enumerate(draft.rules.values()))
    net = structs.replace(written.net, **_body(draft.net, written.net.free, ("net",), origins))
    declared = written.agents if agents is None else dict(agents)
    assembled = structs.replace(written, agents=declared, rules=rules, net=net)
    return resolve(assembled, _MovedSource(draft.original.source, origins))


def _rule(rule: Rule, path: Path, origins: dict[Path, _Origin]) -> document.Rule:
    origins[path] = _Origin(rule.original.path, 3)
    guarded = {case.path for case in rule.original.cases if case.when is not True}
    boundary = rule.written.left.aux + rule.written.right.aux
    cases = []
    for index, body in enumerate(rule.cases):
        at = (*path, "cases", index)
        origins[at] = _Origin(body.path, 0)
        if body.path in guarded:
            origins[(*at, "when")] = _Origin((*body.path, "when"), 0)
        cases.append(
            document.Case(terms.write(body.when), **_body(body, boundary, at, origins), meta=body.meta)
        )
    return structs.replace(rule.written, cases=tuple(cases))


def _body(body: Body, boundary: Sequence[str], path: Path, origins: dict[Path, _Origin]) -> dict[str, Any]:
    names, links = _wire_names(body, boundary)
    cells = []
    for index, cell in enumerate(body.cells):
        origins[(*path, "cells", index)] = _Origin(cell.path, 2 if cell.is_written else 0)
        ports = tuple(names[cell, port] for port in range(len(cell.wires)))
        data = {field: terms.write(term) for field, term in cell.data.items()}
        node = UNSET if cell.node is None else cell.node
        cells.append(document.Cell(cell.agent.name, ports, data, node, meta=cell.meta))
    return {"cells": tuple(cells), "links": tuple(links)}


def _wire_names(body: Body, boundary: Sequence[str]) -> tuple[dict[End, str], list[tuple[str, str]]]:
    names: dict[End, str] = {}
    links = []
    for index, name in enumerate(boundary):
        cell, port = far = body.peers[None, index]
        names[far] = name
        if cell is None and index < port:
            links.append((name, boundary[port]))
    taken = set(boundary)
    clashes: Counter[str] = Counter()
    for cell in body.cells:
        for port, hint in enumerate(cell.wires):
            if (cell, port) not in names:
                name = hint
                while name in taken:
                    clashes[hint] += 1
                    name = f"{hint}'{clashes[hint] + 1}"
                taken.add(name)
                names[cell, port] = names[body.peers[cell, port]] = name
    return names, links
