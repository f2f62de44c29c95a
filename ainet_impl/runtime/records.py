"""What a journal holds. Times are seconds since 1970."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, field, structs

from ainet_semantics.ir.costs import FREE, Cost
from ainet_semantics.ir.log import Call, Entry, Log
from ainet_semantics.ir.values import from_json

from ..machine.snapshots import Snapshot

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
    store: str | None = None  # the folder for values of more than so many bytes
    store_above: int = 0
    cluster: str | None = None  # without credentials
    place: str | None = None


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
    at: Any = 0  # when a person gave it


def with_value(answer: Answer) -> Answer:
    """For one that has been read as JSON."""
    return structs.replace(answer, value=from_json(answer.value))


def bill(intent: Intent | None, answer: Answer | None, price: Cost) -> tuple[bool, Cost]:
    """Whether a call may have been performed, and what it costs. What is not known costs all its price."""
    if answer is None:
        return (True, Cost(*price[:2])) if intent and not intent.human else (False, FREE)
    unless_stated = price if answer.performed else FREE
    usd = unless_stated.usd if answer.usd is None else answer.usd
    tokens = unless_stated.tokens if answer.tokens is None else answer.tokens
    if intent and intent.retries:  # nothing is known of the attempt before
        return True, Cost(max(usd, price.usd), max(tokens, price.tokens), answer.latency)
    return answer.performed, Cost(usd, tokens, answer.latency)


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


class Checkpoint(_Record):
    """It stands for the first so many batches. Without it, they are replayed."""

    batches: int
    snapshot: Snapshot
    still_open: Batch  # their deadlines, and what they say of the calls that had not ended
    cost: list[Any]
    entries: int
    overruns: list[str]
    resent: dict[str, list[Any]]


class History:
    """Batches are decoded when they are asked for."""

    def __init__(
        self,
        header: Header,
        count: int = 0,
        batch: Callable[[int], Batch] = [].__getitem__,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.header, self.count, self.checkpoint = header, count, checkpoint
        self.batch = batch

    @cached_property
    def batches(self) -> list[Batch]:
        return list(map(self.batch, range(self.count)))

    @cached_property
    def recent(self) -> list[Batch]:
        """All that it takes to go on."""
        if not self.checkpoint:
            return self.batches
        return [self.checkpoint.still_open, *map(self.batch, range(self.checkpoint.batches, self.count))]

    @property
    def log(self) -> Log:
        return self.log_of(self.batches)

    def log_of(self, batches: Sequence[Batch]) -> Log:
        last = batches[-1] if batches else Batch()
        entries = tuple(entry for batch in batches for entry in batch.entries)
        return Log(self.header.program, last.status, last.interactions, entries)


def latest_intents(batches: Sequence[Batch]) -> dict[str, Intent]:
    return {intent.job: intent for batch in batches for intent in batch.intents}


def settled_jobs(batches: Sequence[Batch]) -> set[str]:
    """Those that have ended, or have an answer."""
    ended = {entry.job for batch in batches for entry in batch.entries if isinstance(entry, Call)}
    return ended | {each.job for batch in batches for each in batch.answers}


class Entries(Sequence[Entry]):
    """Those of a whole run. The ones before its checkpoint are decoded only if they are looked at."""

    def __init__(self, history: History, recent: Sequence[Entry]) -> None:
        self._history, self._recent = history, recent
        self._earlier = history.checkpoint.entries if history.checkpoint else 0

    @cached_property
    def _all(self) -> tuple[Entry, ...]:
        return (*self._history.log.entries[: self._earlier], *self._recent)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __len__(self) -> int:
        return self._earlier + len(self._recent)
