"""Priorities, inferred: a level for each wire, which falls along every chain of waiting cells.

A level is a tier and a time, compared in that order. Each auxiliary port lies at a fixed offset from its
cell's principal port, upward if a cell that others may wait for can wait there. A *far* port fixes only
the tier, so that a loop can carry a wire along while its own time goes on. If the net and every rewrite
have such levels, so has every reduct, and a wait cycle would lie above itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ainet_semantics.ir.agents import Agent

from ..flow.analysis import WAITING
from ..flow.rewrites import Rewrite
from ..solver import Solver, any_of, declare
from .reach import Reach
from .steps import Rise, Steps


def prove(rewrites: Sequence[Rewrite], reach: Reach, solver: Solver) -> bool:
    awaited: dict[tuple[Agent, int], None] = {}
    for node in reach.nodes:
        for port in range(node.agent.principal, len(node.sides)):
            for waiting in reach.waiting_at(node, port):
                chooser = (
                    waiting.part_of and waiting.agent is WAITING and waiting.part_of[0].agent.name != "Join"
                )
                if chooser and _passes_on(node.agent, port):
                    return False  # a ring of these alone would be level
                if waiting.agent is WAITING or (len(waiting.sides) > 1 and not waiting.agent.idle):
                    awaited[node.agent, port] = None
    offsets = _Offsets()
    lines: list[str] = []
    for number, rewrite in enumerate(rewrites):
        lines += (
            _levels(rewrite, f"r{number}", offsets) if rewrite.consumed else _net_levels(rewrite, offsets)
        )
    for agent, port in awaited:
        if not agent.idle and (name := offsets.of(agent, port)):
            lines.append(
                f"(assert (or (> tier{name} 0) (and (= tier{name} 0) (not far{name}) (> time{name} 0))))"
            )
    meaning = "sat: the net and every rewrite have levels"
    return solver.ask("priorities", meaning, [*offsets.declarations(), *lines]).satisfiable


def _passes_on(agent: Agent, port: int) -> bool:
    """An output of a Select, an Amb or a Barrier: an input is linked to it, so the two are level."""
    return agent.waiter and agent.name != "Join" and (agent.name != "Select" or port == agent.principal)


class _Offsets:
    def __init__(self) -> None:
        self._names: dict[tuple[Agent, int], str] = {}

    def of(self, agent: Agent, port: int) -> str | None:
        """None for a port that is level with its cell."""
        if port < agent.principal or _passes_on(agent, port):
            return None
        return self._names.setdefault((agent, port), f"_{len(self._names)}")

    def declarations(self) -> list[str]:
        reals = (f"{part}{name}" for name in self._names.values() for part in ("tier", "time"))
        return declare("Real", reals) + declare("Bool", (f"far{name}" for name in self._names.values()))


def _net_levels(net: Rewrite, offsets: _Offsets) -> Iterator[str]:
    """Most cells are solved for here, since z3's time grows with the square of a long chain."""
    steps = Steps()
    for (one, port), (other, other_port) in net.wiring:
        if len(net.made[one].ports) > 1 and len(net.made[other].ports) > 1:
            up, down = offsets.of(net.made[one], port), offsets.of(net.made[other], other_port)
            steps.add(one, other, [(name, sign) for name, sign in ((up, 1), (down, -1)) if name])
    steps.shrink()
    yield from declare("Real", (f"net{part}{cell}" for cell in steps.cells() for part in ("tier", "time")))
    for ends, rise in steps:
        tier, time = (_equation(part, ends, rise) for part in ("tier", "time"))
        yield f"(assert {tier})"
        yield f"(assert {any_of([*(f'far{name}' for name, _ in rise), time])})"


def _equation(part: str, ends: tuple[int, int] | None, rise: Rise) -> str:
    start, end = (f"net{part}{cell}" for cell in ends) if ends else ("0", "0")
    terms = (f"(* {count if count >= 0 else f'(- {-count})'} {part}{name})" for name, count in rise)
    return f"(= {end} (+ 0 {start} {' '.join(terms)}))"


def _levels(rewrite: Rewrite, prefix: str, offsets: _Offsets) -> Iterator[str]:
    """The consumed cells are at level 0.

    The time on a far wire that they leave is unknown. So each such wire starts a group of its own, which
    spreads along near ports: times within a group can be shifted to suit it, if no two groups meet.
    """
    agents = [*rewrite.consumed, *rewrite.made]
    consumed = len(rewrite.consumed)
    parts = ("tier", "time", "group")
    for owner in range(consumed, len(agents)):
        if len(agents[owner].ports) > 1:
            yield from declare("Real", (f"{prefix}{part}{owner}" for part in parts))
    for number, wire in enumerate(rewrite.wiring, 1):
        if any(owner >= consumed and len(agents[owner].ports) == 1 for owner, _ in wire):
            continue  # a cell with one port may be at any level
        here = {part: f"{prefix}{part}w{number}" for part in parts}
        yield from declare("Real", here.values())
        for side, (owner, port) in enumerate(wire):
            cell = {part: f"{prefix}{part}{owner}" if owner >= consumed else "0" for part in parts}
            name = offsets.of(agents[owner], port)
            shifted = {
                part: f"(+ {cell[part]} {part}{name})" if name and part != "group" else cell[part]
                for part in parts
            }
            tier, *near = (f"(= {here[part]} {shifted[part]})" for part in parts)
            far = f"(= {here['group']} {2 * number + side})" if owner < consumed else "true"
            yield f"(assert {tier})"
            yield f"(assert (ite {f'far{name}' if name else 'false'} {far} (and {' '.join(near)})))"
