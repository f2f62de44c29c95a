"""A campaign of differential tests. Its cases are drawn in this process, whichever compares the engines."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TypeAlias
from unittest import mock

import hypothesis
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from msgspec import Struct

from ainet_impl.native import code_cache
from ainet_semantics.explorer.search.crews import Crew
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program

from ..loading import load
from ..spreading.hiring import Scheduler, hired
from .build import Json
from .differential import compare_engines
from .strategies import programs

# Hypothesis remembers every example of one search, and slows down as it does.
_BATCH = 1_000
CASES_IN_A_TASK = 8

_Case: TypeAlias = tuple[Json, int]
"""A program, and the seed of its runs."""


class Campaign(Struct):
    cases: int = 0  # that agreed, before any that did not
    program: Program | None = None  # the smallest found on which the engines disagree
    seed: int = 0  # of its runs
    disagreement: str = ""
    cutoff: str | None = None
    workers: int = 0  # how many compared cases; 0 if this process did


def fuzz(
    cases: int,
    *,
    seed: int = 0,
    shrink: bool = True,
    progress: Callable[[int], None] | None = None,
    workers: int = 1,
    scheduler: Scheduler = None,
) -> Campaign:
    campaign = Campaign()

    def check() -> None:
        if progress and not campaign.program:
            progress(campaign.cases)

    with hired(workers, scheduler) as crew:
        run_batch = _Spread(campaign, check, crew).run_batch if crew else _Alone(campaign, check).run_batch
        batch = 0
        try:
            while campaign.cases < cases and not campaign.program:
                run_batch(min(_BATCH, cases - campaign.cases), f"{seed} {batch}", shrink)
                batch += 1
        except _Stop as stop:
            campaign.cutoff = str(stop)
        campaign.workers = crew.workers_used if crew else 0
    return campaign


class _Alone:
    def __init__(self, campaign: Campaign, check: Callable[[], None]) -> None:
        self._campaign, self.check = campaign, check

    def run_batch(self, cases: int, seed: str, shrink: bool, agreed: int = 0) -> None:
        """So many of its first cases have `agreed`, and are counted."""
        campaign, drawn = self._campaign, count()

        def agree(case: _Case) -> None:
            with _stopping():
                self.check()
            if next(drawn) < agreed:
                return
            if disagreement := _disagreement(case):
                self._note(case, disagreement)
                raise AssertionError
            campaign.cases += not campaign.program

        try:
            _draw(agree, cases, seed, shrink)
        except Exception:
            if not campaign.program:
                raise

    def _note(self, case: _Case, disagreement: str) -> None:
        campaign = self._campaign
        campaign.program, campaign.seed, campaign.disagreement = load(case[0]), case[1], disagreement


class _Spread(_Alone):
    """A batch with a disagreement is drawn again, so that Hypothesis shrinks it as it would have alone."""

    def __init__(self, campaign: Campaign, check: Callable[[], None], crew: Crew) -> None:
        super().__init__(campaign, check)
        self._team = crew.team(lambda: _first_disagreement, self)
        self._unsent: list[_Case] = []
        self._under_way: deque[tuple[list[_Case], Callable[[], tuple[int, str]]]] = deque()

    def halt(self, cutoff: Cutoff) -> None:
        """Nothing here goes on after a Cutoff."""

    def run_batch(self, cases: int, seed: str, shrink: bool, agreed: int = 0) -> None:
        campaign, before = self._campaign, self._campaign.cases
        try:
            _draw(self._hand_out, cases, seed, False)
            self._send(leaving=0)
        except _Disagreed as found:
            agreed = campaign.cases - before
            self._note(*found.args)  # it stands, even if the engines agree on this machine
            super().run_batch(cases, seed, shrink, agreed)

    def _hand_out(self, case: _Case) -> None:
        self._unsent.append(case)
        if len(self._unsent) == CASES_IN_A_TASK:
            self._send(leaving=self._team.capacity)

    def _send(self, *, leaving: int) -> None:
        """And wait until at most so many tasks are under way."""
        with _stopping():
            self.check()
            if self._unsent:
                self._under_way.append((self._unsent, self._team.submit(self._unsent)))
                self._unsent = []
            while len(self._under_way) > leaving:
                cases, result = self._under_way.popleft()
                agreed, disagreement = result()
                self._campaign.cases += agreed
                if disagreement:
                    raise _Disagreed(cases[agreed], disagreement)


def _disagreement(case: _Case) -> str:
    program = load(case[0])
    try:
        with code_cache.bypassed():
            compare_engines(program, case[1])
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""


def _first_disagreement(cases: Sequence[_Case]) -> tuple[int, str]:
    """After how many that agree."""
    return next((each for each in enumerate(map(_disagreement, cases)) if each[1]), (len(cases), ""))


def _draw(test: Callable[[_Case], None], cases: int, seed: str, shrink: bool) -> None:
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=cases,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, *[hypothesis.Phase.shrink] * shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(programs(), st.integers(0, 999))
    def agree(document: Json, run_seed: int) -> None:
        test((document, run_seed))

    with _without_local_constants(), warnings.catch_warnings():
        # No strategy does, but a thread of Dask's may while one draws.
        warnings.filterwarnings("ignore", "Do not use the `random` module inside strategies")
        agree()


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """Hypothesis draws on the literals in a checkout's loaded modules, and workers change which those are."""
    known = vars(providers)
    if not {"_get_local_constants", "Constants", "CONSTANTS_CACHE"} <= known.keys():
        yield
        return
    with mock.patch.multiple(providers, _get_local_constants=known["Constants"], CONSTANTS_CACHE={}):
        yield


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        yield
    except Cutoff as cutoff:
        raise _Stop(cutoff) from None


class _Stop(BaseException):
    """Not an Exception, which Hypothesis would take for a failure to shrink."""


class _Disagreed(BaseException):
    """On a worker: the case, and how."""
