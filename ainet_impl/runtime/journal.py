"""The durable log of a real run: batches in SQLite, each chained to the one before by a hash.

It is a folder, so that a move or a copy takes the WAL along. Without that, finished calls would be made
again.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import InputError, file_error
from ainet_semantics.files.log_file import with_values
from ainet_semantics.ir.source import Source

from ..machine.snapshots import Snapshot, engine_digest
from .records import JOURNAL_VERSION, Answer, Batch, Checkpoint, Header, History
from .store import MOVED_VARIABLE, Store, sync_folder
from .tally import Tally

if TYPE_CHECKING:
    from .sealing import Seal

T = TypeVar("T")

DATABASE, _LOCK = "journal.db", "lock"
KEY_VARIABLE = "AINET_LOG_KEY"

_APPLICATION = int.from_bytes(b"AINJ")
_TABLES = f"""
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {JOURNAL_VERSION};
    CREATE TABLE writes (number INTEGER PRIMARY KEY, body BLOB NOT NULL, chain BLOB NOT NULL);
    CREATE TABLE answers (job TEXT, retries INTEGER, body BLOB NOT NULL, PRIMARY KEY (job, retries));
    CREATE TABLE checkpoint (engine TEXT PRIMARY KEY, number INTEGER, body BLOB, chain BLOB);
    CREATE TABLE sealing (salt BLOB NOT NULL);
"""
_RESTORE = "restore the whole folder of the log"


class Journal:
    """Any number of processes may read it and add people's answers. One at a time holds it, and writes."""

    def __init__(self, path: str, *, is_new: bool = False) -> None:
        self.path = path
        self._chain, self._writes = b"", 0
        self._open = ExitStack()
        self._seal: Seal | None = None
        self._store: Store | None = None
        with self._explaining("open"):
            if not Path(path, DATABASE).exists():
                raise file_error(
                    path,
                    "E-LOG-01",
                    "this is not the log of a real run",
                    "give the folder that `ain run` named",
                )
            self._database = self._connect(DATABASE)
            if not is_new:
                self._check_format()

    def __enter__(self) -> Journal:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def hold(self) -> None:
        """Until it is closed. The system lets go of the lock when the process dies."""
        with self._explaining("lock"):
            Path(self.path, _LOCK).touch(0o600)
            lock = self._connect(_LOCK, timeout=0)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise file_error(
                    self.path, "E-LOG-03", "another process is running this log", "wait for it, or stop it"
                ) from None

    def begin(self, header: Header) -> None:
        with self._explaining("write"):
            self._database.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_TABLES}")
            if os.environ.get(KEY_VARIABLE):
                self._database.execute("INSERT INTO sealing VALUES (?)", [os.urandom(16)])
                self._unlock()
            self._store = Store(header.store, header.store_above, self._seal) if header.store else None
            self.append(header)
            self._database.execute("COMMIT")

    def take_over(self) -> History:
        """Hold it and read it, to go on with its run."""
        self.hold()
        history = self.read()
        if self._store:
            self._store.require_writable()
        return history

    def append(self, record: Header | Batch) -> None:
        """It is on the disk when this returns."""
        body = self._encode(record)
        chain = sha256(self._chain + body).digest()
        try:
            self._database.execute("INSERT INTO writes VALUES (?, ?, ?)", (self._writes, body, chain))
        except sqlite3.Error:
            with self._explaining("write"):  # entering it costs too much to do for each write
                raise
        self._chain, self._writes = chain, self._writes + 1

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
        bodies: list[bytes] = []
        with self._explaining("read"):
            self._unlock()
            self._chain = b""
            for body, chain in self._database.execute(
                "SELECT CAST(body AS BLOB), chain FROM writes ORDER BY number"
            ):
                self._chain = sha256(self._chain + body).digest()
                if chain != self._chain:
                    message = f"the log is damaged: write {len(bodies):,} does not match its checksum"
                    raise file_error(self.path, "E-LOG-02", message, _RESTORE)
                bodies.append(body)
        if not bodies:
            raise file_error(self.path, "E-LOG-02", "the log is damaged: it has no header", _RESTORE)
        self._writes, self._store = len(bodies), None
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

    def _check_format(self) -> None:
        application, version = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if (application, version) != (_APPLICATION, JOURNAL_VERSION):
            self._open.close()
        if application != _APPLICATION:
            raise file_error(
                self.path,
                "E-LOG-01",
                "this is not the log of a real run",
                "if its run died this early, it made no call: start it anew",
            )
        if version != JOURNAL_VERSION:
            raise file_error(
                self.path,
                "E-VERSION-01",
                f"this release does not know version {version} of the log",
                "upgrade Ainet",
            )

    def _connect(self, name: str, timeout: float = 30) -> sqlite3.Connection:
        uri = f"{Path(self.path, name).absolute().as_uri()}?mode=rw"
        database = self._open.enter_context(
            closing(sqlite3.connect(uri, timeout, isolation_level=None, uri=True))
        )
        if timeout:
            # In WAL mode only FULL syncs each commit; and on macOS only with `fullfsync`.
            database.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            # A short WAL is soon written over, and that syncs faster than growing a file.
            database.execute("PRAGMA wal_autocheckpoint = 100")
        return database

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

    def _unlock(self) -> None:
        if not self._seal and (
            row := self._database.execute("SELECT CAST(salt AS BLOB) FROM sealing").fetchone()
        ):
            from .sealing import Seal

            self._seal = Seal(os.environ.get(KEY_VARIABLE, ""), row[0])

    def _encode(self, record: Header | Batch | Answer | Checkpoint) -> bytes:
        body = json_text.encode(self._store.by_reference(record) if self._store else record)
        return self._seal.close(body) if self._seal else body

    def _decode(self, stored: bytes, kind: type[T]) -> T:
        if (body := self._seal.open(stored) if self._seal else stored) is None:
            raise file_error(
                self.path,
                "E-LOG-05",
                f"the log is encrypted, and {KEY_VARIABLE} does not hold its key",
                "set it as it was when the run began",
            )
        try:
            record = msgspec.convert(
                json_text.parse(Source(self.path, body.decode())), kind, builtin_types=(Decimal,)
            )
        except (msgspec.ValidationError, UnicodeDecodeError) as error:
            raise file_error(self.path, "E-LOG-02", f"the log is damaged: {error}", _RESTORE) from None
        return self._store.in_full(record) if self._store else record

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._open.close()
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise file_error(self.path, "E-LOG-02", f"the log is damaged: {error}", _RESTORE) from None
            fix = (
                "make room on the disk, and go on with `ain resume`"
                if verb == "write" and code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
                else "check the path and its permissions"
            )
            raise file_error(self.path, "E-FILE-01", f"cannot {verb} the log: {error}", fix) from None


def create(path: str) -> Journal:
    """Private to its owner. SQLite gives its side files the same permissions."""
    try:
        os.mkdir(path, 0o700)
        Path(path, DATABASE).touch(0o600)
        with suppress(PermissionError):  # a folder may take files and yet not be readable
            sync_folder(Path(path).absolute().parent)
    except OSError as error:
        fix = (
            "go on with it by `ain resume`, or choose another path"
            if isinstance(error, FileExistsError)
            else "check the path and its permissions"
        )
        raise file_error(path, "E-FILE-01", f"cannot make the log: {error.strerror}", fix) from None
    return Journal(path, is_new=True)
