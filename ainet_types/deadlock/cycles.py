"""Bad cycles: those that never cross a cell by two ports of one class."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

from ..solver import Solver, any_of, declare

MANY_WIRES = 300  # past so many, z3 is spared what is plain: its time on a wide cell is quadratic or worse
_MOST_PAIRS = 4  # past so many wires, a count is shorter than a clause for each pair
_CYCLE_STEPS_PER_WIRE = 20


class Tip(NamedTuple):
    """One end of a wire."""

    vertex: Hashable
    group: int  # the class of its port
    port: int


Wire: TypeAlias = tuple[Tip, Tip]
Crossing: TypeAlias = tuple[Tip, Tip]  # in by one port of a vertex, out by another


def core(wires: Sequence[Wire]) -> list[Wire]:
    """What is left once every vertex whose wires are all of one class has been taken away."""
    groups: defaultdict[Hashable, defaultdict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for index, wire in enumerate(wires):
        for tip in wire:
            groups[tip.vertex][tip.group].add(index)
    gone: set[int] = set()
    dead_ends = [vertex for vertex, classes in groups.items() if len(classes) == 1]
    for vertex in dead_ends:
        for index in [index for members in groups[vertex].values() for index in members]:
            gone.add(index)
            for tip in wires[index]:
                classes = groups[tip.vertex]
                classes[tip.group].discard(index)
                if not classes[tip.group]:
                    del classes[tip.group]
                    if len(classes) == 1:
                        dead_ends.append(tip.vertex)
    return [wire for index, wire in enumerate(wires) if index not in gone]


def question(wires: Sequence[Wire], prefix: str = "w") -> tuple[list[str], list[str]]:
    """A Boolean for each wire, and the constraints under which those that are true hold a bad cycle."""
    names = [f"{prefix}{index}" for index in range(len(wires))]
    at: defaultdict[Hashable, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, wire in zip(names, wires, strict=True):
        for tip in wire:
            at[tip.vertex][tip.group].append(name)
    lines = declare("Bool", names)
    for classes in at.values():
        lines += [f"(assert {each})" for members in classes.values() for each in _at_most_one(members)]
        lines += [
            f"(assert {each})" for each in _never_one([name for each in classes.values() for name in each])
        ]
    return names, lines


def bad_cycles(wires: Sequence[Wire], solver: Solver) -> list[list[Crossing]]:
    """None only if there is none. One answer from z3 gives many."""
    wires = core(wires)
    if not wires:
        return []
    if len(wires) > MANY_WIRES and (evident := _cycles_preferring(wires)):
        return evident
    names, lines = question(wires)
    answer = solver.ask(
        "cycle", "sat: the true wires hold a bad cycle", [*lines, f"(assert {any_of(names)})"]
    )
    if not answer.satisfiable:
        return []
    order = sorted(range(len(wires)), key=lambda index: answer.model.get(names[index]) != "true")
    return _cycles_preferring([wires[index] for index in order])


def _cycles_preferring(wires: Sequence[Wire]) -> list[list[Crossing]]:
    """Some bad cycles among the wires that come first in their classes."""
    cycles = []
    steps_left = _CYCLE_STEPS_PER_WIRE * len(wires)
    for cycle in _fundamental_cycles(_switched(wires)):
        cycles.append(cycle)
        if (steps_left := steps_left - len(cycle)) < 0:
            break
    return cycles


def _switched(wires: Sequence[Wire]) -> list[Wire]:
    """Keeps only the first wire of each class, so that every cycle among them is bad."""
    taken: set[tuple[Hashable, int]] = set()
    kept = []
    for one, other in wires:
        ends = {one[:2], other[:2]}
        if len(ends) == 2 and taken.isdisjoint(ends):
            taken |= ends
            kept.append((one, other))
    return kept


def _fundamental_cycles(wires: Sequence[Wire]) -> Iterator[list[Crossing]]:
    leaving: defaultdict[Hashable, list[Wire]] = defaultdict(list)
    for one, other in wires:
        leaving[one.vertex].append((one, other))
        leaving[other.vertex].append((other, one))
    upward: dict[Hashable, Wire | None] = {}
    depth: dict[Hashable, int] = {}
    for root in leaving:
        reached = [] if root in depth else [root]
        upward.setdefault(root, None)
        depth.setdefault(root, 0)
        for vertex in reached:
            for near, far in leaving[vertex]:
                if far.vertex not in depth:
                    upward[far.vertex], depth[far.vertex] = (far, near), depth[vertex] + 1
                    reached.append(far.vertex)
    for one, other in wires:
        if (one, other) == upward[one.vertex] or (other, one) == upward[other.vertex]:
            continue
        crossings = []
        while one.vertex != other.vertex:
            if depth[one.vertex] < depth[other.vertex]:
                one, other = other, one
            step = upward[one.vertex]
            assert step
            crossings.append((one, step[0]))
            one = step[1]
        yield [*crossings, (one, other)]


def _at_most_one(names: Sequence[str]) -> list[str]:
    if len(names) > _MOST_PAIRS:
        return [f"((_ at-most 1) {' '.join(names)})"]
    return [f"(not (and {one} {other}))" for one, other in combinations(names, 2)]


def _never_one(names: Sequence[str]) -> list[str]:
    if len(names) > _MOST_PAIRS:
        return [f"(=> {any_of(names)} ((_ at-least 2) {' '.join(names)}))"]
    return [
        f"(=> {name} {any_of([*names[:index], *names[index + 1 :]])})" for index, name in enumerate(names)
    ]
