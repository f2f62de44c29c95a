"""What runs on a worker."""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

_PACKAGES = ("ainet", "ainet_impl", "ainet_lang", "ainet_semantics", "ainet_types")


class Order(NamedTuple):
    team: int
    first_lesson: int
    lessons: Sequence[Any]  # a team's lesson 0 is the pickled maker of its callable
    task: Any


class Parcel(NamedTuple):
    """Dask pickles it whole. A list or a dict it would take apart, and might not put together the same."""

    result: Any


class Host:
    """An actor. Dask runs its methods in one thread, but not always in the order of the calls."""

    def __init__(self) -> None:
        self._callables: dict[int, Any] = {}  # by team, as is the next
        self._learnt: dict[int, int] = {}
        self._is_dismissed = False

    def perform(self, order: Order) -> Parcel:
        if self._is_dismissed:
            return Parcel(None)
        team = order.team
        for lesson in order.lessons[self._learnt.setdefault(team, 0) - order.first_lesson :]:
            if self._learnt[team]:
                self._callables[team].learn(lesson)
            else:
                self._callables[team] = pickle.loads(lesson)()
            self._learnt[team] += 1
        return Parcel(self._callables[team](order.task))

    async def dismiss(self) -> None:
        """As a coroutine it does not wait for that thread, so the orders that do are dropped."""
        self._is_dismissed = True


@cache
def fingerprint() -> str:
    """Of all that a result depends on. Two builds with one version number may differ."""
    digest = hashlib.sha256(f"{sys.version_info[:2]} {sys.byteorder}".encode())
    for package in _PACKAGES:
        folder = Path(import_module(package).__path__[0])
        for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.py")):
            digest.update(f"{package}/{name}\0{(folder / name).read_text('utf-8')}\0".encode())
    return digest.hexdigest()
