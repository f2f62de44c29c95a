"""The pytest plugin. Every pytest run loads it, so it imports nothing of Ainet until it meets a program."""

from __future__ import annotations

from pathlib import Path

import pytest

_BY_CONVENTION = ("test_*.ain", "test_*.flow", "test_*.net.json")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("ainet_files", "Glob patterns of more Ainet programs to check and explore.", type="args")
    parser.addini("ainet_options", "Options for every Ainet program, such as --max-seconds 60.", type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "ainet: an Ainet program, checked and explored as a test")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".ain", ".flow", ".json"):
        return None
    patterns = [*_BY_CONVENTION, *parent.config.getini("ainet_files")]
    if not (parent.session.isinitpath(file_path) or any(map(file_path.match, patterns))):
        return None
    from ainet.tooling.discovery import is_program_file

    is_named = any(file_path.match(each) for each in patterns if set(each).isdisjoint("*?["))
    if not (is_named or is_program_file(str(file_path))):
        return None
    from ainet.cli.tooling.collecting import ProgramFile

    return ProgramFile.from_parent(parent, path=file_path)
