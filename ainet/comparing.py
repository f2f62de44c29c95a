"""Whether two programs behave alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ainet_semantics.explorer.refinement.comparison import Refinement, compare
from ainet_semantics.explorer.refinement.stepping import Stepper
from ainet_semantics.explorer.search.watchdog import Progress

from .arguments import require_among
from .exploring import require_only_bounds, start_and_watchdog
from .loading import ProgramLike

OBSERVABLES = ("calls", "outcomes")


def refine(
    a: ProgramLike,
    b: ProgramLike,
    *,
    observe: str = OBSERVABLES[0],
    keep_going: bool = False,
    reduction: bool = True,
    progress: Callable[[Progress], None] | None = None,
    **bounds: Any,
) -> Refinement:
    """Can either be seen to do what the other cannot? With `observe="outcomes"`, calls are not seen.

    `bounds` and `progress` are as for `explore`.
    """
    require_among("observe", observe, OBSERVABLES)
    require_only_bounds(bounds)
    (start_a, _), (start_b, watchdog) = (start_and_watchdog(each, progress, bounds) for each in (a, b))
    one, other = (
        Stepper(start, watchdog, sees_calls=observe == "calls", reduces=reduction)
        for start in (start_a, start_b)
    )
    return compare(one, other, watchdog, keep_going=keep_going)
