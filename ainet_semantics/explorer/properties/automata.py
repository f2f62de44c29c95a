"""The automaton of a formula, made as it is needed. A letter has a bit for each atom that holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from ...ir.formulas import Formula
from ...ir.limits import Cutoff

Obligations: TypeAlias = frozenset[Formula]
"""What the rest of a run must satisfy. With none, any rest will do."""

_Option: TypeAlias = tuple[Obligations, int]
_MOST_OPTIONS = 2_048
_FREE: _Option = frozenset(), 0


class Automaton:
    """It accepts a run in which no `until` is put off for ever. Each of those has a bit."""

    def __init__(self, formula: Formula, check: Callable[[], None]) -> None:
        self._check = check
        self.initial: Obligations = frozenset([formula])
        untils = dict.fromkeys(each for each in _within(formula) if each.operator == "until")
        self._bits = {until: 1 << index for index, until in enumerate(untils)}
        self.all_marks: int = (1 << len(untils)) - 1
        self._steps: dict[tuple[Obligations, int], list[_Option]] = {}

    def step(self, obligations: Obligations, letter: int) -> list[_Option]:
        """What may be left to do after it, each with the marks of the `until`s that are not put off."""
        if (obligations, letter) not in self._steps:
            options = self._options(Formula("and", tuple(sorted(obligations))), letter)
            self._steps[obligations, letter] = [
                (later, self.all_marks & ~put_off) for later, put_off in options
            ]
        return self._steps[obligations, letter]

    def _options(self, formula: Formula, letter: int) -> list[_Option]:
        self._check()
        parts = [self._options(part, letter) for part in formula.parts]
        again = [(frozenset([formula]), self._bits.get(formula, 0))]
        match formula.operator:
            case "and":
                return _all_of(*parts)
            case "or":
                return _best([option for part in parts for option in part])
            case "until":
                return _best(parts[1] + _all_of(parts[0], again))
            case "release":
                return _all_of(parts[1], parts[0] + again)
        return [_FREE] * (letter >> formula.atom & 1 == (formula.operator == "holds"))


def _all_of(*parts: list[_Option]) -> list[_Option]:
    options = [_FREE]
    for part in parts:
        options = _best([(one | other, bits | more) for one, bits in options for other, more in part])
    return options


def _best(options: list[_Option]) -> list[_Option]:
    """Without those that ask for more than another does."""
    if len(options) > _MOST_OPTIONS:
        raise Cutoff(f"a property can be met in more than {_MOST_OPTIONS:,} ways at once; state it in parts")
    best: list[_Option] = []
    for later, bits in sorted(options, key=lambda each: (len(each[0]), each[1].bit_count())):
        if not any(other <= later and not more & ~bits for other, more in best):
            best.append((later, bits))
    return best


def _within(formula: Formula) -> Iterator[Formula]:
    yield formula
    for part in formula.parts:
        yield from _within(part)
