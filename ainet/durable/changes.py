"""The program that a log records, and how its source now differs from that."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import msgspec

from ainet_impl.runtime.records import Header
from ainet_semantics.files import json_text, loader
from ainet_semantics.files.diagnostics import file_error
from ainet_semantics.files.writer import fingerprint
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Path, Source

_WIDTH = 60
_NOT_RUN = ("meta", "outcomes", "partial", "at", "port_types", "data_types")


def recorded(log: str, header: Header) -> Program:
    return loader.load(Source(log, header.net))


def unchanged(log: str, before: Program, now: Program) -> Program:
    if fingerprint(before) == fingerprint(now):
        return now
    parts = ("effects", "rules", "net", "agents")
    old, new = (
        {part: msgspec.json.decode(json_text.encode(getattr(each.document, part))) for part in parts}
        for each in (before, now)
    )
    path, was, has = next(_differences(old, new, ()), ((), None, None))
    place = now.source.place(path)
    message = (
        f"the program has changed since this run began, first at "
        f"{place.source.name}:{place.line}: {_text(was)} is now {_text(has)}"
    )
    raise file_error(
        log,
        "E-LOG-04",
        message,
        "undo the change; or finish the program that the log records, with --as-recorded",
    )


def _differences(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in {**new, **old} if key not in _NOT_RUN):
            yield from _differences(old.get(key), new.get(key), (*path, key) if key in new else path)
    elif isinstance(old, list) and isinstance(new, list):
        for index, pair in enumerate(zip_longest(old, new)):
            yield from _differences(*pair, (*path, index) if index < len(new) else path)
    elif (type(old), old) != (type(new), new):
        yield path, old, new


def _text(part: Any) -> str:
    return "nothing" if part is None else f"`{abridge(json_text.encode(part).decode(), _WIDTH)}`"
