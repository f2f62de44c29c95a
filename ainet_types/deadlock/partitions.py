"""Lafont's partitions, inferred.

The auxiliary ports of each agent fall into classes, and a principal port is a class by itself. A wait cycle
is a bad cycle. If the net has none, and no rewrite has one when the wires of each class that it consumes
are tied together, then no reduction can make one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ainet_semantics.ir.agents import DUP, REQUEST, Agent

from ..flow.rewrites import Rewrite
from ..solver import Solver, any_of, declare
from .cycles import MANY_WIRES, Crossing, Tip, Wire, bad_cycles, core, question

_WIRES_PER_QUESTION = 2_000


class _Literal(NamedTuple):
    """These two ports of an agent share a class, or do not."""

    agent: Agent
    ports: tuple[int, int]
    together: bool


def prove(rewrites: Sequence[Rewrite], solver: Solver) -> list[Rewrite]:
    """Nothing if there is a proof; otherwise rewrites that no choice of classes suits."""
    classes = _Classes()
    clauses: dict[frozenset[_Literal], Rewrite] = {}
    users: defaultdict[Agent, list[Rewrite]] = defaultdict(list)
    for rewrite in rewrites:
        for agent in dict.fromkeys([*rewrite.consumed, *rewrite.made]):
            users[agent].append(rewrite)
    unchecked: Iterable[Rewrite] = rewrites
    while True:
        known = len(clauses)
        for rewrite in unchecked:
            for cycle in bad_cycles(classes.wires(rewrite), solver):
                clause = frozenset(filter(None, (_remedy(rewrite, crossing) for crossing in cycle)))
                if not clause:
                    return [rewrite]
                clauses.setdefault(clause, rewrite)
        if len(clauses) == known:
            _confirm(rewrites, classes, solver)
            return []
        chosen = _choose(clauses, solver)
        if isinstance(chosen, list):
            return chosen
        unchecked = dict.fromkeys(
            rewrite for agent in chosen.changes_from(classes) for rewrite in users[agent]
        )
        classes = chosen


def _is_fixed(agent: Agent) -> bool:
    """What the kernel leaves on these agents' auxiliary ports is unconnected, so one class is best."""
    return agent.waiter or agent in (DUP, REQUEST)


class _Classes:
    """A class is named by its least port. A port that is not listed is alone in its class."""

    def __init__(self, merged: Iterable[tuple[Agent, int, int]] = ()) -> None:
        self._least: defaultdict[Agent, dict[int, int]] = defaultdict(dict)
        for agent, port, least in merged:
            self._least[agent][port] = least

    def of(self, agent: Agent, port: int) -> int:
        if _is_fixed(agent):
            return min(port, agent.principal)
        return self._least[agent].get(port, port) if agent in self._least else port

    def changes_from(self, before: _Classes) -> list[Agent]:
        return [
            agent
            for agent in self._least | before._least
            if self._least.get(agent) != before._least.get(agent)
        ]

    def wires(self, rewrite: Rewrite) -> list[Wire]:
        """A consumed cell becomes one hub for each class, which a cycle may cross by any two ports."""
        agents = [*rewrite.consumed, *rewrite.made]
        consumed = len(rewrite.consumed)

        def tip(owner: int, port: int) -> Tip:
            group = self.of(agents[owner], port)
            return Tip((owner, group), port, port) if owner < consumed else Tip(owner, group, port)

        return [(tip(*one), tip(*other)) for one, other in rewrite.wiring]


def _remedy(rewrite: Rewrite, crossing: Crossing) -> _Literal | None:
    """The change of classes that would close this way through a cell or a hub."""
    one, other = crossing
    low, high = sorted([one.port, other.port])
    match one.vertex:
        case (int(owner), _):
            literal = _Literal(rewrite.consumed[owner], (low, high), False)
        case int(owner):
            literal = _Literal(rewrite.made[owner - len(rewrite.consumed)], (low, high), True)
    return None if _is_fixed(literal.agent) or low == 0 else literal


def _choose(clauses: dict[frozenset[_Literal], Rewrite], solver: Solver) -> _Classes | list[Rewrite]:
    """Classes that rule out every cycle found so far."""
    ordered = [
        sorted(clause, key=lambda each: (each.agent.name, len(each.agent.ports), *each[1:]))
        for clause in clauses
    ]
    ports = dict.fromkeys((each.agent, port) for clause in ordered for each in clause for port in each.ports)
    names = {key: f"class{number}" for number, key in enumerate(ports)}
    lines = declare("Int", names.values())
    for number, clause in enumerate(ordered):
        terms = (
            f"({'=' if together else 'distinct'} {names[agent, low]} {names[agent, high]})"
            for agent, (low, high), together in clause
        )
        lines.append(f"(assert (! {any_of(terms)} :named cycle{number}))")
    answer = solver.ask("partitions", "sat: these classes rule out every bad cycle found so far", lines)
    if not answer.satisfiable:
        found = list(clauses.values())
        return list(dict.fromkeys(found[number] for number in sorted(int(name[5:]) for name in answer.core)))
    # The model also puts together ports that no clause wants together. They stay apart.
    value = {key: answer.model.get(name, "0") for key, name in names.items()}
    members: defaultdict[tuple[Agent, str], set[int]] = defaultdict(set)
    for agent, (low, high), together in (each for clause in ordered for each in clause):
        if together and value[agent, low] == value[agent, high]:
            members[agent, value[agent, low]] |= {low, high}
    least = {key: min(ports) for key, ports in members.items()}
    return _Classes((key[0], port, least[key]) for key, ports in members.items() for port in ports)


def _confirm(rewrites: Sequence[Rewrite], classes: _Classes, solver: Solver) -> None:
    """The proof itself: z3 finds no bad cycle in any rewrite, taken whole unless it is large."""
    names: list[str] = []
    lines: list[str] = []
    shapes = dict.fromkeys(tuple(classes.wires(rewrite)) for rewrite in rewrites)
    for number, wires in enumerate(shapes, 1):
        more_names, more_lines = question(wires if len(wires) <= MANY_WIRES else core(wires), f"r{number}w")
        names += more_names
        lines += more_lines
        if len(names) >= _WIRES_PER_QUESTION or number == len(shapes):
            lines.append(f"(assert {any_of(names)})")
            answer = solver.ask("no-bad-cycle", "unsat: neither the net nor a rewrite has a bad cycle", lines)
            assert not answer.satisfiable, "z3 finds a bad cycle that the search for classes missed"
            names, lines = [], []
