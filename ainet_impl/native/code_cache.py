"""Compiled code, kept for each user. The cache is only ever a short cut: any trouble with it is a miss."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ainet_semantics.files.cache import folder

MOST_ENTRIES = 500
_DIGEST_SIZE = hashlib.sha256().digest_size
_in_use = ContextVar("in_use", default=True)


@contextmanager
def bypassed() -> Iterator[None]:
    """For code that will never be wanted again, and would push out code that will."""
    token = _in_use.set(False)
    try:
        yield
    finally:
        _in_use.reset(token)


def load(key: str) -> bytes | None:
    if not _in_use.get():
        return None
    path = _path(key)
    try:
        with path.open("rb") as file:
            owner = os.fstat(file.fileno()).st_uid
            entry = file.read()
    except OSError:
        return None
    # This is code to run, so it must be whole, made for this key, and not planted by another user.
    ours = not hasattr(os, "getuid") or owner == os.getuid()
    code = entry[_DIGEST_SIZE:]
    return code if ours and entry[:_DIGEST_SIZE] == _seal(path, code) else None


def store(key: str, code: bytes) -> None:
    if not _in_use.get():
        return
    path = _path(key)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent, suffix=".ainet-draft")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(_seal(path, code) + code)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
        _prune(path.parent)


def _path(key: str) -> Path:
    return folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.ainet-code"


def _seal(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _prune(cache: Path) -> None:
    entries = list(cache.glob("*.ainet-code"))
    if len(entries) > MOST_ENTRIES:
        for entry in sorted(entries, key=os.path.getmtime)[: len(entries) // 2]:
            entry.unlink()
