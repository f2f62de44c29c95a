"""The text of a file, and where each part of a program stands in it.

Places are found only when a message needs one, so a sound file pays nothing for them.
"""

from __future__ import annotations

import bisect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

Path: TypeAlias = tuple[str | int, ...]

_BETWEEN_PARTS = re.compile(r"[\s,:]*")
_skip_value = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode


class Span(NamedTuple):
    start: int
    end: int


class Place(NamedTuple):
    source: Source
    span: Span

    @property
    def line(self) -> int:
        return self.source.position(self.span.start)[0]


class _Part(NamedTuple):
    key: Span
    value: Span


class Source:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.files: Sequence[str] = [name]
        self.required: tuple[Any, ...] = ()  # conditions, from outside, for which its outcomes were implied
        self.implying: Callable[[tuple[Any, ...]], Any] | None = None  # gives the program for others
        self._parts_by_offset: dict[int, dict[str | int, _Part]] = {}

    def place(self, path: Path, *, key: bool = False) -> Place:
        """Where the value at `path` stands in this JSON text, or its key."""
        whole = Span(self._next_part(0), len(self.text))
        part = _Part(whole, whole)
        for step in path:
            part = self._parts(part.value.start)[step]
        return Place(self, part.key if key else part.value)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column, from 1, in characters."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_text(self, line: int) -> str:
        start = self._line_starts[line - 1]
        end = self._line_starts[line] - 1 if line < len(self._line_starts) else len(self.text)
        return self.text[start:end]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def _parts(self, start: int) -> dict[str | int, _Part]:
        if start not in self._parts_by_offset:
            self._parts_by_offset[start] = self._scan_parts(start)
        return self._parts_by_offset[start]

    def _scan_parts(self, start: int) -> dict[str | int, _Part]:
        parts: dict[str | int, _Part] = {}
        offset = self._next_part(start + 1)
        while self.text[offset] not in "]}":
            name, end = _skip_value(self.text, offset)
            key = value = Span(offset, end)
            if self.text[start] == "{":
                offset = self._next_part(end)
                value = Span(offset, _skip_value(self.text, offset)[1])
            else:
                name = len(parts)
            parts[name] = _Part(key, value)
            offset = self._next_part(value.end)
        return parts

    def _next_part(self, offset: int) -> int:
        gap = _BETWEEN_PARTS.match(self.text, offset)
        assert gap
        return gap.end()


class CompiledSource(Source):
    """The main file of a compiled program. A part of the `net.json` stands where its source does."""

    def __init__(self, main: Source, files: Sequence[str], places: Mapping[Path, Place]) -> None:
        super().__init__(main.name, main.text)
        self.files = files
        self._places = places

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the program, and not its compiler."""
        return vars(self) | {"implying": None}

    def place(self, path: Path, *, key: bool = False) -> Place:
        while path and path not in self._places:
            path = path[:-1]
        return self._places[path] if path else Place(self, Span(0, 0))
