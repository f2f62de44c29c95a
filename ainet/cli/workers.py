"""The options that spread a command's work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from .reports import count

F = TypeVar("F", bound=Callable[..., Any])


def worker_options(command: F) -> F:
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Share the work out on this Dask cluster."),
        click.option(
            "--workers", type=click.IntRange(min=1), default=1, help="Share the work among local processes."
        ),
    ):
        command = option(command)
    return command


def wants_workers(options: Mapping[str, Any]) -> bool:
    return options["workers"] > 1 or options["scheduler"] is not None


def say_who_worked(workers: int) -> None:
    alone = "it all ran on one process: there was never enough at once that a worker could take"
    click.echo(f"note: {count(workers, 'worker')} took part" if workers else f"note: {alone}", err=True)
