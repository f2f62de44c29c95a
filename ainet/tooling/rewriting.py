"""A file's text, and putting other text in its place with nothing else changed."""

from __future__ import annotations

import codecs
import errno
import json
import os
import shutil
import tempfile
from contextlib import suppress
from typing import NamedTuple

from ainet_semantics.files.diagnostics import file_error

# With these codecs a byte order mark stays in the text, and so is written back as it came.
_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(name: str, data: bytes) -> Decoded:
    marked = (encoding for mark, encoding in _MARKED.items() if data.startswith(mark))
    encoding = next(marked, json.detect_encoding(data))
    try:
        return Decoded(data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding).count("\n") + 1
        message = f"line {line} is not valid {encoding.upper()}: byte 0x{error.object[error.start]:02x}"
        raise file_error(name, "E-FILE-02", message, "save it as UTF-8") from None


def rewrite(path: str, data: bytes) -> None:
    """All at once, through any symbolic link, and with the same permissions."""
    target = os.path.realpath(path)
    try:
        if not os.access(target, os.W_OK):  # renaming would get round that
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with tempfile.TemporaryDirectory(prefix=".ain-", dir=os.path.dirname(target)) as folder:
            with open(draft := os.path.join(folder, "draft"), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if hasattr(os, "chown"):
                with suppress(PermissionError):  # only root may give a file away
                    os.chown(draft, os.stat(target).st_uid, os.stat(target).st_gid)
            shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise file_error(path, "E-FILE-01", message, "check its permissions, and its folder's") from None
