"""Random values and expressions."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from ..build import var
from ..chance import Chance

_EDGES = [sign * 2**bits + step for bits in (24, 31, 47, 61, 62, 63) for sign in (1, -1) for step in (-1, 0)]
_DECIMALS = [Decimal("0.1"), Decimal("-2.5")]


def number(chance: Chance) -> Any:
    """Mostly small; sometimes at the edge of a machine word, or a decimal."""
    if chance.one_in(5):
        return chance.pick(_DECIMALS) if chance.one_in(3) else chance.pick(_EDGES)
    return chance.pick([0, 1, -1, 2, -3, 3, -7, 4])


def numbers(chance: Chance, count: int) -> list[Any]:
    """Many from one choice, evenly small and extreme, since shrinking would make most of them zero."""
    spread = random.Random(chance.below(2**16))
    pools: list[Sequence[Any]] = [range(-8, 9), range(-8, 9), _EDGES, [*_DECIMALS, 0, -1]]
    return [spread.choice(spread.choice(pools)) for _ in range(count)]


def scalar(chance: Chance) -> Any:
    return chance.pick([True, False, None, "", "a", "\u00e9\n"]) if chance.one_in(6) else number(chance)


def expression(chance: Chance, paths: Sequence[str], depth: int = 2, *, typed: bool = False) -> Any:
    """If `typed`, a number whenever these variables are numbers, but for a zero divisor. Else anything."""

    def part() -> Any:
        return expression(chance, paths, depth - 1, typed=typed)

    form = chance.below(4 if depth == 0 else 10 if typed else 14)
    if form <= 2 and paths:
        return var(chance.pick(paths))
    if form <= 3:
        return number(chance) if typed else scalar(chance)
    if form <= 6:
        return {("+", "-", "*")[form - 4]: [part(), part()]}
    if form <= 8:
        return {
            ("div", "mod")[form - 7]: [part(), part() if chance.one_in(3) else chance.pick([3, 2, -2, 8, -1])]
        }
    if form == 9:
        return {"if": [condition(chance, paths, depth - 1, typed=typed), part(), part()]}
    if form == 10:
        return condition(chance, paths, depth - 1)
    if form == 11 and paths:
        path = chance.pick(paths)
        return var(chance.pick([path.partition(".")[0], f"{path}.f", "nobody"]))
    if form == 13:
        return _on_parts(chance, part)
    return chance.pick([[part()], {"record": {"f": part()}}, {"cat": [chance.pick(["a", ""]), part()]}])


def _on_parts(chance: Chance, part: Callable[[], Any]) -> Any:
    """An `ain.` operator, mostly on operands that it applies to."""
    record = {"record": {"f": part()}}
    whole = chance.pick([[record, record], [record, part()], "h\u00e9llo", record, [], part()])
    start, end = (chance.pick([0, 1, 2, "f", "f", -1, True, 2**70]) for _ in range(2))
    return chance.pick(
        [
            {"ain.text": [whole]},
            {"ain.len": [whole]},
            {"ain.get": [whole, start]},
            {"ain.pluck": [whole, start]},
            {"ain.append": [whole, chance.pick([whole, [1]])]},
            {"ain.slice": [whole, start, end]},
        ]
    )


def condition(chance: Chance, paths: Sequence[str], depth: int = 1, *, typed: bool = False) -> Any:
    form = 6 if not typed and chance.one_in(4) else chance.below(10 if depth else 7)
    if form <= 5:
        operands = [expression(chance, paths, depth, typed=typed) for _ in range(2)]
        return {("<", "<=", ">", ">=", "==", "!=")[form]: operands}
    if form == 6:
        return chance.one_in(2) if typed or chance.one_in(2) else expression(chance, paths, 0)
    count = 1 if form == 7 else chance.pick([2, 3, 1, 0])
    return {
        ("not", "and", "or")[form - 7]: [
            condition(chance, paths, depth - 1, typed=typed) for _ in range(count)
        ]
    }
