"""An engine at rest, as data. It holds the heap as it is, so only the same engine can restore it."""

from __future__ import annotations

import zlib
from array import array
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from sys import byteorder
from typing import Any

from msgspec import Struct, structs

from ainet_semantics.ir.costs import Cost, Policy
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import from_json

from ..rules.kinds import AgentName, agent_named, name_of
from .accounts import Accounts
from .cells import Cells, Waiter


class _Waiter(Struct, array_like=True):
    agent: AgentName
    node: int
    name: int
    arrived: list[int]
    erased: int
    data: list[Any]
    scopes: list[int]
    price: list[Any]
    deed: str


class Snapshot(Struct):
    words: str
    cells: int
    kinds: list[tuple[AgentName, bool]]  # and whether it has a node
    values: list[tuple[int, Any]]
    waiters: list[_Waiter]
    policies: list[tuple[int, list[Any]]]
    committed: list[tuple[int, list[Any]]]
    cancelled: list[int]
    deed_counts: dict[str, int]
    deed_places: dict[str, int]
    stuck: list[tuple[int, int]]


@cache
def engine_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py")))
    return sha256(b"".join([byteorder.encode(), *sources])).hexdigest()


def size(cells: Cells, accounts: Accounts) -> int:
    """About as many calls as can be replayed in the time that a snapshot takes."""
    return (
        len(cells.heap.words) // 64 + len(cells.waiters) + len(accounts.policies) + len(accounts.deeds.places)
    )


def take(cells: Cells, accounts: Accounts, stuck: list[tuple[int, int]]) -> Snapshot:
    cells.sweep_values()
    return Snapshot(
        b64encode(zlib.compress(cells.heap.words, 1)).decode(),
        cells.heap.cells,
        [(name_of(kind.agent), bool(kind.size)) for kind in cells.kinds.by_tag.values()],
        cells.values.held(),
        [
            _Waiter(
                name_of(each.agent),
                each.node,
                each.name,
                each.arrived,
                each.erased,
                list(each.data),
                list(each.scopes),
                list(each.price),
                each.deed,
            )
            for each in dict.fromkeys(cells.waiters.values())
        ],
        [(scope, list(policy)) for scope, policy in accounts.policies.items()],
        [(scope, list(cost)) for scope, cost in accounts.committed.items()],
        sorted(accounts.cancelled),
        dict(accounts.deeds.counts),
        accounts.deeds.places,
        stuck,
    )


def restore(snapshot: Snapshot, program: Program, cells: Cells, accounts: Accounts) -> None:
    """Into an engine that has not loaded its net."""
    cells.heap.words[:] = array("q", zlib.decompress(b64decode(snapshot.words)))
    cells.heap.cells = snapshot.cells
    for named, has_node in snapshot.kinds:
        (cells.kinds.widen if has_node else cells.kinds.of)(agent_named(program, named))
    cells.values.restore((word, from_json(value)) for word, value in snapshot.values)
    accounts.policies.update((scope, Policy(*policy)) for scope, policy in snapshot.policies)
    for each in snapshot.waiters:
        waiter = Waiter(agent_named(program, each.agent), each.node, each.name)
        waiter.arrived, waiter.erased, waiter.price = each.arrived, each.erased, Cost(*each.price)
        waiter.data, waiter.scopes = list(map(from_json, each.data)), from_json(each.scopes)
        waiter.deed = each.deed
        cells.waiters.update(dict.fromkeys(range(each.node, each.node + waiter.agent.principal), waiter))
        accounts.start(waiter)
    accounts.committed.update((scope, Cost(*cost)) for scope, cost in snapshot.committed)
    accounts.cancelled.update(snapshot.cancelled)
    accounts.deeds.counts.update(snapshot.deed_counts)
    accounts.deeds.places.update(snapshot.deed_places)


def with_values(snapshot: Snapshot, change: Callable[[Any], Any]) -> Snapshot:
    return structs.replace(
        snapshot,
        values=[(word, change(value)) for word, value in snapshot.values],
        waiters=[structs.replace(each, data=list(map(change, each.data))) for each in snapshot.waiters],
    )
