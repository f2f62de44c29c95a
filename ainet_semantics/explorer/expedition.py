"""What the searches for one answer share, and how one gives way to a finer one."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from ..ir.formulas import Property
from ..oracle.net import ALL_SAFEGUARDS, Net
from .reductions import ALL, NONE, Reductions
from .reductions.offers import Observer
from .search.crews import Crew
from .search.foresight import Foresight, Recipe
from .search.model import NetModel
from .search.search import Misled, TooCoarse, TooWide
from .search.survey import Findings, Survey
from .search.watchdog import Watchdog, Watched
from .search.weights import has_limit_to_check

# In units of work, of which a second has about 200,000.
SLICE = 50_000
_GRACE = 10_000

ResultT = TypeVar("ResultT")
SurveyT = TypeVar("SurveyT", bound=Survey)


class Question(Struct, frozen=True, kw_only=True):
    reductions: Reductions = ALL
    properties: Sequence[Property] = ()
    keep_going: bool = False
    max_outcomes: int = 1_000

    @property
    def must_terminate(self) -> bool:
        return any(each.kind == "terminates" for each in self.properties)


class Plan(NamedTuple):
    """Models, in the order in which to try them. The last exact one always stands."""

    exact: Sequence[type[NetModel]]
    supersets: Sequence[type[NetModel]] = ()  # for when the exact ones are too wide


class Storable(Watched, Protocol):
    def stored(self) -> Any:
        """As plain data."""

    def take_up(self, stored: Any) -> None:
        """Raises Misled."""


StorableT = TypeVar("StorableT", bound=Storable)


class Expedition:
    def __init__(self, start: Net, question: Question, watchdog: Watchdog, crew: Crew | None = None) -> None:
        self.start, self.question, self.watchdog, self.crew = start, question, watchdog, crew
        self.reductions = _that_apply(question.reductions, start)
        self.has_found_a_fault = False
        self.cutoff: str | None = None  # of a search for a property
        self.under_way: dict[str, Storable] = {}  # by name, as are the next two
        self.given_up: set[str] = set()
        self.stored: dict[str, Any] = {}  # by an earlier process

    def pursue(
        self,
        lane: str,
        plan: Plan,
        reductions: Reductions,
        survey_of: Callable[[NetModel], SurveyT],
        settle: Callable[[SurveyT], Generator[None, None, ResultT]],
        observer: Observer | None = None,
    ) -> Generator[None, None, ResultT]:
        """The result of the first search that stands."""
        plainest = reductions.without("guesses", "delay", "subnets", "symmetry")
        hasty = [(each, True) for each in plan.exact] if plan.supersets else []
        for model_class, is_hasty in [*hasty, *((each, False) for each in (*plan.supersets, *plan.exact))]:
            stem = f"{lane} {model_class.__name__}"
            for usable in dict.fromkeys([reductions, reductions.without("guesses"), plainest]):
                name = f"{stem} {[*map(int, usable)]}"
                if self.given_up & {name, stem, f"{lane} hasty" if is_hasty else ""}:
                    continue
                recipe = Recipe(model_class, self.origin(usable), usable, observer)
                model = partial(recipe.model, self.watchdog)
                survey = self.begun(name, lambda model=model: survey_of(model()))  # type: ignore[misc]
                survey.model.is_hasty = is_hasty
                if self.crew:
                    survey.search.look_ahead = Foresight(survey, recipe, self.crew)
                try:
                    return (yield from settle(survey))
                except (Misled, TooCoarse, TooWide) as why:
                    if survey.cutoff and isinstance(why, TooCoarse):  # a checkpoint may yet go on with it
                        self.watchdog.searches.remove(survey)
                        break
                    self.given_up.add({Misled: name, TooCoarse: stem, TooWide: f"{lane} hasty"}[type(why)])
                    self.drop(name, survey)
        raise AssertionError("the oracle does not bear out a search")

    def origin(self, reductions: Reductions) -> Net:
        """A fault that its safeguard just undoes leads nowhere new, so a reduced search has none."""
        if not any(reductions) or self.start.world.safeguards != ALL_SAFEGUARDS:
            return self.start
        start = self.start.copy()
        start.faults_left = start.faults_left._replace(duplicates=0, losses=0, partitions=0)
        return start

    def begun(self, name: str, new: Callable[[], StorableT]) -> StorableT:
        """One that other reductions have stored, as those of another release may be, starts afresh."""
        search = self.under_way[name] = new()
        if name in self.stored:
            try:
                with self.watchdog.suspended():
                    search.take_up(self.stored.pop(name))
            except Misled:
                self.drop(name, search)
                return self.begun(name, new)
        return search

    def drop(self, name: str, search: Any) -> None:
        del self.under_way[name]
        self.watchdog.searches.remove(search)

    def advance(self, survey: Survey, until: Callable[[], bool] = lambda: False) -> None:
        """By one slice."""
        survey.advance(work=survey.model.meter.work + SLICE, until=lambda: until() or self.has_enough(survey))

    def has_enough(self, found: Findings[Any]) -> bool:
        """A small net is finished even after a fault, so that it gets the same verdict in every mode."""
        is_at_fault = self.has_found_a_fault or bool(found.faults)
        return is_at_fault and not self.question.keep_going and found.work > _GRACE


def _that_apply(reductions: Reductions, start: Net) -> Reductions:
    left, is_safe = start.faults_left, start.world.safeguards == ALL_SAFEGUARDS
    if not is_safe and (left.partitions or left.crashes):
        return NONE  # these harm many packets at once, so they cannot wait for any one
    if left.migrations or left.crashes or (any(left) and not is_safe):
        reductions = reductions.without("delay", "subnets", "guesses", "symmetry")
    return reductions.without("delay", "subnets") if has_limit_to_check(start.world.program) else reductions
