"""What threads gain and cost, beside Inpla's threaded build if $INPLA_THREADED names it.

It needs two idle cores. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from engine import WORKLOADS, answer_of, cold_run, inpla_runs
from measure import REPEATS, ROOT, Table

# A workload, its size, a larger one that start-up does not hide, and the answer for that.
TREES = [
    ("fibonacci", "38", "41", "165580141"),
    ("tree", "22", "24", "422212456677376"),
    ("threads/collatz-tree", "4000000", "4000000", "583065521"),
]
OTHERS = ("ackermann", "church", "collatz", "insertion-sort", "quicksort", "sieve")
NOISE = 1.05


def best_seconds(net: Path, expect: str, *variants: Sequence[str]) -> list[float]:
    """For each list of options. Their runs are interleaved."""
    rounds = [[cold_run(net, expect, *options).seconds for options in variants] for _ in range(REPEATS)]
    return [min(each) for each in zip(*rounds, strict=True)]


def enlarged(folder: str, name: str, size: str, larger: str) -> Path:
    net = WORKLOADS / f"{name}.json"
    copy = Path(folder) / net.name
    copy.write_text(net.read_text().replace(size, larger))
    return copy


def on_trees(table: Table, inpla: str | None) -> None:
    for name, size, larger, answer in TREES:
        with tempfile.TemporaryDirectory() as folder:
            net = enlarged(folder, name, size, larger)
            what = f"{net.stem} at {int(larger):,}"
            one, two, default = best_seconds(
                net, f"Num({answer})", ["--threads", "1"], ["--threads", "2"], []
            )
            faster(table, f"Two threads against one: {what}", two, one, 1.6)
            faster(table, f"The default against one thread: {what}", default, one, 1.6)
        if inpla:
            # At the workload's own size: on the larger tree, Inpla's threaded build prints no answer.
            net, source = (WORKLOADS / f"{name}{suffix}" for suffix in (".json", ".in"))
            [ours] = best_seconds(net, f"Num({answer_of(source)})", ["--threads", "2"])
            theirs = [
                run for _ in range(REPEATS) for run in inpla_runs(inpla, source, answer_of(source), "-t", "2")
            ]
            faster(
                table,
                f"Two threads beside Inpla's two: {net.stem} at {int(size):,}",
                ours,
                min(theirs).seconds,
                2,
            )


def on_other_nets(table: Table) -> None:
    nets = {
        name: (WORKLOADS / f"{name}.json", f"Num({answer_of(WORKLOADS / f'{name}.in')})") for name in OTHERS
    }
    nets["fibonacci at 15"] = ROOT / "examples/fibonacci.json", "Num(610)"
    for name, (net, expect) in nets.items():
        one, default = best_seconds(net, expect, ["--threads", "1"], [])
        faster(table, f"The default against one thread: {name}", default, one, round(1 / NOISE, 2))


def faster(table: Table, what: str, seconds: float, against: float, target: float) -> None:
    ratio = against / seconds
    table.row(what, f"{seconds:.2f} s against {against:.2f} s: {ratio:.2f}x", f"{target:g}x", ratio >= target)


def main() -> int:
    table = Table()
    on_trees(table, os.environ.get("INPLA_THREADED"))
    on_other_nets(table)
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
