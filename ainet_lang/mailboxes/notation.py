"""Short ways to write the cells, rules and expressions of a `net.json`."""

from __future__ import annotations

from typing import Any

from ainet_semantics.ir import document
from ainet_semantics.ir.expressions import Expression


def cell(written: str, /, **data: Expression) -> document.Cell:
    """From an agent and its wires, as in `"Amb a b first other"`."""
    agent, *wires = written.split()
    return document.Cell(agent, tuple(wires), data)


def case(*cells: document.Cell, when: Expression = True, link: str = "") -> document.Case:
    one, _, other = link.partition(" ")
    return document.Case(when, cells, ((one, other),) if link else ())


def rule(left: str, right: str, *cases: document.Case) -> document.Rule:
    """Each side is an agent and its auxiliary wires. Their data are `own` and `met`."""
    sides = [
        document.Pattern(agent, tuple(wires), variable)
        for (agent, *wires), variable in ((left.split(), "own"), (right.split(), "met"))
    ]
    return document.Rule(sides[0], sides[1], cases, implicit=True)


def agent(ports: str, data: str = "") -> document.Agent:
    return document.Agent(tuple(ports.split()), tuple(data.split()))


def var(path: str) -> Expression:
    return {"var": path}


def record(**fields: Expression) -> Expression:
    return {"record": fields}


def text(*parts: Expression) -> Expression:
    return {"cat": [part if isinstance(part, str) else {"ain.text": [part]} for part in parts]}


def plus(number: Expression, more: Expression) -> Expression:
    return {"+": [number, more]}


def literal(data: Any) -> Expression:
    """The expression whose value is this parsed JSON."""
    if isinstance(data, dict):
        return {"record": {key: literal(part) for key, part in data.items()}}
    return list(map(literal, data)) if isinstance(data, list) else data
