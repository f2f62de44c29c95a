"""A rule between an agent and itself must not tell its sides apart: a pair has no left and right."""

from __future__ import annotations

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from ..ir import values
from ..ir.expressions import COMMUTATIVE, Expression
from ..ir.isomorphism import Port, canonical_key
from ..ir.program import Case, Rule

_BOUNDARY = -1


class _Vertex(NamedTuple):
    label: str
    ports: list[Port]


def is_symmetric(rule: Rule, case: Case) -> bool:
    return _view(rule, case, swapped=False) == _view(rule, case, swapped=True)


def _view(rule: Rule, case: Case, *, swapped: bool) -> tuple[str, bytes]:
    """The guard and the right-hand side, as seen with the sides in this order."""
    sides = {variable: side ^ swapped for side, variable in enumerate(rule.variables) if variable is not None}
    auxiliary = len(rule.left.ports) - 1

    def port_of(owner: int, index: int) -> Port:
        return (_BOUNDARY, (owner ^ swapped) * auxiliary + index - 1) if owner < 2 else (owner, index)

    vertices = {_BOUNDARY: _Vertex("", [(_BOUNDARY, index) for index in range(2 * auxiliary)])}
    for owner, cell in enumerate(case.body.cells, 2):
        data = [_normal_form(expression, sides) for expression in cell.data.values()]
        label = repr((cell.agent.name, len(cell.wires), cell.node, data))
        vertices[owner] = _Vertex(label, [(owner, index) for index in range(len(cell.wires))])
    wires = {}
    for one, other in case.body.wiring:
        wires[port_of(*one)], wires[port_of(*other)] = port_of(*other), port_of(*one)
    return _normal_form(case.when, sides), canonical_key(vertices, wires, _BOUNDARY, attrgetter("label"))


def _normal_form(expression: Expression, sides: Mapping[str, int]) -> str:
    if type(expression) is list:
        return values.digest(repr([_normal_form(item, sides) for item in expression]))
    if type(expression) is not dict:
        return values.token(expression)
    [(name, operands)] = expression.items()
    parts: list[object]
    if name == "var":
        root, *fields = operands.split(".")
        parts = [sides.get(root, root), *fields]
    elif name == "record":
        parts = [(field, _normal_form(operands[field], sides)) for field in sorted(operands)]
    else:
        forms = [_normal_form(operand, sides) for operand in operands]
        parts = [*(sorted(forms) if name in COMMUTATIVE else forms)]
    return values.digest(repr((name, parts)))
