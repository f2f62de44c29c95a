"""From `workers=` and `scheduler=` to a crew."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeAlias

from ainet_semantics.explorer.search.crews import Crew

from ..arguments import require_at_least, usage_error

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client | None"


@contextmanager
def hired(workers: int, scheduler: Scheduler) -> Iterator[Crew | None]:
    """None for one worker, which is this process."""
    require_at_least(1, workers=workers)
    if scheduler is None and workers == 1:
        yield None
        return
    if scheduler is not None and workers != 1:
        raise usage_error(
            "`workers` starts a cluster, and `scheduler` names one that is running", "give only one of them"
        )
    if not find_spec("distributed"):
        raise usage_error("workers need Dask", 'install it, from Ainet\'s folder: pip install ".[dask]"')
    from . import clusters
    from .crew import DaskCrew

    connection = clusters.local(workers) if scheduler is None else clusters.running(scheduler)
    with connection as client, closing(DaskCrew(client)) as crew:
        yield crew
