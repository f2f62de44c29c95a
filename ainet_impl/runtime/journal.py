"""The durable log of a real run: its batches, the answers of people, and a checkpoint."""

from __future__ import annotations

import os
from contextlib import suppress
from decimal import Decimal
from hashlib import sha256
from typing import TypeVar

import msgspec

from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import InputError
from ainet_semantics.files.log_file import with_values
from ainet_semantics.ir.source import Source

from ..machine.snapshots import Snapshot, engine_digest
from .chain import Chain, make_folder
from .records import JOURNAL_VERSION, Answer, Batch, Checkpoint, Header, History
from .store import MOVED_VARIABLE, Store
from .tally import Tally

T = TypeVar("T")

_TABLES = """
    CREATE TABLE answers (job TEXT, retries INTEGER, body BLOB NOT NULL, PRIMARY KEY (job, retries));
    CREATE TABLE checkpoint (engine TEXT PRIMARY KEY, number INTEGER, body BLOB, chain BLOB);
"""


class Journal(Chain):
    """Any number of processes may read it and add people's answers. One at a time holds it, and writes."""

    APPLICATION, VERSION = int.from_bytes(b"AINJ"), JOURNAL_VERSION
    _store: Store | None = None

    def begin(self, header: Header) -> None:
        with self._beginning(_TABLES):
            self._store = Store(header.store, header.store_above, self._seal) if header.store else None
            self.append(header)

    def take_over(self) -> History:
        """Hold it and read it, to go on with its run."""
        self.hold()
        history = self.read()
        if self._store:
            self._store.require_writable()
        return history

    def append(self, record: Header | Batch) -> None:
        """It is on the disk when this returns."""
        self._write(self._encode(record))

    def keep(self, snapshot: Snapshot, still_open: Batch, tally: Tally) -> None:
        """A checkpoint after the last batch, in place of the one before."""
        body = self._encode(
            Checkpoint(
                self._writes - 1,
                snapshot,
                still_open,
                list(tally.cost()),
                tally.entries,
                list(tally.overruns),
                {op: list(cost) for op, cost in tally.resent.items()},
            )
        )
        row = engine_digest(), self._writes - 1, body, sha256(self._chain + body).digest()
        with self._explaining("write"):
            self._database.execute("INSERT OR REPLACE INTO checkpoint VALUES (?, ?, ?, ?)", row)

    def read(self) -> History:
        if not (bodies := list(self._checked_bodies())):
            raise self._damage("it has no header")
        self._store = None
        header = self._decode(bodies[0], Header)
        if header.store:
            self._store = Store(header.store, header.store_above, self._seal, os.environ.get(MOVED_VARIABLE))
            header = self._store.in_full(header)

        def batch(index: int) -> Batch:
            decoded = self._decode(bodies[index + 1], Batch)
            decoded.entries = list(map(with_values, decoded.entries))
            return decoded

        return History(header, len(bodies) - 1, batch, self._checkpoint(len(bodies)))

    def answers(self) -> list[Answer]:
        """Those that people have given."""
        with self._explaining("read"):
            return [
                self._decode(body, Answer) for [body] in self._database.execute("SELECT body FROM answers")
            ]

    def add_answer(self, answer: Answer) -> bool:
        """False if another came first."""
        row = answer.job, answer.retries, self._encode(answer)
        with self._explaining("write"):
            return self._database.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", row).rowcount == 1

    def _checkpoint(self, writes: int) -> Checkpoint | None:
        """It only saves time. So one that is damaged, or another engine's, is passed over."""
        query = """
            SELECT CAST(kept.body AS BLOB), kept.chain, writes.chain FROM checkpoint AS kept
            JOIN writes USING (number)
            WHERE engine = ? AND number < ?"""
        with self._explaining("read"):
            found = self._database.execute(query, (engine_digest(), writes)).fetchall()
        for body, checksum, chain in found:
            if sha256(chain + body).digest() == checksum:
                with suppress(InputError):  # a value in it may be nested too deeply to be read
                    return self._decode(body, Checkpoint)
        return None

    def _encode(self, record: Header | Batch | Answer | Checkpoint) -> bytes:
        return self._sealed(json_text.encode(self._store.by_reference(record) if self._store else record))

    def _decode(self, stored: bytes, kind: type[T]) -> T:
        body = self._opened(stored)
        try:
            record = msgspec.convert(
                json_text.parse(Source(self.path, body.decode())), kind, builtin_types=(Decimal,)
            )
        except (msgspec.ValidationError, UnicodeDecodeError) as error:
            raise self._damage(error) from None
        return self._store.in_full(record) if self._store else record


def create(path: str) -> Journal:
    make_folder(path)
    return Journal(path, is_new=True)
