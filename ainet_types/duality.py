"""Are two session types dual? A greatest fixed point, decided by z3."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct

from .solver import Solver, declare
from .types.data import canonical
from .types.sessions import NEXT, PAYLOAD, Type, head

_Pair: TypeAlias = tuple[Type, Type, bool]  # and whether they must be dual, or else equal


class Duality(Struct, frozen=True):
    dual: bool
    path: tuple[str, ...] = ()  # the steps, as the first type takes them, that lead to the mismatch
    mismatch: str | None = None
    queries: tuple[tuple[str, str], ...] = ()  # as in a Report


def decide(first: Type, second: Type, solver: Solver) -> Duality:
    """One Boolean for each pair of states that the two can reach together: "these two agree"."""
    pairs: list[_Pair] = [(first.unfolded, second.unfolded, True)]
    numbers = {pairs[0]: 0}
    claims = ["(assert p0)"]
    for number, pair in enumerate(pairs):
        if not _heads_agree(pair):
            claims.append(f"(assert (! (not p{number}) :named clash{number}))")
            continue
        for index, (_, child) in enumerate(_children(pair)):
            if numbers.setdefault(child, len(pairs)) == len(pairs):
                pairs.append(child)
            claims.append(f"(assert (! (=> p{number} p{numbers[child]}) :named step{number}_{index}))")
    constants = declare("Bool", (f"p{number}" for number in range(len(pairs))))
    answer = solver.ask("duality", "sat: the types are dual", constants + claims)
    if answer.satisfiable:
        return Duality(True, queries=tuple(solver.queries))
    core = set(answer.core)
    came_by: dict[int, tuple[int, str] | None] = {0: None}
    reached = [0]
    for number in reached:
        if f"clash{number}" in core:
            return Duality(False, _path(came_by, number), _describe(pairs[number]), tuple(solver.queries))
        for index, (label, child) in enumerate(_children(pairs[number])):
            if f"step{number}_{index}" in core and numbers[child] not in came_by:
                came_by[numbers[child]] = number, label
                reached.append(numbers[child])
    raise AssertionError("the unsat core has no path to a mismatch")


def _heads_agree(pair: _Pair) -> bool:
    one, other, dual = pair
    one = one.dual if dual else one
    return (one.kind, one.name, one.parts.keys(), canonical(one.shape.data)) == (
        other.kind,
        other.name,
        other.parts.keys(),
        canonical(other.shape.data),
    )


def _children(pair: _Pair) -> Iterator[tuple[str, _Pair]]:
    one, other, dual = pair
    ours, theirs = one.parts, other.parts
    if one.kind == "either":
        ours, theirs = (
            dict(zip(each, sorted(each.values(), key=str), strict=True)) for each in (ours, theirs)
        )
    for label, part in ours.items():
        if label == NEXT:
            step = f"{'!' if one.kind == 'send' else '?'}{one.payload}"
        elif label == PAYLOAD:
            step = "its payload"
        else:
            step = {"choose": "+", "offer": "&"}.get(one.kind, "part ") + label
        yield step, (part.unfolded, theirs[label].unfolded, dual and label != PAYLOAD)


def _path(came_by: dict[int, tuple[int, str] | None], number: int) -> tuple[str, ...]:
    steps = []
    while previous := came_by[number]:
        number, step = previous
        steps.append(step)
    return tuple(reversed(steps))


def _describe(pair: _Pair) -> str:
    one, other, dual = pair
    if dual and head(one) == head(other):
        return f"each {head(one)}"
    return f"the first {head(one)}, but the second {head(other)}" + (
        "" if dual else ": payloads must be equal"
    )
