"""The cells of one case, or of the net. A wire is laid in segments, and named when all are linked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ainet_semantics.ir import document
from ainet_semantics.ir.agents import ERA
from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.source import Place

_MOST_SKETCHED = 6

Segment: TypeAlias = int
"""It has two ends, so it is given twice: to the boundary, to a cell or to a link."""


class CellDraft(NamedTuple):
    agent: str
    segments: Sequence[Segment]
    place: Place
    data: Mapping[str, Expression] = {}
    data_places: Mapping[str, Place] = {}
    node: str | None = None
    performer: str = ""  # of a request


class Body:
    def __init__(self, boundary: Sequence[str]) -> None:
        self.boundary = range(len(boundary))
        self.cells: list[CellDraft] = []
        self.places: dict[Segment, Place] = {}
        self._labels = list(boundary)
        self._leaders = list(self.boundary)

    def segment(self, label: str = "", place: Place | None = None) -> Segment:
        self._labels.append(label)
        self._leaders.append(segment := len(self._leaders))
        if place:
            self.places[segment] = place
        return segment

    def link(self, one: Segment, other: Segment) -> None:
        first, second = sorted((self._leader(one), self._leader(other)))
        self._leaders[second] = first

    def erase(self, segment: Segment, place: Place, node: str | None = None) -> None:
        self.cells.append(CellDraft(ERA.name, [segment], place, node=node))

    def wiring(self) -> tuple[list[tuple[str, ...]], list[tuple[str, str]]]:
        """The wire names of each cell, and the links between ports of the boundary."""
        labels: dict[Segment, str] = {}
        for segment, label in enumerate(self._labels):
            if label:
                labels.setdefault(self._leader(segment), label)
        names = {segment: self._labels[segment] for segment in self.boundary}
        taken = Counter(names.values())

        def name(segment: Segment) -> str:
            leader = self._leader(segment)
            if leader not in names:
                names[leader] = numbered(labels.get(leader, "wire"), taken)
            return names[leader]

        links = [(name(each), names[each]) for each in self.boundary if self._leader(each) != each]
        return [tuple(map(name, cell.segments)) for cell in self.cells], links

    def sketch(self, segments: Iterable[Segment], name: str) -> document.Net | None:
        """The cells on these segments, as if all were the wire `name`."""
        leaders = set(map(self._leader, segments))
        taken = Counter([name])
        cells = [
            document.Cell(
                cell.agent,
                tuple(
                    name if self._leader(each) in leaders else numbered("_", taken) for each in cell.segments
                ),
            )
            for cell in self.cells
            if not leaders.isdisjoint(map(self._leader, cell.segments))
        ]
        return document.Net(cells=tuple(cells[:_MOST_SKETCHED])) if cells[1:] else None

    def _leader(self, segment: Segment) -> Segment:
        leaders = self._leaders
        while leaders[segment] != segment:
            leaders[segment] = segment = leaders[leaders[segment]]
        return segment


def numbered(label: str, taken: Counter[str]) -> str:
    """The label itself the first time; then `label'2`, which no name in the source can be."""
    taken[label] += 1
    return label if taken[label] == 1 else numbered(f"{label}'{taken[label]}", taken)


def distinct(labels: Iterable[str]) -> list[str]:
    taken: Counter[str] = Counter()
    return [numbered(label, taken) for label in labels]
