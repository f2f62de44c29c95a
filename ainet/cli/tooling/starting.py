"""`ain init`."""

from __future__ import annotations

import os
import shlex

import click

from ..terminal import print_lines

_NEXT = {
    "ain check": "types, effects and deadlock",
    "ain explore .": "every schedule, and every way that a call may end",
    'ain run . --question "Why nets?"': "a real run, with a stand-in for the model",
    "pytest": "the check and the search, as a test",
}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False), default=".")
def init(folder: str) -> None:
    """Start a small project. No file is overwritten."""
    from ...tooling.starting import start_project

    written = start_project(folder or os.curdir)
    move = [] if os.path.samefile(folder or os.curdir, os.curdir) else [f"  cd {shlex.quote(folder)}"]
    width = max(map(len, _NEXT))
    commands = [f"  {command:<{width}}  # {purpose}" for command, purpose in _NEXT.items()]
    print_lines([*(f"wrote {os.path.normpath(path)}" for path in written), "", "Next:", *move, *commands])
