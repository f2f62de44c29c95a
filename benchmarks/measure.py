"""Timing whole processes, and holding figures to their targets."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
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
    status: int


# A child's peak memory starts from its parent's, so a small process launches and measures it.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
seconds = time.perf_counter() - started
print(seconds, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


def time_process(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Timing:
    with tempfile.TemporaryFile() as output:
        launcher = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env={**os.environ, **(env or {})},
            check=True,
        )
        seconds, megabytes, status = map(float, launcher.stderr.split())
        output.seek(0)
        return Timing(seconds, megabytes, output.read().decode(), int(status))


def time_expecting(
    command: Sequence[str | Path], expect: str, env: Mapping[str, str] | None = None
) -> Timing:
    timing = time_process(command, env)
    if expect not in timing.output:
        sys.exit(f"{command} printed {timing.output[:300]!r}, without {expect!r}")
    return timing


def time_cold(arguments: Sequence[str | Path], expect: str = "") -> Timing:
    """`ain` with an empty code cache, so that compiling is included."""
    with tempfile.TemporaryDirectory() as empty_cache:
        return time_expecting([*AIN, *arguments], expect, {"AINET_CACHE_DIR": empty_cache})


def best_of(command: Sequence[str | Path], expect: str, repeats: int = REPEATS) -> Timing:
    """The fastest of a few runs, each of which must print `expect`."""
    return min(time_expecting(command, expect) for _ in range(repeats))


def save(folder: str, document: dict[str, Any]) -> Path:
    path = Path(folder) / "net.json"
    path.write_text(json.dumps(document))
    return path


class Table:
    def __init__(self) -> None:
        self.exit_status = 0  # 1 once a target is missed
        print("| What | Measured | Target |\n|---|---|---|")

    def row(self, what: str, measured: str, target: str = "", met: bool = True) -> None:
        self.exit_status |= not met
        print(f"| {what} | {measured} | {target}{'' if met else ' (missed)'} |", flush=True)

    def seconds(self, what: str, timing: Timing, under: float | None = None) -> None:
        measured = f"{timing.seconds:.2f} s, {timing.megabytes:.0f} MB"
        self.row(what, measured, f"under {under:g} s" if under else "", not under or timing.seconds < under)
