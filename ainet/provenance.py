"""Why an output of a logged run has its value."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import structs

from ainet_semantics.explorer.provenance.past import Provenance, Recorder
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError, did_you_mean, listing, quote
from ainet_semantics.files.disk import FilePath
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.files.log_file import read_log
from ainet_semantics.files.writer import fingerprint
from ainet_semantics.ir.log import Log
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.simulation import world_of_outcomes

from .arguments import require_at_least, require_text, usage_error
from .loading import ProgramLike, load
from .running import reproduce

if TYPE_CHECKING:
    from ainet_impl.runtime.records import History


def why(
    log: FilePath,
    output: str,
    *,
    program: ProgramLike | None = None,
    picture: FilePath | None = None,
    max_cells: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Provenance:
    """The calls and decisions that made an output. A run with no real call needs its `program`.

    They are also drawn, if `picture` is a path. Raises ReplayError if the log is not the program's.
    """
    require_text(output=output)
    require_at_least(0, max_cells=max_cells or 0)
    loaded, logged, _ = open_log(log, program)
    _require_port(loaded, output)
    if picture is not None:
        from ainet_semantics.pictures.canvas import format_of

        format_of(picture)
        for source in (loaded.source, Source(os.fspath(log), "")):
            disk.check_not_source(picture, source)
    with no_cycle_collection():
        recorder = Recorder(initial_net(world_of_outcomes(loaded)))
        run = reproduce(
            loaded, logged, "oracle", max_cells=max_cells, progress=progress, observe=recorder.note
        )
        provenance = recorder.provenance(output, run)
    if picture is not None:
        from ainet_semantics.pictures.causes import draw_causes

        draw_causes(provenance).save(picture)
    return provenance


def open_log(log: FilePath, program: ProgramLike | None) -> tuple[Program, Log, History | None]:
    """Only a real run has a History."""
    if not os.path.isdir(log):
        logged = read_log(log)
        if program is None:
            message = f"{os.fspath(log)} is the log of a run with no real call, and does not hold its program"
            raise usage_error(message, "name the program with `--program FILE` (in Python, `program=`)")
        return load(program), logged, None
    from ainet_impl.runtime.journal import Journal

    from .durable.changes import recorded

    with Journal(os.fspath(log)) as journal:
        history = journal.read()
        header, logged = history.header, history.log
    if program is not None:
        return load(program), logged, history
    with suppress(InputError):  # only the source has lines that its author knows
        if header.source and fingerprint(source := load(header.source)) == logged.program:
            return source, logged, history
    # No line is named in a text that has only one.
    on_one_line = structs.replace(header, net=header.net.replace("\n", " "))
    return recorded(journal.path, on_one_line), logged, history


def _require_port(program: Program, name: str) -> None:
    net = program.document.net
    if name not in net.free:
        known = net.outputs or net.free
        message = f"there is no output {quote(name)}; the program has {listing(known) if known else 'none'}"
        raise usage_error(message, did_you_mean(name, net.free, "name one of its outputs"))
