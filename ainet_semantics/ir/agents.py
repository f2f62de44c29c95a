"""Agents, the kinds of cell, and the built-in ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import Struct, structs

RESERVED_PREFIX = "ain."


class Agent(Struct, frozen=True, eq=False):
    """Agents are compared by identity: there is one object for each."""

    name: str
    ports: tuple[str, ...]
    fields: tuple[str, ...] = ()
    principal: int = 1  # so many of the first ports are principal
    waiter: bool = False
    idle: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A built-in stays the one object, in another process too."""
        if self.name in BUILT_IN_NAMES:
            return built_in, (self.name, len(self.ports))
        return Agent, structs.astuple(self)

    def __deepcopy__(self, memo: object) -> Agent:
        return self


ERA = Agent("Era", ("p",))
CON = Agent("Con", ("p", "l", "r"))
DUP = Agent("Dup", ("p", "l", "r"), ("label",))
AMB = Agent("Amb", ("a", "b", "first", "other"), principal=2, waiter=True)
EFFECT = Agent("Effect", ("req",), ("op",))
REQUEST = Agent("Request", ("p", "res", "cancel", "next"), ("input",))
PENDING = Agent("Pending", ("cancel", "res", "next"), ("op", "input"), waiter=True)
RESULT = Agent("Result", ("p",), ("value",))
ERROR = Agent("Error", ("p",), ("reason",))
CANCEL = Agent("Cancel", ("p",))
CANCELLED = Agent("Cancelled", ("p",))
SCOPE = Agent("ain.Scope", ("p", "out", "cancel"), ("policy",))
NARROW = Agent("ain.Narrow", ("p", "out"))
WATCH = Agent("ain.Watch", ("cancel",), waiter=True)


@cache
def tuple_of(size: int) -> Agent:
    return Agent("Tuple", ("p", *_numbered("x", size)))


@cache
def join_of(size: int) -> Agent:
    return Agent("Join", (*_numbered("in", size), "out"), principal=size, waiter=True)


@cache
def barrier_of(size: int) -> Agent:
    return Agent("Barrier", (*_numbered("in", size), *_numbered("out", size)), principal=size, waiter=True)


@cache
def select_of(size: int) -> Agent:
    ports = (*_numbered("in", size), "out", *_numbered("cancel", size))
    return Agent("Select", ports, principal=size, waiter=True)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{index}" for index in range(1, count + 1)]


class Family(Struct, frozen=True):
    """Built-in agents that come in every size k of at least 1."""

    of_size: Callable[[int], Agent]
    ports_per_input: int
    other_ports: int
    ports: str

    def with_ports(self, count: int) -> Agent | None:
        size, left_over = divmod(count - self.other_ports, self.ports_per_input)
        return self.of_size(size) if size >= 1 and not left_over else None


FIXED = {
    agent.name: agent
    for agent in (ERA, CON, DUP, AMB, EFFECT, REQUEST, PENDING, RESULT, ERROR, CANCEL, CANCELLED)
} | {agent.name: agent for agent in (SCOPE, NARROW, WATCH)}
FAMILIES = {
    "Tuple": Family(tuple_of, 1, 1, "p, x1..xk"),
    "Join": Family(join_of, 1, 1, "in1..ink, out"),
    "Barrier": Family(barrier_of, 2, 0, "in1..ink, out1..outk"),
    "Select": Family(select_of, 2, 1, "in1..ink, out, cancel1..cancelk"),
}
BUILT_IN_NAMES = frozenset([*FIXED, *FAMILIES])


def built_in(name: str, ports: int) -> Agent | None:
    return FAMILIES[name].with_ports(ports) if name in FAMILIES else FIXED.get(name)
