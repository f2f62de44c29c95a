"""The speed of the explorer and the oracle. Exits with 1 if a target is missed."""

from __future__ import annotations

import sys
import tempfile
import time
from typing import Any

from measure import AIN, REPEATS, ROOT, Table, best_of, save

import ainet
from ainet.testing import families

STEPS = 200_000


def steps_a_second(document: dict[str, Any]) -> float:
    """Over the first STEPS interactions, leaving out loading and reading back."""
    program = ainet.load(document)
    rates = []
    for seed in range(REPEATS):
        ticks: list[tuple[int, float]] = []

        def tick(interactions: int, ticks: list[tuple[int, float]] = ticks) -> None:
            ticks.append((interactions, time.perf_counter()))

        ainet.run(program, engine="oracle", simulate=True, seed=seed, max_steps=STEPS, progress=tick)
        rates.append((ticks[-1][0] - ticks[0][0]) / (ticks[-1][1] - ticks[0][1]))
    return max(rates)


def main() -> int:
    table = Table()
    small = [*AIN, "explore", ROOT / "examples/research-pipeline.json"]
    table.seconds("Explore the research pipeline", best_of(small, "ok:", 10), 0.2)
    with tempfile.TemporaryDirectory() as folder:
        for what, document, verdict, target in [
            ("a chain of 200 calls", families.chain(200), "ok", 2),
            ("a chain of 200 calls on three nodes", families.chain(200, "abc"), "ok", None),
            ("a chain of 2,000 calls", families.chain(2000), "ok", None),
            ("a join of 12 calls", families.fan_out(12), "ok", 3),
            ("a join of 15,000 calls", families.fan_out(15_000), "ok", None),
        ]:
            command = [*AIN, "explore", save(folder, document)]
            table.seconds(
                f"Explore {what}", best_of(command, f"{verdict}:", REPEATS if target else 1), target
            )
    for what, document in [
        ("Fibonacci", families.fibonacci(25)),
        ("20,000 calls", families.chain(20_000) | {"effects": {"call": {"outcomes": [{"ok": 1}]}}}),
    ]:
        rate = steps_a_second(document)
        table.row(f"Oracle: {what}", f"{rate:,.0f} interactions/s", "50,000", rate >= 50_000)
    for what, small_net, large_net in [
        ("one loop beside idle cells", _beside_idle(1_000), _beside_idle(100_000)),
        ("every cell active", families.countdown(-1, loops=500), families.countdown(-1, loops=50_000)),
    ]:
        rates = steps_a_second(small_net), steps_a_second(large_net)
        measured = f"{rates[0]:,.0f} and {rates[1]:,.0f} interactions/s"
        met = min(rates) >= 50_000 and rates[1] >= 0.9 * rates[0]
        table.row(f"Oracle: 10^3 and 10^5 cells, {what}", measured, "50,000, and within 10%", met)
    return table.exit_status


def _beside_idle(cells: int) -> dict[str, Any]:
    document = families.countdown(-1)
    net = document["net"]
    net["free"] += [f"idle{index}" for index in range(cells)]
    net["cells"] += [{"agent": "Num", "ports": [f"idle{index}"], "data": {"v": 0}} for index in range(cells)]
    return document


if __name__ == "__main__":
    sys.exit(main())
