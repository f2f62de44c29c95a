"""What a static check must not rule out, found by a short search on the oracle."""

from __future__ import annotations

from typing import NamedTuple

from ainet_semantics.explorer.search.survey import Survey
from ainet_semantics.explorer.search.watchdog import Bounds
from ainet_semantics.ir.program import Program
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.simulation import simulated_world

_BOUNDS = Bounds(max_states=600, max_cells=80)
_WORK = 10_000


class Sighting(NamedTuple):
    found: frozenset[str]
    complete: bool  # there are no others


def faults_of(program: Program) -> Sighting:
    """Every status of fault, where a verdict would give only the worst."""
    survey = Survey.basic(initial_net(simulated_world(program)), _BOUNDS)
    survey.advance(work=_WORK)
    return Sighting(frozenset(survey.faults), survey.finished)
