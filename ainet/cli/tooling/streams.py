"""Standard output and standard error that are closed, full, or no longer read."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from ..terminal import Exit


@contextmanager
def stopping_at_a_broken_pipe() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise click.exceptions.Exit(Exit.BROKEN_PIPE) from None


def with_safe_streams(command: Callable[[], int | None]) -> int | None:
    """The command's exit status; or, if what it says cannot be written, one that is no verdict."""
    _prepare()
    try:
        return command()
    except BrokenPipeError:
        return Exit.BROKEN_PIPE
    except OSError as error:  # every file reports its own, so this is a standard stream
        with suppress(OSError):
            click.echo(f"error: cannot write the output: {error.strerror}", err=True)
        return Exit.BAD_INPUT
    finally:
        _discard_what_is_stuck()


def _prepare() -> None:
    """Python has None for a closed stream, and click would drop a result without a word."""
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")  # so that a write fails
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _discard_what_is_stuck() -> None:
    """Or Python tries it again as it ends, complains, and exits with 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
