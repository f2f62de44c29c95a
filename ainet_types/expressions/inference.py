"""The type of an expression, and each way in which it might have no value."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote
from ainet_semantics.ir.expressions import Expression, abridge, show
from ainet_semantics.ir.values import ListValue, RecordValue

from ..solver import Solver
from ..types.data import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NAT,
    NEVER,
    TEXT,
    UNIT,
    Data,
    Exactly,
    ListOf,
    Record,
    fits,
    one_of,
    options,
    record,
)
from .context import Context, field_of
from .logic import refute

_LIST = ListOf(ANY)


class Problem(NamedTuple):
    code: str
    message: str
    help: str
    certain: bool = True


def brief(data: Data) -> str:
    return f"`{abridge(str(data), 80)}`"


def type_of_value(value: object) -> Data:
    match value:
        case bool():
            return BOOL
        case int():
            return NAT if value >= 0 else INT
        case Decimal():
            return FLOAT
        case str():
            return Exactly(value)
        case ListValue():
            return ListOf(one_of(map(type_of_value, value)))
        case RecordValue():
            return record({name: type_of_value(part) for name, part in value.items()})
    return UNIT


class Inference:
    """Problems gather in `problems`. An expression that has one is then of any type."""

    def __init__(self, solver: Solver, *, keep_naturals: bool) -> None:
        """With `keep_naturals`, a difference is a Nat wherever the guards show that it is."""
        self.problems: list[Problem] = []
        self._solver = solver
        self._keep_naturals = keep_naturals

    def type_of(self, expression: Expression, context: Context) -> Data:
        if context.impossible:
            return NEVER
        if type(expression) is list:
            return ListOf(one_of([self.type_of(item, context) for item in expression]))
        if type(expression) is not dict:
            return type_of_value(expression)
        [(name, operands)] = expression.items()
        match name:
            case "var":
                return context.look_up(operands) or self._missing(operands, context)
            case "record":
                return record({field: self.type_of(part, context) for field, part in operands.items()})
            case "if":
                self.expect(operands[0], BOOL, context)
                branches = zip(operands[1:], (True, False), strict=True)
                return one_of(
                    [self.type_of(each, context.assuming(operands[0], truth)) for each, truth in branches]
                )
            case "not" | "and" | "or":
                for operand in operands:
                    self.expect(operand, BOOL, context)
                    context = context.assuming(operand, name == "and")
                return BOOL
            case "==" | "!=":
                for operand in operands:
                    self.type_of(operand, context)
                return BOOL
            case "cat":
                for operand in operands:
                    self.expect(operand, TEXT, context)
                return TEXT
        if name.startswith("ain."):
            return self._on_parts(name, operands, context)
        return self._arithmetic(name, operands, context)

    def expect(self, expression: Expression, wanted: Data, context: Context) -> Data:
        given = self.type_of(expression, context)
        if fits(given, wanted):
            return given
        words = {FLOAT: "a number", _LIST: "a list", one_of([_LIST, TEXT]): "a list or a text"}
        message = (
            f"{quote(show(expression))} is {brief(given)}, but must be {words.get(wanted) or brief(wanted)}"
        )
        self.problems.append(Problem("E-TYPE-02", message, advice(given, wanted)))
        return ANY

    def _arithmetic(self, name: str, operands: Sequence[Expression], context: Context) -> Data:
        left, right = (self.expect(operand, FLOAT, context) for operand in operands)
        if name in ("<", "<=", ">", ">="):
            return BOOL
        divisor = operands[1]
        if name in ("div", "mod") and (type(divisor) not in (int, Decimal) or divisor == 0):
            self._demand({"!=": [divisor, 0]}, context, f"the divisor {quote(show(divisor))} may be zero")
        if ANY in (left, right):
            return ANY
        widest = one_of([left, right, NAT])
        if name == "div" and widest == FLOAT:
            return INT
        if name == "mod" and widest == INT and right == NAT:
            return NAT
        if widest == INT or (name == "-" and widest == NAT):
            claim = {">=": [{name: operands}, 0]}
            # Without a guard, whole numbers that may be negative stay so.
            provable = self._keep_naturals and (context.fact or widest == NAT)
            return NAT if provable and not refute(claim, context, self._solver) else INT
        return widest

    def _on_parts(self, name: str, operands: Sequence[Expression], context: Context) -> Data:
        whole, last = operands[0], operands[-1]
        match name:
            case "ain.text":
                self.type_of(whole, context)
                return TEXT
            case "ain.len":
                self.expect(whole, one_of([_LIST, TEXT]), context)
                return NAT
            case "ain.append":
                return ListOf(one_of([_item(self.expect(each, _LIST, context)) for each in operands]))
            case "ain.slice":
                for bound in operands[1:]:
                    self.expect(bound, NAT, context)
                data = self.expect(whole, one_of([_LIST, TEXT]), context)
                return one_of(TEXT if isinstance(each, Exactly) else each for each in options(data))
            case "ain.pluck":
                return ListOf(self._field(_item(self.expect(whole, _LIST, context)), last, context))
        data = self.type_of(whole, context)
        if data == NEVER:  # an item of the empty list
            return NEVER
        if data == ANY or not fits(data, _LIST):
            return self._field(data, last, context)
        self.expect(last, INT, context)
        within: Expression = {">": [{"ain.len": [whole]}, last]}
        if type(last) is not int or last < 0:
            within = {"and": [{">=": [last, 0]}, within]}
        self._demand(within, context, f"{quote(show(whole))} may have no item {quote(show(last))}")
        return _item(data)

    def _field(self, holder: Data, key: Expression, context: Context) -> Data:
        keys = options(self.type_of(key, context) if holder == ANY else self.expect(key, TEXT, context))
        found = [field_of(holder, each.text) if isinstance(each, Exactly) else None for each in keys]
        if holder == ANY or all(found):
            return one_of([each or ANY for each in found])
        message = f"{brief(holder)} may have no field {quote(key if type(key) is str else show(key))}"
        self.problems.append(Problem("E-TYPE-02", message, "name a field that it has", type(key) is str))
        return ANY

    def _demand(self, claim: Expression, context: Context, message: str) -> None:
        if refute(claim, context, self._solver):
            self.problems.append(
                Problem("E-VALUE-01", message, f"guard it with `{abridge(show(claim))}`", False)
            )

    def _missing(self, path: str, context: Context) -> Data:
        names = path.split(".")
        length = next(n for n in range(len(names)) if not context.look_up(".".join(names[: n + 1])))
        prefix, name = ".".join(names[:length]), names[length]
        holder = (context.look_up(prefix) if prefix else context.variables) or ANY
        known = dict.fromkeys(
            field for each in options(holder) if isinstance(each, Record) for field in each.fields
        )
        if not prefix:
            message = f"there is no variable {quote(name)}"
        else:
            lacks = "does not always have a" if name in known else "has no"
            message = f"{brief(holder)} {lacks} field {quote(name)}"
        fix = (
            "first test which variant it is"
            if name in known
            else did_you_mean(name, known, f"there is {listing(known)}")
        )
        self.problems.append(Problem("E-TYPE-02", message, fix))
        return ANY


def advice(given: Data, wanted: Data) -> str:
    """How to get from one type to another."""
    if isinstance(given, Record) and isinstance(wanted, Record):
        fields = given.fields
        for name, data in wanted.items:
            if name not in fields:
                return f"give it a field {quote(name)} of type {brief(data)}"
            if not fits(fields[name], data):
                return f"in {quote(name)}: {advice(fields[name], data)}"
    if wanted == NAT and given == INT:
        return "it may be negative: add a guard that rules that out, or declare `Int`"
    if wanted == TEXT and isinstance(given, ListOf):
        return "join lists with `append`, or turn this one into a text with `text`"
    if wanted == TEXT:
        return "turn it into a text with the operator `text`"
    return f"give a value of type {brief(wanted)}, or change the declaration"


def _item(data: Data) -> Data:
    return one_of(each.item if isinstance(each, ListOf) else ANY for each in options(data))
