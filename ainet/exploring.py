"""Questions about every schedule."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec import structs

from ainet_semantics.explorer import exploration, exports
from ainet_semantics.explorer.chance.simulation import Simulation
from ainet_semantics.explorer.checkpoints import Checkpoint
from ainet_semantics.explorer.confluence import Confluence
from ainet_semantics.explorer.confluence import confluence as check_confluence
from ainet_semantics.explorer.expedition import Expedition, Question
from ainet_semantics.explorer.reductions import ALL, BASIC, NONE, Reductions
from ainet_semantics.explorer.results import Exploration
from ainet_semantics.explorer.search.watchdog import Bounds, Progress, Watchdog
from ainet_semantics.explorer.traces import NotEnabled, Trace, start_of
from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import listing
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.formulas import Property, conditions_in
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Place, Source, Span
from ainet_semantics.oracle.net import Faults, Net, Safeguards, initial_net
from ainet_semantics.oracle.simulation import simulated_world

from .arguments import require_among, require_at_least, require_positive, require_text, usage_error
from .loading import ProgramLike, load
from .running import ENGINES
from .spreading.hiring import Scheduler, hired

BOUNDS = Bounds()
MAX_OUTCOMES = 1_000


def explore(
    program: ProgramLike,
    *,
    require: str | Collection[str] | Mapping[str, str] = (),
    keep_going: bool = False,
    reduction: bool | Collection[str] = True,
    engine: str = ENGINES[0],
    max_outcomes: int = MAX_OUTCOMES,
    checkpoint: FilePath | None = None,
    random: int | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: Scheduler = None,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Exploration:
    """Search every schedule and every outcome of every call. A fault is a result, not an exception.

    `options` are the fields of `Bounds`, `Faults` and `Safeguards`. `progress` is called often. It may raise
    Cutoff to end the search with what is known. `workers` are local processes, and `scheduler` is the address
    of a Dask cluster or a client of one: either shares the work out, and changes no result.
    """
    require_among("engine", engine, ENGINES)
    require_at_least(0, max_outcomes=max_outcomes, seed=seed)
    loaded, properties = requiring(program, require)
    start, watchdog = start_and_watchdog(loaded, progress, options)
    question = Question(
        reductions=_reductions(reduction),
        properties=properties,
        keep_going=keep_going,
        max_outcomes=max_outcomes,
    )
    if random is not None:
        require_at_least(1, random=random)
        if checkpoint is not None:
            raise usage_error("random runs have no checkpoint", "go on with another seed")
    with hired(workers, scheduler) as crew:
        found = (
            _search(Expedition(start, question, watchdog, crew), engine, checkpoint)
            if random is None
            else Simulation(start, question, watchdog).explore(random, seed, crew)
        )
        found = structs.replace(found, workers=crew.workers_used) if crew else found
    partial = [op for op, effect in loaded.document.effects.items() if effect.partial]
    if found.verdict == "ok" and partial:
        why = f"the values that {listing(partial)} is tested for are too large, or too many, to try"
        return structs.replace(found, verdict="incomplete", cutoff=why)
    return found


def requiring(
    program: ProgramLike, require: str | Collection[str] | Mapping[str, str]
) -> tuple[Program, tuple[Property, ...]]:
    """With outcomes for the values that these properties test for; and all its properties."""
    loaded = load(program)
    required = _required(loaded, require)
    if conditions := conditions_in(required, loaded.document):
        loaded = loaded.implied_for(conditions)
    return loaded, (*loaded.properties, *required)


def _search(expedition: Expedition, engine: str, checkpoint: FilePath | None) -> Exploration:
    accelerated = _compiled_lane if engine == ENGINES[0] else None
    if checkpoint is None:
        return exploration.explore(expedition, accelerated)
    disk.check_not_source(checkpoint, expedition.start.world.program.source)
    file = Checkpoint(checkpoint, expedition)
    file.load()
    result = exploration.explore(expedition, accelerated, file.save_if_due)
    file.save()
    return result


def confluence(
    program: ProgramLike, *, progress: Callable[[Progress], None] | None = None, **bounds: Any
) -> Confluence:
    """Can two runs end differently although no call is answered differently?"""
    require_only_bounds(bounds)
    return check_confluence(*start_and_watchdog(program, progress, bounds))


def export_states(
    program: ProgramLike,
    path: FilePath,
    *,
    reduction: bool = True,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> None:
    """Write the state graph in the Aldebaran format. At a bound it raises Cutoff, and writes nothing."""
    start, watchdog = start_and_watchdog(program, progress, options)
    disk.check_not_source(path, start.world.program.source)
    reductions = Expedition(start, Question(reductions=BASIC if reduction else NONE), watchdog).reductions
    disk.write(path, "".join(f"{line}\n" for line in exports.aldebaran(start, reductions, watchdog)).encode())


def export_trace(program: ProgramLike, path: FilePath, *, trace: Trace) -> None:
    """Write a trace in the Informal Trace Format."""
    program = load(program)
    disk.check_not_source(path, program.source)
    try:
        disk.write(path, json_text.encode(exports.itf(start_of(trace, program), trace)) + b"\n")
    except NotEnabled:
        raise usage_error(
            "the trace is not a run of this program", "give the program that it came from"
        ) from None


def _compiled_lane(expedition: Expedition) -> exploration.Lane:
    from .searching.lane import lane

    return lane(expedition)


def require_only_bounds(options: Mapping[str, Any]) -> None:
    for name in options:
        require_among("option", name, Bounds.__struct_fields__)


def start_and_watchdog(
    program: ProgramLike, progress: Callable[[Progress], None] | None, options: Mapping[str, Any]
) -> tuple[Net, Watchdog]:
    groups = Bounds.__struct_fields__, Faults._fields, Safeguards._fields
    for name in options:
        require_among("option", name, [each for group in groups for each in group])
    limits, faults, safeguards = (
        {name: options[name] for name in group if name in options} for group in groups
    )
    bounds = Bounds(**limits)
    require_at_least(0, **faults)
    require_at_least(1, max_states=bounds.max_states, max_cells=bounds.max_cells)
    require_positive(max_seconds=bounds.max_seconds, max_memory=bounds.max_memory)
    world = simulated_world(load(program), Safeguards(**safeguards))
    return initial_net(world, Faults(**faults)), Watchdog(bounds, progress)


def _reductions(reduction: bool | Collection[str]) -> Reductions:
    if isinstance(reduction, bool):
        return ALL if reduction else NONE
    names = [reduction] if isinstance(reduction, str) else reduction
    for name in names:
        require_among("reduction", name, Reductions._fields)
    return Reductions(**dict.fromkeys(names, True))


def _required(program: Program, require: str | Collection[str] | Mapping[str, str]) -> list[Property]:
    """One with no name is called by its text."""
    texts = (
        require
        if isinstance(require, Mapping)
        else {each: each for each in ([require] if isinstance(require, str) else require)}
    )
    if not texts:
        return []
    from ainet_semantics.files import properties

    stated = []
    for name, text in texts.items():
        require_text(require=text, name=name)
        source = Source("<property>", text)
        stated.append(properties.parse(name, source.text, Place(source, Span(0, len(text))), program))
    return stated
