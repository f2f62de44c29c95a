"""Claims about guards, as questions for z3."""

from __future__ import annotations

from decimal import Decimal
from typing import NamedTuple

from ainet_semantics.ir.expressions import Expression, show
from ainet_semantics.ir.values import to_json

from ..solver import Solver, Undecided, all_of, any_of
from ..types.data import ANY, BOOL, FLOAT, INT, NAT, TEXT, Data, Exactly, ListOf, Record, one_of, options
from .context import Context

_EFFORT = 300_000
_MOST_SHOWN = 6


class Counterexample(NamedTuple):
    values: str  # as `n.v = 0`; empty if z3 gave up
    real: bool  # nothing in the question was approximated


def refute(claim: Expression, context: Context, solver: Solver) -> Counterexample | None:
    """Values that the context allows and for which the claim is false, or None if there are none."""
    question = _Question(context.variables)
    facts = [(claim, False), *context.facts()]
    asserted = [f"(assert (= {question.truth(fact)} {str(truth).lower()}))" for fact, truth in facts]
    try:
        answer = solver.ask("guard", "unsat: the claim holds", question.lines + asserted, effort=_EFFORT)
    except Undecided:
        return Counterexample("", False)
    return Counterexample(question.describe(answer.model), question.exact) if answer.satisfiable else None


class _Term(NamedTuple):
    text: str
    sort: str  # Bool, Int, Real, or Text: a whole number that stands for a text


