"""A label is never written beside a claim: it follows from the kind of evidence that the claim gives.

A theorem is a function of the side condition to drop, or of None. Each *twin* drops one, and goes through
the same code, which must then find a counterexample.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

NETS = Path(__file__).parents[1] / "nets"

Without: TypeAlias = str | None
Cases: TypeAlias = Iterable[tuple[object, bool]]  # each case, and whether the statement holds of it


class Evidence(Protocol):
    def establish(self) -> None: ...

    def counterexample(self) -> object | None: ...


@dataclass(frozen=True)
class Result:
    label: str
    statement: str
    evidence: Callable[[Without], Evidence] | None = None
    needs: Sequence[str] = ()
    refutation: Callable[[], None] | None = None
    net: str | None = None
    is_of_a_model: bool = False


@dataclass(frozen=True)
class Tie:
    """Checks a model against the code that it stands for."""

    check: Callable[[], None]


@dataclass(frozen=True)
class Enumeration:
    cases: Cases

    def establish(self) -> None:
        cases = list(self.cases)
        assert cases, "there are no cases"
        assert not (failed := [case for case, holds in cases if not holds]), f"it fails for {failed[0]}"

    def counterexample(self) -> object | None:
        return next((case for case, holds in self.cases if not holds), None)


def checked(
    statement: str, *, up_to: str, needs: Sequence[str]
) -> Callable[[Callable[[Without], Cases]], Result]:
    text = f"{statement} Bound: {up_to}."
    return lambda cases: Result(
        "checked up to a bound", text, lambda without: Enumeration(cases(without)), needs
    )


def refuted(statement: str) -> Callable[[Callable[[], None]], Result]:
    return lambda refutation: Result("refuted", statement, refutation=refutation)


def refuted_by(net: str, statement: str) -> Callable[[Callable[[Path], None]], Result]:
    return lambda refutation: Result("refuted", statement, refutation=lambda: refutation(NETS / net), net=net)


def argued(statement: str) -> Result:
    return Result("argued on paper", statement)
