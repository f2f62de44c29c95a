"""Large values, kept outside a journal's database in files that are named by their content."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import structs

from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import InputError, file_error
from ainet_semantics.ir.log import Call
from ainet_semantics.ir.source import Source

from ..machine import snapshots
from .records import Answer, Batch, Checkpoint, Header, Intent

if TYPE_CHECKING:
    from .sealing import Seal

T = TypeVar("T")

STORE_ABOVE = 4096  # bytes of JSON
MOVED_VARIABLE = "AINET_STORE_DIR"

_MARK = "$stored"
_NAME = re.compile(r"[0-9a-f]{64}")
_VALUES: dict[Any, tuple[str, ...]] = {Call: ("input", "value"), Intent: ("input",), Answer: ("value",)}


class Store:
    def __init__(self, folder: str, above: int, seal: Seal | None, moved_to: str | None = None) -> None:
        self._folder, self._recorded = Path(moved_to or folder), Path(folder)
        self._above, self._seal = above, seal
        self._synced: set[str] = set()

    def require_writable(self) -> None:
        try:
            _try_writing(self._folder)
        except OSError as error:
            raise self._unwritable(error) from None

    def by_reference(self, record: T) -> T:
        """What it refers to is on the disk when this returns."""
        known = len(self._synced)
        try:
            record = _with_values(record, self._put)
            if len(self._synced) > known:
                sync_folder(self._folder)
        except OSError as error:
            self._synced.clear()
            raise self._unwritable(error) from None
        return record

    def in_full(self, record: T) -> T:
        return cast("T", _with_values(record, self._get))

    def _put(self, value: Any) -> Any:
        """A value that looks like a reference is stored too, so that it is never taken for one."""
        text = json_text.encode(value)
        if value is None or (len(text) <= self._above and not _is_reference(value)):
            return value
        if (name := self._name(text)) not in self._synced:
            handle, draft = tempfile.mkstemp(dir=self._folder, prefix=".")  # which only its owner can read
            try:
                with open(handle, "wb") as file:
                    file.write(self._seal.close(text) if self._seal else text)
                    file.flush()
                    _sync(handle)
                os.replace(draft, self._folder / name)
            except OSError:
                os.unlink(draft)
                raise
            self._synced.add(name)
        return {_MARK: name}

    def _get(self, value: Any) -> Any:
        if not _is_reference(value):
            return value
        if not _NAME.fullmatch(name := str(value[_MARK])):
            raise _lost(self._folder, "has a name that is no hash")
        path = self._folder / name
        if not os.path.exists(path) and os.path.exists(self._recorded / name):
            path = self._recorded / name  # it is another log's store that has moved
        try:
            stored = path.read_bytes()
        except OSError as error:
            raise _lost(path, f"cannot be read: {error.strerror}") from None
        text = self._seal.open(stored) if self._seal else stored
        if text is None or self._name(text) != name:
            raise _lost(path, "has been altered")
        return json_text.parse(Source(str(path), text.decode()))

    def _name(self, text: bytes) -> str:
        return self._seal.digest(text) if self._seal else sha256(text).hexdigest()

    def _unwritable(self, error: OSError) -> InputError:
        fix = (
            f"if the folder has moved, name that in {MOVED_VARIABLE}"
            if isinstance(error, FileNotFoundError)
            else "make room there, or check its permissions"
        )
        message = f"cannot write the log's store: {error.strerror}"
        return file_error(str(self._folder), "E-FILE-01", message, f"{fix}; and go on with `ain resume`")


def make_folder(folder: str) -> None:
    try:
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        _try_writing(Path(folder))
        sync_folder(Path(folder).parent)
    except OSError as error:
        message = f"cannot make the log's store: {error.strerror}"
        raise file_error(folder, "E-FILE-01", message, "check the path and its permissions") from None


def _try_writing(folder: Path) -> None:
    """It is better to fail now than after a call, whose answer would be lost."""
    tempfile.TemporaryFile(dir=folder).close()


def sync_folder(folder: Path) -> None:
    """So that the names in it outlive a loss of power. Windows cannot, and need not."""
    if os.name != "nt":
        handle = os.open(folder, os.O_RDONLY)
        try:
            _sync(handle)
        finally:
            os.close(handle)


def _sync(handle: int) -> None:
    """On macOS a plain sync stops at the drive's cache."""
    os.fsync(handle)
    with suppress(ImportError, OSError):
        import fcntl

        if full := getattr(fcntl, "F_FULLFSYNC", None):
            fcntl.fcntl(handle, full)


def _is_reference(value: Any) -> bool:
    return isinstance(value, Mapping) and _MARK in value


def _lost(path: Path, how: str) -> InputError:
    fix = f"restore this file; if its folder has moved, name that in {MOVED_VARIABLE}"
    return file_error(str(path), "E-LOG-06", f"a value that the log refers to {how}", fix)


def _with_values(record: Any, change: Callable[[Any], Any]) -> Any:
    parts: dict[str, Any]
    match record:
        case Header():
            parts = {"inputs": {op: change(value) for op, value in record.inputs.items()}}
        case Checkpoint():
            parts = {
                "snapshot": snapshots.with_values(record.snapshot, change),
                "still_open": _with_values(record.still_open, change),
            }
        case Batch():
            lists = ("entries", "intents", "answers")
            parts = {name: [_with_values(each, change) for each in getattr(record, name)] for name in lists}
        case _:
            parts = {name: change(getattr(record, name)) for name in _VALUES.get(type(record), ())}
    return structs.replace(record, **parts)
