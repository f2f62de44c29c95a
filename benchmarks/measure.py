"""Timing whole processes, and holding figures to their targets."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
AIN = [sys.executable, "-m", "ainet_semantics"]
REPEATS = 3


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def time_process(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Timing:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **(env or {})},
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        return Timing(seconds, usage.ru_maxrss / 1024, output.read().decode())


def best_of(command: Sequence[str | Path], expect: str, repeats: int = REPEATS) -> Timing:
    """The fastest of a few runs, each of which must print `expect`."""
    timings = [time_process(command) for _ in range(repeats)]
    for timing in timings:
        if expect not in timing.output:
            sys.exit(f"{command} printed {timing.output[:300]!r}, without {expect!r}")
    return min(timings)


def save(folder: str, document: dict[str, Any]) -> Path:
    path = Path(folder) / "net.json"
    path.write_text(json.dumps(document))
    return path


class Table:
    def __init__(self) -> None:
        self.missed = 0
        print("| What | Measured | Target |\n|---|---|---|")

    def row(self, what: str, measured: str, target: str = "", met: bool = True) -> None:
        self.missed += not met
        print(f"| {what} | {measured} | {target}{'' if met else ' (missed)'} |", flush=True)

    def seconds(self, what: str, timing: Timing, under: float | None = None) -> None:
        measured = f"{timing.seconds:.2f} s, {timing.megabytes:.0f} MB"
        self.row(what, measured, f"under {under:g} s" if under else "", not under or timing.seconds < under)
