"""Questions about every schedule."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ainet_semantics.explorer import exploration
from ainet_semantics.explorer.confluence import Confluence
from ainet_semantics.explorer.confluence import confluence as check_confluence
from ainet_semantics.explorer.exploration import Exploration
from ainet_semantics.explorer.survey import Bounds, Progress
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.simulation import simulated_world

from .arguments import require_among, require_at_least, require_positive
from .loading import ProgramLike, load

BOUNDS = Bounds()
MAX_OUTCOMES = 1_000
PROPERTIES = ("terminates",)


def explore(
    program: ProgramLike,
    *,
    keep_going: bool = False,
    reduction: bool = True,
    require: Collection[str] = (),
    duplicates: int = 0,
    migrations: int = 0,
    dedup: bool = True,
    fencing: bool = True,
    max_outcomes: int = MAX_OUTCOMES,
    max_states: int = BOUNDS.max_states,
    max_cells: int = BOUNDS.max_cells,
    max_seconds: float = BOUNDS.max_seconds,
    progress: Callable[[Progress], None] | None = None,
) -> Exploration:
    """Search every schedule and every outcome of every call. A fault is a result, not an exception.

    `progress` is called often. It may raise Cutoff to end the search with what is known.
    """
    require = [require] if isinstance(require, str) else require
    for name in require:
        require_among("require", name, PROPERTIES)
    require_at_least(0, duplicates=duplicates, migrations=migrations, max_outcomes=max_outcomes)
    world = simulated_world(load(program), dedup=dedup, fencing=fencing)
    return exploration.explore(
        initial_net(world, duplicates=duplicates, migrations=migrations),
        _bounds(max_states, max_cells, max_seconds),
        keep_going=keep_going,
        reduce=reduction,
        max_outcomes=max_outcomes,
        must_terminate="terminates" in require,
        progress=progress,
    )


def confluence(
    program: ProgramLike,
    *,
    max_states: int = BOUNDS.max_states,
    max_cells: int = BOUNDS.max_cells,
    max_seconds: float = BOUNDS.max_seconds,
    progress: Callable[[Progress], None] | None = None,
) -> Confluence:
    """Can two runs end differently although no call is answered differently?"""
    start = initial_net(simulated_world(load(program)))
    return check_confluence(start, _bounds(max_states, max_cells, max_seconds), progress)


def _bounds(max_states: int, max_cells: int, max_seconds: float) -> Bounds:
    require_at_least(1, max_states=max_states, max_cells=max_cells)
    require_positive(max_seconds=max_seconds)
    return Bounds(max_states=max_states, max_cells=max_cells, max_seconds=max_seconds)
