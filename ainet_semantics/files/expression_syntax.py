"""Checks that an expression is well formed. Whether it has a value is decided when it is evaluated."""

from __future__ import annotations

from ..ir.expressions import OPERAND_COUNTS, Expression
from ..ir.source import Path
from .diagnostics import Errors, did_you_mean, listing, quote
from .shape import expect

_FORMS = ("var", "record", *OPERAND_COUNTS)
_RECORD_FIX = 'write a record as {"record": {"field": ...}}'


def check_expression(expression: Expression, path: Path, errors: Errors) -> None:
    if type(expression) is list:
        for index, item in enumerate(expression):
            check_expression(item, (*path, index), errors)
    elif type(expression) is dict:
        if len(expression) != 1:
            message = f"an expression has exactly one key, not {len(expression)}"
            errors.add([path], "E-EXPR-01", message, _RECORD_FIX)
            return
        [(name, operands)] = expression.items()
        inside = (*path, name)
        if name not in _FORMS:
            fix = did_you_mean(name, _FORMS, f"{_RECORD_FIX}; the operators are {' '.join(OPERAND_COUNTS)}")
            errors.add([inside], "E-EXPR-01", f"unknown operator {quote(name)}", fix, key=True)
        elif name == "var":
            expect(operands, str, inside, errors)
        elif name == "record":
            for field, part in operands.items() if expect(operands, dict, inside, errors) else ():
                check_expression(part, (*inside, field), errors)
        elif expect(operands, list, inside, errors):
            _check_count(name, len(operands), inside, errors)
            check_expression(operands, inside, errors)


def _check_count(name: str, count: int, path: Path, errors: Errors) -> None:
    wanted = OPERAND_COUNTS[name]
    if wanted not in (None, count):
        message = f"{quote(name)} takes {wanted} operand{'s' * (wanted != 1)}, not {count}"
        fix = f"write {listing(['condition', 'then', 'else'])}" if name == "if" else "nest one in another"
        errors.add([path], "E-EXPR-02", message, fix if count > 2 or name == "if" else f"give it {wanted}")
