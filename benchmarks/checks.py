"""How much the static checks prove, and how they scale. Exits with 1 if a target is missed."""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial

from measure import AIN, Table, best_of, save

import ainet
from ainet.testing import families
from ainet.testing.arbitrary import arbitrary_program, combinator_net
from ainet.testing.arithmetic.calculations import calculation
from ainet.testing.build import Json
from ainet.testing.chance import Chance, Seeded
from ainet.testing.deadlocks.directed import directed_program
from ainet.testing.deadlocks.faults import faults_of
from ainet.testing.deadlocks.tangles import tangle
from ainet.testing.effects.workflows import workflow
from ainet.testing.sessions.conversations import conversation
from ainet_types.deadlock.verdict import attempt
from ainet_types.solver import Solver

SEEDS = 1_000
MOST_GROWTH = 13  # for ten times the size
GENERATORS: dict[str, Callable[[Chance], Json]] = {
    "calculations": calculation,
    "conversations": conversation,
    "workflows": partial(workflow, max_parts=3, loops=True),
    "directed programs": directed_program,
    "tangles of waiters": tangle,
    "arbitrary programs": arbitrary_program,
    "combinator nets": combinator_net,
}


def share_proved(table: Table, what: str, generate: Callable[[Chance], Json]) -> None:
    """Of the programs whose every run was seen, and neither deadlocks nor sticks. No search counts."""
    proofs: Counter[str | None] = Counter()
    wrong = 0
    for seed in range(SEEDS):
        program = ainet.load(generate(Seeded(seed)))
        found, complete = faults_of(program)
        proof = attempt(program, Solver()).proof
        wrong += bool(proof) and "deadlock" in found
        if complete and found.isdisjoint({"deadlock", "stuck"}):
            proofs[proof] += 1
    measured = (
        f"{1 - proofs[None] / proofs.total():.0%} of {proofs.total():,}: "
        f"{proofs['partitions']:,} by partitions, {proofs['priorities']:,} by priorities; {wrong} wrong"
    )
    table.row(f"Proved, of the deadlock-free {what}", measured, "0 wrong", not wrong)


def scaling(table: Table, what: str, family: Callable[[int], Json], size: int) -> None:
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        for each in (size, 10 * size):
            timings.append(best_of([*AIN, "check", save(folder, family(each))], "deadlock: proved"))
            table.seconds(f"Check {what.format(each)}", timings[-1])
    growth = timings[1].seconds / timings[0].seconds
    table.row("The second against the first", f"{growth:.1f}x", f"under {MOST_GROWTH}x", growth < MOST_GROWTH)


def main() -> int:
    table = Table()
    for what, generate in GENERATORS.items():
        share_proved(table, what, generate)
    scaling(table, "a list of {:,} cells", families.increment_list, 10_000)
    scaling(table, "a token ring of {:,} cells", families.token_ring, 10_000)
    scaling(table, "{:,} rules in net.json", families.relay, 1_000)
    scaling(table, "a Join of {:,} calls", families.fan_out, 1_000)
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
