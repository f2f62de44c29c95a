"""What the commands share: exit statuses, output, a progress line, and Ctrl-C."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, TypeVar

import click

from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import Diagnostic, printable
from ainet_semantics.ir.limits import Cutoff

from .tooling.colour import paint_diagnostic, paint_verdict, takes_escapes, wants_colour

T = TypeVar("T")

PATH = click.Path(readable=False)
file_argument = click.argument("file", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class Exit(IntEnum):
    HOLDS = 0
    FAULT = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    CRASH = 70
    BROKEN_PIPE = 141  # as a shell reports a program that SIGPIPE has ended


def exit_for(verdict: str) -> Exit:
    if verdict in ("ok", "done", "waiting", "confluent", "same", "agree", "valid"):
        return Exit.HOLDS
    return Exit.INCONCLUSIVE if verdict == "incomplete" else Exit.FAULT


def print_json(data: Any) -> None:
    click.echo(json_text.encode(data))


def print_lines(lines: Iterable[str], *, has_verdict: bool = True) -> None:
    text = "\n".join(map(printable, lines))
    in_colour = has_verdict and wants_colour(sys.stdout)
    click.echo(paint_verdict(text) if in_colour else text, color=in_colour)


def print_diagnostics(diagnostics: Iterable[Diagnostic], *, err: bool = False) -> None:
    text = "\n\n".join(map(str, diagnostics))
    in_colour = wants_colour(sys.stderr if err else sys.stdout)
    click.echo(paint_diagnostic(text) if in_colour else text, err=err, color=in_colour)


@contextmanager
def watching(describe: Callable[[T], str]) -> Iterator[Callable[[T], None]]:
    """A progress callback. It shows long work on standard error, and ends it cleanly after Ctrl-C."""
    on_terminal = takes_escapes(sys.stderr)
    interval = 0.2 if on_terminal else 5
    due = time.monotonic() + (1 if on_terminal else interval)
    interrupted = shown = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second one does not wait

    def report(progress: T) -> None:
        nonlocal due, shown
        if interrupted:
            raise Cutoff("it was interrupted")
        if time.monotonic() >= due:
            due, shown = time.monotonic() + interval, True
            click.echo(
                f"\r\x1b[K{describe(progress)}" if on_terminal else describe(progress),
                err=True,
                nl=not on_terminal,
            )

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield report
    finally:
        signal.signal(signal.SIGINT, before)
        if shown and on_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)
