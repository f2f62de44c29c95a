"""The program's cases and the kernel's rules in one form: agents and wiring, without data."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from ainet_semantics.ir.agents import DUP, NARROW, SCOPE, WATCH, Agent, tuple_of
from ainet_semantics.ir.program import Case, End, Program, Rule
from ainet_semantics.ir.source import Path


class Rewrite(Struct, frozen=True, eq=False):
    """The owners of ends are numbered: first the cells consumed, then those made."""

    title: str
    consumed: Sequence[Agent]
    made: Sequence[Agent]
    wiring: Sequence[tuple[End, End]]
    path: Path = ()


def initial(program: Program) -> Rewrite:
    """The net, made from nothing. Wires to free ports are left out."""
    inner = [((a - 1, i), (b - 1, j)) for (a, i), (b, j) in program.net.wiring if a and b]
    return Rewrite("the net", (), [cell.agent for cell in program.net.cells], inner, ("net",))


def of_case(rule: Rule, case: Case) -> Rewrite:
    made = [cell.agent for cell in case.body.cells]
    return Rewrite(f"the rule {rule.title}", (rule.left, rule.right), made, case.body.wiring, rule.path)


def annihilation(agent: Agent) -> Rewrite:
    wiring = [((0, port), (1, port)) for port in (1, 2)]
    return Rewrite(f"{agent.name} >< {agent.name}", (agent, agent), (), wiring)


def copying(agent: Agent) -> Rewrite:
    """It makes two copies, and then a Dup for each auxiliary port."""
    wiring = [((0, 1), (2, 0)), ((0, 2), (3, 0))]
    for port in range(1, len(agent.ports)):
        fork = 3 + port
        wiring += [((fork, 0), (1, port)), ((fork, 1), (2, port)), ((fork, 2), (3, port))]
    made = [agent, agent, *[DUP] * (len(agent.ports) - 1)]
    return Rewrite(f"the copying of {agent.name}", (DUP, agent), made, wiring)


def narrowing(narrower: Agent, agent: Agent) -> Rewrite:
    """It makes the cell again, and a Narrow for each auxiliary port. A Scope also leaves a Watch."""
    wiring = [((0, 1), (2, 0))]
    for port in range(1, len(agent.ports)):
        wiring += [((2 + port, 0), (1, port)), ((2 + port, 1), (2, port))]
    made = [agent, *[NARROW] * (len(agent.ports) - 1)]
    if narrower is SCOPE:
        wiring.append(((0, 2), (2 + len(made), 0)))
        made.append(WATCH)
    return Rewrite(f"{agent.name} entering a scope", (narrower, agent), made, wiring)


def joining(join: Agent) -> Rewrite:
    size = join.principal
    wiring = [((0, size), (1, 0)), *(((0, port), (1, port + 1)) for port in range(size))]
    return Rewrite("the firing of a Join", (join,), (tuple_of(size),), wiring)
