"""The log of a run: the answers of its calls and its decisions. Together they fix the result."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from msgspec import Struct

LOG_VERSION = 1


class Call(Struct, frozen=True, tag="call", tag_field="kind", forbid_unknown_fields=True):
    """How a call ended. `value` is its result or the reason of its error, and null if it was cancelled."""

    job: str
    op: str
    input: Any
    end: Literal["ok", "error", "cancelled"]
    value: Any


class Choice(Struct, frozen=True, tag="choice", tag_field="kind", forbid_unknown_fields=True):
    """Which input, counted from 0, won at the Select or Amb of this causal name."""

    cell: str
    winner: int


Entry: TypeAlias = Call | Choice


class Log(Struct, frozen=True, forbid_unknown_fields=True):
    program: str  # the program's fingerprint
    status: str
    interactions: int
    entries: tuple[Entry, ...]

    def __repr__(self) -> str:
        return f"<Log of {len(self.entries)} entries>"


class ReplayError(Exception):
    """The log is not a run of this program."""
