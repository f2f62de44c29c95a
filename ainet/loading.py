"""Getting a Program."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from ainet_semantics.files import disk, json_text, loader, writer
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source

from .arguments import usage_error

ProgramLike: TypeAlias = Program | FilePath | Mapping[str, Any]


def load(program: ProgramLike) -> Program:
    """Load a `net.json` from a path, or from the dict that it would parse to. Raises InputError."""
    if isinstance(program, Program):
        return program
    if isinstance(program, Mapping):
        return loads(json_text.from_python(dict(program)), name="<dict>")
    if isinstance(program, str | os.PathLike):
        return loader.load(disk.read(program))
    raise usage_error(f"cannot load a {type(program).__name__}", "give a path, a dict or a Program")


def loads(text: str, *, name: str = "<text>") -> Program:
    """Load the text of a `net.json`. Errors call it by `name`."""
    if not isinstance(text, str):
        raise usage_error(
            f"cannot load a {type(text).__name__} as text", "decode it, or give its path to `load`"
        )
    disk.check_size(name, len(text))
    return loader.load(Source(name, text))


def dumps(program: ProgramLike) -> str:
    """Text that loads as the same program, `meta` included."""
    return writer.layout(load(program).document)
