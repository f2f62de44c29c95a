"""Are two session types dual? A greatest fixed point, decided by z3."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TypeAlias

from msgspec import Struct

from .notation.syntax import SIGNS
from .solver import Solver, any_of, declare
from .types.data import canonical
from .types.sessions import NEXT, PAYLOAD, Type, head

_Pair: TypeAlias = tuple[Type, Type, bool]  # and whether they must be dual, or else equal
_OPTION = "<option>"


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
        for index, (_, children) in enumerate(_demands(pair)):
            for child in children:
                if numbers.setdefault(child, len(pairs)) == len(pairs):
                    pairs.append(child)
            names = [f"p{numbers[child]}" for child in children]
            needed = any_of(names) if len(names) > 1 else names[0]
            claims.append(f"(assert (! (=> p{number} {needed}) :named step{number}_{index}))")
    constants = declare("Bool", (f"p{number}" for number in range(len(pairs))))
    answer = solver.ask("duality", "sat: the types are dual", constants + claims)
    if answer.satisfiable:
        return Duality(True, queries=tuple(solver.queries))
    core = set(answer.core)
    came_by: dict[int, tuple[int, str] | None] = {0: None}
    reached = [0]
    for number in reached:
        if f"clash{number}" in core:
            path = _path(pairs, came_by, number)
            return Duality(False, path, _describe(pairs[number]), tuple(solver.queries))
        for index, (label, children) in enumerate(_demands(pairs[number])):
            for child in children if f"step{number}_{index}" in core else ():
                if numbers[child] not in came_by:
                    came_by[numbers[child]] = number, label
                    reached.append(numbers[child])
    raise AssertionError("the unsat core has no path to a mismatch")


def _heads_agree(pair: _Pair) -> bool:
    one, other, dual = pair
    return _options(one.dual if dual else one).keys() == _options(other).keys()


def _options(union: Type) -> dict[Hashable, list[Type]]:
    """By head. `Message<A, B>` is a set, and any other type is a set of one."""
    found: dict[Hashable, list[Type]] = {}
    waiting = [union.unfolded]
    for each in waiting:
        if each.kind == "either":
            waiting += (part.unfolded for part in each.parts.values())
        else:
            key = each.kind, each.name, frozenset(each.parts), canonical(each.shape.data)
            found.setdefault(key, []).append(each)
    return found


def _demands(pair: _Pair) -> Iterator[tuple[str, list[_Pair]]]:
    """Of two types whose heads agree: the label of a part, and pairs of which one must agree."""
    one, other, dual = pair
    if "either" not in (one.kind, other.kind):
        theirs = other.parts
        for label, part in one.parts.items():
            yield label, [(part.unfolded, theirs[label].unfolded, dual and label != PAYLOAD)]
        return
    rivals = _options(other)
    for key, options in _options(one).items():
        for option in options:
            yield _OPTION, [(option, rival, False) for rival in rivals[key]]
        for rival in rivals[key]:
            yield _OPTION, [(option, rival, False) for option in options]


def _path(pairs: list[_Pair], came_by: dict[int, tuple[int, str] | None], number: int) -> tuple[str, ...]:
    steps = []
    while previous := came_by[number]:
        number, label = previous
        steps.append(_step(pairs[number][0], label))
    return tuple(reversed(steps))


def _step(before: Type, label: str) -> str:
    if label == NEXT:
        return f"{SIGNS[before.kind]}{before.payload}"
    words = {PAYLOAD: "its payload", _OPTION: "one of its messages"}
    return words.get(label) or SIGNS.get(before.kind, "part ") + label


def _describe(pair: _Pair) -> str:
    one, other, dual = pair
    if dual and head(one) == head(other):
        return f"each {head(one)}"
    return f"the first {head(one)}, but the second {head(other)}" + (
        "" if dual else ": payloads must be equal"
    )
