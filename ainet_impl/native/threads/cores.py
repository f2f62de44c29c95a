"""How many threads this process can run at once."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([allowed, *_quotas()]))


def _quotas() -> Iterator[int]:
    """In whole cores, of the process's control group (version 2) and of those around it."""
    with suppress(OSError, ValueError):
        [own] = (line[4:] for line in _MEMBERSHIP.read_text().splitlines() if line.startswith("0::/"))
        for group in (Path(own), *Path(own).parents):
            with suppress(OSError, ValueError):  # a group with no quota has no file, or says `max`
                quota, period = map(int, (_GROUPS / group / "cpu.max").read_text().split())
                yield quota // period
