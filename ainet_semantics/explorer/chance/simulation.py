"""Random runs in place of a search. They can find a fault, and never say `ok`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ...ir.limits import Cutoff
from ...ir.results import FAULTS
from ...oracle.net import NO_FAULTS, Net
from ..expedition import Question
from ..exploration import with_properties
from ..properties.checking import goal_of, result_of
from ..properties.runs import Referee
from ..results import Exploration, Verdict
from ..search.outcomes import Outcomes
from ..search.watchdog import Watchdog
from ..traces import Trace, trace_to_fault
from .runs import RandomRun, run_at_random

LONGEST_RUN = 100_000
_STEPS_FOR_SHRINKING = 200_000


class Simulation:
    def __init__(self, start: Net, question: Question, watchdog: Watchdog) -> None:
        self._start, self._question, self._watchdog = start, question, watchdog
        self._outcomes = Outcomes(question.max_outcomes)
        self._faults: dict[str, Trace] = {}
        self._settled: dict[int, Trace] = {}  # by the number of the property
        self._states = self._steps = 0
        self._referees = {
            number: Referee(start, each, goal_of(each))
            for number, each in enumerate(question.properties)
            if each.kind != "terminates"
        }
        watchdog.searches.append(self)

    @property
    def counts(self) -> tuple[int, int, int]:
        return self._states, self._steps, len(self._outcomes.keys)

    @property
    def memory(self) -> int:
        return self._outcomes.memory

    def explore(self, runs: int, seed: int) -> Exploration:
        cutoff: str | None = f"{runs:,} random run{'s' * (runs != 1)} cannot show that there is no fault"
        try:
            for number in range(runs):
                self._try(seed * 2**32 + number)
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
    def _has_fault(self) -> bool:
        return bool(self._faults) or any(
            self._question.properties[each].kind == "every run" for each in self._settled
        )

    def _try(self, seed: int) -> None:
        self._watchdog.check()
        run = run_at_random(self._start, seed, LONGEST_RUN, self._watchdog.check)
        self._states, self._steps = self._states + len(run.steps) + 1, self._steps + len(run.steps)
        status = run.finding and run.finding.status
        if run.has_ended and status and status != "violation":
            self._outcomes.add(run.net, status, self._watchdog.check)
        if status in FAULTS and status not in self._faults:
            self._faults[status] = self._shrunk(run, seed, partial(self._showing, status))
        for number, referee in self._referees.items():
            if number not in self._settled and referee.needed(run.steps) is not None:
                self._settled[number] = self._shrunk(run, seed, partial(_satisfying, referee))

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
