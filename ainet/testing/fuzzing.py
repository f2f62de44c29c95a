"""A campaign of differential tests."""

from __future__ import annotations

from collections.abc import Callable

import hypothesis
from hypothesis import strategies as st
from msgspec import Struct

from ainet_impl.native import code_cache
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program

from ..loading import load
from .build import Json
from .differential import compare_engines
from .strategies import programs

# Hypothesis remembers every example of one search, and slows down as it does.
_BATCH = 1_000


class Campaign(Struct):
    cases: int = 0  # that agreed, before any that did not
    program: Program | None = None  # the smallest found on which the engines disagree
    seed: int = 0  # of its runs
    disagreement: str = ""
    cutoff: str | None = None


def fuzz(
    cases: int, *, seed: int = 0, shrink: bool = True, progress: Callable[[int], None] | None = None
) -> Campaign:
    campaign = Campaign()
    batch = 0
    while campaign.cases < cases and not campaign.program and not campaign.cutoff:
        _run_batch(campaign, min(_BATCH, cases - campaign.cases), f"{seed} {batch}", shrink, progress)
        batch += 1
    return campaign


def _run_batch(
    campaign: Campaign, cases: int, seed: str, shrink: bool, progress: Callable[[int], None] | None
) -> None:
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
        try:
            if progress and not campaign.program:
                progress(campaign.cases)
        except Cutoff as cutoff:
            campaign.cutoff = str(cutoff)
            raise _Stop from None
        program = load(document)
        try:
            compare_engines(program, run_seed)
        except Exception as error:
            campaign.program, campaign.seed = program, run_seed
            campaign.disagreement = f"{type(error).__name__}: {error}"
            raise
        campaign.cases += not campaign.program

    try:
        with code_cache.bypassed():
            agree()
    except _Stop:
        pass
    except Exception:
        if not campaign.program:
            raise


class _Stop(BaseException):
    """Not an Exception, which Hypothesis would take for a failure to shrink."""
