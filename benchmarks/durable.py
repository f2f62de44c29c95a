"""Durable runs of no-op calls, beside LangGraph. Exits with 1 if a target is missed.

`$LANGGRAPH_PYTHON` is a Python with `langgraph` and `langgraph-checkpoint-sqlite`.
"""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from measure import REPEATS, Table, time_process

import ainet

CALLS = 1_000
_EFFECT = "effect Noop { input Int  output Int  idempotent }\n"


def program(shape: str, calls: int) -> ainet.Program:
    body = {
        "chain": f"loop n = 0, rounds: {calls} {{ Noop.call(n) + 1 }} -> out",
        "fan-out": f"len(Split({list(range(calls))}, fn(n) => Noop.call(n))) -> out",
    }[shape]
    return ainet.loads(f"{_EFFECT}flow F {{ output out: Int  budget unbounded\n{body} }}", name="f.flow")


async def noop(number: int) -> int:
    return number


def seconds_to_run(
    loaded: ainet.Program, calls: int, log: Path, handler: Callable[[int], Awaitable[int]] = noop
) -> float:
    started = time.perf_counter()
    result = ainet.run(loaded, handlers={"Noop": handler}, log=log)
    elapsed = time.perf_counter() - started
    assert result.terms() == {"out": f"Result({calls})"}
    return elapsed


def beside_langgraph(table: Table, folder: Path, python: str) -> None:
    for shape in ("chain", "fan-out"):
        loaded, ours, theirs = program(shape, CALLS), [], []
        for turn in range(REPEATS):
            ours.append(seconds_to_run(loaded, CALLS, folder / f"{shape}{turn}"))
            for mode in ("sync", "async"):
                peer = [
                    python,
                    Path(__file__).with_name("langgraph_peer.py"),
                    shape,
                    mode,
                    str(CALLS),
                    folder / f"peer-{shape}{mode}{turn}",
                ]
                theirs.append(float(time_process(peer).output))
        ratio = min(theirs) / min(ours)
        measured = f"{CALLS / min(ours):,.0f} against {CALLS / min(theirs):,.0f} calls/s: {ratio:.1f}x"
        table.row(f"Beside LangGraph: a {shape} of {CALLS:,}", measured, "5x", ratio >= 5)


def all_pending(table: Table, folder: Path, calls: int) -> None:
    gate = asyncio.Barrier(calls)

    async def with_all_others(number: int) -> int:
        await gate.wait()
        return number

    seconds = seconds_to_run(program("fan-out", calls), calls, folder / "pending", with_all_others)
    table.row(f"{calls:,} calls, none of which ends until all have begun", f"{seconds:.2f} s", "it ends")


def long_logs(table: Table, folder: Path) -> None:
    seconds: dict[str, list[float]] = {"Replay": [], "Resume": []}
    for calls in (5_000, 50_000):
        loaded, log = program("chain", calls), folder / f"long{calls}"
        seconds_to_run(loaded, calls, log)
        for title, times in seconds.items():
            started = time.perf_counter()
            result = (
                ainet.replay(loaded, log) if title == "Replay" else ainet.resume(log, handlers={"Noop": noop})
            )
            times.append(time.perf_counter() - started)
            assert result.status == "done"
    for title, (short, long) in seconds.items():
        target = "at most 12x" if title == "Replay" else ""
        table.row(
            f"{title} after 5,000 and 50,000 calls",
            f"{short:.2f} s and {long:.2f} s: {long / short:.1f}x",
            target,
            not target or long <= 12 * short,
        )


def main() -> int:
    table = Table()
    # Not the temporary folder, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=".") as name:
        if python := os.environ.get("LANGGRAPH_PYTHON"):
            beside_langgraph(table, Path(name), python)
        all_pending(table, Path(name), 10_000)
        long_logs(table, Path(name))
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
