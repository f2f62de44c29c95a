"""Getting a Program."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ainet_semantics.files import disk, json_text, loader, writer
from ainet_semantics.files.diagnostics import CheckError, Diagnostic, InputError
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source

from .arguments import usage_error

if TYPE_CHECKING:
    from ainet_lang.compiler import Compilation

ProgramLike: TypeAlias = Program | FilePath | Mapping[str, Any]


def load(program: ProgramLike) -> Program:
    """Load a `net.json`, a `.ain` file or a project from a path; or the dict that a `net.json` parses to.

    Raises InputError; for Core that can be read but is not well typed, its subclass CheckError.
    """
    if isinstance(program, Program):
        return program
    if isinstance(program, Mapping):
        return loads(json_text.from_python(dict(program)), name="<dict>")
    if compilation := compiled(program):
        return _well_typed(compilation)
    if isinstance(program, str | os.PathLike):
        return loader.load(disk.read(program))
    raise usage_error(f"cannot load a {type(program).__name__}", "give a path, a dict or a Program")


def load_with_or_without_net(program: ProgramLike) -> Program:
    compilation = compiled(program)
    return _well_typed(compilation, may_lack_net=True) if compilation else load(program)


def loads(text: str, *, name: str = "<text>") -> Program:
    """Load the text of a `net.json`; or of Core, if `name` ends in `.ain`. Errors call it by `name`."""
    if not isinstance(text, str):
        raise usage_error(
            f"cannot load a {type(text).__name__} as text", "decode it, or give its path to `load`"
        )
    disk.check_size(name, len(text))
    if not _is_core(name):
        return loader.load(Source(name, text))
    from ainet_lang.compiler import compile_source

    return _well_typed(compile_source(Source(name, text)))


def compiled(program: ProgramLike) -> Compilation | None:
    """None unless it is the path of Core source."""
    if not isinstance(program, str | os.PathLike):
        return None
    if not (
        _is_core(os.fspath(program)) or os.path.isdir(program) or os.path.basename(program) == "ainet.toml"
    ):
        return None
    from ainet_lang.compiler import compile_path

    return compile_path(program)


def _is_core(name: str) -> bool:
    return name.lower().endswith(".ain")


def _well_typed(compilation: Compilation, *, may_lack_net: bool = False) -> Program:
    from ainet_types.checking import type_errors

    if errors := type_errors(compilation.program, compilation.diagnostics):
        raise CheckError(*errors)
    if not compilation.has_net and not may_lack_net:
        message = "this program has no net, so there is nothing to run"
        fix = "add one, such as `net (out: !Text) { ... }`; `ain check` needs none"
        raise InputError(
            Diagnostic(code="E-NET-01", file=compilation.program.source.name, message=message, help=fix)
        )
    return compilation.program


def dumps(program: ProgramLike) -> str:
    """Text that loads as the same program, `meta` included."""
    return writer.layout(load_with_or_without_net(program).document)
