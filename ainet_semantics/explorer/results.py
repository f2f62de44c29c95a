"""What exploring gives back."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

from ..ir.display import Displayed
from ..ir.results import Outcome
from ..ir.values import Number
from ..oracle.net import NO_FAULTS, Faults
from .traces import Trace

Verdict: TypeAlias = Literal["stuck", "deadlock", "starved", "livelock", "violation", "incomplete", "ok"]


class Spend(Struct, frozen=True):
    """Over the runs that end. The greatest is None where there is no bound."""

    least: dict[str, Number]
    greatest: dict[str, Number | None]
    schedule: tuple[str, ...]  # the answers and decisions of a run that spends the most money
    unpriced: tuple[str, ...]  # ops that count as free, since they state no cost
    is_tight: bool = True  # or else no run is outside these figures, but none may reach them


class PropertyResult(Struct, frozen=True):
    name: str
    text: str
    holds: bool | None  # None if the search ended too soon to tell
    vacuous: tuple[str, ...] = ()  # its premises that never occur
    trace: Trace | None = None  # a run in which it fails; or, for `sometimes`, holds


class Exploration(Struct, Displayed, frozen=True, kw_only=True):
    verdict: Verdict
    states: int
    transitions: int
    outcomes: tuple[Outcome, ...]  # faults first
    outcome_count: int
    complete: bool  # every state was reached, or shown not to matter
    cutoff: str | None  # the bound that ended the search
    more_outcomes_may_exist: bool = False  # though it is complete: the search was for the verdict alone
    products: tuple[Outcome, ...] = ()  # the outcomes in short, if many differ only in answers
    counterexample: Trace | None = None
    cycle: Trace | None = None  # one that is no fault: a run may leave it, or the program is a service
    spend: Spend | None = None  # of a program with prices, if the search is complete
    unfired_rules: tuple[str, ...] = ()  # known only when the search is complete
    properties: tuple[PropertyResult, ...] = ()
    faults: Faults = NO_FAULTS  # the verdict holds for up to so many in a run
    search: Literal["oracle", "compiled", "random"] = "oracle"
    workers: int = 0  # how many took a share of the work; 0 if it all ran on one process

    @property
    def outcomes_truncated(self) -> bool:
        return len(self.outcomes) < self.outcome_count or self.more_outcomes_may_exist
