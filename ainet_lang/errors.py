"""An error ends the work on one declaration. The others go on, so that their errors are reported too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from msgspec import structs

from ainet_semantics.files.diagnostics import (
    MAX_DIAGNOSTICS,
    CheckError,
    Diagnostic,
    InputError,
    diagnose_at,
    quote,
)
from ainet_semantics.ir.source import Place

from .syntax.tree import Name


def refusal(places: Place | Sequence[Place], code: str, message: str, fix: str, **details: Any) -> CheckError:
    found = diagnose_at([places] if isinstance(places, Place) else places, code, message, fix)
    return CheckError(structs.replace(found, **details))


def refuse_repeats(names: Iterable[Name], how: Literal["declared", "listed", "given"]) -> None:
    seen: dict[str, Name] = {}
    for name in names:
        if first := seen.get(name.name):
            fix = "keep one" if how == "given" else "rename one"
            raise refusal([name.place, first.place], "E-NAME-01", f"{quote(name.name)} is {how} twice", fix)
        seen[name.name] = name


class Refusals:
    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int, str], Diagnostic] = {}

    def add(self, error: InputError) -> None:
        for each in error.diagnostics:
            self._found.setdefault((each.file, each.line, each.column, each.message), each)
        if len(self._found) >= MAX_DIAGNOSTICS:
            raise TooManyErrors

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except CheckError as error:
            self.add(error)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(self._found[key] for key in sorted(self._found)[:MAX_DIAGNOSTICS])


class TooManyErrors(Exception):
    """There are as many as will be shown."""
