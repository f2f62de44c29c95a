"""What a run ends with, whichever engine ran it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Literal, TypeAlias

from msgspec import Struct

from . import document, terms
from .costs import Cost, total
from .display import Displayed
from .log import Call, Entry

Status: TypeAlias = Literal["stuck", "deadlock", "starved", "waiting", "done"]
RunStatus: TypeAlias = Status | Literal["incomplete"]
FAULTS: Final = ("stuck", "deadlock", "starved", "violation")


class Ending(Struct, Displayed, frozen=True):
    """A final net. The data of its cells are values."""

    net: document.Net

    def terms(self, *, width: int | None = None) -> dict[str, str]:
        """What each free port holds, such as `Cons(1, Nil)`, cut short after `width` characters."""
        return terms.read_back(self.net, width)

    def cell(self, wire: str) -> document.Cell | None:
        """The cell whose principal port is on this free port or wire, if there is one."""
        return terms.cells_by_principal_wire(self.net).get(wire)


class Outcome(Ending, frozen=True):
    """A state in which nothing can fire."""

    status: Status


class Run(Ending, frozen=True):
    """The end of one schedule."""

    status: RunStatus
    interactions: int
    entries: Sequence[Entry]  # what its log holds: how each call ended, and each decision
    explanation: tuple[str, ...] = ()  # of a fault, or of the bound that was reached

    @property
    def cost(self) -> Cost:
        return total(entry.cost for entry in self.entries if isinstance(entry, Call))
