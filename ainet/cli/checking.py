"""`ain check`, `ain dual` and `ain explain`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import listing, printable
from ainet_types.report import Report
from ainet_types.solver import DEFAULT_SECONDS

from .. import checking, codes
from . import reports
from .sarif.option import STANDARD_OUTPUT, sarif_log, sarif_option
from .terminal import PATH, Exit, json_option, print_diagnostics, print_json, print_lines

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_PROOFS = {
    "partitions": "for all reductions, by partitions",
    "priorities": "for all reductions, by priorities",
    "search": "for this closed net, by searching all its runs",
}

_timeout_option = click.option(
    "--timeout", type=float, default=DEFAULT_SECONDS, help="Seconds for z3, in all."
)
_emit_option = click.option(
    "--emit-smt",
    "folder",
    type=PATH,
    help="Write each question to z3 into this folder.",
)


@click.command()
@click.argument("file", type=PATH, default=".")
@json_option
@click.option("--strict", is_flag=True, help="Exit with 3 if there is a warning.")
@_timeout_option
@_emit_option
@sarif_option
def check(
    file: str, as_json: bool, strict: bool, timeout: float, folder: str | None, sarif: str | None
) -> Exit:
    """Check types, sessions, effects and deadlock, without running."""
    with sarif_log(sarif, file, as_json=as_json) as log:
        report = checking.check(file, timeout=timeout)
        if log:
            log.add_report(report)
        _emit(report.queries, folder)
    if as_json:
        print_json(reports.check_json(report))
    elif sarif != STANDARD_OUTPUT:
        if report.diagnostics:
            print_diagnostics(report.diagnostics)
            click.echo()
        print_lines(_summary(report))
    if report.errors:
        return Exit.FAULT
    return Exit.INCONCLUSIVE if strict and report.warnings else Exit.HOLDS


@click.command()
@click.argument("first")
@click.argument("second")
@json_option
@_timeout_option
@_emit_option
def dual(first: str, second: str, as_json: bool, timeout: float, folder: str | None) -> Exit:
    """Say whether two session types are dual."""
    result = checking.dual(first, second, timeout=timeout)
    _emit(result.queries, folder)
    verdict = "dual" if result.dual else "not dual"
    if as_json:
        print_json({"verdict": verdict, "path": result.path, "mismatch": result.mismatch})
    elif result.dual:
        print_lines([verdict])
    else:
        way = f"after {', then '.join(result.path)}" if result.path else "at the start"
        print_lines([verdict, f"{way}: {result.mismatch}"])
    return Exit.HOLDS if result.dual else Exit.FAULT


def _complete_code(_context: click.Context, _parameter: click.Parameter, start: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    entries = codes.catalogue().values()
    return [
        CompletionItem(each.code, help=each.title) for each in entries if each.code.startswith(start.upper())
    ]


@click.command()
@click.argument("code", required=False, shell_complete=_complete_code)
def explain(code: str | None) -> None:
    """Say more about a diagnostic code, or list them all."""
    if code is None:
        print_lines(f"{each.code:<14} {each.title}" for each in codes.catalogue().values())
    else:
        click.echo(codes.explain(code))


def report_text(report: Report) -> str:
    return "\n\n".join([*map(str, report.diagnostics), "\n".join(map(printable, _summary(report)))])


def _summary(report: Report) -> Iterator[str]:
    if (trace := report.counterexample) and trace.steps:
        yield from ["A run that shows it, replayed on the oracle:", *reports.steps_text(trace), ""]
    counts = [
        reports.count(len(found), noun)
        for noun, found in [("error", report.errors), ("warning", report.warnings)]
        if found
    ]
    yield (
        ", ".join(counts) + "; `ain explain CODE` says more"
        if counts
        else "well typed; `ain explore` also looks for starved outputs and endless loops"
    )
    if report.deadlock != "unknown" or not report.errors:
        yield f"deadlock: {report.deadlock}" + (f" absent {_PROOFS[report.proof]}" if report.proof else "")
    for package, ops in report.effects_by_package.items():
        yield f"effects of {package}: {listing(ops)}"
    if report.effects and not report.effects_by_package:
        yield f"effects: {listing(report.effects)}"


def _emit(queries: Sequence[tuple[str, str]], folder: str | None) -> None:
    if folder is not None:
        disk.make_folder(folder)
        for number, (topic, script) in enumerate(queries, 1):
            disk.write(os.path.join(folder, f"{number:04}-{topic}.smt2"), script.encode())
