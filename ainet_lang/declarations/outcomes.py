"""Outcomes for an effect that states none: each Boolean and variant, and each side of every test.

Which tests can see which part of an answer is judged by the names of the fields that it passes through.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal

from ainet_semantics.ir import document
from ainet_semantics.ir.costs import DENIED
from ainet_semantics.ir.expressions import Expression, NoValue, evaluate
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.values import EXACT, Number
from ainet_types.types.data import BOOL, FLOAT, NAT, NUMBERS, TAG, UNIT, Data, Exactly, ListOf, OneOf, Record

from . import thresholds

MAX_OUTCOMES = 256
OWN_REASONS = (DENIED, "Timeout", "Stopped: ")  # the kernel and the library give these
_LONGEST_LIST, _LONGEST_TEXT = 1_001, 100_001  # one past the longest that a test may name
_MOST_SETTINGS = 16
_MOST_SCALINGS = 2
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_ARITHMETIC = {"+", "-", "*", "div", "mod"}
_CONNECTIVES = ("and", "or", "not")
_WHOLE, _LENGTH = "value", "#"  # the field of a Result; the prefix for the length of a field


class TooMany(Exception):
    pass


class Tests:
    """The constants with which the program, or a property, compares each field."""

    def __init__(
        self,
        rules: Sequence[document.Rule],
        net: document.Net,
        library_agents: Collection[str],
        claimed: Sequence[Expression],
    ) -> None:
        self._next: defaultdict[str, set[str]] = defaultdict(set)  # the fields that a field's value goes into
        self._previous: defaultdict[str, set[str]] = defaultdict(set)
        self._given: defaultdict[str, list[Expression]] = defaultdict(list)
        self._comparisons: defaultdict[str, list[tuple[Expression, Expression]]] = defaultdict(list)
        self._equalled: defaultdict[str, list[str]] = defaultdict(list)
        self._tested: set[str] = set()
        self._scaled: defaultdict[str, list[tuple[str, Expression]]] = defaultdict(list)  # into what, and how
        self.omissions = 0  # of values that a test calls for
        for rule in rules:
            for case in rule.cases:
                self._scan_body(case.when, case.cells, rule.left.agent in library_agents)
        self._scan_body(True, net.cells, False)
        for condition in claimed:
            self._scan_body(condition, (), False)

    def _scan_body(self, when: Expression, cells: Iterable[document.Cell], in_library: bool) -> None:
        """The library counts attempts and items. Of answers, it asks only whether they equal other values."""
        self._in_library = in_library
        self._scan(when, is_condition=True)
        for cell in cells:
            for field, expression in cell.data.items():
                self._assign(field, expression)
                self._scan(expression)

    def constants(self, field: str, passed: frozenset[str] = frozenset()) -> list[Expression]:
        """`passed` are the fields that it was reached through by arithmetic, which may go round a loop."""
        fields = _closure([field.removeprefix(_LENGTH)], self._next)
        if field.startswith(_LENGTH):
            fields = sorted(
                {
                    *(_LENGTH + each for each in fields),
                    *_closure([_LENGTH + each for each in fields], self._next),
                }
            )
        equals = _closure((each for tested in fields for each in self._equalled[tested]), self._previous)
        turns = (self._turns(tested, *sides) for tested in fields for sides in self._comparisons[tested])
        return [
            *itertools.chain(*turns),
            *(each for source in fields for each in self._before_scaling(source, passed)),
            *(each for source in equals if source != _WHOLE for each in self._given[source]),
        ]

    def _before_scaling(self, source: str, passed: frozenset[str]) -> Iterator[Number]:
        """The values that arithmetic turns into those which a later field is compared with."""
        for target, expression in self._scaled[source] if len(passed) < _MOST_SCALINGS else ():
            later = [] if target in passed else self.constants(target, passed | {target})
            for constant in dict.fromkeys(each for each in later if type(each) in (int, Decimal)):
                yield from thresholds.roots({"-": [expression, constant]}, source, {}, _fields)

    def _turns(self, field: str, side: Expression, other: Expression) -> list[Expression]:
        """The values of the field at which the comparison may turn, for the values that the rest may have."""
        rivals = list(dict.fromkeys(each for each in _fields([side, other]) if each != field))
        given = [
            [each for source in _closure([rival], self._previous) for each in self._given[source]]
            for rival in rivals
        ]
        is_direct = type(side) is dict and not _ARITHMETIC & side.keys()
        found = _constants(other) * (is_direct or "mod" in side) + [
            each for values in given for each in values if type(each) is str
        ]
        if _fields(other):
            found += [1, ""]  # so that two answers may be equal, or not
        numbers = [
            list(dict.fromkeys([*(each for each in values if type(each) in (int, Decimal)), 1]))
            for values in given
        ]
        for values in itertools.islice(itertools.product(*numbers), _MOST_SETTINGS):
            found += thresholds.roots(
                {"-": [side, other]}, field, dict(zip(rivals, values, strict=True)), _fields
            )
        return found

    def lengths(self, field: str, longest: int) -> list[int]:
        lengths = _around(self.constants(_LENGTH + field), NAT)
        self.omissions += any(each > longest for each in lengths)
        return [int(each) for each in lengths if each <= longest]

    def is_tested(self, field: str) -> bool:
        return not self._tested.isdisjoint(_closure([field], self._next))

    def _assign(self, field: str, expression: Expression) -> None:
        if type(expression) is dict and "record" in expression:
            return  # `_scan` assigns its fields
        self._given[field] += _constants(expression)
        is_arithmetic = type(expression) is dict and _ARITHMETIC & expression.keys() and not self._in_library
        if is_arithmetic and len(read := set(_fields(expression))) == 1 and field not in read:
            self._scaled[read.pop()].append((field, expression))
        for source in _fields(expression):
            self._next[source].add(field)
            self._previous[field].add(source)

    def _scan(self, expression: Expression, *, is_condition: bool = False) -> None:
        if is_condition:
            self._tested.update(_fields(expression))
        if type(expression) is list:
            for item in expression:
                self._scan(item)
        if type(expression) is not dict or "var" in expression:
            return
        [(operator, operands)] = expression.items()
        if operator == "record":
            for field, part in operands.items():
                self._assign(field, part)
            operands = list(operands.values())
        elif self._in_library:
            if operator == "==" and all(type(each) is dict and "var" in each for each in operands):
                for one, other in (operands, operands[::-1]):
                    self._equalled[_fields(one)[0]] += _fields(other)
        elif operator in _COMPARISONS or operator in ("div", "mod"):
            sides = operands if operator in _COMPARISONS else [operands[1], 0]  # a divisor may be zero
            for one, other in (sides, sides[::-1]):
                for field in _fields(one):
                    self._tested.add(field)
                    self._comparisons[field].append((one, other))
        for index, part in enumerate(operands):
            self._scan(part, is_condition=operator in _CONNECTIVES or (operator, index) == ("if", 0))


def implied_outcomes(op: str, output: Data, tests: Tests) -> list[document.Outcome]:
    """Empty if there are too many, even of the parts that are tested. Exploring then asks for them."""
    for only_tested in (False, True):
        try:
            answers = _values(output, op, _WHOLE, tests, only_tested)
        except TooMany:
            continue
        return [document.Outcome(ok=each) for each in answers]
    return []


def input_outcomes(
    name: str, type_: Data, tests: Tests, defaults: Sequence[document.Outcome]
) -> list[document.Outcome]:
    """A run may override a default, so that stands alone only if no other value would be tried."""
    implied = implied_outcomes(name, type_, tests)
    if isinstance(type_, ListOf) and implied:  # what is done for each item can clash only if there are two
        first, last = (_values(type_.item, f"{name}[{at}]", _WHOLE, tests, True)[-at] for at in (0, 1))
        implied.append(document.Outcome(ok=[first, last]))
    if defaults and not implied[1:]:
        tests.omissions += not implied
        return list(defaults)
    return [*defaults, *(each for each in implied if each not in defaults)]


def _values(data: Data, path: str, field: str, tests: Tests, only_tested: bool) -> list[Expression]:
    found: list[Expression]
    match data:
        case Exactly():
            return [data.text]
        case Record():
            parts = [_values(part, f"{path}.{name}", name, tests, only_tested) for name, part in data.items]
            if math.prod(map(len, parts)) > MAX_OUTCOMES:
                raise TooMany
            return [
                {"record": dict(zip(data.fields, each, strict=True))} for each in itertools.product(*parts)
            ]
        case OneOf():
            found = [
                each for option in data.options for each in _values(option, path, field, tests, only_tested)
            ]
            field = TAG if tests.is_tested(TAG) else field
        case ListOf():
            items = _values(data.item, path, field, tests, only_tested)
            lengths = sorted({1, *tests.lengths(field, _LONGEST_LIST)} - {0})
            found = [[item] * length for length in lengths for item in items]
            found.append([])
            only_tested = False
        case _ if data in (BOOL, UNIT):
            found = [True, False] if data == BOOL else [None]
        case _ if data in NUMBERS:
            found = _around(tests.constants(field), data) or [1]
        case _:
            found = [f"<{path}>", *dict.fromkeys(_texts(tests.constants(field)))]
            found += ["x" * length for length in tests.lengths(field, _LONGEST_TEXT)]
            if data.name == "Any":
                found += _around(tests.constants(field), FLOAT) + [True, False] * tests.is_tested(field)
    if only_tested and not tests.is_tested(field) and len(found) > 1 and not isinstance(data, OneOf):
        return found[:1]
    if len(found) > MAX_OUTCOMES:
        raise TooMany
    return found


def _around(constants: Sequence[Expression], kind: Data) -> list[Number]:
    """Each constant, and a number in each gap that they leave."""
    points = sorted({each for each in constants if type(each) in (int, Decimal)})
    if kind == FLOAT and points:
        middles = [
            EXACT.multiply(EXACT.add(one, other), Decimal("0.5")) for one, other in itertools.pairwise(points)
        ]
        return sorted({EXACT.subtract(points[0], 1), *points, *middles, EXACT.add(points[-1], 1)})
    whole = {
        near for each in points for near in (math.ceil(each) - 1, math.floor(each), math.floor(each) + 1)
    }
    return sorted(each for each in whole if each >= 0 or kind != NAT)


def _texts(constants: Iterable[Expression]) -> Iterator[str]:
    return (each for each in constants if type(each) is str)


def _constants(expression: Expression) -> list[Expression]:
    if type(expression) is dict and "if" in expression:
        return [each for branch in expression["if"][1:] for each in _constants(branch)]
    try:
        return [evaluate(expression, {})]
    except (NoValue, Cutoff):
        return []


def _fields(expression: Expression) -> list[str]:
    """The last name of each path that it reads."""
    match expression:
        case {"ain.len": [inner]}:
            return [_LENGTH + each for each in _fields(inner)]
        case {"ain.get": [_, str(name)]} | {"ain.pluck": [_, str(name)]}:
            return [name]
        case {"var": path}:
            return [path.rpartition(".")[2]]
        case {"record": fields}:
            return [name for each in fields.values() for name in _fields(each)]
        case dict():
            return [name for operands in expression.values() for each in operands for name in _fields(each)]
        case list():
            return [name for each in expression for name in _fields(each)]
    return []


def _closure(starts: Iterable[str], edges: defaultdict[str, set[str]]) -> list[str]:
    found = dict.fromkeys(starts)
    waiting = list(found)
    for each in waiting:
        fresh = sorted(edges[each] - found.keys())
        found |= dict.fromkeys(fresh)
        waiting += fresh
    return waiting
