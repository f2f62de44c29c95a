"""A Log as a JSON file, one entry a line, with a checksum."""

from __future__ import annotations

import hashlib
import os
from typing import Literal

from msgspec import Struct, structs

from ..ir import values
from ..ir.costs import Cost
from ..ir.limits import MAX_LOGGED_NESTING, Cutoff
from ..ir.log import LOG_VERSION, Call, Entry, Log
from ..ir.source import Source
from . import disk, json_text, shape
from .diagnostics import Errors, InputError, file_error

_RESTORE = "restore the log, or record the run again"


class _LogFile(Struct, forbid_unknown_fields=True):
    format: Literal["ainet-log"]
    version: int
    checksum: str
    log: Log


def write_log(log: Log, path: disk.FilePath) -> None:
    """Refuses a log that could not be read back."""
    name = os.fspath(path)
    for call in log.entries:
        if isinstance(call, Call) and max(map(values.depth, (call.input, call.value))) > MAX_LOGGED_NESTING:
            message = f"a value of call `{call.op}` is nested more than {MAX_LOGGED_NESTING} deep"
            fix = "pass flatter values to calls, or run without a log"
            raise file_error(name, "E-LIMIT-02", message, fix)
    empty = _LogFile("ainet-log", LOG_VERSION, _checksum(log), structs.replace(log, entries=()))
    head, tail = json_text.encode(empty).rsplit(b"[]", 1)
    data = b"%s[\n%s\n]%s\n" % (head, b",\n".join(map(json_text.encode, log.entries)), tail)
    disk.check_size(name, len(data))
    disk.write(path, data)


def read_log(path: disk.FilePath) -> Log:
    source = disk.read(path)
    try:
        return _parse(source)
    except InputError as error:
        # A log is not written by hand, so advice on how to write JSON would not help.
        mended = (
            structs.replace(each, help=_RESTORE) if each.code.startswith(("E-JSON", "E-FORMAT")) else each
            for each in error.diagnostics
        )
        raise InputError(*mended) from None


def _parse(source: Source) -> Log:
    errors = Errors(source)
    parsed = json_text.parse(source)
    if not isinstance(parsed, dict) or parsed.get("format") != "ainet-log":
        errors.add([()], "E-LOG-01", "this is not an Ainet log", "write one with `ain run FILE --log LOG`")
        errors.raise_if_any()
    shape.check_version(parsed, LOG_VERSION, errors)
    stored = shape.convert(parsed, _LogFile, errors)
    try:
        log = structs.replace(stored.log, entries=tuple(map(with_values, stored.log.entries)))
        intact = _checksum(log) == stored.checksum
    except Cutoff:
        intact = False
    if not intact:
        message = "the log is damaged: it does not match its checksum"
        errors.add([("checksum",)], "E-LOG-02", message, _RESTORE)
    errors.raise_if_any()
    return log


def with_values(entry: Entry) -> Entry:
    if isinstance(entry, Call):
        fields = ("input", "value", *Cost._fields)
        return structs.replace(entry, **{field: values.from_json(getattr(entry, field)) for field in fields})
    return entry


def _checksum(log: Log) -> str:
    return hashlib.sha256(json_text.encode(log)).hexdigest()
