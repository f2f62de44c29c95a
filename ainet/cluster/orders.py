"""What is asked of a node or a driver, and the replies. Any request may be lost, or come twice."""

from __future__ import annotations

import re
from hashlib import sha256
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from ainet_impl.cluster.endings import Ending
from ainet_impl.cluster.wires.logs import Turn
from ainet_impl.cluster.wires.messages import Ended
from ainet_semantics.files.diagnostics import Diagnostic, InputError

PROTOCOL = 1

Id: TypeAlias = Annotated[str, Meta(pattern=r"\A[0-9a-z]{1,32}\Z")]
"""It becomes part of a subject and of a path."""
Count: TypeAlias = Annotated[int, Meta(ge=0)]


class _Request(Struct, tag=True, frozen=True):
    pass


class Describe(_Request, frozen=True):
    pass


class Drain(_Request, frozen=True):
    pass


class Share(Struct, frozen=True):
    net: str
    run: str
    locations: list[str]
    calls: int  # under way


class Description(Struct, frozen=True):
    protocol: int
    name: str = ""
    token: int = 0
    is_draining: bool = False
    ops: list[str] = []
    shares: list[Share] = []


class Seat(Struct, frozen=True):
    """One node's part in one net. A resumed run is a new net."""

    node: str
    net: Id
    address: Id  # of its performer


class Duty(Struct, frozen=True):
    site: Count
    moves: Count  # how often the site has moved before
    source: Seat | None = None  # where it comes from, until it runs here
    has_begun: bool = False  # so its log must be there


class Job(Struct, frozen=True):
    """What a seat needs to know once."""

    program: str  # as net.json
    ops: list[str]  # for which nodes have the handlers
    patience: float
    is_traced: bool
    max_steps: int | None = None
    max_cells: int | None = None
    threads: int | None = None


class Order(_Request, frozen=True):
    """All that the seat is to hold now."""

    run: Id
    seat: Seat
    serial: int
    duties: list[Duty]
    has_begun: bool
    folder: str  # the identity of the logs that the seat is bound to; empty until the node has told it
    ops: list[str]  # those that the node has offered
    job: Job | None  # if the node has said that it lacks it


class Offer(Struct, frozen=True):
    concurrency: int | None
    is_human: bool


class Standing(Struct, frozen=True):
    token: int
    is_draining: bool = False
    lacks_job: bool = False
    folder: str = ""
    offers: dict[str, Offer] = {}
    running: list[tuple[int, int]] = []  # each site, and its moves
    makes_calls: bool = False
    problem: str = ""


class Release(_Request, frozen=True):
    run: Id
    seat: Seat
    keeps_logs: bool


class Fetch(_Request, frozen=True):
    """Turns of a site's log. With `hands_over`, the site first stops there for good."""

    seat: Seat
    site: Count
    moves: Count
    start: Count
    hands_over: bool


class Page(Struct, frozen=True):
    turns: list[Turn]
    left: int  # turns after these


class Collect(_Request, frozen=True):
    seat: Seat
    site: Count
    moves: Count


class Collected(Struct, frozen=True):
    ending: Ending | None
    problem: str = ""


class Recall(_Request, frozen=True):
    """What a run's earlier nets have left: answers that its driver may never have seen."""

    run: Id
    then_forget: bool = False


class Recalled(Struct, frozen=True):
    ends: list[Ended]
    under_way: int
    problem: str = ""  # why its logs cannot be read


NodeRequest: TypeAlias = Describe | Drain | Order | Release | Fetch | Collect | Recall


class Migrate(_Request, frozen=True):
    """To a driver."""

    location: str
    node: str


class Moved(Struct, frozen=True):
    state: Literal["moved", "moving", "ended"]


class Done(Struct, frozen=True):
    pass


def key_of(node: str) -> str:
    """For subjects, keys and folders, which take few characters."""
    return node if re.fullmatch(r"[a-z0-9_-]{1,64}", node) else f"={sha256(node.encode()).hexdigest()[:32]}"


def node_subject(node: str) -> str:
    return subject_of_key(key_of(node))


def subject_of_key(key: str) -> str:
    return f"ainet.node.{key}"


def member_subject(net: str, address: str) -> str:
    return f"ainet.net.{net}.{address}"


def driver_subject(net: str) -> str:
    return member_subject(net, "driver")


def cluster_error(code: str, message: str, fix: str) -> InputError:
    return InputError(Diagnostic(code=code, message=message, help=fix))
