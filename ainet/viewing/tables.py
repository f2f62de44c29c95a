"""What the runs of a page share, and refer to by number: texts, kinds of cell, and places in the source."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from ainet_semantics.explaining.cells import line_of
from ainet_semantics.files.diagnostics import printable
from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import CompiledSource, Path, Source

from .authorship import Role, is_generated, role_of

T = TypeVar("T", bound=Hashable)

NOWHERE = -1
_LINES_AROUND, _LINE_WIDTH = 40, 300
_NOTED_PLACE = re.compile(r"(.*):(\d{1,9}):\d+", re.S)


class Numbering(dict[T, int], Generic[T]):
    def __missing__(self, key: T) -> int:
        self[key] = len(self)
        return self[key]


class Tables:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.is_compiled = isinstance(program.source, CompiledSource) or any(
            map(is_generated, program.agents)
        )
        self.texts: Numbering[str] = Numbering()
        self.kinds: Numbering[Agent] = Numbering()
        self._files: Numbering[str] = Numbering()
        self._lines: Numbering[tuple[int, int]] = Numbering()
        self._excerpts: dict[int, dict[int, str]] = {}
        self._by_path: dict[Path, int] = {}

    def place(self, path: Path | None) -> int:
        if path is None:
            return NOWHERE
        if path not in self._by_path:
            self._by_path[path] = self._find(path)
        return self._by_path[path]

    def as_data(self) -> dict[str, Any]:
        return {
            "isCompiled": self.is_compiled,
            "hasNodes": len(self.program.nodes) > 1,
            "texts": list(self.texts),
            "kinds": [
                {
                    "name": agent.name,
                    "ports": agent.ports,
                    "principal": agent.principal,
                    "role": role_of(self.program, agent) if self.is_compiled else Role.OWN,
                }
                for agent in self.kinds
            ],
            "files": [
                {"name": os.path.basename(name), "lines": self._excerpts.get(number, {})}
                for name, number in self._files.items()
            ],
            "places": list(self._lines),
        }

    def _find(self, path: Path) -> int:
        if isinstance(self.program.source, CompiledSource) or line_of(self.program, path):
            place = self.program.source.place(path)
            file = self._files[place.source.name]
            if (file, place.line) not in self._lines:
                self._quote(file, place.source, place.line)
            return self._lines[file, place.line]
        # The source is gone, but its compiler has noted where each part stood.
        noted = _NOTED_PLACE.fullmatch(str(self.program.meta_at(path).get("source")))
        return self._lines[self._files[noted[1]], int(noted[2])] if noted else NOWHERE

    def _quote(self, file: int, source: Source, line: int) -> None:
        lines = self._excerpts.setdefault(file, {})
        last = source.position(max(len(source.text) - 1, 0))[0]
        for number in range(max(1, line - _LINES_AROUND), min(last, line + _LINES_AROUND) + 1):
            if number not in lines:
                lines[number] = printable(abridge(source.line_text(number), _LINE_WIDTH).expandtabs(4))
