"""A run of the oracle that shows a sequence of observations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from ...oracle.relation import enabled
from ...oracle.transition import Identity, Transition
from ..identity import state_key
from ..traces import Trace, follow, plain_trace
from .observations import DIVERGES, Observation, last_observations
from .stepping import Rest, Stepper


class _Visit(NamedTuple):
    rest: Rest
    shown: int  # how many of the observations
    steps: list[Identity]  # from the visit before
    untried: Iterator[Transition]


def witness(stepper: Stepper, observed: Sequence[Observation]) -> Trace:
    """The comparison keeps no nets and merges twins, whose names differ. So the run is sought anew."""
    steps, loop_start = _search(stepper, observed)
    if _replayed(stepper, steps, loop_start, observed[-1])[: len(observed)] != [
        each.key for each in observed
    ]:
        raise AssertionError("the oracle does not show a distinguishing trace")
    return structs.replace(plain_trace(stepper.start, steps), loop_start=loop_start)


def _search(stepper: Stepper, observed: Sequence[Observation]) -> tuple[list[Identity], int | None]:
    """Depth first, so that a silent cycle shows as a state that is still on the path."""
    path: list[_Visit] = []
    depths: dict[tuple[bytes, int], int | None] = {}  # None once it has been left
    steps: list[Identity] = []
    arrival: tuple[Rest, int] | None = stepper.first(steps), 0
    while True:
        if arrival:
            rest, shown = arrival
            wanted = observed[shown] if shown < len(observed) else None
            depth = depths.get((rest.key, shown))
            is_cycle = wanted is DIVERGES and (depth is not None or rest.loop_length > 0)
            last = last_observations(rest.net, is_outcome=rest.is_outcome)
            if not wanted or is_cycle or any(each.key == wanted.key for each in last):
                run = [*chain.from_iterable(visit.steps for visit in path), *steps]
                if is_cycle and depth is not None:
                    return run, sum(len(visit.steps) for visit in path[: depth + 1])
                return run, len(run) - rest.loop_length if is_cycle else None
            if (rest.key, shown) not in depths:
                depths[rest.key, shown] = len(path)
                path.append(_Visit(rest, shown, steps, iter(rest.choices)))
        rest, shown, _, untried = path[-1]
        arrival, steps = None, []
        if (choice := next(untried, None)) is None:
            depths[path.pop().rest.key, shown] = None
        elif (event := stepper.event(choice)) is None or event.key == observed[shown].key:
            arrival = stepper.after(rest, choice, steps), shown + (event is not None)


def _replayed(
    stepper: Stepper, steps: Sequence[Identity], loop_start: int | None, last: Observation
) -> list[object]:
    """The keys of what these steps show on the plain oracle. Of the ways to end there, only `last` counts."""
    net = stepper.start.copy()
    events = list(map(stepper.event, follow(net, steps[:loop_start])))
    if loop_start is not None:
        before = state_key(structs.replace(net, deeds=()))
        events += map(stepper.event, follow(net, steps[loop_start:]))
        events += [DIVERGES] * (state_key(structs.replace(net, deeds=())) == before)
    else:
        events += (
            each for each in last_observations(net, is_outcome=not enabled(net)) if each.key == last.key
        )
    return [event.key for event in events if event]
