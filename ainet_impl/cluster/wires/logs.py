"""A member's log: the packets of each of its turns. They are on the disk before anything that follows."""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import msgspec

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import file_error

from ...runtime.chain import DATABASE, Chain, make_folder
from ...runtime.store import sync_folder
from .messages import Packet

_PAGE_TURNS, _PAGE_BYTES = 1_000, 2**19


class Turn(msgspec.Struct, omit_defaults=True):
    packets: list[Packet] = []
    sent_before: int = 0  # a checksum of all that the member had sent, for a replay to compare
    leaves: int | None = None  # the last turn on a node: how often the member had moved until then


class Fenced(Exception):
    """Another process has become this node."""


class MemberLog(Chain):
    APPLICATION, VERSION = int.from_bytes(b"AINM"), 1
    _SALT = os.urandom(16)  # one for all, as deriving a key for each log would hold up the node

    def __init__(self, path: Path, marker: Path, *, is_new: bool = False) -> None:
        super().__init__(str(path), is_new=is_new)
        self._marker = marker
        if is_new:
            with self._beginning(salt=self._SALT):
                pass
        for _ in self._checked_bodies():
            pass

    def __len__(self) -> int:
        return self._writes

    def append(self, turn: Turn) -> None:
        self._write(self._sealed(msgspec.json.encode(turn)))
        self._check_fence()

    def extend(self, turns: Sequence[Turn]) -> None:
        with self._explaining("write"):
            self._database.execute("BEGIN")
            for turn in turns:
                self._write(self._sealed(msgspec.json.encode(turn)))
            self._database.execute("COMMIT")
        self._check_fence()

    def page(self, start: int) -> list[Turn]:
        """Some turns from there on; none only at the end."""
        turns, size = [], 0
        query = "SELECT CAST(body AS BLOB) FROM writes WHERE number >= ? ORDER BY number LIMIT ?"
        with self._explaining("read"), closing(self._database.execute(query, (start, _PAGE_TURNS))) as rows:
            for [body] in rows:
                turns.append(msgspec.json.decode(self._opened(body), type=Turn))
                if (size := size + len(body)) > _PAGE_BYTES:
                    break
        self._check_fence()
        return turns

    def turns(self) -> Iterator[Turn]:
        start = 0
        while page := self.page(start):
            start += len(page)
            yield from page

    def copy_to(self, path: Path) -> None:
        with self._explaining("copy"), closing(sqlite3.connect(path / DATABASE)) as copy:
            self._database.backup(copy)

    def close(self) -> None:
        self._open.close()

    def _check_fence(self) -> None:
        if not self._marker.exists():
            raise Fenced


class Logs:
    """A node's folder, which a successor may take over while its owner is only paused.

    The successor removes the owner's marker, and then copies each log. The owner looks for its marker after
    each write. So a write is either in the copy, or nothing ever follows from it.
    """

    identity: str  # of the folder, once it is taken over

    def __init__(self, folder: Path, node: str) -> None:
        self._folder, self._markers, self._token = folder, folder / "owners", 0
        self._prefix = f"folder.{sha256(node.encode()).hexdigest()[:16]}."
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        disk.make_folder(self._markers)
        if not all(each.startswith(self._prefix) for each in self._identities()):
            message = "this folder holds the logs of a node of another name"
            raise file_error(str(folder), "E-FILE-01", message, "give each node its own --logs")

    def latest_token(self) -> int:
        return max(_numbers_in(self._markers), default=0)

    def take_over(self, token: int) -> None:
        self._token = token
        self._marker.touch()
        if self.latest_token() > token:
            raise Fenced
        for earlier in _numbers_in(self._markers) - {token}:
            (self._markers / str(earlier)).unlink(missing_ok=True)
        if not self._identities():
            (self._markers / f"{self._prefix}{os.urandom(12).hex()}").touch()
        self.identity = min(self._identities())
        sync_folder(self._markers)

    def open(self, run: str, name: str, *, may_be_new: bool) -> MemberLog | None:
        """None if it is lost."""
        folder = self._folder / run / name
        tokens = _numbers_in(folder)
        if not (tokens or may_be_new):
            return None
        if self._token not in tokens:
            disk.make_folder(folder)
            draft = folder / f"{self._token}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            make_folder(str(draft))
            with MemberLog(
                folder / str(max(tokens)) if tokens else draft, self._marker, is_new=not tokens
            ) as log:
                if tokens:
                    log.copy_to(draft)
            draft.rename(folder / str(self._token))
            for each in (folder, folder.parent, self._folder):
                sync_folder(each)
            for earlier in (token for token in tokens if token < self._token):
                shutil.rmtree(folder / str(earlier), ignore_errors=True)
        return MemberLog(folder / str(self._token), self._marker)

    def names(self, run: str) -> list[str]:
        return sorted(path.name for path in self._folder.glob(f"{run}/*"))

    def remove(self, run: str, name: str) -> None:
        if self._marker.exists():
            shutil.rmtree(self._folder / run / name, ignore_errors=True)
            if not self.names(run):
                shutil.rmtree(self._folder / run, ignore_errors=True)

    def _identities(self) -> list[str]:
        return [path.name for path in self._markers.glob("folder.*")]

    @property
    def _marker(self) -> Path:
        return self._markers / str(self._token)


def _numbers_in(folder: Path) -> set[int]:
    return {int(path.name) for path in folder.glob("*") if path.name.isdecimal()}
