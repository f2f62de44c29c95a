"""Telling programs from the other files of a folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError, file_error

SOURCE_ENDINGS = (".ain", ".flow")
_NOT_OURS = frozenset(["node_modules", "__pycache__", "site-packages"])
_SIGNS_OF_A_NET = re.compile(r'"net"\s*:\s*\{'), re.compile(r'"agent"\s*:'), re.compile(r'"ports"\s*:')


def is_program_file(path: str) -> bool:
    """By its name; or, for any other JSON, by what it holds."""
    name = os.path.basename(path).lower()
    if name.endswith((*SOURCE_ENDINGS, ".net.json")):
        return not name.endswith(".js.flow")  # JavaScript's types
    if not name.endswith(".json") or not os.path.isfile(path):
        return False
    try:
        return _is_program(disk.read(path).text)
    except InputError:
        return False


def _is_program(text: str) -> bool:
    try:
        parsed = json.loads(text, parse_int=float)
    except (ValueError, RecursionError):  # a net with a syntax error is to be reported, and not passed over
        return all(sign.search(text) for sign in _SIGNS_OF_A_NET)
    match parsed:
        case {"version": float(), "net": {"cells": list()} | {"free": list()}}:
            return True
        case {"version": float(), "agents": [{"id": _, "kind": _}, *_], "edges": list()}:
            return True
    return False


def program_files(folder: str) -> Iterator[str]:
    """In order. Hidden files, installed packages and links to folders are left out."""
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = sorted(each for each in folders if not each.startswith(".") and each not in _NOT_OURS)
        paths = (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path.removeprefix(os.curdir + os.sep) for path in paths if is_program_file(path))


def _refuse(error: OSError) -> None:
    raise file_error(
        error.filename, "E-FILE-01", f"cannot list the folder: {error.strerror}", "check its permissions"
    )
