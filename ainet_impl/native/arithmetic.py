"""Formulas as machine code. Whatever a word cannot answer exactly leaves for Python, with nothing changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ainet_semantics.ir.values import Value

from ..rules.formulas import Apply, Constant, Field, Formula
from ..words import FALSE, INTEGER, INTEGER_BITS, TRUE
from .assembly import Function, Operand

_RELATIONS = {"<": "slt", "<=": "sle", ">": "sgt", ">=": "sge"}
_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul"}
NATIVE_OPERATORS = frozenset([*_RELATIONS, *_ARITHMETIC, "div", "mod", "==", "!=", "and", "or", "not", "if"])


class Integer(NamedTuple):
    operand: Operand
    bits: int  # it is known to fit in so many, sign included


class Word(NamedTuple):
    operand: Operand


class Truth(NamedTuple):
    operand: str


Computed: TypeAlias = Integer | Word | Truth


class Arithmetic:
    def __init__(
        self, code: Function, fields: Sequence[Computed], constant: Callable[[Value], int], give_up: str
    ) -> None:
        self._code = code
        self._fields = fields
        self._constant = constant
        self._give_up = give_up

    def word(self, formula: Formula) -> Operand:
        return self._as_word(self._compute(formula))

    def integer(self, formula: Formula, bits: int) -> Operand:
        return self._narrow(self._integer(formula), bits).operand

    def truth(self, formula: Formula) -> str:
        value = self._compute(formula)
        if isinstance(value, Truth):
            return value.operand
        code, word = self._code, self._as_word(value)
        is_true = code.compare("eq", word, TRUE)
        code.escape(
            code.logic("xor", code.logic("or", is_true, code.compare("eq", word, FALSE)), "true"),
            self._give_up,
        )
        return is_true

    def _compute(self, formula: Formula) -> Computed:
        match formula:
            case Field(position):
                return self._fields[position]
            case Constant(bool(value)):
                return Truth("true" if value else "false")
            case Constant(int(value)) if value.bit_length() < 64:
                return Integer(value, value.bit_length() + 1)
            case Constant(value):
                return Word(self._constant(value))
        return self._apply(formula)

    def _apply(self, formula: Apply) -> Computed:
        code, name, operands = self._code, formula.operator, formula.operands
        if name not in NATIVE_OPERATORS:
            code.escape("true", self._give_up)
            return Word(FALSE)
        if name == "if":
            return self._choose(*operands)
        if name == "not":
            return Truth(code.logic("xor", self.truth(operands[0]), "true"))
        if name in ("and", "or"):
            return self._short_circuit(operands, decisive=name == "or")
        if name in ("==", "!="):
            return self._equality("eq" if name == "==" else "ne", *map(self._compute, operands))
        left, right = map(self._integer, operands)
        if name in _RELATIONS:
            return Truth(code.compare(_RELATIONS[name], left.operand, right.operand))
        return self._exact(name, left, right) if name in _ARITHMETIC else self._divide(name, left, right)

    def _exact(self, name: str, left: Integer, right: Integer) -> Integer:
        bits = left.bits + right.bits if name == "*" else max(left.bits, right.bits) + 1
        if bits <= 64:
            return Integer(self._code.compute(_ARITHMETIC[name], left.operand, right.operand), bits)
        result, overflowed = self._code.compute_checked(_ARITHMETIC[name], left.operand, right.operand)
        self._code.escape(overflowed, self._give_up)
        return Integer(result, 64)

    def _divide(self, name: str, left: Integer, right: Integer) -> Integer:
        """The processor rounds towards zero, and traps on a zero divisor and on the least integer over -1."""
        code, divisor = self._code, right.operand
        if not (isinstance(divisor, int) and divisor > 0):
            code.escape(code.compare("eq", divisor, 0), self._give_up)
            left = self._narrow(left, 63)
        elif divisor & (divisor - 1) == 0:
            shift = divisor.bit_length() - 1
            if name == "mod":
                return Integer(code.compute("and", left.operand, divisor - 1), shift + 1)
            return Integer(code.compute("ashr", left.operand, shift), left.bits)
        # Most numbers are small and not negative, and those divide much faster.
        is_plain = code.compare(
            "ult", code.compute("or", left.operand, divisor), 2**63 if isinstance(divisor, int) else 2**32
        )
        result = code.variable()
        for plain in code.either(is_plain, likely=True):
            if plain:
                code.set(result, code.compute("urem" if name == "mod" else "udiv", left.operand, divisor))
            else:
                code.set(result, self._round_down(name, left.operand, divisor))
        return Integer(code.get(result), right.bits if name == "mod" else min(64, left.bits + 1))

    def _round_down(self, name: str, dividend: Operand, divisor: Operand) -> str:
        code = self._code
        remainder = code.compute("srem", dividend, divisor)
        other_sign = code.compare("slt", code.compute("xor", remainder, divisor), 0)
        rounded_up = code.logic("and", code.compare("ne", remainder, 0), other_sign)
        if name == "mod":
            return code.compute("add", remainder, code.select(rounded_up, divisor, 0))
        return code.compute("sub", code.compute("sdiv", dividend, divisor), code.select(rounded_up, 1, 0))

    def _equality(self, relation: str, left: Computed, right: Computed) -> Truth:
        if isinstance(left, Integer) and isinstance(right, Integer):
            return Truth(self._code.compare(relation, left.operand, right.operand))
        return Truth(self._code.compare(relation, self._as_word(left), self._as_word(right)))

    def _choose(self, condition: Formula, yes: Formula, no: Formula) -> Word:
        result = self._code.variable()
        for holds in self._code.either(self.truth(condition)):
            self._code.set(result, self.word(yes if holds else no))
        return Word(self._code.get(result))

    def _short_circuit(self, operands: Sequence[Formula], *, decisive: bool) -> Truth:
        code = self._code
        result, decided = code.variable(), code.label()
        code.set(result, int(decisive))
        for operand in operands:
            holds, onward = self.truth(operand), code.label()
            code.branch(holds, *((decided, onward) if decisive else (onward, decided)))
            code.start(onward)
        code.set(result, int(not decisive))
        code.jump(decided)
        code.start(decided)
        return Truth(code.compare("ne", code.get(result), 0))

    def _integer(self, formula: Formula) -> Integer:
        value = self._compute(formula)
        if isinstance(value, Integer):
            return value
        code, word = self._code, self._as_word(value)
        # A value is odd, and the next bit tells a handle from an integer.
        code.escape(code.compare("ne", code.compute("and", word, 2), 0), self._give_up)
        return Integer(code.compute("ashr", word, 2), INTEGER_BITS)

    def _narrow(self, value: Integer, bits: int) -> Integer:
        if value.bits <= bits:
            return value
        code, spare = self._code, 64 - bits
        kept = code.compute("ashr", code.compute("shl", value.operand, spare), spare)
        code.escape(code.compare("ne", kept, value.operand), self._give_up)
        return Integer(value.operand, bits)

    def _as_word(self, value: Computed) -> Operand:
        if isinstance(value, Truth):
            return self._code.select(value.operand, TRUE, FALSE)
        if isinstance(value, Integer):
            return self._code.compute(
                "or", self._code.compute("shl", self._narrow(value, INTEGER_BITS).operand, 2), INTEGER
            )
        return value.operand
