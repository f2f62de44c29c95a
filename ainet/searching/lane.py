"""When the compiled search can answer, and how much of the time it gets."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import suppress

from msgspec import structs

from ainet_impl.search.machine import Edges, OutOfLabels
from ainet_semantics.explorer.conclusion import by_faults_and_loops
from ainet_semantics.explorer.expedition import SLICE, Expedition
from ainet_semantics.explorer.exploration import Lane
from ainet_semantics.explorer.reductions import Reductions
from ainet_semantics.explorer.results import Exploration
from ainet_semantics.explorer.search.model import NetModel
from ainet_semantics.explorer.search.search import Misled, TooCoarse
from ainet_semantics.explorer.search.survey import Survey
from ainet_semantics.explorer.search.weights import has_limit_to_check, is_weighed
from ainet_semantics.ir.agents import SCOPE
from ainet_semantics.oracle.net import Net

from .survey import CompiledSurvey

_SLICES_FOR_SPEND = 40  # it cannot say what a run spends, so it lets the other search try first
_SLICES_FOR_OTHER_REDUCTIONS = 6
_MOST_SLICES_A_TURN = 32


def lane(expedition: Expedition, *, is_compiled: bool = True) -> Lane:
    wanted = expedition.reductions
    reductions = Reductions(
        rounds=wanted.rounds,
        persistent=wanted.rounds and wanted.persistent,
        delay=wanted.delay,
        symmetry=wanted.symmetry,
    )
    start = expedition.origin(reductions)
    if not _is_local(start, reductions):
        return None
    if any(reductions) and is_weighed(start.world.program):
        yield from [None] * _SLICES_FOR_SPEND
    elif _is_outdone(expedition):
        yield from [None] * _SLICES_FOR_OTHER_REDUCTIONS
    for edges, usable in _attempts(reductions):
        name = f"compiled {edges} {[*map(int, usable)]}"
        if name in expedition.given_up:
            continue

        def new(edges: Edges = edges, usable: Reductions = usable) -> CompiledSurvey:
            model = NetModel(start, expedition.watchdog, usable)
            return CompiledSurvey(
                model,
                max(1, expedition.question.max_outcomes),
                edges=edges,
                is_compiled=is_compiled,
                crew=expedition.crew,
            )

        survey = expedition.begun(name, new)
        with suppress(TooCoarse, Misled, OutOfLabels):
            return (yield from _settle(expedition, survey, edges=edges))
        expedition.given_up.add(name)
        expedition.drop(name, survey)
    return None


def _attempts(reductions: Reductions) -> Iterable[tuple[Edges, Reductions]]:
    """The fastest first."""
    if not reductions.rounds:
        yield from (("none", reductions), ("some", reductions))
    yield "all", reductions
    if reductions.symmetry:
        yield "all", reductions.without("symmetry")


def _is_local(start: Net, reductions: Reductions) -> bool:
    """Each transition depends only on its own cells and on one ledger, and no verdict on a path's weight."""
    program, left = start.world.program, start.faults_left
    if SCOPE in program.written_agents:
        return False
    if program.undone_ops or has_limit_to_check(program) or left.crashes or left.partitions:
        return False
    return not any(reductions) or not (any(left) or (start.accounts and is_weighed(program)))


def _settle(
    expedition: Expedition, survey: CompiledSurvey, *, edges: Edges
) -> Generator[None, None, Exploration]:
    allowed = 0
    while True:
        allowed += _share(expedition, survey)
        while survey.can_go_on and survey.work < allowed and not expedition.has_enough(survey):
            survey.advance(min(allowed, survey.work + SLICE // 2), lambda: expedition.has_enough(survey))
            if edges == "none" and not survey.rules_out_cycles():
                raise TooCoarse
        if not survey.can_go_on or expedition.has_enough(survey):
            break
        yield
    survey.judge_traps()
    program, has_loop = survey.model.start.world.program, survey.has_loop(trapped=False)
    # With edges missing, a loop may be missing too, or a way out of one.
    may_be_trapped = survey.has_loop(trapped=True) and not program.document.service
    if edges == "some" and (may_be_trapped or (survey.finished and not has_loop)):
        raise TooCoarse
    if is_weighed(program) and has_loop:
        raise TooCoarse  # the loop may cost money
    return structs.replace(
        by_faults_and_loops(expedition.start, expedition.question, survey, {}), search="compiled"
    )


def _share(expedition: Expedition, survey: CompiledSurvey) -> int:
    """Most of the time; unless it mostly waits for the oracle, or the other search reduces more."""
    if survey.work > 2 * SLICE and 10 * survey.python_work > 9 * survey.work:
        return SLICE // 4
    if _is_outdone(expedition):
        return SLICE
    return min(_MOST_SLICES_A_TURN * SLICE, max(3 * SLICE, 4 * (survey.work - survey.python_work)))


def _is_outdone(expedition: Expedition) -> bool:
    others = (each.model.meter for each in expedition.under_way.values() if isinstance(each, Survey))
    return any(meter.has_guessed or meter.has_summarised for meter in others)
