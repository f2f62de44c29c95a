"""Two workers against one process. It needs the extra `dask`, and exits with 1 if a target is missed."""

from __future__ import annotations

import sys
from typing import Any

from explorer import explored, number
from measure import Table, Timing, time_cold

from ainet.testing import families

_GAIN = 1.5
_TWO = "--workers=2"
_UNREDUCED = "--no-reduction", "--keep-going", "--max-seconds=3600", "--max-memory=16000"


def compare(table: Table, what: str, one: Timing, two: Timing, target: float | None = None) -> None:
    if one.output != two.output:
        sys.exit(f"{what}: one process printed {one.output[:300]!r}, and two workers {two.output[:300]!r}")
    gain = one.seconds / two.seconds
    measured = f"{two.seconds:.1f} s against {one.seconds:.1f} s: {gain:.2f}x"
    table.row(what, measured, f"{target}x" if target else "", not target or gain >= target)


def search(table: Table, what: str, case: tuple[Any, ...], target: float | None = None) -> None:
    one, two = explored(*case), explored(*case, _TWO)
    compare(table, f"{what}: {number(r'([0-9,]+) states', one.output):,.0f} states", one, two, target)


def campaign(*options: str) -> Timing:
    return time_cold(["fuzz", "--cases=2000", *options])


def main() -> int:
    table = Table()
    search(table, "Unreduced, a join of 10 calls", (families.fan_out(10), "ok", *_UNREDUCED), _GAIN)
    search(table, "Unreduced, 10 who eat for ever", (families.diners(10), "deadlock", *_UNREDUCED), _GAIN)
    search(table, "Unreduced, a join of 8 calls", (families.fan_out(8), "ok", *_UNREDUCED))
    search(table, "In Python, a join of 6 calls", (families.fan_out(6), "ok", *_UNREDUCED, "--engine=oracle"))
    search(table, "10,000 random runs of 30 calls", (families.fan_out(30), "incomplete", "--random=10000"))
    compare(table, "A fuzz campaign of 2,000 cases", campaign(), campaign(_TWO))
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
