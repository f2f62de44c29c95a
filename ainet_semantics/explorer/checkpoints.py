"""The searches of an expedition in a file, so that another process can go on with them."""

from __future__ import annotations

import hashlib
import os
import time

import msgspec
from msgspec import Struct

from ..files import disk, json_text
from ..files.diagnostics import file_error
from .expedition import Expedition

VERSION = 1
_MAGIC = b"ainet-checkpoint"
_LEAST_INTERVAL = 60  # seconds
_OTHER_PATH = "delete it, or choose another path"


class _Body(Struct):
    subject: str
    given_up: list[str]
    searches: dict[str, msgspec.Raw]


class Checkpoint:
    """A line with the magic word, the version and a checksum; and then JSON."""

    def __init__(self, path: disk.FilePath, expedition: Expedition) -> None:
        self._path, self._expedition = os.fspath(path), expedition
        self._due = time.monotonic() + _LEAST_INTERVAL
        start = expedition.start
        subject = json_text.encode(
            [start.world.program.document, list(start.faults_left), list(start.world.safeguards)]
        )
        self._subject = hashlib.sha256(subject).hexdigest()

    def load(self) -> None:
        """If there is one; and otherwise begin it, so that a path that will not do is known at once."""
        if not os.path.exists(self._path):
            self.save()
            return
        head, _, body = disk.read_bytes(self._path).partition(b"\n")
        magic, version, checksum = (*head.split(), b"", b"", b"")[:3]
        if magic != _MAGIC:
            raise file_error(
                self._path, "E-CHECKPOINT-01", "this is not the checkpoint of a search", "choose another path"
            )
        if version != b"%d" % VERSION:
            raise file_error(
                self._path,
                "E-VERSION-01",
                "this release does not know the version of this checkpoint",
                "upgrade Ainet",
            )
        if checksum != hashlib.sha256(body).hexdigest().encode():
            raise file_error(
                self._path,
                "E-CHECKPOINT-01",
                "the checkpoint is damaged: it does not match its checksum",
                _OTHER_PATH,
            )
        found = msgspec.json.decode(body, type=_Body)
        if found.subject != self._subject:
            message = "this checkpoint is of another program, or of other faults or safeguards"
            raise file_error(self._path, "E-CHECKPOINT-01", message, _OTHER_PATH)
        self._expedition.given_up, self._expedition.stored = set(found.given_up), found.searches

    def save_if_due(self) -> None:
        """Seldom enough to take a tenth of the time at most."""
        if (began := time.monotonic()) >= self._due:
            self.save()
            self._due = time.monotonic() + max(_LEAST_INTERVAL, 10 * (time.monotonic() - began))

    def save(self) -> None:
        expedition = self._expedition
        searches = expedition.stored | {name: each.stored() for name, each in expedition.under_way.items()}
        body = msgspec.json.encode(_Body(self._subject, sorted(expedition.given_up), searches))
        disk.replace(
            self._path, b"%s %d %s\n" % (_MAGIC, VERSION, hashlib.sha256(body).hexdigest().encode()), body
        )
