"""`--sarif`: where the log goes. It is written even if the command gets no further than an error."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import CheckError, InputError, quote
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.source import Source

from ...arguments import usage_error
from ..terminal import print_json

if TYPE_CHECKING:
    from .log import Log

STANDARD_OUTPUT = "-"
sarif_option = click.option(
    "--sarif",
    type=click.Path(readable=False, allow_dash=True),
    help="Write the findings here as SARIF. With `-`, print that and no report.",
)


@contextmanager
def sarif_log(target: str | None, file: str, *, as_json: bool) -> Iterator[Log | None]:
    if target is None:
        yield None
        return
    from .log import Log

    _check_target(target, file, as_json)
    if target != STANDARD_OUTPUT and (os.path.isfile(target) or not os.path.exists(target)):
        # So a bad path shows before the work, and a killed command leaves no clean log of an earlier one.
        unfinished = Log(file)
        unfinished.add_incomplete("the command has not ended")
        _write(unfinished, target)
    log = Log(file)
    try:
        yield log
    except InputError as error:
        log.add_diagnostics(error.diagnostics)
        if not isinstance(error, CheckError):
            log.fail(error.diagnostics[0].message)
        _write(log, target)
        raise
    except (Cutoff, KeyboardInterrupt) as stop:
        log.add_incomplete(str(stop) or "it was interrupted")
        _write(log, target)
        raise
    _write(log, target)


def _check_target(target: str, file: str, as_json: bool) -> None:
    from ainet_lang.projects.manifest import MANIFEST

    from ...tooling.discovery import is_program_file

    if target == STANDARD_OUTPUT:
        if as_json:
            raise usage_error("--json and `--sarif -` both want standard output", "give --sarif a file")
    elif is_program_file(target) or os.path.basename(target) == MANIFEST:  # as in `ain check --sarif a.ain`
        message = f"--sarif would write over the program {quote(target)}"
        raise usage_error(message, "name the log first, as in `--sarif out.sarif FILE`")
    else:
        disk.check_not_source(target, Source(file, ""))


def _write(log: Log, target: str) -> None:
    if target == STANDARD_OUTPUT:
        print_json(log.document())
    else:
        disk.write(target, json_text.encode(log.document()) + b"\n")
