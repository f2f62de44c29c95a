"""`ain conform` and `ain validate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import quote

from ..arguments import usage_error
from ..conformance.levels import CONTRACT, LEVELS
from ..loading import load
from .reports import count
from .terminal import PATH, Exit, exit_for, file_argument, json_option, print_json, print_lines, watching

if TYPE_CHECKING:
    from ..conformance.campaign import Conformance
    from ..conformance.traces.validating import Validation
    from ..conformance.trials import Disagreement

_MOST_LISTED = 10
_MOST_LINES = 80
_WIDTH = 1_000


@click.command()
@click.argument("files", nargs=-1, type=PATH)
@json_option
@click.option("--command", metavar="'CMD {}'", help="It gets the path of a net.json in place of {}.")
@click.option("--cases", type=click.IntRange(min=0), default=100, help="How many nets to generate.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Chooses the generated nets.")
@click.option(
    "--level",
    "levels",
    type=click.Choice([*LEVELS, "all"]),
    multiple=True,
    default=CONTRACT,
    help="What to check. May be repeated.",
)
@click.option("--only", metavar="CASE", multiple=True, help="Run just this case of the corpus.")
@click.option("--timeout", type=float, default=10, help="Seconds for one run of the command.")
@click.option("--jobs", type=click.IntRange(min=1), help="Runs at once. By default, one for each processor.")
@click.option("--keep-going", is_flag=True, help="List every case that disagrees.")
@click.option("--shrink/--no-shrink", default=True, help="Look for a smaller net that disagrees.")
@click.option("-o", "--output", type=PATH, help="Write the net that disagrees here.")
@click.option("--export", type=PATH, metavar="DIR", help="Write the corpus there, and run nothing.")
def conform(
    files: Sequence[str],
    as_json: bool,
    command: str | None,
    levels: Sequence[str],
    output: str | None,
    export: str | None,
    **options: Any,
) -> Exit:
    """Test another implementation against the oracle. With FILES, on just those programs."""
    from ..conformance import campaign, corpus

    if export is not None and command is None:
        paths = corpus.export_corpus(export)
        _print(as_json, {"corpus": corpus.VERSION, "files": paths}, paths)
        return Exit.HOLDS
    if command is None or export is not None:
        raise usage_error("give one of `--command` and `--export`", "write --command 'my-engine --json {}'")
    programs = list(map(load, files))
    for program in programs if output else ():
        disk.check_not_source(str(output), program.source)
    with watching(_describe) as progress:
        chosen = list(LEVELS) if "all" in levels else levels
        result = campaign.conform(command, levels=chosen, programs=programs, progress=progress, **options)
    _print(as_json, {"corpus": corpus.VERSION} | _conformance_json(result), _conformance_text(result))
    if output and result.smallest:
        result.smallest.trial.save(output)
    return exit_for(result.verdict)


@click.command()
@file_argument
@click.argument("trace", type=PATH)
@json_option
@click.option("--dedup/--no-dedup", default=True, help="The run drops packets that arrive twice.")
@click.option("--fencing/--no-fencing", default=True, help="It refuses writes under an old lease.")
@click.option("--retransmission/--no-retransmission", default=True, help="It sends lost packets again.")
@click.option("--max-work", type=click.IntRange(min=1), default=2_000_000, help="Bound on cells copied.")
def validate(file: str, trace: str, as_json: bool, **options: Any) -> Exit:
    """Say whether another engine's trace is a run of the semantics."""
    from ..conformance.traces import validating

    with watching(lambda done: f"{done:,} steps (Ctrl-C stops)") as progress:
        result = validating.validate(file, trace, progress=progress, **options)
    _print(as_json, result, _validation_text(result))
    return exit_for(result.verdict)


def _print(as_json: bool, report: object, lines: Iterator[str] | Sequence[str]) -> None:
    if as_json:
        print_json(report)
    else:
        print_lines(line if len(line) <= _WIDTH else f"{line[:_WIDTH]}..." for line in lines)


def _describe(result: Conformance) -> str:
    shrunk = "; shrinking the first" * _is_shrunk(result)
    return f"{_tally(result)}{shrunk} (Ctrl-C stops)"


def _is_shrunk(result: Conformance) -> bool:
    return bool(result.disagreements) and result.smallest is not result.disagreements[0]


def _tally(result: Conformance) -> str:
    return f"{result.passed:,} passed, {len(result.disagreements):,} failed, {len(result.skipped):,} skipped"


def _conformance_json(result: Conformance) -> dict[str, Any]:
    keys = ("verdict", "levels", "unchecked", "passed", "skipped", "cutoff")
    report = {key: getattr(result, key) for key in keys}
    report["failed"] = [{"case": each.trial.name, "cause": each.cause} for each in result.disagreements]
    if found := result.smallest:
        report["disagreement"] = {
            "case": found.trial.name,
            "cause": found.cause,
            "file": found.trial.text,
            "allowed": [each.as_json() for each in found.trial.allowed],
            "output": found.output,
            "errors": found.errors,
        }
    return report


def _conformance_text(result: Conformance) -> Iterator[str]:
    yield f"{result.verdict}: {_tally(result)}"
    if result.cutoff:
        yield f"Stopped early: {result.cutoff}."
    if result.skipped:
        name, why = next(iter(result.skipped.items()))
        yield f"Skipped nets are those that the oracle cannot settle, such as {name}: {why}."
    if not result.levels:
        yield "Only the chosen cases were run, so no level is checked."
    elif result.unchecked:
        yield "Not checked:"
        yield from (f"  --level {level}: {LEVELS[level]}" for level in result.unchecked)
    if result.smallest:
        yield ""
        yield from (f"{each.trial.name}: {each.cause}" for each in result.disagreements)
        yield from _disagreement_text(result.smallest, _is_shrunk(result))


def _disagreement_text(found: Disagreement, is_shrunk: bool) -> Iterator[str]:
    trial = found.trial
    yield ""
    yield f"Shrunk from {trial.name}, where {found.cause}:" if is_shrunk else f"The file of {trial.name}:"
    yield from _some((trial.text or "(none)").splitlines(), _MOST_LINES)
    for heading, text in (("It printed:", found.output), ("On standard error:", found.errors)):
        yield from [heading, *_some(text.splitlines(), _MOST_LINES)] if text else ()
    if trial.allowed:
        yield "The oracle allows:"
        yield from _some([json_text.encode(each.as_json()).decode() for each in trial.allowed], _MOST_LISTED)


def _validation_text(result: Validation) -> Iterator[str]:
    if result.verdict == "valid":
        ends = result.status not in (None, "incomplete")
        end = f"that ends {quote(str(result.status))}" if ends else "and claims no end"
        yield f"valid: a run of {count(result.steps, 'step')} {end}"
    elif result.verdict == "incomplete":
        yield f"incomplete: {result.reason}"
        yield f"The first {result.matched:,} of {count(result.steps, 'step')} are a run."
    elif result.stated:
        yield f"invalid: at step {result.matched + 1:,} of {result.steps:,}, {result.reason}"
        yield f"  {json_text.encode(result.stated).decode()}"
    else:
        yield f"invalid: its steps are a run, but its end is wrong: {result.reason}"
    if result.enabled:
        yield "Enabled there:"
        yield from _some([f"{each.rule:<17} {each.text}" for each in result.enabled], _MOST_LISTED)


def _some(lines: Sequence[str], most: int) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:most])
    if len(lines) > most:
        yield "  ... and more, which --json has"
