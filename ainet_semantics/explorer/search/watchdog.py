"""The bounds that all the searches for one answer share."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from msgspec import Struct

from ...ir.limits import Cutoff

MEGABYTE = 2**20
STEPS_BETWEEN_CHECKS = 64


class Bounds(Struct, frozen=True, kw_only=True):
    """Reaching one of these makes the verdict `incomplete`, unless a fault has been found."""

    max_states: int = 1_000_000_000
    max_cells: int = 500_000  # that a net may have beyond its initial ones
    max_seconds: float = 300
    max_memory: float = 4_096  # in megabytes


class Progress(Struct, frozen=True):
    states: int
    transitions: int
    outcomes: int
    seconds: float


class Watched(Protocol):
    @property
    def counts(self) -> tuple[int, int, int]:
        """States, transitions and outcomes."""

    @property
    def memory(self) -> int: ...


def past_states(most: int) -> Cutoff:
    return Cutoff(f"the search reached its bound of {most:,} states")


def past_cells(most: int) -> Cutoff:
    return Cutoff(f"a net grew past the bound of {most:,} cells")


class Watchdog:
    def __init__(self, bounds: Bounds, progress: Callable[[Progress], None] | None = None) -> None:
        self.bounds = bounds
        self.searches: list[Watched] = []
        self.max_cells: float = bounds.max_cells
        self._progress = progress
        self._started = time.monotonic()
        self._stop: Cutoff | None = None  # one that holds for every search
        self._is_suspended = False

    def check(self, more_memory: int = 0) -> None:
        """Raises Cutoff."""
        if self._is_suspended:
            return
        seconds = time.monotonic() - self._started
        if seconds > self.bounds.max_seconds:
            self._stop = Cutoff(f"the search reached its bound of {self.bounds.max_seconds:g} seconds")
        if self._stop:
            raise self._stop
        if more_memory + sum(each.memory for each in self.searches) > self.bounds.max_memory * MEGABYTE:
            raise Cutoff(f"the search reached its bound of {self.bounds.max_memory:,g} MB of memory")
        if self._progress:
            counts = max((each.counts for each in self.searches), default=(0, 0, 0))
            try:
                self._progress(Progress(*counts, seconds))
            except Cutoff as cutoff:
                self._stop = cutoff
                raise

    def halt(self, cutoff: Cutoff) -> None:
        """End every search at its next check."""
        self._stop = cutoff

    def check_states(self, states: int) -> None:
        if states > self.bounds.max_states:
            raise past_states(self.bounds.max_states)

    def check_growth(self, cells: int) -> None:
        if cells > self.max_cells:
            raise past_cells(self.bounds.max_cells)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """For going again where a search has already been."""
        before = self._is_suspended, self.max_cells
        self._is_suspended, self.max_cells = True, math.inf
        try:
            yield
        finally:
            self._is_suspended, self.max_cells = before
