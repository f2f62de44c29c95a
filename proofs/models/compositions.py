"""Every small net that combines calls and constants by Join, Select and Amb."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from ainet.testing.build import Json, cell, program

_MOST_LEAVES = 3
BOUND = f"every chain of Join, Select and Amb over up to {_MOST_LEAVES} calls and constants"

_EFFECT = {"outcomes": [{"ok": "yes"}, {"error": "down"}], "cost": {"usd": 1}}


def compositions() -> Iterator[tuple[str, Json]]:
    """Smallest first. Those with two calls or more also come with a budget that pays for one."""
    for size in range(2, _MOST_LEAVES + 1):
        for leaves in product(["constant", "call"], repeat=size):
            for waiters in product(["Join", "Select", "Amb"], repeat=size - 1):
                name, document = " ".join(leaves + waiters), _chain(leaves, waiters)
                yield name, document
                if leaves.count("call") > 1:
                    yield f"{name} budget", document | {"net": document["net"] | {"budget": {"usd": 1}}}


def _chain(leaves: tuple[str, ...], waiters: tuple[str, ...]) -> Json:
    """A Select cancels a call that is its own input. Spare ports are free, to keep the states few."""
    cells = []
    for at, leaf in enumerate(leaves):
        asking = [cell(f"Effect e{at}", op="call"), cell(f"Request e{at} x{at} k{at} n{at}", input=0)]
        cells += asking if leaf == "call" else [cell(f"Result x{at}", value=at)]
    for at, waiter in enumerate(waiters, 1):
        left, cancel = ("x0", "k0") if at == 1 else (f"y{at - 1}", f"c{at}")
        spare = {"Join": "", "Select": f"{cancel} k{at}", "Amb": f"other{at}"}[waiter]
        cells.append(cell(f"{waiter} {left} x{at} y{at} {spare}"))
    result = f"y{len(waiters)}"
    return program(
        *cells, free=" ".join([result, *sorted(set(loose_ends(cells)) - {result})]), effects={"call": _EFFECT}
    )


def loose_ends(cells: list[Json]) -> list[str]:
    wires = [wire for each in cells for wire in each["ports"]]
    return [wire for wire in wires if wires.count(wire) == 1]
