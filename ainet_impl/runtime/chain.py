"""Writes in SQLite, each on the disk at once, and chained to the one before by a hash.

It is a folder, so that a move or a copy takes the WAL along. Without that, finished calls would be made
again.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from ainet_semantics.files.diagnostics import InputError, file_error

from .store import sync_folder

if TYPE_CHECKING:
    from .sealing import Seal

DATABASE, _LOCK = "journal.db", "lock"
KEY_VARIABLE = "AINET_LOG_KEY"

_TABLES = """
    CREATE TABLE writes (number INTEGER PRIMARY KEY, body BLOB NOT NULL, chain BLOB NOT NULL);
    CREATE TABLE sealing (salt BLOB NOT NULL);
"""
_RESTORE = "restore the whole folder of the log"


class Chain:
    APPLICATION: ClassVar[int]
    VERSION: ClassVar[int]

    def __init__(self, path: str, *, is_new: bool = False) -> None:
        self.path = path
        self._chain, self._writes = b"", 0
        self._open = ExitStack()
        self._seal: Seal | None = None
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

    def __enter__(self) -> Self:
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

    @contextmanager
    def _beginning(self, more_tables: str = "", salt: bytes = b"") -> Iterator[None]:
        """What is written within is stored along with the tables."""
        marks = f"PRAGMA application_id = {self.APPLICATION}; PRAGMA user_version = {self.VERSION};"
        with self._explaining("write"):
            self._database.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {marks} {_TABLES} {more_tables}")
            if os.environ.get(KEY_VARIABLE):
                self._database.execute("INSERT INTO sealing VALUES (?)", [salt or os.urandom(16)])
                self._unlock()
            yield
            self._database.execute("COMMIT")

    def _write(self, body: bytes) -> None:
        chain = sha256(self._chain + body).digest()
        try:
            self._database.execute("INSERT INTO writes VALUES (?, ?, ?)", (self._writes, body, chain))
        except sqlite3.Error:
            with self._explaining("write"):  # entering it costs too much to do for each write
                raise
        self._chain, self._writes = chain, self._writes + 1

    def _checked_bodies(self) -> Iterator[bytes]:
        """After the last, it is ready for the next write."""
        with self._explaining("read"):
            self._unlock()
            self._chain, self._writes = b"", 0
            for body, chain in self._database.execute(
                "SELECT CAST(body AS BLOB), chain FROM writes ORDER BY number"
            ):
                self._chain = sha256(self._chain + body).digest()
                if chain != self._chain:
                    raise self._damage(f"write {self._writes:,} does not match its checksum")
                self._writes += 1
                yield body

    def _sealed(self, body: bytes) -> bytes:
        return self._seal.close(body) if self._seal else body

    def _opened(self, stored: bytes) -> bytes:
        if (body := self._seal.open(stored) if self._seal else stored) is None:
            raise file_error(
                self.path,
                "E-LOG-05",
                f"the log is encrypted, and {KEY_VARIABLE} does not hold its key",
                "set it as it was when the run began",
            )
        return body

    def _damage(self, what: object) -> InputError:
        return file_error(self.path, "E-LOG-02", f"the log is damaged: {what}", _RESTORE)

    def _check_format(self) -> None:
        application, version = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if (application, version) != (self.APPLICATION, self.VERSION):
            self._open.close()
        if application != self.APPLICATION:
            raise file_error(
                self.path,
                "E-LOG-01",
                "this is not the log of a real run",
                "if its run died this early, it made no call: start it anew",
            )
        if version != self.VERSION:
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

    def _unlock(self) -> None:
        if not self._seal and (
            row := self._database.execute("SELECT CAST(salt AS BLOB) FROM sealing").fetchone()
        ):
            from .sealing import Seal

            self._seal = Seal(os.environ.get(KEY_VARIABLE, ""), row[0])

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._open.close()
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damage(error) from None
            fix = (
                "make room on the disk, and go on with `ain resume`"
                if verb == "write" and code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
                else "check the path and its permissions"
            )
            raise file_error(self.path, "E-FILE-01", f"cannot {verb} the log: {error}", fix) from None


def make_folder(path: str) -> None:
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
