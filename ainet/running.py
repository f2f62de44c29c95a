"""One run, and its replay."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ainet_semantics import running as oracle
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.disk import FilePath
from ainet_semantics.files.loader import no_cycle_collection
from ainet_semantics.files.log_file import read_log, write_log
from ainet_semantics.files.writer import fingerprint
from ainet_semantics.ir.log import Entry, Log, ReplayError
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import Run
from ainet_semantics.oracle.simulation import require_outcomes

from .arguments import require_among, require_at_least, usage_error
from .cluster.venue import OPTIONS as VENUE_OPTIONS
from .cluster.venue import Venue, venue_of
from .loading import ProgramLike, load

if TYPE_CHECKING:
    from .durable.runs import RealRun

ENGINES = ("fast", "oracle")
_FOR_CALLS = ("handlers", "config", "task", "tenant", "dispatcher", "watch", "source", "store", "store_above")


def run(
    program: ProgramLike,
    *,
    engine: str = ENGINES[0],
    simulate: bool = False,
    seed: int = 0,
    log: FilePath | None = None,
    max_steps: int | None = None,
    max_cells: int | None = None,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
    **real: Any,
) -> Run:
    """Follow one schedule. Calls are real, with the options of `arun`; or, with `simulate`, seeded.

    `threads` is the most to reduce on; by default there is one for each core, used only while that pays.
    `progress` gets the number of interactions so far. It may raise Cutoff to end the run.
    """
    require_among("engine", engine, ENGINES)
    require_at_least(0, max_steps=max_steps or 0, max_cells=max_cells or 0)
    _check_threads(threads, engine)
    if isinstance(program, str | os.PathLike):
        real["source"] = program
    program = load(program)
    bounds: dict[str, Any] = {
        "seed": seed,
        "max_steps": max_steps,
        "max_cells": max_cells,
        "threads": threads,
    }
    if not simulate and _is_real(program, real.get("inputs") or {}):
        import asyncio

        from .durable.runs import arun

        if engine != ENGINES[0]:
            raise usage_error("the oracle makes no real calls", "leave out --engine, or add --simulate")
        if progress:
            real.setdefault("watch", lambda activity: progress(activity.interactions))
        return asyncio.run(arun(program, log=log, **bounds, **real))
    venue = venue_of(**{name: real.pop(name) for name in VENUE_OPTIONS if name in real})
    for name in (
        name for name, given in real.items() if given and (name == "inputs" or name not in _FOR_CALLS)
    ):
        raise usage_error(f"`{name}` has no meaning in a run that makes no real call", "leave it out")
    require_outcomes(program)
    if log is not None:
        disk.check_not_source(log, program.source)
    if venue:
        result = _simulate_on(venue, engine, program, progress=progress, **bounds)
    else:
        result = _run_on(engine, program, progress=progress, **bounds)
    if log is not None:
        write_log(Log(fingerprint(program), result.status, result.interactions, tuple(result.entries)), log)
    return result


def _check_threads(threads: int | None, engine: str = ENGINES[0]) -> None:
    if threads is None:
        return
    require_at_least(1, threads=threads)
    if threads > 1 and engine != ENGINES[0]:
        raise usage_error("the oracle runs on one thread", "leave out --threads, or --engine")


def _is_real(program: Program, inputs: Mapping[str, Any]) -> bool:
    """Inputs that keep their defaults ask nothing of the world, unless a seed could choose another value."""
    effects = [program.document.effects[str(cell.data["op"])] for cell in program.capabilities()]
    return any(inputs or not effect.optional or effect.outcomes[1:] for effect in effects)


def resume(log: FilePath, **options: Any) -> RealRun:
    """Go on with a real run, with the options of `aresume`."""
    import asyncio

    from .durable.runs import aresume

    return asyncio.run(aresume(log, **options))


def replay(
    program: ProgramLike,
    log: FilePath,
    *,
    engine: str = ENGINES[0],
    seed: int = 0,
    max_cells: int | None = None,
    threads: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Run:
    """Reproduce a logged run under the schedule of `seed`. Raises ReplayError if it is not this program's."""
    require_among("engine", engine, ENGINES)
    require_at_least(0, max_cells=max_cells or 0)
    _check_threads(threads, engine)
    bounds: dict[str, Any] = {"seed": seed, "max_cells": max_cells, "threads": threads, "progress": progress}
    return reproduce(load(program), _read_either_log(log), engine, **bounds)


def reproduce(program: Program, logged: Log, engine: str, **options: Any) -> Run:
    """`options` are those of the engine."""
    if logged.program != fingerprint(program):
        raise ReplayError("the log was written by a program with other rules or another net")
    result = _run_on(engine, program, max_steps=logged.interactions, log=logged, **options)
    stopped_early = result.status == "incomplete" and result.interactions < logged.interactions
    if logged.status != "incomplete" and not stopped_early:
        _check_same_run(result, logged)
    elif unused := len(logged.entries) - len(result.entries):
        note = f"This schedule has not come to {unused:,} of the log's {len(logged.entries):,} entries."
        return structs.replace(result, explanation=(*result.explanation, note))
    return result


def _read_either_log(path: FilePath) -> Log:
    if not os.path.isdir(path):
        return read_log(path)
    from ainet_impl.runtime.journal import Journal

    with Journal(os.fspath(path)) as journal:
        return journal.read().log


def _run_on(engine: str, program: Program, threads: int | None = None, **options: Any) -> Run:
    if engine == "oracle":
        return oracle.run(program, **options)
    from ainet_impl.engine import Engine

    with no_cycle_collection():
        return oracle.explained(program, Engine(program, threads=threads, **options).run())


def _simulate_on(venue: Venue, engine: str, program: Program, **options: Any) -> Run:
    import asyncio

    from .cluster.driving.runs import simulate

    if engine != ENGINES[0]:
        raise usage_error("the oracle runs in one process", "leave out --engine, or --cluster")
    venue.check_trace(program)
    return oracle.explained(program, asyncio.run(simulate(venue, program, **options)))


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
