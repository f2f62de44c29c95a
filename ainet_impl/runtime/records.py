"""What a journal holds. Times are seconds since 1970."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct, field

from ainet_semantics.ir.log import Entry, Log

JOURNAL_VERSION = 1


class _Record(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Header(_Record):
    run: str  # random, so that no other run has the same idempotency keys
    program: str  # its fingerprint
    net: str  # as net.json
    inputs: dict[str, Any]
    task: str
    tenant: str
    source: str | None = None
    config: str | None = None


class Intent(_Record):
    """A call is about to be made; once more, if `retries` is not 0."""

    job: str
    op: str
    input: Any
    key: str
    at: Any
    retries: int = 0
    human: bool = False


class Answer(_Record):
    """One that the net has not yet been given. A cost of None is all that was reserved."""

    job: str
    end: Literal["ok", "error", "again"]
    value: Any = None
    performed: bool = True
    usd: Any = None
    tokens: Any = None
    latency: Any = 0
    retries: int = 0  # those of the intent that it answers


class Batch(_Record):
    """One write. It is stored whole or not at all."""

    at: Any = 0
    interactions: int = 0
    entries: list[Entry] = field(default_factory=list)
    intents: list[Intent] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    doubts: list[tuple[str, int]] = field(default_factory=list)  # a job, and its retries
    deadlines: dict[str, Any] = field(default_factory=dict)  # by scope
    status: str = "incomplete"


class History(Struct):
    header: Header
    batches: list[Batch]

    @property
    def log(self) -> Log:
        last = self.batches[-1] if self.batches else Batch()
        entries = tuple(entry for batch in self.batches for entry in batch.entries)
        return Log(self.header.program, last.status, last.interactions, entries)

    @property
    def intents(self) -> dict[str, Intent]:
        """The latest for each job."""
        return {intent.job: intent for batch in self.batches for intent in batch.intents}
