"""Naming a cell, a port or a rule so that its author can find it."""

from __future__ import annotations

import os
from decimal import Decimal

from ..ir.costs import Cost
from ..ir.document import INPUT_PREFIX
from ..ir.expressions import abridge
from ..ir.program import Case, Program, Rule
from ..ir.source import CompiledSource, Path
from ..ir.terms import arguments
from ..ir.values import Number, to_json
from ..oracle.net import Cell

_DATA_WIDTH = 70


def cell_text(cell: Cell) -> str:
    data = abridge(", ".join(arguments(cell.data)), _DATA_WIDTH)
    return f"{cell.agent.name}({data})" if data else cell.agent.name


def call_text(op: Cell, request: Cell) -> str:
    return f"{op.data['op']}({abridge(to_json(request.data['input']), _DATA_WIDTH)})"


def input_name(program: Program, op: Cell) -> str | None:
    """If the op asks for an input of a flow."""
    name = str(op.data["op"])
    return name.removeprefix(INPUT_PREFIX) if program.document.effects[name].kind == "input" else None


def cost_text(cost: Cost) -> str:
    parts = [usd_text(cost.usd)] * bool(cost.usd or not cost.tokens) + [f"{cost.tokens:,} tokens"] * bool(
        cost.tokens
    )
    return ", ".join(parts)


def usd_text(usd: Number) -> str:
    whole, _, cents = f"{Decimal(usd):,f}".partition(".")
    return f"${whole}.{cents.rstrip('0'):0<2}"


def located(program: Program, cell: Cell) -> str:
    """The cell with the line that writes it, if a line does."""
    written = cell.origin and cell.origin.agent is cell.agent
    return cell_text(cell) + (line_of(program, cell.origin.path) if cell.origin and written else "")


def line_of(program: Program, path: Path) -> str:
    """Nothing for a file that is all on one line."""
    place = program.source.place(path)
    if place.source.name != program.source.name:
        return f" ({os.path.basename(place.source.name)}, line {place.line})"
    return f" (line {place.line})" if place.source.position(len(place.source.text) - 1)[0] > 1 else ""


def port_text(cell: Cell, index: int) -> str:
    port = f"`{cell.agent.ports[index]}`"
    if cell.origin and cell.origin.agent is cell.agent:
        return f"{port} (wire `{cell.origin.wires[index]}`)"
    return port


def case_text(program: Program, rule: Rule, case: Case) -> str:
    if isinstance(program.source, CompiledSource) and "/" in rule.left.name:  # its author knows no such rule
        place = program.source.place(case.path)
        written = " ".join(place.source.text[place.span.start : place.span.end].split())
        return f"the branch at `{abridge(written, _DATA_WIDTH)}`{line_of(program, case.path)}"
    if len(rule.cases) == 1:
        return rule.title + line_of(program, rule.path)
    return f"{rule.title}, case {rule.cases.index(case) + 1}{line_of(program, case.path)}"
