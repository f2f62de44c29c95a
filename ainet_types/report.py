"""The result of checking a program."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

from ainet_semantics.explorer.traces import Trace
from ainet_semantics.files.diagnostics import Diagnostic
from ainet_semantics.ir.display import Displayed

Proof: TypeAlias = Literal["partitions", "priorities", "search"]


class Report(Struct, Displayed, frozen=True, kw_only=True):
    diagnostics: tuple[Diagnostic, ...]  # errors first
    deadlock: Literal["proved", "found", "unknown"]  # `proved`: there is none
    proof: Proof | None = None
    counterexample: Trace | None = None  # a run into the deadlock, or else into a stuck pair
    effects: tuple[str, ...] = ()  # those that the program asks for
    effects_by_package: dict[str, tuple[str, ...]] = {}
    queries: tuple[tuple[str, str], ...] = ()  # each question to z3: its topic and its SMT-LIB script

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(each for each in self.diagnostics if each.severity == "error")

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(each for each in self.diagnostics if each.severity == "warning")
