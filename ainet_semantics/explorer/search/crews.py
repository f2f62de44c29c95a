"""Other processes that work ahead of a search. It takes their results in its own order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from ...ir.limits import Cutoff


class Overseer(Protocol):
    def check(self) -> None:
        """It is called while a result is awaited, and may raise Cutoff."""

    def halt(self, cutoff: Cutoff) -> None:
        """A worker is lost."""


class Team(Protocol):
    """One callable on each worker, which turns a task into its result."""

    @property
    def capacity(self) -> int:
        """How many tasks are worth having under way."""

    def teach(self, lesson: Any) -> None:
        """Each callable's `learn` gets it before any later task."""

    def submit(self, task: Any) -> Callable[[], Any]:
        """The function waits for the result. It raises Cutoff if a worker is lost."""


class Crew(Protocol):
    @property
    def workers_used(self) -> int: ...

    def team(self, make: Callable[[], Callable[[Any], Any]], overseer: Overseer) -> Team:
        """`make` is pickled, and called on each worker."""


def in_order(team: Team, tasks: Iterable[Any]) -> Iterator[Any]:
    """Their results."""
    under_way: deque[Callable[[], Any]] = deque()
    for task in tasks:
        under_way.append(team.submit(task))
        if len(under_way) == team.capacity:
            yield under_way.popleft()()
    while under_way:
        yield under_way.popleft()()
