"""A crew of Dask actors, one on each worker that a cluster has at the start."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Actor, BaseActorFuture, Client, Future, wait
from distributed.protocol import pickle

from ainet_semantics.explorer.search.crews import Overseer
from ainet_semantics.ir.limits import MAX_NESTING, Cutoff

from ..arguments import usage_error
from .host import Host, Order, fingerprint

# So that a worker has its next task at hand while the result of the last is on its way.
TASKS_FOR_EACH_WORKER = 3
_SECONDS_BETWEEN_CHECKS = 0.1
_SECONDS_TO_FINISH = 2
_FRAMES_TO_PICKLE_A_LEVEL = 12
_SAME_EVERYWHERE = "install this Ainet, with this Python, for the scheduler and for every worker"


class _Member:
    def __init__(self, client: Client, address: str) -> None:
        self.address = address
        self.is_used = False
        self.calls = 0
        self.placed: Future[Any] = client.submit(Host, actor=True, workers=[address], pure=False)
        with client.as_current():  # the actor that `placed` gives would belong to the default client
            self._actor = Actor(Host, address, self.placed.key)
        self._client = client
        self._replies: list[BaseActorFuture[Any]] = []

    @property
    def is_lost(self) -> bool:
        return self.placed.status != "finished" or self._client.status != "running"

    def awaited(self) -> list[BaseActorFuture[Any]]:
        self._replies = [each for each in self._replies if not each.done()]
        return self._replies

    def call(self, method: str, *arguments: Any) -> BaseActorFuture[Any] | None:
        """None if it is lost."""
        self.calls += 1
        try:
            self._replies.append(getattr(self._actor, method)(*arguments))
        except RuntimeError:
            return None
        return self._replies[-1]


class DaskCrew:
    def __init__(self, client: Client) -> None:
        patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        try:
            client.wait_for_workers(1, timeout=patience)
        except OSError:
            raise usage_error("the cluster has no worker", "start some: dask worker ADDRESS") from None
        self._members = [_Member(client, address) for address in _workers_like_this(client)]
        self._numbers = count()
        try:
            with client.as_current():
                wait([each.placed for each in self._members], timeout=patience)
            for each in self._members:
                if error := each.placed.exception():
                    raise error
        except Exception as error:
            message = f"the cluster's workers do not take up the work: {error!r}"
            raise usage_error(message, f"see that none is busy or paused; {_SAME_EVERYWHERE}") from None

    @property
    def workers_used(self) -> int:
        return sum(each.is_used for each in self._members)

    def team(self, make: Callable[[], Callable[[Any], Any]], overseer: Overseer) -> _Team:
        return _Team(self._members, next(self._numbers), make, overseer)

    def close(self) -> None:
        """A call that reached an actor after its release would be an error on its worker."""
        members = [each for each in self._members if not each.is_lost]
        for member in members:
            member.call("dismiss")
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        for reply in (each for member in members for each in member.awaited()):
            _wait_for(reply, max(0.01, deadline - time.monotonic()))
        with suppress(OSError):
            for member in members:
                member.placed.cancel()


class _Team:
    def __init__(
        self, members: list[_Member], number: int, make: Callable[[], object], overseer: Overseer
    ) -> None:
        self.capacity = TASKS_FOR_EACH_WORKER * len(members)
        self._number, self._make, self._overseer = number, make, overseer
        self._lessons: list[Any] = [b""]  # most teams get no task, so the first is pickled late
        self._learnt = dict.fromkeys(members, 0)  # for certain: an order that had them has been answered

    def teach(self, lesson: Any) -> None:
        self._lessons.append(lesson)

    def submit(self, task: Any) -> Callable[[], Any]:
        self._lessons[0] = self._lessons[0] or _pickled(self._make)
        member = min(self._learnt, key=lambda each: (len(each.awaited()), each.calls))
        first = self._learnt[member]
        reply = member.call("perform", Order(self._number, first, self._lessons[first:], task))
        return partial(self._result, member, reply, len(self._lessons))

    def _result(self, member: _Member, reply: BaseActorFuture[Any] | None, lessons: int) -> Any:
        # A machine that vanishes closes no connection, so only the scheduler can tell.
        while reply and not reply.done() and not member.is_lost:
            self._overseer.check()
            _wait_for(reply, _SECONDS_BETWEEN_CHECKS)
        if reply and reply.done():
            with suppress(OSError):
                result = reply.result().result
                self._learnt[member], member.is_used = max(self._learnt[member], lessons), True
                return result
        cutoff = Cutoff(f"the worker at {member.address} was lost")
        self._overseer.halt(cutoff)
        raise cutoff


def _pickled(make: Callable[[], object]) -> bytes:
    """A program may nest deeper than Python lets `pickle` recurse."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _FRAMES_TO_PICKLE_A_LEVEL * MAX_NESTING)
    try:
        return bytes(pickle.dumps(make))
    finally:
        sys.setrecursionlimit(limit)


def _wait_for(reply: BaseActorFuture[Any], seconds: float) -> None:
    """What it raises, it raises again when its result is taken."""
    with suppress(Exception):
        reply.result(timeout=seconds)


def _workers_like_this(client: Client) -> list[str]:
    try:
        theirs: dict[str, str] = client.run(fingerprint)
    except Exception as error:
        raise usage_error(f"a worker cannot run this Ainet: {error!r}", _SAME_EVERYWHERE) from None
    for address, found in theirs.items():
        if found != fingerprint():
            message = f"the worker at {address} has another version of Ainet or of Python"
            raise usage_error(message, _SAME_EVERYWHERE)
    if not theirs:
        raise usage_error("the cluster's workers have left", "start some: dask worker ADDRESS")
    return sorted(theirs)
