"""One search for one property."""

from __future__ import annotations

from collections.abc import Generator, Mapping

from msgspec import structs

from ...files.diagnostics import quote
from ...ir.formulas import Atom, Formula, Property, Reaches, eventually, negated
from ...ir.limits import Cutoff
from ...ir.values import Number
from ...oracle.net import Net
from .. import supersets
from ..expedition import SLICE, Expedition
from ..money import budgets
from ..reductions import NONE, Reductions
from ..results import PropertyResult
from ..search.graph import Vertex
from ..search.model import NetModel, State
from ..search.search import Misled, TooCoarse
from ..search.survey import Survey
from ..search.watchdog import Watchdog
from ..traces import NotEnabled, Trace, round_trip
from .observing import PropertyObserver
from .product import Product, Witness
from .runs import Referee

_LAST_LOOK = 2  # seconds


class _NeedsThreads(Exception):
    """A loop satisfies a goal. Whether it is fair takes a search that follows cells from state to state."""


class _Watching(Survey):
    """It leaves other faults to the search for the verdict."""

    def __init__(self, model: NetModel, observer: PropertyObserver) -> None:
        super().__init__(model)
        self.finals: dict[Vertex, int] = {}
        self._observer = observer

    def note(self, vertex: Vertex, state: State) -> None:
        if state.is_violation:  # the net is no longer linear, so the rest of this run is not known
            self.faults.setdefault("violation", vertex)
        elif not state.offers:
            self.finals[vertex] = self._observer.at_end(state.net)
            self.ends[vertex] = b""


def goal_of(stated: Property) -> Formula:
    """A run that satisfies it settles the property."""
    return stated.formula if stated.kind == "some run" else negated(stated.formula)


def result_of(
    stated: Property, trace: Trace | None, *, is_complete: bool, vacuous: tuple[str, ...] = ()
) -> PropertyResult:
    """`trace` satisfies its goal."""
    holds = bool(trace) == (stated.kind == "some run") if trace or is_complete else None
    if trace and not holds:
        headline = f"The property {quote(stated.name)} fails in this run" + ", which never ends" * (
            trace.loop_start is not None
        )
        trace = structs.replace(trace, explanation=(f"{headline}.", *trace.explanation))
    return PropertyResult(stated.name, stated.text, holds, vacuous if holds else (), trace)


def check(expedition: Expedition, stated: Property, twins: int) -> Generator[None, None, PropertyResult]:
    """It pauses after each slice of work. So many `twins` with its text come before it."""
    goals = {"": goal_of(stated)} | {text: eventually(formula) for text, formula in stated.premises}
    observer = PropertyObserver(stated, goals.values())
    reductions = _that_preserve(observer, expedition.reductions, expedition.start)
    plan = supersets.plan(expedition.start.world.program, reductions, for_a_property=True)

    def attempt(has_threads: bool) -> Generator[None, None, PropertyResult]:
        def survey_of(model: NetModel) -> _Watching:
            model.has_threads = has_threads
            return _Watching(model, observer)

        return expedition.pursue(
            f"{stated.text} {twins} {has_threads}",
            plan,
            reductions.without("symmetry") if has_threads else reductions,
            survey_of,
            lambda survey: _settle(expedition, survey, stated, goals),
            observer,
        )

    try:
        return (yield from attempt(False))
    except _NeedsThreads:
        return (yield from attempt(True))


def _that_preserve(observer: PropertyObserver, reductions: Reductions, start: Net) -> Reductions:
    if observer.reads_cells and start.faults_left.migrations:
        return NONE  # a migration is put off until its cell fires, and this would see where it was before
    if observer.reads_cells:
        return reductions.without("delay", "subnets", "guesses", "symmetry")
    return reductions.without("guesses") if observer.is_ordered else reductions


def _settle(
    expedition: Expedition, survey: _Watching, stated: Property, goals: Mapping[str, Formula]
) -> Generator[None, None, PropertyResult]:
    next_look = SLICE
    while True:
        expedition.advance(survey)
        is_over = not survey.can_go_on or expedition.has_enough(survey)
        if is_over or survey.model.meter.work >= next_look:
            next_look = 2 * survey.model.meter.work
            try:
                if result := _look(expedition, survey, stated, goals):
                    return result
            except Cutoff as cutoff:
                survey.cutoff = survey.cutoff or str(cutoff)
        if is_over or survey.cutoff:
            expedition.cutoff = expedition.cutoff or survey.cutoff
            return result_of(stated, None, is_complete=False)
        yield


def _look(
    expedition: Expedition, survey: _Watching, stated: Property, goals: Mapping[str, Formula]
) -> PropertyResult | None:
    if witness := _witness(survey, stated, goals[""]):
        if witness.loop and not survey.model.has_threads:
            raise _NeedsThreads
        return result_of(stated, _replayed(expedition.start, survey, stated, witness), is_complete=True)
    if not survey.finished or survey.faults:
        return None
    budgets.confirm_ample(survey)
    vacuous = tuple(text for text, goal in goals.items() if text and not _witness(survey, stated, goal))
    return result_of(stated, None, is_complete=True, vacuous=vacuous)


def _witness(survey: _Watching, stated: Property, goal: Formula) -> Witness | None:
    model = survey.model
    if not (model.weight_at_start and survey.search.vertices):
        return None
    # What a bound has left of the graph is still worth a short look.
    watchdog = (
        Watchdog(structs.replace(model.watchdog.bounds, max_seconds=_LAST_LOOK))
        if survey.cutoff
        else model.watchdog
    )
    atoms = [
        None if isinstance(model, supersets.Lenient) and _is_past_the_budget(atom, model) else atom
        for atom in stated.atoms
    ]
    return Product(atoms, goal, survey.finals, watchdog.check).witness(
        survey.search.root, model.weight_at_start.notes
    )


def _is_past_the_budget(atom: Atom, model: budgets.WithoutBalance) -> bool:
    """No real run spends so much."""
    if not (isinstance(atom, Reaches) and isinstance(atom.counter, str)):
        return False
    limit: Number | None = getattr(model.policy, atom.counter)
    return limit is not None and (atom.bound >= limit if atom.must_pass else atom.bound > limit)


def _replayed(start: Net, survey: Survey, stated: Property, witness: Witness) -> Trace:
    referee = Referee(start, stated, goal_of(stated))
    stem, loop = [survey.search.root, *(hop.end for hop in witness.stem)], [hop.end for hop in witness.loop]
    weights = [hop.weight for hop in witness.stem], [hop.weight for hop in witness.loop]
    try:
        if not loop:
            trace = referee.trace([step for part in survey.steps_along(stem, weights[0]) for step in part])
        else:
            trace = round_trip(start, survey, stem, loop, weights)
            if referee.needed([step.identity for step in trace.steps], trace.loop_start) is None:
                trace = None
    except NotEnabled:
        if type(survey.model) is NetModel:
            raise
        raise TooCoarse from None  # a budget or a cancellation does not allow this run
    if trace is None:
        raise Misled
    return trace
