"""How a branch runs fastest: which old nodes its new cells take over, and in what order it links."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeAlias

from ainet_semantics.ir.program import End

from ..rules.kinds import Kind
from ..rules.plans import FIRST_NEW, LEFT, RIGHT, Branch, Plan

Wire: TypeAlias = tuple[End, End]


class Layout(NamedTuple):
    reused: Mapping[int, int]  # from a new owner to the old one whose node it takes
    wires: list[Wire]  # in order, without those that are already in place
    onward: Wire | None  # the pair to go on with at once, if this wire makes one


def lay_out(plan: Plan, branch: Branch, actors: Collection[int]) -> Layout:
    """`actors` are the tags of the cells that are on the left of a plan."""
    reused: dict[int, int] = {}
    for old, kind in ((LEFT, plan.left), (RIGHT, plan.right)):
        # Only actors are rewritten in place: fresh nodes keep a list in the order in which it is walked.
        if not kind.size or kind.tag not in actors:
            continue
        likeness = {
            owner: _likeness(branch, owner, old, kind.tag)
            for owner, cell in enumerate(branch.cells, FIRST_NEW)
            if cell.kind.size == kind.size and owner not in reused
        }
        for owner in sorted(likeness, key=likeness.__getitem__, reverse=True):
            if _order(branch, {**reused, owner: old}) is not None:
                reused[owner] = old
                break
    wires = _order(branch, reused)
    assert wires is not None
    return Layout(
        reused, wires, max(meetings(wires), key=lambda wire: _promise(branch, wire, actors), default=None)
    )


def rewrites_a_list(kind: Kind, branch: Branch, actors: Collection[int]) -> bool:
    """The branch takes one link of a chain, and makes one like it."""
    return (
        kind.slots == 1 and kind.tag not in actors and [cell.kind for cell in branch.cells].count(kind) == 1
    )


def meetings(wires: Iterable[Wire]) -> list[Wire]:
    """The wires that may join two principal ports."""
    return [wire for wire in wires if not any(map(is_new_slot, wire))]


def is_new_slot(end: End) -> bool:
    return end[0] >= FIRST_NEW and end[1] > 0


def _likeness(branch: Branch, owner: int, old: int, tag: int) -> int:
    """Each wire that stays in its slot is work saved."""
    staying = sum(_stays(wire, {owner: old}) for wire in branch.wiring)
    return 2 * staying + (branch.cells[owner - FIRST_NEW].kind.tag == tag)


def _stays(wire: Wire, reused: Mapping[int, int]) -> bool:
    old, new = sorted(wire)
    return is_new_slot(new) and (reused.get(new[0]), new[1]) == old


def _order(branch: Branch, reused: Mapping[int, int]) -> list[Wire] | None:
    """An old slot must be read before a new cell's wire overwrites it. None if no order does that."""
    wires = [wire for wire in branch.wiring if not _stays(wire, reused)]
    readers = {end: wire for wire in wires for end in wire if end[0] < FIRST_NEW}
    after: dict[Wire, list[Wire]] = {wire: [] for wire in wires}
    for wire in wires:
        for owner, port in filter(is_new_slot, wire):
            if owner in reused and (reader := readers.get((reused[owner], port))):
                after[wire].append(reader)
    try:
        return list(TopologicalSorter(after).static_order())
    except CycleError:
        return None


def _promise(branch: Branch, wire: Wire, actors: Collection[int]) -> tuple[bool, bool, int]:
    """Go on with an actor; best, one that fills another cell's slot, so that the value is there in time."""
    new = [owner for owner, _ in wire if owner >= FIRST_NEW]
    acting = {owner for owner in new if branch.cells[owner - FIRST_NEW].kind.tag in actors}
    fills = any(all(map(is_new_slot, each)) and acting & {each[0][0], each[1][0]} for each in branch.wiring)
    return bool(acting), fills, -len(new)
