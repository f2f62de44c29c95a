"""The nodes that are running, and what an operator may ask of them."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import compress
from time import monotonic
from typing import TypeVar

from msgspec import Struct

from ainet_semantics.files.diagnostics import InputError, did_you_mean, listing, quote

from . import orders
from .bus import FAILURES, Bus
from .nodes.lease import read_claim
from .orders import Description, Moved, cluster_error

T = TypeVar("T")

_REPLY_SECONDS = 2
_FIRST_READ_SECONDS = 10.0


async def running_nodes(bus: Bus) -> dict[str, Description]:
    """Those that have a lease and answer, by name."""
    try:
        keys = await bus.keys_of_leases()
    except FAILURES as error:
        message = f"cannot list the nodes at {bus.url}: {error}"
        raise cluster_error("E-CLUSTER-01", message, "check the server, and try again") from None
    asking = (_asked(bus, orders.subject_of_key(key), orders.Describe(), Description) for key in keys)
    nodes = {each.name: each for each in await asyncio.gather(*asking) if each}
    for name in (name for name, each in nodes.items() if each.protocol != orders.PROTOCOL):
        message = f"the node {quote(name)} speaks version {nodes[name].protocol}, and not {orders.PROTOCOL}"
        raise cluster_error("E-CLUSTER-02", message, "install the same release of Ainet everywhere")
    return dict(sorted(nodes.items()))


def staying(nodes: Mapping[str, Description]) -> dict[str, Description]:
    return {name: each for name, each in nodes.items() if not each.is_draining}


async def drain(bus: Bus, node: str) -> None:
    """Returns when the node has given up its lease. Silence is not enough: it may be busy, or dead."""
    if not (asked := await _asked(bus, orders.node_subject(node), orders.Drain(), Description)):
        raise no_such_node(node, await running_nodes(bus))
    watched, since, seconds = 0, monotonic(), _FIRST_READ_SECONDS
    while monotonic() - since < seconds:
        with suppress(*FAILURES):
            revision, claim = await read_claim(bus, node)
            if claim and claim.drained == asked.token:
                return
            if claim and claim.token == asked.token and revision != watched:
                watched, since, seconds = revision, monotonic(), 2 * claim.seconds
        await asyncio.sleep(0.1)
    message = f"the node {quote(node)} has stopped or is cut off, and may not be drained"
    raise cluster_error("E-CLUSTER-03", message, "start it again with the same --logs, and drain it again")


async def migrate(bus: Bus, location: str, node: str, run: str = "") -> list[str]:
    """In every run that has the location, or in those whose id starts with `run`. Returns their ids."""
    nodes = await running_nodes(bus)
    if node not in nodes:
        raise no_such_node(node, nodes)
    shares = [share for each in nodes.values() for share in each.shares if share.run.startswith(run)]
    runs = {share.net: share.run for share in shares if location in share.locations}
    request = orders.Migrate(location, node)

    async def has_moved(net: str) -> bool:
        while (reply := await _asked(bus, orders.driver_subject(net), request, Moved)) == Moved("moving"):
            pass
        return reply == Moved("moved")

    moved = await asyncio.gather(*map(has_moved, runs))
    return list(compress(runs.values(), moved))


async def _asked(bus: Bus, subject: str, request: Struct, kind: type[T]) -> T | None:
    """Twice, as either side may have been busy."""
    ask = partial(bus.ask, subject, request, kind, _REPLY_SECONDS)
    return await ask() or await ask()


def no_such_node(name: str, nodes: Collection[str]) -> InputError:
    others = f"those that run are {listing(nodes)}" if nodes else "none runs"
    fix = did_you_mean(name, nodes, f"start it with `ain node`; {others}")
    return cluster_error("E-CLUSTER-02", f"no node {quote(name)} is running", fix)
