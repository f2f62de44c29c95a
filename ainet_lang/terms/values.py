"""What a term stands for: data that the rule can compute, or a wire on which something will come."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.source import Place

from ..emitting.wires import Wire
from ..errors import refusal
from ..names.signatures import Carrier

_MAX_DEPTH = 120  # an operator takes two of the 256 levels of a net.json


class Data(NamedTuple):
    expression: Expression  # a Wire in it stands for the value that arrives there
    size: int = 1
    depth: int = 1
    reads: Mapping[Wire, Place] = {}
    carrier: Carrier | None = None  # the cell in which it would travel
    insists: bool = False  # on that cell, because a constructor was written
    is_bound: bool = False  # by a pattern, so it is sure to have a value


Value: TypeAlias = Data | Wire


def variable(path: str, carrier: Carrier | None = None) -> Data:
    return Data({"var": path}, carrier=carrier)


def reading(wire: Wire, place: Place) -> Data:
    return Data(wire, reads={wire: place})


def operation(operator: str, operands: Sequence[Data], place: Place) -> Data:
    return _over({operator: [each.expression for each in operands]}, operands, place)


def list_of(items: Sequence[Data], place: Place) -> Data:
    return _over([each.expression for each in items], items, place)


def record_of(fields: Mapping[str, Data], place: Place) -> Data:
    return _over({"record": {name: each.expression for name, each in fields.items()}}, fields.values(), place)


def field_of(owner: Data, name: str, place: Place) -> Data:
    expression = project(owner.expression, name)
    if type(expression) is dict and "var" in expression:
        return Data(expression, reads=owner.reads)
    return _over(expression, [owner], place)


def project(owner: Expression, name: str) -> Expression:
    """A path where there can be one: guards tell the checker about paths."""
    match owner:
        case {"var": path} if "." not in name:
            return {"var": f"{path}.{name}"}
        case {"record": fields} if name in fields:
            return fields[name]
    return {"ain.get": [owner, name]}


def rebuild(expression: Expression, part: Callable[[Expression], Expression]) -> Expression:
    """The same form, with each of its direct parts replaced."""
    match expression:
        case list():
            return list(map(part, expression))
        case {"record": fields}:
            return {"record": {name: part(each) for name, each in fields.items()}}
        case {"ain.get": [owner, str(name)]}:
            return project(part(owner), name)
        case dict() if "var" not in expression:
            [(operator, operands)] = expression.items()
            return {operator: list(map(part, operands))}
    return expression


def leaves(expression: Expression) -> Iterable[Expression]:
    """Its variables, wires and constants."""
    waiting = [expression]
    for each in waiting:
        if type(each) is list:
            waiting += each
        elif type(each) is not dict or "var" in each:
            yield each
        else:
            [parts] = each.values()
            waiting += parts.values() if "record" in each else parts


def all_reads(parts: Iterable[Data]) -> dict[Wire, Place]:
    return {wire: place for each in parts for wire, place in each.reads.items()}


def _over(expression: Expression, parts: Iterable[Data], place: Place) -> Data:
    size = depth = 0
    for each in parts:
        size += each.size
        depth = max(depth, each.depth)
    if depth >= _MAX_DEPTH:
        message = f"written out, this is nested deeper than the limit of {_MAX_DEPTH}"
        raise refusal(place, "E-LIMIT-02", message, "compute a part of it in another rule")
    return Data(expression, size + 1, depth + 1, all_reads(parts))
