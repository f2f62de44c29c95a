"""Whether a program has the verdict that its `pytest:` line expects."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from typing import Any

import click

from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import InputError, did_you_mean, file_error, listing, printable, quote
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program

from ...checking import check
from ...codes import VERDICTS, catalogue
from ...loading import checked, read
from ...tooling.discovery import SOURCE_ENDINGS
from .. import reports
from ..checking import report_text
from ..exploring import bound_options, explore_any, network_options
from ..flows import schedules_text

_DIRECTIVE = re.compile(
    r'"(?:[^"\\\n]|\\.)*"|//+[ \t]*pytest:(.*)|//.*'
)  # texts and other comments are skipped
_EXPECTABLE = ("ok", *(verdict for verdict in VERDICTS if verdict != "incomplete"))


@click.command(add_help_option=False)
@click.option("--expect", default="ok")
@click.option("--require", multiple=True)
@click.option("--keep-going", is_flag=True)
@bound_options
@network_options
def _directive() -> None:
    """Only its options are used."""


def complaint_about(path: str, shared_options: Sequence[str]) -> str | None:
    """Why the test fails, or None if it passes."""
    expected = "ok"
    try:
        options = _options(path, shared_options)
        expected = options.pop("expect")
        return _judge(path, expected, options)
    except InputError as error:
        return None if any(each.code == expected for each in error.diagnostics) else str(error)
    except Cutoff as cutoff:
        return f"incomplete: {cutoff}"


def _judge(path: str, expected: str, options: dict[str, Any]) -> str | None:
    report = check(path)
    if expected not in _EXPECTABLE:
        is_reported = any(each.code == expected for each in report.diagnostics)
        return (
            None
            if is_reported
            else f"expected {expected}, which `ain check` does not report\n{report_text(report)}"
        )
    if expected == "ok" and report.errors:
        return report_text(report)
    loaded = read(path)
    is_library = not isinstance(loaded, Program) and not loaded.has_net
    if (
        is_library
        and expected == "ok"
        and not (os.path.basename(path).startswith("test_") or _written_options(path))
    ):
        return None
    found, schedules = explore_any(checked(loaded), max_outcomes=reports.MOST_OUTCOMES, **options)
    if found.verdict == expected:
        return None
    lines = schedules_text(schedules) if schedules else reports.exploration_text(found)
    return f"expected {expected}, but found " * (expected != "ok") + "\n".join(map(printable, lines))


def _options(path: str, shared: Sequence[str]) -> dict[str, Any]:
    written = _written_options(path)
    try:
        options = _directive.make_context("pytest", [*shared, *shlex.split(written)]).params
    except (click.UsageError, ValueError) as error:
        cause = error.format_message() if isinstance(error, click.UsageError) else str(error)
        fix = "write options such as `--expect deadlock --max-states 1000`, here or in `ainet_options`"
        raise file_error(path, "E-USAGE-01", f"the options for pytest cannot be read: {cause}", fix) from None
    expected = options["expect"]
    if expected not in _EXPECTABLE and expected not in catalogue():
        choices = f"expect a diagnostic's code, or one of {listing(_EXPECTABLE)}"
        fix = did_you_mean(expected, [*_EXPECTABLE, *catalogue()], choices)
        raise file_error(path, "E-USAGE-01", f"a test cannot expect {quote(expected)}", fix)
    return options


def _written_options(path: str) -> str:
    source = disk.read(path)
    if path.lower().endswith(SOURCE_ENDINGS):
        return " ".join(filter(None, _DIRECTIVE.findall(source.text)))
    match json_text.parse(source):
        case {"meta": {"pytest": str(written)}}:
            return written
        case {"meta": {"pytest": _}}:
            raise file_error(path, "E-USAGE-01", "`meta.pytest` is not a text", 'write "--expect deadlock"')
    return ""
