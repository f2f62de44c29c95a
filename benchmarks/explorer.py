"""Time to a verdict, beside SPIN if `spin` and `gcc` are on PATH. Exits with 1 if a target is missed."""

from __future__ import annotations

import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import REPEATS, Table, Timing, save, time_cold, time_process

from ainet.testing import families

MODELS = Path(__file__).parent / "workloads/promela"
_LONG = 10  # seconds; what takes longer is run once


def explored(document: dict[str, Any], verdict: str, *options: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        timing = time_cold(["explore", save(folder, document), *options])
    if not timing.output.startswith(f"{verdict}:"):
        sys.exit(f"expected {verdict}, but got {timing.output[:300]!r}")
    return timing


def spun(model: str, size: int) -> Timing:
    depth = 3**size + 1_000 if model == "philo" else 100_000
    with tempfile.TemporaryDirectory() as folder:
        steps = [
            f"cd {shlex.quote(folder)}",
            f"spin -DN={size} -a {shlex.quote(str(MODELS / model))}.pml",
            "gcc -O2 -w -DSAFETY -DVECTORSZ=4096 -o pan pan.c",
            f"./pan -n -c0 -m{depth}",
        ]
        timing = time_process(["sh", "-c", " && ".join(steps)])
    if "states, stored" not in timing.output or "too small" in timing.output:
        sys.exit(f"SPIN did not finish {model}: {timing.output[-300:]!r}")
    return timing


def side_by_side(ours: tuple[Any, ...], theirs: tuple[str, int]) -> tuple[Timing, Timing]:
    pairs = [(explored(*ours), spun(*theirs))]
    while len(pairs) < REPEATS and max(pairs[0]).seconds < _LONG:
        pairs.append((explored(*ours), spun(*theirs)))
    return min(each for each, _ in pairs), min(each for _, each in pairs)


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    assert found
    return float(found[1].replace(",", ""))


def large_workflows(table: Table, scale: int, under: float | None) -> None:
    many, half = 100 * scale, 50 * scale
    for what, *case in [
        (f"{many:,} calls, joined and tested", families.checked_fan_out(many), "ok"),
        (f"A Select over {many:,} calls", families.race(many), "ok"),
        (f"A chain of {many:,} remote calls", families.chain(many, "ab"), "ok", "--duplicates=2"),
        (f"{half} philosophers, to the deadlock", families.philosophers(half), "deadlock"),
        (f"{half} philosophers in order", families.philosophers(half, ordered=True), "ok"),
        (f"{half} who eat for ever, to the deadlock", families.diners(half), "deadlock"),
        (f"{half} who eat for ever, in order", families.diners(half, ordered=True), "ok"),
        (f"{half} workers on one budget", families.workers(half), "ok"),
    ]:
        table.seconds(what, min(explored(*case) for _ in range(REPEATS if under else 1)), under)


def verdicts(table: Table) -> None:
    for ours, theirs, target in [
        ((families.fan_out(20), "ok"), ("fanout_cells", 20), 10),
        ((families.race(20), "ok"), ("race_cells", 20), 10),
        ((families.hops(100), "ok", "--duplicates=200"), ("pipeline_cells", 100), 2),
        ((families.diners(14), "deadlock", "--keep-going"), ("philo", 14), 2),
        ((families.workers(100), "ok"), ("budget_sym", 100), 2),
    ]:
        mine, spin = side_by_side(ours, theirs)
        ratio = spin.seconds / mine.seconds
        measured = f"{mine.seconds:.2f} s against {spin.seconds:.2f} s: {ratio:.1f}x"
        table.row(f"Verdict, beside `{theirs[0]}` at {theirs[1]}", measured, f"{target}x", ratio >= target)


def raw_speed(table: Table) -> None:
    unreduced = "--no-reduction", "--keep-going"
    idle = explored(families.fan_out(5), "ok", *unreduced).megabytes
    for ours, theirs in [
        ((families.fan_out(8), "ok"), ("fanout", 10)),
        ((families.race(6), "ok"), ("race", 8)),
        ((families.hops(24), "ok", "--duplicates=2"), ("pipeline", 9)),
        ((families.diners(9), "deadlock"), ("philo", 13)),
        ((families.workers(7), "ok"), ("budget", 9)),
    ]:
        mine, spin = side_by_side((*ours, *unreduced), theirs)
        states, spin_states = (
            number(r"([\d,]+) states", mine.output),
            number(r"(\S+) states, stored", spin.output),
        )
        rate, spin_rate = states / mine.seconds, spin_states / spin.seconds
        search_alone = spin_states / number(r"elapsed time (\S+) seconds", spin.output)
        measured = (
            f"{rate:,.0f} against {spin_rate:,.0f} states/s ({search_alone:,.0f}): {rate / spin_rate:.1f}x"
        )
        table.row(
            f"Unreduced, {states:,.0f} states, beside `{theirs[0]}` at {theirs[1]}",
            measured,
            "1x",
            rate >= spin_rate,
        )
        size = (mine.megabytes - idle) * 2**20 / states
        table.row("Its memory", f"{size:.0f} bytes a state", "under 100", size < 100)


def main() -> int:
    table = Table()
    large_workflows(table, 1, 2)
    if "--larger" in sys.argv:
        large_workflows(table, 4, None)
    if shutil.which("spin") and shutil.which("gcc"):
        verdicts(table)
        raw_speed(table)
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
