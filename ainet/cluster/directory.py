"""The nodes that are running, and what an operator may ask of them."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping
from functools import partial
from itertools import compress
from typing import TypeVar

from msgspec import Struct

from ainet_semantics.files.diagnostics import InputError, did_you_mean, listing, quote

from . import orders
from .bus import FAILURES, Bus
from .orders import Description, Moved, cluster_error

T = TypeVar("T")

_REPLY_SECONDS = 2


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
    """Returns when the node has ended."""
    subject = orders.node_subject(node)
    if not (first := await _asked(bus, subject, orders.Drain(), Description)):
        raise no_such_node(node, await running_nodes(bus))
    while (now := await _asked(bus, subject, orders.Describe(), Description)) and now.token == first.token:
        await asyncio.sleep(0.1)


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
