"""Files in and out, with the system's errors turned into diagnostics."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import TypeAlias

from ..ir.limits import MAX_FILE_BYTES
from ..ir.source import Source, Span
from .diagnostics import Diagnostic, InputError, diagnose, file_error

FilePath: TypeAlias = str | os.PathLike[str]


def read(path: FilePath) -> Source:
    name = os.fspath(path)
    data = read_bytes(path, MAX_FILE_BYTES + 1)
    check_size(name, len(data))
    try:
        return Source(name, data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        source = Source(name, error.object.decode(error.encoding, "replace"))
        offset = len(Source(name, error.object[: error.start].decode(error.encoding)).text)
        message = f"the file is not valid {error.encoding.upper()}: byte 0x{error.object[error.start]:02x}"
        spans = [Span(offset, offset + 1)]
        raise InputError(diagnose(source, spans, "E-FILE-02", message, "save it as UTF-8")) from None


def read_bytes(path: FilePath, most: int = -1) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise _system_error(os.fspath(path), "read", error) from None


def replace(path: str, *parts: bytes) -> None:
    """The old file stays until the new one is whole."""
    draft = f"{path}.{os.getpid()}.draft"
    try:
        with open(draft, "wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            os.remove(draft)
        raise _system_error(path, "write", error) from None


def write(path: FilePath, data: bytes) -> None:
    try:
        with open(path, "wb") as file:
            file.write(data)
    except OSError as error:
        raise _system_error(os.fspath(path), "write", error) from None


def make_folder(path: FilePath) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise _system_error(os.fspath(path), "make a folder of", error) from None


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        message = f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"
        fix = "let rules build the repeated parts, and keep large data outside the net"
        raise InputError(
            Diagnostic(code="E-LIMIT-01", file=name, line=1, column=1, message=message, help=fix)
        )


def check_not_source(output: FilePath, source: Source) -> None:
    """A slip of the hand must not overwrite the program, nor any other source or handlers."""
    if os.path.isfile(output) and os.fspath(output).lower().endswith((".ain", ".flow", ".toml")):
        message = "the output would overwrite the program, or another file that you have written"
        raise file_error(os.fspath(output), "E-FILE-01", message, "choose another path")
    for name in source.files:
        if os.path.exists(output) and os.path.exists(name) and os.path.samefile(output, name):
            message = "the output would overwrite the program"
            raise file_error(name, "E-FILE-01", message, "choose another path")


def _system_error(name: str, verb: str, error: OSError) -> InputError:
    message = f"cannot {verb} the file: {error.strerror}"
    return file_error(name, "E-FILE-01", message, "check the path and its permissions")
