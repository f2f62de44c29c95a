"""What the members of a run say to each other. All of it is JSON of a fixed shape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from ainet_semantics.files import json_text
from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.limits import MAX_LOGGED_NESTING, Cutoff
from ainet_semantics.ir.source import Source
from ainet_semantics.ir.values import Value, depth, from_json, to_json

from ...rules.kinds import AgentName, name_of

HUB = "hub"
"""An address. That of a site is the index of its location among the program's, in digits."""

Packed: TypeAlias = str  # a list of values as JSON, which keeps numbers exact


class Ref(Struct, frozen=True, array_like=True):
    """The one end of a wire whose other end is kept, under a number, at the site `home`."""

    home: int
    number: int
    face: AgentName | None = None  # whose principal port the other end was, when it was last seen


class Traveller(Struct, array_like=True):
    agent: AgentName
    name: int
    data: Packed
    ports: list[Ref | int]  # a number is a wire between two ports of the same message
    is_newborn: bool  # or else it has come to meet what is on its principal port


class _Message(Struct, tag=True, array_like=True):
    pass


# Between sites.


class Travellers(_Message):
    cells: list[Traveller]


class Link(_Message):
    one: Ref
    other: Ref


class Watching(_Message):
    """Two waiters face each other. The sender's wants to hear when the other has gone."""

    number: int


class Changed(_Message):
    number: int


# From a site to the hub.


class Opened(_Message):
    scope: int
    policy: Packed


class Asking(_Message):
    call: int  # the name that its Pending will have
    data: Packed  # the op and the input
    scopes: list[int]
    request: int


class Arrived(_Message):
    agent: AgentName
    waiter: int
    inputs: list[int]
    is_first: bool  # or else the hub may have decided meanwhile


# From the hub to a site.


class Start(_Message):
    pass


class Admit(_Message):
    waiter: int
    verdict: Literal["started", "denied", "cancelled"]


class End(_Message):
    waiter: int
    end: Literal["ok", "error", "cancelled"]
    value: Packed
    takes_cancel: bool


class Decide(_Message):
    waiter: int
    winner: int


class CancelScope(_Message):
    waiter: int


# Between the hub and a performer.


class Perform(_Message):
    job: str
    op: str
    key: str
    data: Packed  # the input, and the parts of its price


class Stop(_Message):
    job: str


class Ended(_Message):
    job: str
    end: Literal["ok", "error", "stopped", "lost"]
    data: Packed = "[]"  # the value, whether it was performed, and its usd, tokens and latency
    retry_after: float = 0


Decision: TypeAlias = Admit | End | Decide | CancelScope
Message: TypeAlias = (
    Travellers
    | Link
    | Watching
    | Changed
    | Opened
    | Asking
    | Arrived
    | Start
    | Decision
    | Perform
    | Stop
    | Ended
)


class Packet(_Message):
    """All that one member has for another after one turn. With `seq` 0 it only acknowledges."""

    net: str
    wire: tuple[str, str]  # from whom, and to whom
    seq: int
    clock: int  # Lamport's
    messages: list[Message]
    ack: int = 0  # so many of the other direction are in the sender's log
    epoch: tuple[int, int] = (0, 0)  # how often the sender has migrated, and its node's fencing token


class Status(_Message):
    """How far a site has come. It is sent again and again, so it may be lost."""

    site: str
    interactions: int
    counts: tuple[dict[str, int], dict[str, int]] | None  # at rest: packets sent and received, by address


class Outbox(defaultdict[str, list[Message]]):
    def __init__(self) -> None:
        super().__init__(list)


def pack(values: Sequence[Value]) -> Packed:
    if any(depth(value) > MAX_LOGGED_NESTING for value in values):
        raise Cutoff(f"a value that leaves its node is nested more than {MAX_LOGGED_NESTING} deep")
    return f"[{','.join(map(to_json, values))}]"


def unpack(packed: Packed) -> list[Any]:
    return [] if packed == "[]" else list(map(from_json, json_text.parse(Source("<packet>", packed))))


def face_of(agent: Agent | None) -> AgentName | None:
    return name_of(agent) if agent else None
