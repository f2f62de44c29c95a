"""A cell that stands for one of several values, and the steps of the oracle that it stands for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from msgspec import Struct, structs

from ...ir.agents import Agent
from ...ir.isomorphism import Port
from ...ir.values import digest
from ...oracle.names import child_name
from ...oracle.net import Cell, Net
from ...oracle.transition import Identity, Transition
from ..search.weights import NOTHING, Span, either, together

UNDECIDED = Agent("ain.Undecided", ("p",), ("among",))


class Postponed(NamedTuple):
    """The steps that make the value of this cell are taken here, whichever it turns out to be."""

    name: int
    among: Among


class Decided(NamedTuple):
    name: int
    alternative: int


Record: TypeAlias = Identity | Postponed | Decided


class Shortcut(Transition, frozen=True, eq=False):
    """Not a transition of the oracle. Its `rule` says only how it contends with others."""

    records: Sequence[Record] = ()
    span: Span = NOTHING


class Alternative(Struct, frozen=True):
    """A whole value: a tree of cells, with the root first."""

    key: str
    cells: Sequence[Cell]
    wires: Mapping[Port, Port]  # between those cells
    records: Sequence[Record]
    span: Span

    @property
    def owed(self) -> Span:
        return self.span.plus(owed(self.cells))


class Among(str):
    """The datum of an undecided cell. As a text, it is a digest of its alternatives."""

    alternatives: Sequence[Alternative]
    owed: Span  # what they cost is charged when one is picked
    dearest: int

    @classmethod
    def of(cls, alternatives: Sequence[Alternative]) -> Among:
        among = cls(digest(repr(sorted((each.key, each.span) for each in alternatives))))
        spans = [each.owed for each in alternatives]
        among.alternatives, among.owed = alternatives, either(spans)
        among.dearest = max(range(len(spans)), key=lambda index: spans[index].most[:2])
        return among


def among_of(cell: Cell) -> Among:
    among = cell.data["among"]
    assert isinstance(among, Among)
    return among


def owed(cells: Sequence[Cell] | Iterator[Cell]) -> Span:
    return together(among_of(cell).owed for cell in cells if cell.agent is UNDECIDED)


def undecided_cell(name: int, among: Among) -> Cell:
    return Cell(name, UNDECIDED, {"among": among}, among.alternatives[0].cells[0].node, ((name, 0),))


def graft(net: Net, port: Port, alternative: Alternative, node: str) -> None:
    """Hang it on a port, as `Net.link` takes one, with its root on this node."""
    root, *rest = alternative.cells
    name = root.name
    while name in net.cells:  # only in a net read back from compiled code, whose values are single cells
        name = child_name(name, 0)
    if (name, node) != (root.name, root.node):
        ports = [(name, index) for _, index in root.ports]
        root = structs.replace(root, name=name, node=node, ports=ports, label="")
    net.cells.update((cell.name, cell) for cell in (root, *rest))
    net.wires.update(alternative.wires)
    net.link(port, root.ports[0])


def decide(net: Net, cell: Cell, index: int) -> None:
    far = net.wires[cell.ports[0]]
    net.remove(cell)
    net.cut(cell.ports[0])
    graft(net, far, among_of(cell).alternatives[index], cell.node)


def decisions(subject: Cell, cell: Cell) -> list[Transition]:
    """One for each alternative of a cell that the subject looks at, or is."""
    return [
        Shortcut(
            "EFF-DONE",
            (subject,) if subject is cell else (subject, cell),
            lambda net, index=index: decide(net, cell, index),  # type: ignore[misc]
            index,
            records=[Decided(cell.name, index)],
            span=alternative.span,
        )
        for index, alternative in enumerate(among_of(cell).alternatives)
    ]


def spelt_out(parts: Sequence[Sequence[Record]]) -> list[list[Identity]]:
    """The oracle's steps for each part of a path. What was never decided takes its dearest value."""
    chosen: dict[int, int] = {}
    roots: dict[int, int] = {}  # the cell that an undecided one has travelled for
    backwards: list[list[Identity]] = []
    for part in reversed(parts):  # so that each decision is known when its steps are come to
        backwards.append([])
        to_spell = list(part)
        while to_spell:
            record = to_spell.pop()
            if isinstance(record, Decided):
                chosen[record.name] = record.alternative
            elif isinstance(record, Postponed):
                alternative = record.among.alternatives[chosen.get(record.name, record.among.dearest)]
                if alternative.cells[0].name != record.name:
                    roots[record.name] = alternative.cells[0].name
                to_spell += alternative.records
            else:
                backwards[-1].append(record)

    def real(name: int) -> int:
        while name in roots:
            name = roots[name]
        return name

    return [[(rule, real(name), choice) for rule, name, choice in steps[::-1]] for steps in backwards[::-1]]
