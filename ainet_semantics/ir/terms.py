"""Reading a net back as terms: `Cons(1, Cons(2, Nil))`. A hole is `?`, with its wire if inside: `?w3`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from . import document
from .agents import FAMILIES, FIXED
from .values import Value, to_json

_WAITERS = frozenset(
    agent.name
    for agent in (*FIXED.values(), *(family.of_size(1) for family in FAMILIES.values()))
    if agent.waiter
)


def cells_by_principal_wire(net: document.Net) -> dict[str, document.Cell]:
    return {cell.ports[0]: cell for cell in net.cells if cell.agent not in _WAITERS}


def read_back(net: document.Net, width: int | None) -> dict[str, str]:
    cells = cells_by_principal_wire(net)
    linked = {one: other for link in net.links for one, other in (link, reversed(link))}
    return {port: _join(_pieces(port, linked.get(port, port), cells), width) for port in net.free}


def arguments(data: Mapping[str, Value]) -> list[str]:
    """A lone field needs no name."""
    if len(data) == 1:
        return [to_json(value) for value in data.values()]
    return [f"{field}: {to_json(value)}" for field, value in data.items()]


def _pieces(port: str, root: str, cells: Mapping[str, document.Cell]) -> Iterator[str]:
    to_write = [("", root)]  # a text, then the term on a wire
    closing: list[int] = [0]  # how many brackets close after each of those terms
    while to_write:
        prefix, wire = to_write.pop()
        brackets = closing.pop()
        cell = cells.get(wire)
        if cell is None:
            yield f"{prefix}?{wire if wire != port else ''}" + ")" * brackets
            continue
        data, children = ", ".join(arguments(cell.data)), cell.ports[1:]
        if not children:
            yield prefix + cell.agent + (f"({data})" if data else "") + ")" * brackets
            continue
        yield f"{prefix}{cell.agent}({data}"
        for index in reversed(range(len(children))):
            to_write.append((", " if index or data else "", children[index]))
            closing.append(brackets + 1 if index == len(children) - 1 else 0)


def _join(pieces: Iterator[str], width: int | None) -> str:
    if width is None:
        return "".join(pieces)
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > width:
            return text[:width] + "..."
    return text
