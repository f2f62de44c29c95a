"""`ain fuzz`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import click

from ainet_semantics.files import disk

from ..arguments import usage_error
from ..loading import dumps
from .reports import count
from .terminal import PATH, Exit, exit_for, json_option, print_json, print_lines, watching
from .workers import say_who_worked, worker_options


@click.command()
@json_option
@click.option("--cases", type=click.IntRange(min=1), default=1_000, help="How many programs to try.")
@click.option("--seed", type=int, default=0, help="Chooses the programs.")
@click.option("-o", "--output", type=PATH, help="Write a disagreeing program here.")
@worker_options
def fuzz(as_json: bool, cases: int, seed: int, output: str | None, **spread: Any) -> Exit:
    """Test the engine against the oracle on random programs."""
    if not find_spec("hypothesis"):
        raise usage_error("`ain fuzz` needs Hypothesis", "install it: pip install hypothesis")
    from ..testing import fuzzing

    with watching(lambda done: f"{done:,} of {cases:,} cases agree (Ctrl-C stops)") as progress:
        campaign = fuzzing.fuzz(cases, seed=seed, progress=progress, **spread)
    if campaign.workers:
        say_who_worked(campaign.workers)
    verdict = "disagree" if campaign.program else "incomplete" if campaign.cutoff else "agree"
    report = {"verdict": verdict, "cases": campaign.cases}
    lines = [f"{verdict}: the engines agreed on {count(campaign.cases, 'case')}"]
    if campaign.cutoff:
        report["cutoff"] = campaign.cutoff
        lines.append(f"Stopped early: {campaign.cutoff}.")
    if campaign.program:
        report |= {
            "disagreement": campaign.disagreement,
            "seed": campaign.seed,
            "program": campaign.program.document,
        }
        lines += [
            f"With seed {campaign.seed}: {campaign.disagreement}",
            *dumps(campaign.program).splitlines(),
        ]
    if as_json:
        print_json(report)
    else:
        print_lines(lines)
    if campaign.program and output:
        disk.write(output, dumps(campaign.program).encode())
    return exit_for(verdict)
