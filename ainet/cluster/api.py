"""Being a node, and looking after a cluster, from Python."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ..arguments import require_text
from .venue import require_extra, require_url

if TYPE_CHECKING:
    from .bus import Bus
    from .orders import Description

T = TypeVar("T")


async def aserve(name: str, cluster: str, **options: Any) -> None:
    """Be the node `name` until it is drained. See docs/cluster.md for the options."""
    _require(cluster)
    from .nodes import node

    await node.serve(name, cluster, **options)


def nodes(cluster: str) -> list[Description]:
    """Those that are running, with what each holds."""
    _require(cluster)
    from . import directory

    return list(_on(cluster, directory.running_nodes).values())


def drain(cluster: str, node: str) -> None:
    """Move all that the node holds to others, and wait until it has ended."""
    _require(cluster, node=node)
    from . import directory

    _on(cluster, lambda bus: directory.drain(bus, node))


def migrate(cluster: str, location: str, node: str, *, run: str = "") -> list[str]:
    """Move a location to a node, in each run whose id starts with `run`. Returns the ids of those runs."""
    _require(cluster, location=location, node=node, run=run)
    from . import directory

    return _on(cluster, lambda bus: directory.migrate(bus, location, node, run))


def _require(cluster: str, **texts: str) -> None:
    require_text(cluster=cluster, **texts)
    require_url(cluster)
    require_extra()


def _on(cluster: str, work: Callable[[Bus], Awaitable[T]]) -> T:
    from .bus import connected

    async def connect_and_work() -> T:
        async with connected(cluster) as bus:
            return await work(bus)

    return asyncio.run(connect_and_work())
