"""Which admitted call starts next: the earliest deadline, and then the tenant who has had least."""

from __future__ import annotations

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import count
from typing import NamedTuple

MAX_CONCURRENCY = 10_000


class _Ticket(NamedTuple):
    deadline: float
    turn: float
    number: int
    op: str
    limit: int | None
    take: Callable[[], bool]


class Dispatcher:
    """Runs that share one, on one event loop, share its limits. A tenant's weight is 1 unless given."""

    def __init__(self, concurrency: int = MAX_CONCURRENCY, weights: Mapping[str, float] = {}) -> None:
        if concurrency < 1 or any(weight <= 0 for weight in weights.values()):
            raise ValueError("the concurrency and the weights must be positive")
        self._free, self._weights = concurrency, weights
        self._queues: defaultdict[str, list[_Ticket]] = defaultdict(list)
        self._running: Counter[str] = Counter()
        self._paused_until: defaultdict[str, float] = defaultdict(float)
        self._numbers = count()
        self._now = 0.0  # virtual time, as in start-time fair queueing
        self._next_turns: defaultdict[str, float] = defaultdict(float)

    def ask(self, op: str, limit: int | None, tenant: str, deadline: float, take: Callable[[], bool]) -> None:
        """`take` is offered a place, and says whether it is still wanted."""
        turn = max(self._now, self._next_turns[tenant])
        self._next_turns[tenant] = turn + 1 / self._weights.get(tenant, 1)
        heapq.heappush(self._queues[op], _Ticket(deadline, turn, next(self._numbers), op, limit, take))

    def release(self, op: str) -> None:
        self._free += 1
        self._running[op] -= 1

    def pause(self, op: str, seconds: float) -> None:
        """No timer ends it: each run offers places several times a second."""
        self._paused_until[op] = max(self._paused_until[op], time.monotonic() + seconds)

    def offer_places(self) -> None:
        while self._free and (
            heads := [queue[0] for queue in self._queues.values() if self._may_start(queue[0])]
        ):
            ticket = heapq.heappop(queue := self._queues[min(heads).op])
            if not queue:
                del self._queues[ticket.op]
            if ticket.take():
                self._now = max(self._now, ticket.turn)
                self._free -= 1
                self._running[ticket.op] += 1

    def _may_start(self, ticket: _Ticket) -> bool:
        return self._paused_until[ticket.op] <= time.monotonic() and (
            ticket.limit is None or self._running[ticket.op] < ticket.limit
        )
