"""The files of a program. Each is read once, however many import it, so imports may form a cycle."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import (
    InputError,
    diagnose_at,
    did_you_mean,
    file_error,
    quote,
)
from ainet_semantics.ir.source import Source

from ..syntax.parser import parse
from ..syntax.tree import Declaration, Import
from . import manifest
from .manifest import MANIFEST, STANDARD_LIBRARY, Manifest

SUFFIX = ".ain"
MAX_SOURCE_CHARACTERS = 16 * 2**20
_SOURCES = "src"


class Module(NamedTuple):
    source: Source
    declarations: Sequence[Declaration]
    package: Manifest | None
    title: str  # its path within its package: the same on every machine


class Project(NamedTuple):
    modules: list[Module]  # the main one is first
    packages: list[Manifest]


def from_path(path: str) -> Project:
    """Raises InputError."""
    if os.path.basename(path) == MANIFEST or os.path.isdir(path):
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if not os.path.isfile(os.path.join(folder, MANIFEST)):
            fix = f"name a `{SUFFIX}` file, or add `{MANIFEST}` with `[package]` and a `name`"
            raise _project_error(path, f"there is no `{MANIFEST}` in this folder", fix)
        reader = _Reader(manifest.read(folder))
        for entry in ("main", "lib"):
            if os.path.isfile(main := _file(os.path.join(folder, _SOURCES), [entry])):
                return reader.read(disk.read(main))
        fix = "write the net in `src/main.ain`, or a library in `src/lib.ain`"
        raise _project_error(path, "the project has no main file", fix)
    source = disk.read(path)
    return _Reader(_enclosing_package(path)).read(source)


def from_source(source: Source) -> Project:
    """Its imports are the files beside the one that it is named after."""
    return _Reader(None).read(source)


def _project_error(path: str, message: str, fix: str) -> InputError:
    return file_error(path, "E-PROJECT-01", message, fix)


def _enclosing_package(path: str) -> Manifest | None:
    for folder in Path(os.path.abspath(path)).parents:
        if os.path.isfile(folder / MANIFEST) and list(manifest.parse(disk.read(folder / MANIFEST))) != [
            "handlers"
        ]:
            return manifest.read(str(folder) if os.path.isabs(path) else os.path.relpath(folder))
    return None


def _file(folder: str, parts: Sequence[str]) -> str:
    return os.path.normpath(os.path.join(folder, *parts) + SUFFIX)


class _Reader:
    def __init__(self, root: Manifest | None) -> None:
        self.root = root
        self.packages = {os.path.realpath(root.folder): root} if root else {}
        self.characters = 0
        waiting = list(self.packages.values())
        for package in waiting:
            for name, folder in package.dependencies.items():
                if os.path.realpath(folder) not in self.packages:
                    waiting.append(self.add_package(package, name, folder))

    def add_package(self, user: Manifest, name: str, folder: str) -> Manifest:
        if not os.path.isfile(os.path.join(folder, MANIFEST)):
            message = f"there is no `{MANIFEST}` in {quote(folder)}"
            fix = f"give the path from this `{MANIFEST}` to the folder of the package"
            raise manifest.error_at(user.source, name, message, fix, "E-PROJECT-02")
        package = manifest.read(folder)
        if any(package.name == other.name for other in self.packages.values()):
            message = f"two packages are named {quote(package.name)}"
            raise manifest.error_at(package.source, "name", message, "rename one", "E-PROJECT-02")
        self.packages[os.path.realpath(folder)] = package
        return package

    def read(self, main: Source) -> Project:
        self.beside_main = os.path.dirname(main.name)
        modules = [self.module(main, self.root)]
        seen = {os.path.realpath(main.name)}
        for module in modules:
            for declaration in module.declarations:
                if isinstance(declaration, Import) and not _is_standard(declaration):
                    path, package = self.find(declaration, module.package)
                    if os.path.realpath(path) not in seen:
                        seen.add(os.path.realpath(path))
                        modules.append(self.module(disk.read(path), package))
        return Project(modules, list(self.packages.values()))

    def module(self, source: Source, package: Manifest | None) -> Module:
        self.characters += len(source.text)
        if self.characters > MAX_SOURCE_CHARACTERS:
            message = f"the source is longer than the limit of {MAX_SOURCE_CHARACTERS:,} characters"
            fix = "let rules build the repeated parts, and keep large data outside the program"
            raise file_error(source.name, "E-LIMIT-01", message, fix)
        folder = package.folder if package else self.beside_main
        title = Path(os.path.relpath(source.name or ".", folder or ".")).as_posix()
        if package and package is not self.root:
            title = f"{package.name}/{title}"
        return Module(source, parse(source), package, title)

    def find(self, wanted: Import, package: Manifest | None) -> tuple[str, Manifest | None]:
        first, *rest = parts = list(wanted.parts)
        named = package.dependencies if package else {}
        dependencies = {name.replace("-", "_"): folder for name, folder in named.items()}
        if first in dependencies:
            package, parts = self.packages[os.path.realpath(dependencies[first])], rest or ["lib"]
        path = _file(os.path.join(package.folder, _SOURCES) if package else self.beside_main, parts)
        if os.path.isfile(path):
            return path, package
        folder = os.path.dirname(path) or "."
        beside = [file.stem for file in Path(folder).glob("*" + SUFFIX)] if os.path.isdir(folder) else []
        fix = did_you_mean(parts[-1], [*beside, *dependencies], "create it, or add the package that has it")
        raise InputError(diagnose_at([wanted.place], "E-IMPORT-01", f"there is no file {quote(path)}", fix))


def _is_standard(declaration: Import) -> bool:
    return declaration.parts == (STANDARD_LIBRARY.replace("-", "_"),)
