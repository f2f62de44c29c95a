"""The two proofs in turn, and the words for when both fail."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ainet_semantics.explaining.faults import wait_cycle
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Path

from ..expressions.inference import type_of_value
from ..findings import Finding, Sketch
from ..flow.analysis import analyse
from ..solver import Solver, Undecided
from ..witnesses import Witness
from . import partitions, priorities
from .reach import Reach

_MOST_CELLS = 20


class Attempt(NamedTuple):
    proof: Literal["partitions", "priorities"] | None
    obstacle: str = ""
    paths: tuple[Path, ...] = ()
    timed_out: bool = False


def attempt(program: Program, solver: Solver) -> Attempt:
    reach = analyse(program, lambda coarse, allowance: Reach(program, coarse, allowance))
    if reach is None:
        return Attempt(None, "too many of its cells may meet for the analysis to follow")
    if waiter := reach.waiters_may_meet:
        assert waiter.origin
        return Attempt(None, "two waiters may face each other", (waiter.origin.path,))
    rewrites = list(reach.fired.values())
    try:
        obstacles = partitions.prove(rewrites, solver)
        if not obstacles:
            return Attempt("partitions")
        if priorities.prove(rewrites, reach, solver):
            return Attempt("priorities")
    except Undecided as undecided:
        return Attempt(None, str(undecided), timed_out=True)
    titles = " and ".join(dict.fromkeys(each.title for each in obstacles[:3]))
    obstacle = f"{titles} may close a loop of wires, and no order of priorities fits the whole program"
    return Attempt(None, obstacle, tuple(each.path for each in obstacles if each.path))


def unknown(failed: Attempt) -> Finding:
    return Finding(
        code="E-DEADLOCK-02",
        paths=[*failed.paths[:3]] or [("net",)],
        message="deadlock is neither ruled out nor found",
        help="`ain explore` searches further" + ("; `--timeout` gives z3 more time" * failed.timed_out),
        certain=False,
        notes=[failed.obstacle],
    )


def found(witness: Witness) -> Finding:
    net = witness.net
    ring = wait_cycle(net, witness.cells)
    shown = ring[:_MOST_CELLS]
    wires: dict[int, dict[int, str]] = {name: {} for name, _ in shown}
    for number, port in enumerate(shown, 1):
        for name, index in (port, net.wires[port]):
            if name in wires:
                wires[name][index] = f"wait{number}"
    cells = [net.cells[name] for name in wires]
    sketches: list[Sketch] = [
        (cell.agent, wires[cell.name], {field: type_of_value(value) for field, value in cell.data.items()})
        for cell in cells
    ]
    return Finding(
        code="E-DEADLOCK-01",
        paths=list(dict.fromkeys(cell.origin.path for cell in cells if cell.origin)) or [("net",)],
        message="a cell can wait for itself"
        if len(ring) == 1
        else f"{len(ring):,} cells can wait for one another",
        help="feed one of these ports from outside the ring",
        notes=[line.strip() for line in witness.trace.explanation[1:]],
        ports=[f"{net.cells[name].agent.name}.{net.cells[name].agent.ports[index]}" for name, index in shown],
        cells=sketches,
    )
