"""What the optimiser saves on the examples. Exits with 1 if it makes a run longer."""

from __future__ import annotations

import sys

from measure import ROOT, Table

import ainet
from ainet.optimising import optimise

_SEEDS = range(20)
_MOST_STEPS = 100_000


def counts(program: ainet.Program) -> tuple[int, int, int]:
    """Job ids differ, and with them the simulated answers, so the longest of several runs counts."""
    runs = (ainet.run(program, simulate=True, seed=seed, max_steps=_MOST_STEPS) for seed in _SEEDS)
    bodies = [program.net, *(case.body for rule in program.rules.values() for case in rule.cases)]
    return max(run.interactions for run in runs), sum(len(body.cells) for body in bodies), len(program.rules)


def main() -> int:
    table = Table()
    for folder in ("core", "patterns", "flows"):
        for path in sorted((ROOT / "examples" / folder).glob("*.ain")):
            try:
                program = ainet.load(path)
            except ainet.CheckError:  # an example of a mistake
                continue
            before, after = counts(program), counts(optimise(program))
            measured = ", ".join(
                f"{old:,} {unit}" if old == new else f"{old:,} to {new:,} {unit}"
                for old, new, unit in zip(before, after, ("interactions", "cells", "rules"), strict=True)
            )
            table.row(f"`{folder}/{path.name}`", measured, "no more interactions", after[0] <= before[0])
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
