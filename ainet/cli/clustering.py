"""`ain node` and `ain cluster`, and the options that put a run on a cluster."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Any, TypeVar

import click

from ainet_impl.cluster.placement import PLACEMENTS
from ainet_semantics.files.diagnostics import quote

from ..cluster.venue import LEASE_SECONDS, MAX_SECONDS
from .terminal import PATH, Exit, json_option, print_json, print_lines

F = TypeVar("F", bound=Callable[..., Any])

_SECONDS = click.FloatRange(min=0, min_open=True, max=MAX_SECONDS)
_url_option = click.option(
    "--cluster",
    "url",
    metavar="URL",
    required=True,
    envvar="NATS_URL",
    show_envvar=True,
    help="The NATS server.",
)


def cluster_options(command: F) -> F:
    for option in (
        click.option(
            "--patience", type=_SECONDS, help="Seconds to wait for a silent node: 60, unless given."
        ),
        click.option("--trace", type=PATH, help="Write the steps of all nodes here, for `ain validate`."),
        click.option("--place", type=click.Choice(PLACEMENTS), help="Where cells with no location start."),
        click.option(
            "--cluster", metavar="URL|local", help="Run on the nodes of this NATS server, or on local ones."
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("name")
@_url_option
@click.option("--config", type=PATH, help="Where its handlers are.")
@click.option("--logs", type=PATH, help="The folder of its logs, if not in the user's state folder.")
@click.option(
    "--lease", type=_SECONDS, default=LEASE_SECONDS, help="Seconds after which a silent node may be replaced."
)
def node(name: str, url: str, **options: Any) -> Exit:
    """Hold the location NAME, and make its calls. Ctrl-C or SIGTERM drains it."""
    import asyncio

    from ..cluster.api import aserve

    async def serve() -> None:
        drain, before = asyncio.Event(), signal.getsignal(signal.SIGINT)
        loop = asyncio.get_running_loop()

        def on_signal(*_: object) -> None:
            signal.signal(signal.SIGINT, before)  # a second one does not wait
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            loop.call_soon_threadsafe(drain.set)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        await aserve(
            name, url, drain=drain, on_ready=lambda: print_lines([f"{quote(name)} is ready"]), **options
        )

    asyncio.run(serve())
    print_lines([f"{quote(name)} is drained"])
    return Exit.HOLDS


@click.group()
def cluster() -> None:
    """List, drain and move what runs on a cluster."""


@cluster.command()
@_url_option
@json_option
def nodes(url: str, as_json: bool) -> Exit:
    """The running nodes, and what each holds."""
    from ..cluster import api

    found = api.nodes(url)
    if as_json:
        print_json({"nodes": found})
        return Exit.HOLDS
    lines = []
    for each in found:
        lines.append(
            f"{each.name}{' (draining)' * each.is_draining}: handles {', '.join(each.ops) or 'no op'}"
        )
        for share in each.shares:
            held = ", ".join(share.locations) or "no location"
            lines.append(f"  run {share.run[:8]}: holds {held}; calls under way: {share.calls}")
    print_lines(lines or ["no node is running"])
    return Exit.HOLDS


@cluster.command()
@click.argument("name", metavar="NODE")
@_url_option
def drain(name: str, url: str) -> Exit:
    """Move all that NODE holds to others, and wait until it has ended."""
    from ..cluster import api

    api.drain(url, name)
    print_lines([f"{quote(name)} is drained"])
    return Exit.HOLDS


@cluster.command()
@click.argument("location")
@click.argument("name", metavar="NODE")
@_url_option
@click.option("--run", default="", metavar="ID", help="Only in the run whose id starts so.")
def migrate(location: str, name: str, url: str, run: str) -> Exit:
    """Move LOCATION to NODE, while its runs go on."""
    from ..cluster import api

    moved = api.migrate(url, location, name, run=run)
    lines = [f"run {each[:8]}: {quote(location)} is on {quote(name)}" for each in moved]
    print_lines(lines or [f"no run holds {quote(location)}"])
    return Exit.HOLDS if moved else Exit.FAULT
