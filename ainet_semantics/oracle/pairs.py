"""STEP between two cells that meet on their principal ports."""

from __future__ import annotations

from collections.abc import Iterator

from ..ir.agents import DUP, ERA
from ..ir.expressions import NoValue, Scope, evaluate, holds
from ..ir.program import Case, Rule
from ..ir.values import Value
from .net import Cell, Net
from .transition import Transition


def apply_rule(net: Net, left: Cell, right: Cell) -> Iterator[Transition]:
    """STEP/rule: the first true case of the program's rule replaces the pair."""
    rule = net.world.program.rules[left.agent, right.agent]
    try:
        match = first_true_case(rule, left, right)
    except NoValue:
        return
    if match is None:
        return
    case, data = match

    def fire(net: Net) -> None:
        net.remove_pair(left, right)
        net.add_body(case.body, data, (left, right), left.name, left.node)

    yield Transition("STEP/rule", (left, right), fire, case=case)


def first_true_case(rule: Rule, left: Cell, right: Cell) -> tuple[Case, list[dict[str, Value]]] | None:
    """The case, and the data of the cells that it creates."""
    scope = bind(rule, left, right)
    for case in rule.cases:
        if holds(case.when, scope):
            return case, [
                {field: evaluate(part, scope) for field, part in cell.data.items()} if cell.data else {}
                for cell in case.body.cells
            ]
    return None


def bind(rule: Rule, left: Cell, right: Cell) -> Scope:
    named = zip(rule.variables, (left, right), strict=True)
    return {variable: cell.data for variable, cell in named if variable is not None}


def erase(net: Net, era: Cell, cell: Cell) -> Iterator[Transition]:
    """STEP/erase: Era erases any cell, and leaves Era on each of its auxiliary wires."""

    def fire(net: Net) -> None:
        net.remove_pair(era, cell)
        for place, port in enumerate(cell.ports[1:]):
            net.link(port, net.add(era.name, place, ERA, era.node, origin=era.origin).ports[0])

    yield Transition("STEP/erase", (era, cell), fire)


def annihilate(net: Net, cell: Cell, other: Cell) -> Iterator[Transition]:
    """STEP/annihilate: two Cons, or two Dups of one label, join l to l and r to r."""

    def fire(net: Net) -> None:
        net.remove_pair(cell, other)
        net.link(cell.ports[1], other.ports[1])
        net.link(cell.ports[2], other.ports[2])

    yield Transition("STEP/annihilate", (cell, other), fire)


def copy(net: Net, dup: Cell, cell: Cell) -> Iterator[Transition]:
    """STEP/copy: Dup copies any other cell, and leaves a Dup of its label on each auxiliary wire."""

    def fire(net: Net) -> None:
        net.remove_pair(dup, cell)
        left, right = (
            net.add(cell.name, place, cell.agent, dup.node, cell.data, cell.origin, cell.scopes)
            for place in (0, 1)
        )
        net.link(dup.ports[1], left.ports[0])
        net.link(dup.ports[2], right.ports[0])
        for index in range(1, len(cell.ports)):
            fork = net.add(dup.name, index - 1, DUP, dup.node, dup.data, dup.origin)
            net.link(fork.ports[0], cell.ports[index])
            net.link(fork.ports[1], left.ports[index])
            net.link(fork.ports[2], right.ports[index])

    yield Transition("STEP/copy", (dup, cell), fire)
