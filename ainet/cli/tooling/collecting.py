"""A program as a test of pytest's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from .expecting import complaint_about


class ProgramFile(pytest.File):
    def collect(self) -> Iterator[ProgramTest]:
        test = ProgramTest.from_parent(self, name="verdict")
        test.add_marker("ainet")
        yield test


class ProgramTest(pytest.Item):
    def runtest(self) -> None:
        path = str(self.path)
        with suppress(ValueError):  # on another drive
            path = os.path.relpath(path)
        if complaint := complaint_about(path, self.config.getini("ainet_options")):
            pytest.fail(complaint, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
