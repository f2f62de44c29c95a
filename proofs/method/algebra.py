"""Proofs by sympy: a closed form is put into the recurrence that defines it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy

from .results import Result, Without

Equations: TypeAlias = Sequence[tuple[Any, Any]]


@dataclass(frozen=True)
class Identities:
    equations: Equations

    def establish(self) -> None:
        assert self.equations
        for left, right in self.equations:
            assert sympy.cancel(sympy.expand(left - right)) == 0, f"{left} is not {right}"

    def counterexample(self) -> object | None:
        """Sides that differ at some point: that sympy cannot simplify them would show nothing."""
        for left, right in self.equations:
            difference = sympy.sympify(left - right)
            point = {each: 2 if each.is_integer else sympy.S.Half for each in difference.free_symbols}
            if abs(difference.subs(point).evalf(chop=True)) > 1e-9:
                return left, right
        return None


def solved(statement: str, *, needs: Sequence[str]) -> Callable[[Callable[[Without], Equations]], Result]:
    return lambda equations: Result(
        "proved by sympy",
        statement,
        lambda without: Identities(equations(without)),
        needs,
        is_of_a_model=True,
    )
