"""The compiled search, with a crew that expands its states ahead of it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial

from ainet_impl.search.batches import Expander, Leader, Report
from ainet_impl.search.machine import Settings
from ainet_semantics.explorer.search.crews import Crew
from ainet_semantics.explorer.search.watchdog import Watchdog

# Of packed states. Less than the least is expanded sooner than it is sent.
LEAST_BATCH_BYTES, MOST_BATCH_BYTES = 2**17, 2**22
STATES_BETWEEN_LOOKS = 1_024  # while too few wait to make a batch
# No report is read while the table grows, so the crew first gets work for about that long.
STATES_REHASHED_FOR_ONE_EXPANDED = 16


class Relay(Leader):
    def __init__(self, settings: Settings, watchdog: Watchdog, crew: Crew) -> None:
        self._team = crew.team(partial(Expander, settings), watchdog)
        super().__init__(settings, watchdog.check, self._team.teach)
        self._under_way: deque[tuple[int, Callable[[], Report]]] = deque()
        self._noted = 0  # the last state of the report in hand

    def _next_pause(self) -> int:
        self._keep_busy(states=0)
        if self._under_way and not self.has_notes:
            states, report = self._under_way[0]
            self.accept(report())
            self._under_way.popleft()
            self._noted = self.expanded + states
        return self._noted if self.has_notes else self.expanded + STATES_BETWEEN_LOOKS

    def _grow_table(self) -> None:
        self._keep_busy(states=self.counts[0] // STATES_REHASHED_FOR_ONE_EXPANDED)
        super()._grow_table()

    def _keep_busy(self, *, states: int) -> None:
        """With at least so many, if they wait."""
        capacity = self._team.capacity
        size = max(LEAST_BATCH_BYTES, min(self.waiting_bytes // (capacity + 1), MOST_BATCH_BYTES))
        while len(self._under_way) < capacity or sum(each for each, _ in self._under_way) < states:
            if not (batch := self.hand_out(size)):
                return
            self._under_way.append((batch.states, self._team.submit(batch)))
