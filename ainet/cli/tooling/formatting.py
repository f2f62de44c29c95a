"""`ain fmt`."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator, Sequence

import click

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError, printable
from ainet_semantics.ir.limits import MAX_FILE_BYTES

from ...arguments import usage_error
from ..reports import count
from ..terminal import Exit, print_diagnostics, print_lines

_STANDARD_INPUT = "-"


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False, allow_dash=True))
@click.option("--check", is_flag=True, help="Write nothing. List what would change, and exit with 1 if any.")
@click.option("--diff", is_flag=True, help="As --check, but print the changes.")
@click.option("--stdin-name", metavar="NAME", help="The name of what `-` reads, for its language and errors.")
def fmt(paths: Sequence[str], check: bool, diff: bool, stdin_name: str | None) -> Exit:
    """Format source and net files in place.

    A PATH is a file, a folder, or `-` for standard input. By default it is this folder.
    """
    if _STANDARD_INPUT in paths and len(paths) > 1:
        raise usage_error("`-` is given with other paths", "format standard input by itself")
    files = _files(paths or [os.curdir])
    changed = refused = 0
    for path in files:
        try:
            changed += _format(path, stdin_name, check=check, diff=diff)
        except InputError as error:
            print_diagnostics(error.diagnostics, err=True)
            refused += 1
    if _STANDARD_INPUT not in paths:
        summary = f"{count(changed, 'file')} {'would change' if check or diff else 'changed'}"
        summary += f", {len(files) - changed - refused:,} already formatted"
        click.echo(summary + f", {refused:,} with errors" * bool(refused), err=True)
    return Exit.BAD_INPUT if refused else Exit.FAULT if changed and (check or diff) else Exit.HOLDS


def _files(paths: Sequence[str]) -> list[str]:
    from ainet_lang.projects.manifest import MANIFEST

    from ...tooling.discovery import program_files

    found: dict[str, str] = {}
    for given in paths:
        path = os.path.dirname(given) or os.curdir if os.path.basename(given) == MANIFEST else given
        for file in program_files(path) if os.path.isdir(path) and path != _STANDARD_INPUT else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _format(path: str, stdin_name: str | None, *, check: bool, diff: bool) -> bool:
    """Whether formatting changes it."""
    from ...tooling.formatting import format_text, name_for
    from ...tooling.rewriting import decode, rewrite

    is_piped = path == _STANDARD_INPUT
    name = stdin_name if is_piped else path
    shown = name or "<stdin>"
    data = _piped() if is_piped else disk.read_bytes(path, MAX_FILE_BYTES + 1)
    disk.check_size(shown, len(data))
    before, encoding = decode(shown, data)
    after = format_text(before, name=name or name_for(before, shown))
    if diff:
        patch = "".join(_patch(shown, before, after))
        if sys.stdout.isatty():
            patch = "\n".join(map(printable, patch.split("\n")))
        click.echo(patch.encode(errors="surrogateescape"), nl=False)
    elif is_piped and not check:
        click.echo(after.encode(encoding), nl=False)
    elif after != before:
        if not check:
            rewrite(path, after.encode(encoding))
        print_lines([shown], has_verdict=False)
    return after != before


def _piped() -> bytes:
    if sys.stdin is None:
        raise usage_error("standard input is closed", "name a file in place of `-`")
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)


def _patch(name: str, before: str, after: str) -> Iterator[str]:
    import difflib

    old, new = (io.StringIO(text, newline="\n").readlines() for text in (before, after))
    for line in difflib.unified_diff(old, new, f"{name}\t(as it is)", f"{name}\t(formatted)"):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
