"""From a program to a verdict. Several searches take turns, and the first to settle a question answers it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count
from typing import Any, TypeAlias, TypeVar

from msgspec import structs

from ..ir.formulas import Property
from . import supersets
from .chance.scouting import Scout
from .conclusion import conclude
from .expedition import Expedition
from .properties import checking
from .reductions import Reductions
from .reductions.symmetry import may_have_symmetry
from .results import Exploration, PropertyResult
from .search.survey import Survey

_SLICES_BEFORE_SYMMETRY = 10
_SCOUT_SHARE = 8

T = TypeVar("T")
Lane: TypeAlias = Generator[None, None, Exploration | None]
"""It pauses after each slice of work, and ends with None if it cannot tell."""


def explore(
    expedition: Expedition,
    accelerated: Callable[[Expedition], Lane] | None = None,
    between_turns: Callable[[], None] = lambda: None,
) -> Exploration:
    """`accelerated` is a search in compiled code."""
    stated = [each for each in expedition.question.properties if each.kind != "terminates"]
    texts = [each.text for each in stated]
    checks = {
        index: checking.check(expedition, each, texts[:index].count(each.text))
        for index, each in enumerate(stated)
    }
    lanes: dict[Any, Generator[None, None, Any]] = {"verdict": _verdict(expedition, accelerated), **checks}
    results: dict[Any, Any] = {}
    while lanes:
        between_turns()
        for name, result in _turn(lanes):
            results[name] = result
            is_fault = result.counterexample if name == "verdict" else result.holds is False
            expedition.has_found_a_fault |= bool(is_fault)
    found = structs.replace(results["verdict"], faults=expedition.start.faults_left)
    checked = iter([results[index] for index in checks])
    properties = [
        _termination(each, found) if each.kind == "terminates" else next(checked)
        for each in expedition.question.properties
    ]
    return with_properties(found, properties, expedition.cutoff)


def with_properties(
    found: Exploration, properties: Sequence[PropertyResult], cutoff: str | None
) -> Exploration:
    found = structs.replace(found, properties=tuple(properties))
    if any(each.holds is None for each in properties) and found.verdict == "ok":
        found = structs.replace(found, verdict="incomplete", complete=False, cutoff=cutoff)
    failed = [each for each in properties if each.holds is False]
    if not failed or found.counterexample:
        return found
    trace = next((each.trace for each in failed if each.trace), None)
    return structs.replace(found, verdict="violation", counterexample=trace, cycle=None)


def _turn(lanes: dict[Any, Generator[None, None, T]]) -> Iterator[tuple[Any, T]]:
    """A slice for each. Those that end are taken out, and offered with their results."""
    for name, lane in list(lanes.items()):
        try:
            next(lane)
        except StopIteration as end:
            del lanes[name]
            yield name, end.value


def _verdict(expedition: Expedition, accelerated: Callable[[Expedition], Lane] | None) -> Lane:
    scout = Scout(expedition.origin(expedition.reductions), expedition.watchdog)
    lanes = {"exact": in_python(expedition, expedition.reductions.without("symmetry"), scout)}
    cut_short: list[Exploration] = []
    for turn in count():
        if (
            turn == _SLICES_BEFORE_SYMMETRY
            and expedition.reductions.symmetry
            and may_have_symmetry(expedition.start)
        ):
            lanes["symmetric"] = in_python(expedition, expedition.reductions, scout)
        for result in filter(None, (result for _, result in _turn(lanes))):
            # With no reductions, the search in Python would only come later to the same bound.
            if not result.cutoff or (result.search == "compiled" and not any(expedition.reductions)):
                return result
            cut_short.append(result)
        if not lanes:
            break
        if not turn and accelerated:
            lanes = {"compiled": accelerated(expedition), **lanes}
        yield
    best = max(cut_short, key=lambda each: (bool(each.counterexample), each.states))
    states, transitions, _ = max(each.counts for each in expedition.under_way.values())
    return structs.replace(best, states=states, transitions=transitions)


def in_python(expedition: Expedition, reductions: Reductions, scout: Scout) -> Lane:
    question = expedition.question

    def settle(survey: Survey) -> Generator[None, None, Exploration]:
        """A long search gives part of its time to the scout."""
        while True:
            expedition.advance(survey)
            if any(reductions) and not (survey.finished or survey.faults or scout.faults):
                scout.advance(survey.model.meter.work // _SCOUT_SHARE)
                expedition.has_found_a_fault |= bool(scout.faults)
            if not survey.can_go_on or expedition.has_enough(survey):
                return conclude(expedition.start, question, survey, scout.faults)
            yield

    plan = supersets.plan(expedition.start.world.program, reductions)
    name = "symmetric" if reductions.symmetry else "exact"
    return expedition.pursue(
        name, plan, reductions, lambda model: Survey(model, max(1, question.max_outcomes)), settle
    )


def _termination(stated: Property, found: Exploration) -> PropertyResult:
    trace = found.counterexample
    if trace and trace.loop_start is not None:
        return PropertyResult(stated.name, stated.text, False, trace=trace)
    return PropertyResult(stated.name, stated.text, True if found.verdict == "ok" else None)
