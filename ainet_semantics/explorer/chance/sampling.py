"""What a random run shows, in short. It depends only on its seed, so any process can find it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from ...files.diagnostics import InputError
from ...ir.formulas import Property
from ...ir.limits import Cutoff
from ...ir.results import Status
from ...oracle.net import Net
from ..identity import outcome_key
from ..properties.checking import goal_of
from ..properties.runs import Referee
from .runs import RandomRun, run_at_random

LONGEST_RUN = 100_000


class Sample(NamedTuple):
    steps: int
    status: Status | Literal["violation"] | None
    outcome: bytes | None  # its key, if it has one
    settles: list[int]  # the numbers of properties


class Sampler:
    def __init__(self, start: Net, properties: Mapping[int, Property]) -> None:
        self._start = start
        self.referees = {number: Referee(start, each, goal_of(each)) for number, each in properties.items()}

    def run(self, seed: int, check: Callable[[], None]) -> RandomRun:
        return run_at_random(self._start, seed, LONGEST_RUN, check)

    def sample(self, run: RandomRun, settled: Collection[int]) -> Sample:
        status = run.finding.status if run.finding else None
        has_outcome = run.has_ended and status and status != "violation"
        settles = [
            number
            for number, referee in self.referees.items()
            if number not in settled and referee.needed(run.steps) is not None
        ]
        return Sample(len(run.steps), status, outcome_key(run.net) if has_outcome else None, settles)

    def __call__(self, task: tuple[range, Collection[int]]) -> list[tuple[int, Sample | None]]:
        """For a crew. A run with any trouble has no sample."""
        seeds, settled = task
        samples: dict[int, Sample | None] = dict.fromkeys(seeds)
        for seed in seeds:
            with suppress(Cutoff, InputError):
                samples[seed] = self.sample(self.run(seed, lambda: None), settled)
        return list(samples.items())
