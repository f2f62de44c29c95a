"""Getting a Program."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ainet_lang.mailboxes import dialect
from ainet_lang.mailboxes.compiler import compile_flow
from ainet_semantics.files import disk, json_text, loader, writer
from ainet_semantics.files.diagnostics import CheckError, file_error
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source

from .arguments import usage_error

if TYPE_CHECKING:
    from ainet_lang.compiler import Compilation

ProgramLike: TypeAlias = Program | FilePath | Mapping[str, Any]


def load(program: ProgramLike) -> Program:
    """Load a `net.json`, a FlowSpec, a `.ain` or `.flow` file or a project; or the dict that JSON parses to.

    Raises InputError; for source that can be read but fails a check, its subclass CheckError.
    """
    return checked(read(program))


def load_with_or_without_net(program: ProgramLike) -> Program:
    return checked(read(program), may_lack_net=True)


def loads(text: str, *, name: str = "<text>") -> Program:
    """Load JSON text; or source, if `name` ends in `.ain` or `.flow`. Errors call it by `name`."""
    if not isinstance(text, str):
        raise usage_error(
            f"cannot load a {type(text).__name__} as text", "decode it, or give its path to `load`"
        )
    disk.check_size(name, len(text))
    source = Source(name, text)
    if program := _unless_core(source):
        return program
    from ainet_lang.compiler import compile_source

    return _well_typed(compile_source(source))


def read(program: ProgramLike) -> Program | Compilation:
    """A Compilation, whose types are still to be checked, if it is Core or the newer Flow."""
    if isinstance(program, Program):
        return program
    if isinstance(program, Mapping):
        return loads(json_text.from_python(dict(program)), name="<dict>")
    if not isinstance(program, str | os.PathLike):
        raise usage_error(f"cannot load a {type(program).__name__}", "give a path, a dict or a Program")
    is_project = os.path.isdir(program) or os.path.basename(program) == "ainet.toml"
    if not is_project and (loaded := _unless_core(disk.read(program))):
        return loaded
    from ainet_lang.compiler import compile_path

    return compile_path(program)


def _unless_core(source: Source) -> Program | None:
    name = source.name.lower()
    is_json = not name.endswith((".ain", ".flow"))
    if is_json and not dialect.is_flowspec(source):
        return loader.load(source)
    if is_json or dialect.is_mailbox_flow(source.text, may_be_core=name.endswith(".ain")):
        return compile_flow(source, is_json=is_json)
    return None


def checked(loaded: Program | Compilation, *, may_lack_net: bool = False) -> Program:
    return loaded if isinstance(loaded, Program) else _well_typed(loaded, may_lack_net=may_lack_net)


def _well_typed(compilation: Compilation, *, may_lack_net: bool = False) -> Program:
    from ainet_types.checking import type_errors

    if errors := type_errors(compilation.program, compilation.diagnostics):
        raise CheckError(*errors)
    if not compilation.has_net and not may_lack_net:
        message = "this program has no net, so there is nothing to run"
        fix = "add one, such as `net (out: !Text) { ... }`; `ain check` needs none"
        raise file_error(compilation.program.source.name, "E-NET-01", message, fix)
    return compilation.program


def dumps(program: ProgramLike) -> str:
    """Text that loads as the same program, `meta` included."""
    return writer.layout(load_with_or_without_net(program).document)
