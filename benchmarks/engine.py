"""The speed of `ain run`, beside Inpla if $INPLA names it. Exits with 1 if a target is missed."""

from __future__ import annotations

import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

from measure import REPEATS, ROOT, Table, Timing, save, time_cold, time_expecting

from ainet.testing import families

WORKLOADS = ROOT / "benchmarks/workloads"


def cold_run(path: Path, expect: str, *options: str) -> Timing:
    return time_cold(["run", path, *options], expect)


def inpla_runs(inpla: str, source: Path, answer: str, *options: str) -> list[Timing]:
    """One in each of its modes."""
    modes = [], ["-foptimise-tail-calls"]
    return [time_expecting([inpla, "-f", source, *options, *mode], answer) for mode in modes]


def answer_of(source: Path) -> str:
    [answer] = re.findall(r"The answer is (\d+)", source.read_text())
    return str(answer)


def beside_inpla(inpla: str, table: Table) -> None:
    ratios = []
    for source in sorted(WORKLOADS.glob("*.in")):
        answer = answer_of(source)
        ours, theirs = [], []
        for _ in range(REPEATS):
            ours.append(cold_run(source.with_suffix(".json"), f"Num({answer})", "--threads", "1"))
            theirs += inpla_runs(inpla, source, answer)
        ratios.append(min(theirs).seconds / min(ours).seconds)
        measured = f"{min(ours).seconds:.2f} s against {min(theirs).seconds:.2f} s: {ratios[-1]:.1f}x"
        table.row(f"Beside Inpla: {source.stem}", measured, "2x", ratios[-1] >= 2)
    mean = statistics.geometric_mean(ratios)
    table.row("Beside Inpla: geometric mean", f"{mean:.1f}x", "4x", mean >= 4)


def alone(table: Table) -> None:
    def row(what: str, path: Path, expect: str, under: float | None = None, *options: str) -> None:
        repeats = REPEATS if under else 1
        table.seconds(what, min(cold_run(path, expect, *options) for _ in range(repeats)), under)

    row("The research pipeline", ROOT / "examples/research-pipeline.json", "done", 0.25, "--simulate")
    row("Fibonacci of 15, with a cold compile", ROOT / "examples/fibonacci.json", "Num(610)", 0.25)
    row("100,000 calls in a loop", WORKLOADS / "effects.json", "polled", 5, "--simulate")
    row("100,000 steps on records, text and decimals", WORKLOADS / "records.json", "Result(5000)")
    row(
        "A sum of 2 x 10^8 terms beside a text",
        WORKLOADS / "text-beside-arithmetic.json",
        "20000000100000000",
    )
    with tempfile.TemporaryDirectory() as folder:
        for what, make, expect, under, options in [
            ("1,000 rules, each fired once", lambda: families.relay(1000), "done", 1.5, []),
            (
                "1,000 rules, each fired 100,000 times",
                lambda: families.relay(1000, 100_000),
                "done",
                None,
                [],
            ),
            ("A tail loop to 2^20", lambda: families.countdown(2**20), "Num(0)", None, []),
            ("A tail loop to 2^28", lambda: families.countdown(2**28), "Num(0)", None, []),
            ("A join of 10,000 calls", lambda: families.fan_out(10_000), "done", None, ["--simulate"]),
            ("A join of 100,000 calls", lambda: families.fan_out(100_000), "done", 5, ["--simulate"]),
            ("Build and print 10^6 cells", lambda: families.range_list(10**6), "Cons(1, Nil)", None, []),
            (
                "Load, map and print 10^5 cells",
                lambda: families.increment_list(10**5),
                "Nil",
                None,
                ["--json"],
            ),
            (
                "Load, map and print 10^6 cells",
                lambda: families.increment_list(10**6),
                "Nil",
                None,
                ["--json"],
            ),
        ]:
            row(what, save(folder, make()), expect, under, *options)


def main() -> int:
    table = Table()
    if inpla := os.environ.get("INPLA"):
        beside_inpla(inpla, table)
    alone(table)
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
