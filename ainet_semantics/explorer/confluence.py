"""Whether the result depends on the schedule, once each call's answer is fixed."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Literal

from msgspec import Struct, structs

from ..ir.agents import SCOPE
from ..ir.costs import root_policy
from ..ir.limits import Cutoff
from ..ir.program import Program
from ..ir.values import digest, token
from ..oracle.net import HANG, Answer, Net
from ..oracle.schedule import job_of, schedule
from ..oracle.transition import OUTCOMES_OF_CALLS, Identity, Transition
from .identity import named_key, outcome_key, state_key
from .search.graph import Vertex, leading_to
from .search.model import Move, NetModel, State
from .search.survey import Survey
from .search.watchdog import Watchdog
from .traces import Trace, plain_trace

_RACES = ("EFF-CANCEL", "STEP/cancel", "EFF-DENY")
_BYTES_OF_AN_ANSWER = 200
_ENDLESS = b"endless"
_MAX_ANSWERS = 1_000
_WORK_BEFORE_SAMPLING = 50_000
_SAMPLES = 6
_LONGEST_SAMPLE = 10_000


class Confluence(Struct, frozen=True):
    verdict: Literal["confluent", "schedule-dependent", "incomplete"]
    reason: str
    schedules: tuple[Trace, ...] = ()  # two that differ, though no call is answered differently


def confluence(start: Net, watchdog: Watchdog) -> Confluence:
    if not _can_decide(start.world.program):
        return Confluence(
            "confluent", "the program has no Select, Amb, Cancel or scope, so no schedule decides anything"
        )
    survey = _Deciding(NetModel(start, watchdog))
    survey.advance(work=_WORK_BEFORE_SAMPLING)
    if not survey.finished and (difference := _sample_runs(start)):
        return difference
    survey.advance()
    endless = _endless_states(survey)
    if survey.finished and not survey.has_decisions:
        return Confluence("confluent", "no run ever has a race to decide")
    if survey.finished and not survey.outcomes.keys:
        return Confluence(
            "incomplete", "there are races, but no run ends, so there are no results to compare"
        )
    if survey.finished and len(survey.outcomes.keys) == 1 and not endless:
        return Confluence("confluent", "every run that ends, ends alike, and every run can still end")
    if survey.cutoff:
        return Confluence("incomplete", survey.cutoff)
    return _compare_runs(Survey(_AnsweredModel(start, watchdog)), endless)


class _Deciding(Survey):
    has_decisions = False  # somewhere the schedule, and not an answer, picks the way

    def note(self, vertex: Vertex, state: State) -> None:
        super().note(vertex, state)
        for offered in state.offers.values():
            rules = [each.rule for each in offered]
            self.has_decisions |= rules.count("STEP/select") + rules.count("STEP/amb") > 1
            self.has_decisions |= any(rule in _RACES for rule in rules)


def _can_decide(program: Program) -> bool:
    deciders = ("Select", "Amb", "Cancel", SCOPE.name)
    has_budget = root_policy(program.document.net.budget) is not None
    return has_budget or any(agent.name in deciders for agent in program.written_agents)


def _sample_runs(start: Net) -> Confluence | None:
    """In a net too large to search, a few random schedules often differ."""
    for answers in range(_SAMPLES):
        runs = dict(filter(None, (_sample(start, answers, seed) for seed in range(_SAMPLES))))
        if len(runs) > 1:
            return _differ(plain_trace(start, steps) for steps in list(runs.values())[:2])
    return None


def _sample(start: Net, answers: int, seed: int) -> tuple[bytes, list[Identity]] | None:
    def allowed(transition: Transition) -> bool:
        if transition.rule not in OUTCOMES_OF_CALLS:
            return True
        pending = transition.cells[0]
        count = len(start.world.answers(net, pending))
        return transition.choice == random.Random(f"{answers} {job_of(pending)}").randrange(count)

    net = start.copy()
    net.touched += net.cells
    try:
        steps = [each.identity for each in islice(schedule(net, seed, allowed), _LONGEST_SAMPLE)]
    except Cutoff:
        return None
    return (outcome_key(net), steps) if len(steps) < _LONGEST_SAMPLE else None


def _differ(schedules: Iterable[Trace]) -> Confluence:
    return Confluence(
        "schedule-dependent", "these two runs differ, though no job is answered in two ways", tuple(schedules)
    )


def _endless_states(survey: Survey) -> set[bytes]:
    """The keys of the states from which no outcome can be reached."""
    vertices = survey.search.vertices.values()
    edges = ((vertex, later) for vertex in vertices for later in vertex.successors or ())
    may_end = leading_to((vertex for vertex in vertices if not vertex.successors), edges)
    return {vertex.key for vertex in vertices if vertex not in may_end}


class _AnsweredState(State):
    answers: Mapping[str, str] = {}  # by job id
    ends_here = False


class _AnsweredModel(NetModel):
    """States are the same only if their causal names and the answers so far are the same too."""

    state_class = _AnsweredState

    def key(self, state: State) -> bytes:
        assert isinstance(state, _AnsweredState)
        return named_key(state.net) + digest(repr(sorted(state.answers.items()))).encode()

    def size(self, state: State) -> int:
        assert isinstance(state, _AnsweredState)
        return super().size(state) + _BYTES_OF_AN_ANSWER * len(state.answers)

    def successors(self, state: State, *, fully: bool) -> tuple[Iterable[State], bool]:
        assert isinstance(state, _AnsweredState)
        if len(state.answers) > _MAX_ANSWERS and not state.ends_here:
            raise Cutoff(f"a run makes more than {_MAX_ANSWERS:,} calls")
        return ((), False) if state.ends_here else super().successors(state, fully=fully)

    def after(self, before: State, move: Move) -> State:
        state, first = super().after(before, move), move[1][0]
        assert isinstance(state, _AnsweredState)
        assert isinstance(before, _AnsweredState)
        new = (
            {job_of(first.cells[0]): _answer_text(first.answer or HANG)}
            if first.rule in OUTCOMES_OF_CALLS
            else {}
        )
        state.answers = {**before.answers, **new}
        return state


def _answer_text(answer: Answer) -> str:
    return f"{answer.ok} {token(answer.value)} {answer.performed} {answer.cost}"


class _Endings:
    """The ends of runs so far. A set of them is an integer with a bit for each."""

    def __init__(self) -> None:
        self.found: list[tuple[Vertex, bytes]] = []
        self._with_result: defaultdict[bytes, int] = defaultdict(int)
        self._with_job: defaultdict[str, int] = defaultdict(int)
        self._with_answer: defaultdict[tuple[str, str], int] = defaultdict(int)

    def add(self, vertex: Vertex, result: bytes, answers: Mapping[str, str]) -> tuple[Vertex, bytes] | None:
        """An earlier run with another result, that answered no job differently."""
        bit = 1 << len(self.found)
        rivals = (bit - 1) & ~self._with_result[result]
        for job, answer in answers.items():
            rivals &= ~self._with_job[job] | self._with_answer[job, answer]
            self._with_job[job] |= bit
            self._with_answer[job, answer] |= bit
        self._with_result[result] |= bit
        self.found.append((vertex, result))
        return self.found[(rivals & -rivals).bit_length() - 1] if rivals else None


def _compare_runs(survey: Survey, endless: set[bytes]) -> Confluence:
    endings = _Endings()
    try:
        for vertex, state in survey.visits:
            assert isinstance(state, _AnsweredState)
            state.ends_here = not state.transitions or (bool(endless) and state_key(state.net) in endless)
            if not state.ends_here:
                continue
            result = _ENDLESS if state.transitions else outcome_key(state.net)
            if rival := endings.add(vertex, result, state.answers):
                return _differ(_schedule(survey, *ending) for ending in (rival, (vertex, result)))
    except Cutoff as cutoff:
        return Confluence("incomplete", str(cutoff))
    return Confluence("confluent", "runs that get the same answers end alike, whoever wins their races")


def _schedule(survey: Survey, vertex: Vertex, result: bytes) -> Trace:
    trace = plain_trace(survey.model.start, survey.steps_to(vertex))
    return structs.replace(trace, explanation=("From here it never ends.",)) if result == _ENDLESS else trace
