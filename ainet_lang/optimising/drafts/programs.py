"""From a Program to bodies that can be rewritten."""

from __future__ import annotations

from dataclasses import dataclass

from ainet_semantics.ir import document, program
from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.source import Path

from . import terms
from .bodies import Body, Cell, End
from .facts import Facts

_FUEL_OF_NET = 64
_FUEL_OF_CASE = 8
_FUEL_PER_CELL = 4


@dataclass(eq=False)
class Rule:
    original: program.Rule
    written: document.Rule
    cases: list[Body]


class Draft:
    def __init__(self, original: program.Program) -> None:
        self.original = original
        written = original.document
        self.rules = {
            pair: _rule(rule, each)
            for (pair, rule), each in zip(original.rules.items(), written.rules, strict=True)
        }
        self.net = _body(original.net, written.net, ("net",), [0], Facts(frozenset()))
        # A program with no net is a library, and anything may come to use it.
        self.is_closed = set(written.net.free) == set(written.net.outputs) and bool(written.net.cells)
        self.has_idle_agents = any(agent.idle for agent in written.agents.values())

    def rule_for(self, one: Agent, other: Agent) -> Rule | None:
        return self.rules.get((one, other)) or self.rules.get((other, one))


def _rule(rule: program.Rule, written: document.Rule) -> Rule:
    variables = frozenset(
        path
        for variable, agent in zip(rule.variables, (rule.left, rule.right), strict=True)
        if variable is not None and "." not in variable
        for path in (variable, *(f"{variable}.{field}" for field in agent.fields if "." not in field))
    )
    offsets = [-1, len(written.left.aux) - 1]
    cases = [
        _body(case.body, each, case.path, offsets, Facts(variables))
        for case, each in zip(rule.cases, written.cases, strict=True)
    ]
    return Rule(rule, written, cases)


def _body(
    body: program.Body, written: document.Case | document.Net, path: Path, offsets: list[int], facts: Facts
) -> Body:
    """`offsets` number the boundary: for each of its owners, what to add to a port."""
    cells = [
        Cell(
            cell.agent,
            {field: terms.read(each.data[field]) for field in cell.data},
            cell.node,
            cell.wires,
            each.meta,
            cell.path,
        )
        for cell, each in zip(body.cells, written.cells, strict=True)
    ]

    def end(owner: int, port: int) -> End:
        return (None, offsets[owner] + port) if owner < len(offsets) else (cells[owner - len(offsets)], port)

    peers: dict[End, End] = {}
    for one, other in body.wiring:
        peers[end(*one)], peers[end(*other)] = end(*other), end(*one)
    when = terms.read(written.when) if isinstance(written, document.Case) else terms.TRUE
    facts.add([when], "boolean")
    facts.add(term for cell in cells for term in cell.data.values())
    is_net = isinstance(written, document.Net)
    fuel = (_FUEL_OF_NET if is_net else _FUEL_OF_CASE) + _FUEL_PER_CELL * len(cells)
    return Body(when, dict.fromkeys(cells), peers, facts, fuel, written.meta, path, is_net)
