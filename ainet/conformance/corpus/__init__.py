"""The corpus: the JSON files beside this one."""

from __future__ import annotations

import os
from importlib import resources
from typing import Generic, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

from ainet_semantics.files import disk

VERSION = 1
T = TypeVar("T")


class _Case(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """JSON stays raw, so that a command gets `1.0` as it is written."""

    name: str


class RunCase(_Case, frozen=True):
    level: Literal["kernel", "extensions"]
    rules: tuple[str, ...]  # those that some run of it uses
    program: Raw
    allowed: tuple[Raw, ...]


class RefusalCase(_Case, frozen=True):
    level: Literal["loader", "extensions", "diagnostics"]
    code: str
    text: str | None  # None: there is no file
    encoding: str = "utf-8"
    size: int = 0  # zero bytes follow, up to this size


class TraceCase(_Case, frozen=True):
    program: Raw
    trace: Raw
    fails_at: int | None  # the first step that is not a transition, from 1; one past the last for its end


class _File(Struct, Generic[T], forbid_unknown_fields=True):
    format: Literal["ainet-corpus"]
    version: int
    cases: tuple[T, ...]


def runs() -> tuple[RunCase, ...]:
    return msgspec.json.decode(_read("runs.json"), type=_File[RunCase]).cases


def refusals() -> tuple[RefusalCase, ...]:
    return msgspec.json.decode(_read("refusals.json"), type=_File[RefusalCase]).cases


def traces() -> tuple[TraceCase, ...]:
    return msgspec.json.decode(_read("traces.json"), type=_File[TraceCase]).cases


def export_corpus(folder: disk.FilePath) -> list[str]:
    """Write the corpus there, for use without Python. Returns the paths of its files."""
    disk.make_folder(folder)
    paths = {name: os.path.join(folder, name) for name in ("runs.json", "refusals.json", "traces.json")}
    for name, path in paths.items():
        disk.write(path, _read(name))
    return list(paths.values())


def _read(name: str) -> bytes:
    return resources.files(__name__).joinpath(name).read_bytes()
