"""The log of a run: the answers of its calls and its decisions. Together they fix the result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from .costs import Cost

LOG_VERSION = 1


class _Entry(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Call(_Entry, frozen=True, tag="call"):
    """How a call ended. `value` is its result or the reason of its error, and null if it was cancelled."""

    job: str
    op: str
    input: Any
    end: Literal["ok", "error", "cancelled"]
    value: Any
    performed: bool = False  # although its answer never came
    usd: Any = 0
    tokens: Any = 0
    latency: Any = 0

    @property
    def cost(self) -> Cost:
        return Cost(self.usd, self.tokens, self.latency)


class Choice(_Entry, frozen=True, tag="choice"):
    """Which input, counted from 0, won at the Select or Amb of this causal name."""

    cell: str
    winner: int


class Admission(_Entry, frozen=True, tag="admission"):
    """What became of a request in a scope."""

    job: str
    verdict: Literal["started", "denied", "cancelled"]


class Cancellation(_Entry, frozen=True, tag="cancellation"):
    scope: str


Entry: TypeAlias = Call | Choice | Admission | Cancellation


def in_scopes(entries: Sequence[Entry]) -> list[Entry]:
    """The entries whose order a replay must keep, since they share budgets and cancellations."""
    admitted = {entry.job for entry in entries if isinstance(entry, Admission)}
    return [
        entry
        for entry in entries
        if isinstance(entry, Admission | Cancellation) or (isinstance(entry, Call) and entry.job in admitted)
    ]


class Log(Struct, frozen=True, forbid_unknown_fields=True):
    program: str  # the program's fingerprint
    status: str
    interactions: int
    entries: tuple[Entry, ...]

    def __repr__(self) -> str:
        return f"<Log of {len(self.entries)} entries>"


class ReplayError(Exception):
    """The log is not a run of this program."""
