"""One run, and its replay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import structs

from ainet_semantics import running as oracle
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import Errors, quote
from ainet_semantics.files.disk import FilePath
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.files.log_file import read_log, write_log
from ainet_semantics.files.writer import fingerprint
from ainet_semantics.ir.log import Entry, Log, ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import FAULTS, Run
from ainet_semantics.oracle.simulation import require_outcomes

from .arguments import require_among, require_at_least
from .loading import ProgramLike, load

ENGINES = ("fast", "oracle")


def run(
    program: ProgramLike,
    *,
    engine: str = ENGINES[0],
    simulate: bool = False,
    seed: int = 0,
    log: FilePath | None = None,
    max_steps: int | None = None,
    max_cells: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Run:
    """Follow one schedule. With `simulate`, the seed answers calls from their `outcomes`.

    `progress` gets the number of interactions so far. It may raise Cutoff to end the run.
    """
    require_among("engine", engine, ENGINES)
    require_at_least(0, max_steps=max_steps or 0, max_cells=max_cells or 0)
    program = load(program)
    (require_outcomes if simulate else _require_handlers)(program)
    if log is not None:
        disk.check_not_source(log, program.source)
    result = _run_on(engine, program, seed=seed, max_steps=max_steps, max_cells=max_cells, progress=progress)
    if log is not None:
        write_log(Log(fingerprint(program), result.status, result.interactions, result.entries), log)
    return result


def replay(
    program: ProgramLike,
    log: FilePath,
    *,
    engine: str = ENGINES[0],
    seed: int = 0,
    max_cells: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Run:
    """Reproduce a logged run under the schedule of `seed`. Raises ReplayError if it is not this program's."""
    require_among("engine", engine, ENGINES)
    require_at_least(0, max_cells=max_cells or 0)
    program, logged = load(program), read_log(log)
    if logged.program != fingerprint(program):
        raise ReplayError("the log was written by a program with other rules or another net")
    result = _run_on(
        engine,
        program,
        seed=seed,
        max_steps=logged.interactions,
        max_cells=max_cells,
        progress=progress,
        log=logged,
    )
    stopped_early = result.status == "incomplete" and result.interactions < logged.interactions
    if logged.status != "incomplete" and not stopped_early:
        _check_same_run(result, logged)
    elif unused := len(logged.entries) - len(result.entries):
        note = f"This schedule has not come to {unused:,} of the log's {len(logged.entries):,} entries."
        return structs.replace(result, explanation=(*result.explanation, note))
    return result


def _run_on(engine: str, program: Program, **options: Any) -> Run:
    if engine == "oracle":
        return oracle.run(program, **options)
    from ainet_impl.engine import Engine

    with no_cycle_collection():
        result = Engine(program, **options).run()
        if result.status in FAULTS:
            return structs.replace(result, explanation=oracle.explain_ending(program, result.net))
    return result


def _require_handlers(program: Program) -> None:
    errors = Errors(program.source)
    for op, cell in {cell.data["op"]: cell for cell in program.capabilities()}.items():
        fix = "answer calls from their `outcomes` with --simulate (in Python, simulate=True)"
        errors.add([(*cell.path, "data", "op")], "E-EFFECT-04", f"op {quote(op)} has no handler", fix)
    errors.raise_if_any()


def _check_same_run(result: Run, logged: Log) -> None:
    if (result.status, result.interactions) != (logged.status, logged.interactions):
        raise ReplayError(
            f"the log says {logged.status} after {logged.interactions:,} interactions, "
            f"but the replay is {result.status} after {result.interactions:,}"
        )
    if unused := _tally(logged.entries) - _tally(result.entries):
        raise ReplayError(f"the replay has no place for this entry of the log: {next(iter(unused)).decode()}")


def _tally(entries: Iterable[Entry]) -> Counter[bytes]:
    return Counter(map(json_text.encode, entries))
