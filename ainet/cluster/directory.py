"""The nodes that are running, and what an operator may ask of them."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping

import nats.js.errors

from ainet_semantics.files.diagnostics import InputError, did_you_mean, listing, quote

from . import orders
from .bus import FAILURES, Bus
from .orders import Description, Done, cluster_error

_REPLY_SECONDS = 2
_MIGRATION_SECONDS = 600


async def running_nodes(bus: Bus) -> dict[str, Description]:
    """Those that have a lease and answer, by name."""
    try:
        keys = await bus.leases.keys()
    except nats.js.errors.NoKeysError:
        keys = []
    except FAILURES as error:
        message = f"cannot list the nodes at {bus.url}: {error}"
        raise cluster_error("E-CLUSTER-01", message, "check the server, and try again") from None
    asking = (
        bus.ask(orders.subject_of_key(key), orders.Describe(), Description, _REPLY_SECONDS) for key in keys
    )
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
    first = await bus.ask(subject, orders.Drain(), Description, _REPLY_SECONDS)
    if not first:
        raise no_such_node(node, await running_nodes(bus))
    while (
        now := await bus.ask(subject, orders.Describe(), Description, _REPLY_SECONDS)
    ) and now.token == first.token:
        await asyncio.sleep(0.1)


async def migrate(bus: Bus, location: str, node: str, run: str = "") -> list[str]:
    """In every run that has the location, or in those whose id starts with `run`. Returns their ids."""
    nodes = await running_nodes(bus)
    if node not in nodes:
        raise no_such_node(node, nodes)
    shares = [share for each in nodes.values() for share in each.shares if share.run.startswith(run)]
    runs = {share.net: share.run for share in shares if location in share.locations}
    request = orders.Migrate(location, node)
    asking = (bus.ask(orders.driver_subject(net), request, Done, _MIGRATION_SECONDS) for net in runs)
    replies = dict(zip(runs.values(), await asyncio.gather(*asking), strict=True))
    for name, problem in ((name, each.problem) for name, each in replies.items() if each and each.problem):
        message = f"{quote(location)} of the run {name[:8]} has not moved: {problem}"
        raise cluster_error("E-CLUSTER-02", message, "`ain cluster nodes` shows where it is")
    return [name for name, reply in replies.items() if reply]


def no_such_node(name: str, nodes: Collection[str]) -> InputError:
    others = f"those that run are {listing(nodes)}" if nodes else "none runs"
    fix = did_you_mean(name, nodes, f"start it with `ain node`; {others}")
    return cluster_error("E-CLUSTER-02", f"no node {quote(name)} is running", fix)
