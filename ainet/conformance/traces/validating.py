"""Following a trace on the oracle, through every state that its steps may mean."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import UNSET, Struct

from ainet_semantics.explaining.steps import Step, step_of
from ainet_semantics.explorer.identity import named_key, outcome_key, packets_text, state_key
from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.agents import PENDING
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.oracle.net import Answer, Cell, Faults, Net, Safeguards, World, initial_net
from ainet_semantics.oracle.relation import enabled, enabled_at, faults_at, network_faults
from ainet_semantics.oracle.simulation import world_of_outcomes
from ainet_semantics.oracle.status import outcome_status
from ainet_semantics.oracle.transition import FAULTS_OF_NODES, Transition

from ...arguments import require_at_least
from ...loading import ProgramLike, load
from .matching import misfit, unlisted_answers
from .reading import StatedStep, StatedTrace, TraceLike, read_trace

_MOST_LISTED = 50


class Validation(Struct, frozen=True):
    verdict: Literal["valid", "invalid", "incomplete"]
    steps: int  # in the trace
    matched: int  # so many of the first are a run
    reason: str = ""
    stated: StatedStep | None = None  # the first step that is not; None if it is the end that is wrong
    enabled: tuple[Step, ...] = ()  # some of what could happen in its place
    status: str | None = None  # with which a valid trace says that it ends


class _State(NamedTuple):
    net: Net
    agenda: dict[int, None]  # the subjects that may have a transition, oldest first


def validate(
    program: ProgramLike,
    trace: TraceLike,
    *,
    dedup: bool = True,
    fencing: bool = True,
    retransmission: bool = True,
    max_work: int = 2_000_000,
    progress: Callable[[int], None] | None = None,
) -> Validation:
    """Whether the trace, a path or parsed JSON, is a run of the program.

    `max_work` bounds the cells of the states that are kept side by side, summed over the steps.
    `progress` gets the number of steps so far, and may raise Cutoff.
    """
    require_at_least(1, max_work=max_work)
    program = load(program)
    stated = read_trace(trace, program)
    follower = _Follower(program, stated, Safeguards(dedup, fencing, retransmission), max_work, progress)
    try:
        # One reading that works is proof enough, and most engines keep a queue or a stack.
        for newest_first in (False, True):
            if (guessed := follower.follow(readings=1, newest_first=newest_first)).verdict == "valid":
                return guessed
        return follower.follow(readings=None)
    except Cutoff as cutoff:
        return Validation("incomplete", len(stated.steps), follower.matched, str(cutoff))


class _Follower:
    def __init__(
        self,
        program: Program,
        trace: StatedTrace,
        safeguards: Safeguards,
        max_work: int,
        progress: Callable[[int], None] | None,
    ) -> None:
        self.matched = 0
        self._program, self._trace, self._work_left, self._progress = program, trace, max_work, progress
        self._outcomes = world_of_outcomes(program).answers
        self._world = World(program, self._answers, safeguards)
        self._step: StatedStep | None = None
        naming = (index for index, step in enumerate(trace.steps) if _uses_names(step))
        self._last_naming = max(naming, default=-1)

    def follow(self, readings: int | None, *, newest_first: bool = False) -> Validation:
        steps = self._trace.steps
        # No trace can use more faults than it has steps.
        start = initial_net(self._world, Faults(*[len(steps)] * len(Faults._fields)))
        states = [_State(start, {})]
        for index, step in enumerate(steps):
            self._step = step
            if self._progress:
                self._progress(index)
            offered = ((state, each) for state in states for each in _offered(state, step, newest_first))
            moves = list(
                islice((move for move in offered if not misfit(self._program, step, move[1])), readings)
            )
            if not moves:
                return self._refused(index, step, [state.net for state in states])
            states = self._after(moves, by_name=index < self._last_naming)
            self.matched = max(self.matched, index + 1)
        self._step = None
        objections = [self._objection_to_end(state.net) for state in states]
        if None in objections:
            return Validation("valid", len(steps), len(steps), status=self._trace.status)
        left = self._listed(enabled(states[0].net))
        return Validation("invalid", len(steps), len(steps), str(objections[0]), enabled=left)

    def _answers(self, net: Net, pending: Cell) -> Sequence[Answer]:
        listed = self._outcomes(net, pending)
        if not (self._step and self._step.answer):
            return listed
        return [*listed, *unlisted_answers(self._program, pending, self._step.answer, listed)]

    def _after(self, moves: Sequence[tuple[_State, Transition]], *, by_name: bool) -> list[_State]:
        if len(moves) == 1:
            [(state, transition)] = moves
            transition.fire(state.net)
            return [state]
        distinct: dict[bytes, _State] = {}
        for state, transition in moves:
            self._work_left -= len(state.net.cells)
            if self._work_left < 0:
                raise Cutoff("the steps can be read in too many ways")
            if self._progress:
                self._progress(self.matched)
            transition.fire(net := state.net.copy())
            distinct.setdefault(_key(net, by_name), _State(net, state.agenda.copy()))
        return list(distinct.values())

    def _objection_to_end(self, net: Net) -> str | None:
        steps, status, interactions, shape = self._trace
        if status not in (None, "incomplete"):
            effects = self._program.document.effects
            # An op with no outcomes offers no transition, but the world may still answer.
            if enabled(net) or any(
                not effects[str(cell.data["op"])].outcomes for cell in _calls_under_way(net)
            ):
                return f"it says {quote(str(status))}, but the run has not ended"
            if (actual := outcome_status(net).status) != status:
                return f"it says {quote(str(status))}, but the run ends {quote(actual)}"
        if interactions not in (None, taken := sum(step.family == "STEP" for step in steps)):
            return f"it says that `interactions` is {interactions:,}, but its STEPs number {taken:,}"
        return "its steps do not lead to its net" if shape not in (None, outcome_key(net)) else None

    def _refused(self, index: int, step: StatedStep, nets: Sequence[Net]) -> Validation:
        nets = nets[:_MOST_LISTED]
        offered = [each for net in nets for each in enabled(net)]
        offered += [each for net in nets for each in network_faults(net) if _is_of_kind(step, each.rule)]
        offered.sort(key=lambda each: not _is_of_kind(step, each.rule))
        keys = {misfit(self._program, step, each) for each in offered if _is_of_kind(step, each.rule)}
        kind = quote(str(step.rule or step.label))
        differing = " or ".join(sorted(quote(str(key)) for key in keys))
        reason = f"each {kind} that is enabled differs in {differing}" if keys else f"no {kind} is enabled"
        calls = (cell for net in nets for cell in _calls_under_way(net))
        if step.family in ("EFF-DONE", "EFF-FAIL") and keys <= {"answer"} and any(calls):
            reason += ": a call needs such an outcome, or an `answer` within its op's `cost`"
        return Validation("invalid", len(self._trace.steps), index, reason, step, self._listed(offered))

    def _listed(self, transitions: Iterable[Transition]) -> tuple[Step, ...]:
        steps = (step_of(self._program, each) for each in islice(transitions, _MOST_LISTED))
        return tuple(dict.fromkeys(steps))


def _offered(state: _State, step: StatedStep, newest_first: bool) -> Iterator[Transition]:
    """All that the step may mean, and more. It costs no look at the whole net, but for a nameless fault."""
    net, agenda = state
    for name in net.touched:
        agenda[name] = agenda.pop(name, None)  # to the end
    net.touched.clear()
    named = _subjects(net, step)
    for name in list(reversed(agenda) if newest_first else agenda) if named is None else named:
        transitions = enabled_at(net, name)
        # A later step may bring a Pending its answer.
        if not transitions and not (name in net.cells and net.cells[name].agent is PENDING):
            agenda.pop(name, None)
        yield from transitions
    if any(_is_of_kind(step, rule) for rule in FAULTS_OF_NODES):
        for name in net.cells | net.packets if named is None else named:
            yield from faults_at(net, name)


def _subjects(net: Net, step: StatedStep) -> list[int] | None:
    """A named cell is the subject, or faces it on any of its principal ports."""
    given = next((name for name in (*step.cells, step.wire) if isinstance(name, str)), None)
    if given is None:
        return None
    cell = net.cells.get(name := int(given, 16))
    inputs = cell.ports[: cell.agent.principal] if cell else ()
    return list(dict.fromkeys([name, *(net.wires[port][0] for port in inputs)]))


def _calls_under_way(net: Net) -> Iterator[Cell]:
    return (cell for cell in net.members() if cell.agent is PENDING and not cell.hung)


def _is_of_kind(step: StatedStep, rule: str) -> bool:
    return rule == step.rule if step.rule else rule.partition("/")[0] == step.label


def _uses_names(step: StatedStep) -> bool:
    return any(step.cells) or any(each is not UNSET for each in (step.job, step.wire, step.seq, step.epoch))


def _key(net: Net, by_name: bool) -> bytes:
    """Isomorphic states are one, unless a later step could tell them apart by a name or a number."""
    if not by_name:
        return state_key(net)
    sent = sorted((cell.name, cell.sent) for cell in net.members() if cell.sent)
    packets = [
        (wire, packets_text(net, wire), [(each.seq, each.epoch) for each in net.packets[wire]])
        for wire in sorted(net.packets)
    ]
    return state_key(net) + named_key(net) + repr((sent, packets, sorted(net.epochs.items()))).encode()
