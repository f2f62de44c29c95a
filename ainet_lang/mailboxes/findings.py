"""The errors and warnings of one flow, so that independent ones are reported together."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from ainet_semantics.files.diagnostics import MAX_DIAGNOSTICS, CheckError, Diagnostic, InputError, diagnose_at
from ainet_semantics.ir.source import Place


class Findings:
    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self._is_unreadable = False

    def unreadable(self, place: Place, code: str, message: str, fix: str) -> None:
        """An error of spelling or of syntax, as opposed to a failed check."""
        self._is_unreadable = True
        self.error([place], code, message, fix)

    def error(self, places: Sequence[Place], code: str, message: str, fix: str) -> None:
        self.errors.append(diagnose_at(places, code, message, fix))
        if len(self.errors) == MAX_DIAGNOSTICS:
            raise self.refusal()

    def warn(self, place: Place, code: str, message: str, fix: str) -> None:
        if len(self.warnings) < MAX_DIAGNOSTICS:
            found = diagnose_at([place], code, message, fix)
            self.warnings.append(structs.replace(found, severity="warning"))

    def refusal(self) -> InputError:
        return (InputError if self._is_unreadable else CheckError)(*in_order(self.errors))


def in_order(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(diagnostics, key=lambda each: (each.line, each.column)))
