"""Looking ahead for faults that the exhaustive search would reach late, or never.

It fires confluent steps first, so a part that runs for ever without repeating a state keeps it from every
choice. And it is breadth-first, so it meets the end of a wide workflow last. A scout proves nothing
absent, but any fault that it finds is real.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from msgspec import structs

from ..ir.limits import Cutoff
from ..ir.results import FAULTS
from ..oracle.net import Net
from ..oracle.relation import enabled
from ..oracle.schedule import schedule
from ..oracle.status import judge
from ..oracle.transition import Identity, Transition
from .model import NetModel
from .reduction import persistent_set
from .survey import Bounds, Survey

_MOST_STATES = 50_000
_STEPS_OF_RANDOM_RUNS = 10_000


class _ChoicesFirst(NetModel):
    def moves(
        self, net: Net, confluent: list[Transition], choices: list[Transition], *, fully: bool
    ) -> list[Sequence[Transition]]:
        if fully or not choices:
            return super().moves(net, confluent, choices, fully=fully)
        oldest = [each for each in choices if each.cells[0] is choices[0].cells[0]]
        return [[each] for each in dict.fromkeys([*persistent_set(net, choices), *oldest])]


class Scout:
    def __init__(self, start: Net, bounds: Bounds) -> None:
        self.faults: dict[str, list[Identity]] = {}
        self._start = start
        self._seed = 0
        bounds = structs.replace(bounds, max_states=min(bounds.max_states, _MOST_STATES))
        self._survey = Survey(start, bounds, model_class=_ChoicesFirst)

    def advance(self, work: int) -> None:
        """Search on, with choices first, until it has done so much work in all; then try random runs."""
        self._survey.advance(work=work, until=lambda: len(self._survey.faults) > len(self.faults))
        for status, vertex in self._survey.faults.items():
            if status not in self.faults:
                self.faults[status] = self._survey.steps_to(vertex)
        steps_left = _STEPS_OF_RANDOM_RUNS
        while steps_left > 0 and not self.faults:
            steps_left -= len(self._start.cells) + self._run_at_random(steps_left)

    def _run_at_random(self, most_steps: int) -> int:
        net = self._start.copy()
        net.touched += net.cells
        self._seed += 1
        try:
            steps = [each.identity for each in islice(schedule(net, self._seed), most_steps + 1)]
            finding = judge(net, enabled(net))
        except Cutoff:
            return most_steps
        if finding and finding.status in FAULTS:
            self.faults.setdefault(finding.status, steps[:most_steps])  # any further one has not fired
        return len(steps)
