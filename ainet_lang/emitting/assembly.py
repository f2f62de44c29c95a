"""From drafts to a document, with the source map both in its `meta` and beside it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import UNSET, structs

from ainet_semantics.ir import document
from ainet_semantics.ir.source import Path, Place, Source

from .bodies import Body
from .output import Output, RuleDraft, Side


class Assembly:
    def __init__(self, titles: Mapping[Source, str]) -> None:
        self.places: dict[Path, Place] = {}
        self._titles = titles

    def locate(self, path: Path, place: Place) -> dict[str, Any]:
        """The `meta` of the part at `path`."""
        self.places[path] = place
        line, column = place.source.position(place.span.start)
        return {"source": f"{self._titles.get(place.source, place.source.name)}:{line}:{column}"}

    def agents(self, output: Output) -> dict[str, document.Agent]:
        agents = {}
        for name, (agent, place, parts) in output.agents.items():
            agents[name] = structs.replace(agent, meta=self.locate(("agents", name), place))
            self.places |= {("agents", name, *path): part for path, part in parts.items()}
        return agents

    def rules(self, output: Output) -> tuple[document.Rule, ...]:
        return tuple(self._rule(rule, ("rules", index)) for index, rule in enumerate(output.rules.values()))

    def body(self, body: Body, path: Path) -> dict[str, Any]:
        wires, links = body.wiring()
        cells = []
        for index, (cell, ports) in enumerate(zip(body.cells, wires, strict=True)):
            at = (*path, "cells", index)
            for port, segment in enumerate(cell.segments):
                if segment in body.places:
                    self.places[(*at, "ports", port)] = body.places[segment]
            for name, place in cell.data_places.items():
                self.places[(*at, "data", name)] = place
            node = UNSET if cell.node is None else cell.node
            meta = self.locate(at, cell.place) | ({"agent": cell.performer} if cell.performer else {})
            cells.append(document.Cell(cell.agent, ports, dict(cell.data), node, meta=meta))
        return {"cells": tuple(cells), "links": tuple(links)}

    def _rule(self, rule: RuleDraft, path: Path) -> document.Rule:
        cases = []
        for index, case in enumerate(() if rule.is_broken else rule.cases):
            at = (*path, "cases", index)
            self.places[(*at, "when")] = case.when_place or case.place
            meta = self.locate(at, case.place) | ({"names": case.names} if case.names else {})
            cases.append(document.Case(case.when, **self.body(case.body, at), meta=meta))
        names, split = rule.boundary, len(rule.left.aux)
        left, right = _pattern(rule.left, names[:split]), _pattern(rule.right, names[split:])
        return document.Rule(left, right, tuple(cases), rule.implicit, meta=self.locate(path, rule.place))


def _pattern(side: Side, wires: list[str]) -> document.Pattern:
    return document.Pattern(side.agent, tuple(wires), side.variable or UNSET)
