"""What the checks find, before it is worded as diagnostics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import Struct, structs

from ainet_semantics.files.diagnostics import Diagnostic, diagnose_at
from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.document import Cell, Net
from ainet_semantics.ir.source import Path, Source

from .types.data import ANY, Data, example

Sketch: TypeAlias = tuple[Agent, Mapping[int, str], Mapping[str, Data]]
"""A cell of a minimal net: its agent, the wires on some of its ports, and the types of its fields."""


class Finding(Struct, kw_only=True):
    code: str
    paths: Sequence[Path]
    message: str
    help: str
    certain: bool = True  # or else a doubt, which a search may confirm or dispel
    pair: frozenset[Agent] = frozenset()  # whose meeting would be stuck
    notes: Sequence[str] = ()
    ports: Sequence[str] = ()
    cells: Sequence[Sketch] = ()

    def diagnostic(self, source: Source) -> Diagnostic:
        places = [source.place(path) for path in self.paths]
        return structs.replace(
            diagnose_at(places, self.code, self.message, self.help),
            severity="error" if self.certain else "warning",
            notes=tuple(self.notes),
            ports=tuple(self.ports),
            net=minimal_net(self.cells) if self.cells else None,
        )


class Findings:
    """One for each code, place and message. Being certain once is being certain."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Path, str], Finding] = {}

    def add(self, code: str, paths: Sequence[Path], message: str, help: str, **details: Any) -> Finding:
        finding = Finding(code=code, paths=paths, message=message, help=help, **details)
        return self.merge(finding)

    def merge(self, finding: Finding) -> Finding:
        kept = self._found.setdefault((finding.code, finding.paths[0], finding.message), finding)
        kept.certain |= finding.certain
        return kept

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._found.values())


def minimal_net(sketches: Iterable[Sketch]) -> Net:
    """The cells, with a free port on each wire that does not join two of them."""
    cells = []
    taken: Counter[str] = Counter()
    sketches = list(sketches)
    taken.update({wire for _, wires, _ in sketches for wire in wires.values()})
    for agent, wires, fields in sketches:
        names = []
        for index, port in enumerate(agent.ports):
            names.append(wires.get(index) or (f"{port}_{taken[port] + 1}" if taken[port] else port))
            taken[port] += index not in wires
        data = {field: example(fields.get(field, ANY)) for field in agent.fields}
        cells.append(Cell(agent.name, tuple(names), data))
    uses = Counter(wire for cell in cells for wire in cell.ports)
    return Net(free=tuple(wire for wire, count in uses.items() if count == 1), cells=tuple(cells))