class _Question:
    """What z3 is not told about, such as an item of a list, is a constant that may have any value."""

    def __init__(self, variables: Record) -> None:
        self.lines: list[str] = []
        self.exact = True
        self._variables = variables
        self._constants: dict[tuple[str, str], str] = {}
        self._texts: dict[str, int] = {}

    def truth(self, condition: Expression) -> str:
        match condition:
            case bool():
                return str(condition).lower()
            case {"not": [inner]}:
                return f"(not {self.truth(inner)})"
            case {"and": parts}:
                return all_of(map(self.truth, parts))
            case {"or": parts}:
                return any_of(map(self.truth, parts))
            case {"if": parts}:
                return f"(ite {' '.join(map(self.truth, parts))})"
            case {"==": [left, right]}:
                return self._equal(left, right)
            case {"!=": [left, right]}:
                return f"(not {self._equal(left, right)})"
            case {"<": parts} | {"<=": parts} | {">": parts} | {">=": parts}:
                [comparison] = condition
                return f"({comparison} {' '.join(self._number(part).text for part in parts)})"
        return self._unknown(condition, "Bool").text

    def describe(self, model: dict[str, str]) -> str:
        texts = {str(code): to_json(text) for text, code in self._texts.items()}
        shown = []
        for (name, sort), constant in self._constants.items():
            if value := model.get(constant):
                shown.append(
                    f"{name} = {texts.get(value, 'another text') if sort == 'Text' else _plain(value)}"
                )
        return ", ".join(shown[:_MOST_SHOWN])

    def _equal(self, left: Expression, right: Expression) -> str:
        if [] in (left, right) and isinstance(self._type(left or right), ListOf):
            return f"(= 0 {self._number({'ain.len': [left or right]}).text})"
        sorts = {self._sort(left), self._sort(right)}
        if sorts == {"Bool"}:
            return f"(= {self.truth(left)} {self.truth(right)})"
        if sorts == {"Text"}:
            return f"(= {self._text(left)} {self._text(right)})"
        if sorts <= {"Int", "Real"} or sorts in ({"Int", None}, {"Real", None}):
            return f"(= {self._number(left).text} {self._number(right).text})"
        return self._unknown({"==": sorted([left, right], key=show)}, "Bool").text

    def _sort(self, expression: Expression) -> str | None:
        match expression:
            case bool():
                return "Bool"
            case str() | {"cat": _} | {"ain.text": _}:
                return "Text"
            case (
                int() | Decimal() | {"+": _} | {"-": _} | {"*": _} | {"div": _} | {"mod": _} | {"ain.len": _}
            ):
                return "Real"
            case dict() if expression.keys() <= {"not", "and", "or", "==", "!=", "<", "<=", ">", ">="}:
                return "Bool"
        sorts = {_sort_of(option) for option in options(self._type(expression))}
        return sorts.pop() if len(sorts) == 1 else None

    def _type(self, expression: Expression) -> Data:
        """That of a variable, wherever it has a value."""
        if type(expression) is not dict or "var" not in expression:
            return ANY
        data: Data = self._variables
        for name in expression["var"].split("."):
            holders = [each.fields for each in options(data) if isinstance(each, Record)]
            found = [fields[name] for fields in holders if name in fields]
            data = one_of(found) if found else ANY
        return data

    def _text(self, expression: Expression) -> str:
        if type(expression) is str:
            return str(self._texts.setdefault(expression, len(self._texts)))
        return self._unknown(expression, "Text").text

    def _number(self, expression: Expression) -> _Term:
        operator = next(iter(expression)) if type(expression) is dict else ""
        match expression:
            case int() | Decimal() if type(expression) is not bool:
                digits = to_json(expression)
                text = f"(- {digits[1:]})" if expression < 0 else digits
                return _Term(text, "Int" if type(expression) is int else "Real")
            case {"if": [condition, *branches]}:
                return _combined(f"ite {self.truth(condition)}", [self._number(each) for each in branches])
            case {"+": parts} | {"-": parts} | {"*": parts}:
                return _combined(operator, [self._number(part) for part in parts])
            case {"div": parts} | {"mod": parts}:
                left, right = map(self._number, parts)
                if left.sort == right.sort == "Int":
                    # SMT-LIB's remainder is never negative; ours has the sign of the divisor.
                    floor = "(ite (> b 0) (div a b) (div (- a) (- b)))"
                    result = floor if operator == "div" else f"(- a (* b {floor}))"
                    return _Term(f"(let ((a {left.text}) (b {right.text})) {result})", "Int")
            case {"ain.len": _}:
                return self._unknown(expression, "Int")
        return self._unknown(expression, "Int" if self._sort(expression) == "Int" else "Real")

    def _unknown(self, expression: Expression, sort: str) -> _Term:
        key = show(expression), sort
        if key not in self._constants:
            constant = self._constants[key] = f"v{len(self._constants)}"
            is_length = type(expression) is dict and "ain.len" in expression
            data = NAT if is_length else self._type(expression)
            of_variable = is_length and self._type(expression["ain.len"][0]) != ANY
            self.exact &= of_variable or (
                not is_length and all(_sort_of(each) == sort for each in options(data))
            )
            self.lines.append(f"(declare-const {constant} {'Int' if sort == 'Text' else sort})")
            if data == NAT and sort == "Int":
                self.lines.append(f"(assert (>= {constant} 0))")
            texts = [each.text for each in options(data) if isinstance(each, Exactly)]
            if sort == "Text" and len(texts) == len(options(data)):
                self.lines.append(
                    f"(assert {any_of(f'(= {constant} {self._text(text)})' for text in texts)})"
                )
        return _Term(self._constants[key], sort)


def _sort_of(data: Data) -> str | None:
    if isinstance(data, Exactly) or data == TEXT:
        return "Text"
    sorts: dict[Data, str] = {BOOL: "Bool", NAT: "Int", INT: "Int", FLOAT: "Real"}
    return sorts.get(data)


def _combined(operator: str, terms: list[_Term]) -> _Term:
    sort = "Int" if all(term.sort == "Int" for term in terms) else "Real"
    texts = [term.text if term.sort == sort else f"(to_real {term.text})" for term in terms]
    return _Term(f"({operator} {' '.join(texts)})", sort)


def _plain(value: str) -> str:
    """`(- (/ 1.0 2.0))` as `-1/2`."""
    words = value.replace("(", " ").replace(")", " ").split()
    return "-" * ("-" in words) + "/".join(word.removesuffix(".0") for word in words if word not in "-/")
