"""`view` and `export_timeline`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from ainet_impl.runtime.chain import DATABASE
from ainet_impl.runtime.records import History
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.disk import FilePath
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.ir.log import Log
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Source

from ..arguments import require_at_least, usage_error
from ..exploring import explore, requiring
from ..loading import ProgramLike
from ..provenance import open_log
from . import MAX_STEPS, destinations, html
from .calls import CallWatcher
from .explorations import MOST_OUTCOMES, exploration_data
from .logs import Replay
from .perfetto import trace_events
from .recording import Recording
from .tables import Tables

_LOG_FORMAT = re.compile(rb'"format"\s*:\s*"ainet-log"')
_BYTES_OF_A_HEAD = 256


def view(
    subject: ProgramLike,
    path: FilePath,
    *,
    program: ProgramLike | None = None,
    max_steps: int = MAX_STEPS,
    progress: Callable[[Any], None] | None = None,
    **options: Any,
) -> str:
    """Write a page that shows a logged run; or, given a program, what `explore` finds with these `options`.

    A run with no real call needs its `program`. Returns the run's status, or the verdict. Raises ReplayError
    if the log is not the program's.
    """
    require_at_least(1, max_steps=max_steps)
    log = None
    if isinstance(subject, str | os.PathLike) and (program is not None or _is_log(subject)):
        for name in options:
            raise usage_error(f"`{name}` is for exploring a program, and this is a log", "leave it out")
        log = subject
        data = _log_data(*_open(log, program, path), max_steps, progress)
    elif program is not None:
        raise usage_error("`program` is for a log, and this is a program", "leave it out")
    else:
        loaded, _ = requiring(subject, options.get("require", ()))
        disk.check_not_source(path, loaded.source)
        found = explore(loaded, progress=progress, **{"max_outcomes": MOST_OUTCOMES, **options})
        data = exploration_data(loaded, found, options, max_steps)
    destinations.write(path, html.page(data), log)
    return str(data["verdict"])


def export_timeline(
    log: FilePath,
    path: FilePath,
    *,
    program: ProgramLike | None = None,
    progress: Callable[[int], None] | None = None,
) -> None:
    """Write the calls and the spend of a logged run as trace JSON for Perfetto. Raises ReplayError."""
    loaded, logged, history = _open(log, program, path)
    calls = CallWatcher(loaded)
    with no_cycle_collection():
        for transition in Replay(loaded, logged, logged.interactions, progress).transitions():
            calls.note(transition)
    destinations.write(path, json_text.encode(trace_events(loaded, calls.timeline(history))) + b"\n", log)


def _is_log(path: FilePath) -> bool:
    if os.path.isdir(path):
        return os.path.exists(os.path.join(path, DATABASE))
    return os.path.isfile(path) and bool(_LOG_FORMAT.search(disk.read_bytes(path, _BYTES_OF_A_HEAD)))


def _open(
    log: FilePath, program: ProgramLike | None, output: FilePath
) -> tuple[Program, Log, History | None]:
    loaded, logged, history = open_log(log, program)
    destinations.check_not_log(output, log)
    disk.check_not_source(output, loaded.source)
    if history and history.header.source:  # it may have changed since, and so not be the one loaded
        disk.check_not_source(output, Source(history.header.source, ""))
    return loaded, logged, history


def _log_data(
    program: Program,
    logged: Log,
    history: History | None,
    max_steps: int,
    progress: Callable[[int], None] | None,
) -> dict[str, Any]:
    tables = Tables(program)
    with no_cycle_collection():
        replay = Replay(program, logged, max_steps, progress)
        recording = Recording(tables, replay.net, replay.transitions(), max_steps)
        recording.is_cut_short |= replay.is_cut_short
        explanation = () if replay.is_cut_short else replay.run.explanation
        run = recording.as_data("Real run" if history else "Simulated run", explanation, history)
    name = history.header.source if history and history.header.source else program.source.name
    return {"name": os.path.basename(name), "verdict": logged.status, "runs": [run], **tables.as_data()}
