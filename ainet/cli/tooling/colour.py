"""A little colour, for a terminal that wants it."""

from __future__ import annotations

import os
import re
from typing import TextIO

import click

_VERDICTS = {
    **dict.fromkeys(["ok", "done", "confluent", "dual", "well typed"], "green"),
    **dict.fromkeys(["incomplete", "waiting"], "yellow"),
    **dict.fromkeys(
        ["stuck", "deadlock", "starved", "livelock", "violation", "schedule-dependent", "not dual", "failed"],
        "red",
    ),
}
_VERDICT = re.compile(rf"\A(?:{'|'.join(_VERDICTS)})(?=[:;\n]| after |\Z)")
_LABELS = {"error": "red", "warning": "yellow", "help": "cyan"}
_LABEL = re.compile(rf"^({'|'.join(_LABELS)})(?:\[[-\w]+\])?(?=:)", re.MULTILINE)


def takes_escapes(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return os.environ.get("FORCE_COLOR", "") not in ("", "0") or takes_escapes(stream)


def paint_verdict(text: str) -> str:
    """The one that it starts with, if any."""
    return _VERDICT.sub(lambda found: click.style(found[0], fg=_VERDICTS[found[0]], bold=True), text)


def paint_diagnostic(text: str) -> str:
    return _LABEL.sub(lambda found: click.style(found[0], fg=_LABELS[found[1]], bold=True), text)
