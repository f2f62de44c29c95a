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
    """STEP/rule: `A(p, xs) | B(p, ys)`, if the program has a rule for A and B
    => The cells and links of its first case whose guard is true.
    """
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
    """STEP/erase: `Era(p) | A(p, x1..xn)`
    => `Era(x1) | .. | Era(xn)`
    """

    def fire(net: Net) -> None:
        net.remove_pair(era, cell)
        for place, port in enumerate(cell.ports[1:]):
            net.link(port, net.add(era.name, place, ERA, era.node, origin=era.origin).ports[0])

    yield Transition("STEP/erase", (era, cell), fire)


def annihilate(net: Net, cell: Cell, other: Cell) -> Iterator[Transition]:
    """STEP/annihilate: `Con(p, a, b) | Con(p, c, d)`, or two Dups of equal label
    => `a = c`, `b = d`
    """

    def fire(net: Net) -> None:
        net.remove_pair(cell, other)
        net.link(cell.ports[1], other.ports[1])
        net.link(cell.ports[2], other.ports[2])

    yield Transition("STEP/annihilate", (cell, other), fire)


def copy(net: Net, dup: Cell, cell: Cell) -> Iterator[Transition]:
    """STEP/copy: `Dup(p, l, r) | A(p, x1..xn)`
    => `A(l, y1..yn) | A(r, z1..zn)`, and `Dup(xi, yi, zi)` of the same label for each i
    """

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
