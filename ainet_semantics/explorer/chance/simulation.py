"""Random runs in place of a search. They can find a fault, and never say `ok`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from ...ir.limits import Cutoff
from ...ir.results import FAULTS
from ...oracle.net import NO_FAULTS, Net
from ..expedition import Question
from ..exploration import with_properties
from ..properties.checking import result_of
from ..properties.runs import Referee
from ..results import Exploration, Verdict
from ..search.crews import Crew, in_order
from ..search.outcomes import Outcomes
from ..search.watchdog import Watchdog
from ..traces import Trace, trace_to_fault
from .runs import RandomRun, run_at_random
from .sampling import LONGEST_RUN, Sample, Sampler

STEPS_IN_A_TASK = 10_000
_STEPS_FOR_SHRINKING = 200_000


class Simulation:
    def __init__(self, start: Net, question: Question, watchdog: Watchdog) -> None:
        self._start, self._question, self._watchdog = start, question, watchdog
        self._outcomes = Outcomes(question.max_outcomes)
        self._faults: dict[str, Trace] = {}
        self._settled: dict[int, Trace] = {}  # by the number of the property
        self._runs = self._steps = 0
        stated = {
            number: each for number, each in enumerate(question.properties) if each.kind != "terminates"
        }
        self._make_sampler = partial(Sampler, start, stated)
        self._sampler = self._make_sampler()
        watchdog.searches.append(self)

    @property
    def counts(self) -> tuple[int, int, int]:
        return self._states, self._steps, len(self._outcomes.keys)

    @property
    def memory(self) -> int:
        return self._outcomes.memory

    def explore(self, runs: int, seed: int, crew: Crew | None = None) -> Exploration:
        cutoff: str | None = f"{runs:,} random run{'s' * (runs != 1)} cannot show that there is no fault"
        try:
            for each, sample in self._samples(range(seed * 2**32, seed * 2**32 + runs), crew):
                self._try(each, sample)
                if self._has_fault and not self._question.keep_going:
                    cutoff = None
                    break
        except Cutoff as why:
            cutoff = str(why)
        verdict: Verdict = next((each for each in FAULTS if each in self._faults), "incomplete")
        found = Exploration(
            verdict=verdict,
            states=self._states,
            transitions=self._steps,
            outcomes=self._outcomes.listed(self._question.max_outcomes),
            outcome_count=self._outcomes.count(),
            complete=False,
            cutoff=cutoff,
            counterexample=self._faults.get(verdict),
            faults=self._start.faults_left,
            search="random",
        )
        stated = enumerate(self._question.properties)
        return with_properties(
            found,
            [result_of(each, self._settled.get(number), is_complete=False) for number, each in stated],
            cutoff,
        )

    @property
    def _states(self) -> int:
        return self._steps + self._runs

    @property
    def _has_fault(self) -> bool:
        return bool(self._faults) or any(
            self._question.properties[each].kind == "every run" for each in self._settled
        )

    def _samples(self, seeds: range, crew: Crew | None) -> Iterator[tuple[int, Sample | None]]:
        if not crew:
            return ((seed, None) for seed in seeds)
        team = crew.team(self._make_sampler, self._watchdog)
        return chain.from_iterable(in_order(team, self._tasks(seeds)))

    def _tasks(self, seeds: range) -> Iterator[tuple[range, list[int]]]:
        while seeds:
            size = max(1, STEPS_IN_A_TASK * self._runs // max(1, self._states))
            yield seeds[:size], list(self._settled)
            seeds = seeds[size:]

    def _try(self, seed: int, sample: Sample | None) -> None:
        """Given a sample, the run is made only if it has something to list or to shrink."""
        check = self._watchdog.check
        check()
        run = cache(partial(self._sampler.run, seed, check))
        steps, status, outcome, settles = sample or self._sampler.sample(run(), self._settled)
        self._runs, self._steps = self._runs + 1, self._steps + steps
        if outcome and status and status != "violation" and self._outcomes.wants_net(outcome, status):
            self._outcomes.add(run().net, status, check)
        elif outcome:
            self._outcomes.add_key(outcome)
        if status in FAULTS and status not in self._faults:
            self._faults[status] = self._shrunk(run(), seed, partial(self._showing, status))
        for number in (each for each in settles if each not in self._settled):
            referee = self._sampler.referees[number]
            self._settled[number] = self._shrunk(run(), seed, partial(_satisfying, referee))

    def _showing(self, status: str, run: RandomRun) -> Trace | None:
        return (
            trace_to_fault(self._start, run.steps, status)
            if run.finding and run.finding.status == status
            else None
        )

    def _shrunk(self, run: RandomRun, seed: int, showing: Callable[[RandomRun], Trace | None]) -> Trace:
        """Do without faults of the network, and give calls their first answers, while it still shows."""
        best, start, steps_left = showing(run), self._start, _STEPS_FOR_SHRINKING
        assert best

        def is_better(start: Net, dropped: Sequence[int]) -> bool:
            nonlocal best, run, steps_left
            answers = {name: answer for name, answer in run.answers.items() if answer and name not in dropped}
            with self._watchdog.suspended():
                other = run_at_random(
                    start, seed, min(LONGEST_RUN, 2 * len(run.steps) + 100), self._watchdog.check, answers
                )
            steps_left -= len(other.steps) + len(start.cells)
            trace = showing(other)
            if not (trace and best and _size(trace) <= _size(best)):
                return False
            best, run = trace, other
            return True

        calm = start.copy()
        calm.faults_left = NO_FAULTS
        start = calm if any(start.faults_left) and is_better(calm, ()) else start
        unlucky = [name for name, answer in run.answers.items() if answer]
        groups = [unlucky] if unlucky else []
        while groups and steps_left > 0:
            group = groups.pop()
            if not is_better(start, group) and group[1:]:
                groups += group[len(group) // 2 :], group[: len(group) // 2]
        return best


def _satisfying(referee: Referee, run: RandomRun) -> Trace | None:
    return referee.trace(run.steps)


def _size(trace: Trace) -> tuple[int, int]:
    """Fewer mishaps count for more than fewer steps."""
    steps = [step for step in trace.steps if not step.incidental]
    return sum(step.rule in ("EFF-FAIL", "EFF-HANG") for step in steps), len(steps)
