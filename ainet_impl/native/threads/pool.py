"""Threads that sleep between rounds. None spins, so there may be more of them than cores."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import TypeAlias

Job: TypeAlias = Callable[[], None]


class Pool:
    """Its threads end when it is closed or forgotten."""

    def __init__(self) -> None:
        self._inboxes: list[SimpleQueue[Job | None]] = []
        self._endings: SimpleQueue[BaseException | None] = SimpleQueue()
        weakref.finalize(self, _dismiss, self._inboxes)

    def run(self, jobs: Sequence[Job]) -> None:
        """The calling thread takes the first, and any for which the system has no thread."""
        self._start(len(jobs) - 1)
        handed_out = list(zip(self._inboxes, jobs[1:], strict=False))
        for inbox, job in handed_out:
            inbox.put(job)
        try:
            for job in (jobs[0], *jobs[1 + len(handed_out) :]):
                job()
        finally:
            endings = [self._endings.get() for _ in handed_out]
        for error in filter(None, endings):
            raise error

    def close(self) -> None:
        _dismiss(self._inboxes)

    def _start(self, threads: int) -> None:
        while len(self._inboxes) < threads:
            inbox: SimpleQueue[Job | None] = SimpleQueue()
            try:
                Thread(target=_serve, args=(inbox, self._endings), name="ainet-worker", daemon=True).start()
            except RuntimeError:
                return
            self._inboxes.append(inbox)


def _serve(inbox: SimpleQueue[Job | None], endings: SimpleQueue[BaseException | None]) -> None:
    while job := inbox.get():
        try:
            job()
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)
        del job  # or it would keep its pool from being forgotten


def _dismiss(inboxes: list[SimpleQueue[Job | None]]) -> None:
    while inboxes:
        inboxes.pop().put(None)
