"""Plans: the program's rules and the generic ones, in one form, for a pair of kinds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ainet_semantics.ir.agents import CON, DUP, EFFECT, ERA, NARROW, SCOPE, Agent
from ainet_semantics.ir.program import End, Program, Rule

from .formulas import Apply, Constant, Field, Formula, resolve
from .kinds import Kind, Kinds

LEFT, RIGHT, FIRST_NEW = 0, 1, 2
"""The owners in a branch's wiring."""

ALWAYS = Constant(True)


class NewCell(NamedTuple):
    kind: Kind
    data: tuple[Formula, ...]
    parent: int  # LEFT or RIGHT: whose name its own comes from
    place: int


class Branch(NamedTuple):
    guard: Formula
    cells: tuple[NewCell, ...]
    wiring: tuple[tuple[End, End], ...]


class Plan(NamedTuple):
    left: Kind
    right: Kind
    branches: tuple[Branch, ...]

    @property
    def lesser_name_is_left(self) -> bool:
        return self.left.agent is self.right.agent and self.left.named


def plan_for(program: Program, kinds: Kinds, one: Kind, other: Kind) -> Plan | None:
    """None if the pair has no STEP."""
    orders = ((one, other), (other, one)) if one.tag <= other.tag else ((other, one), (one, other))
    for left, right in orders:
        if rule := program.rules.get((left.agent, right.agent)):
            return Plan(left, right, tuple(_cases(rule, kinds, left)))
    for left, right in orders:
        if left.agent is ERA:
            return Plan(left, right, (_erase(kinds, right.agent),))
    if one.agent is other.agent is CON:
        return Plan(one, other, (_annihilate(ALWAYS),))
    for left, right in orders:
        if left.agent is DUP:
            same_label = Apply("==", (Field(0), Field(left.fields)))
            cancels = (_annihilate(same_label),) if right.agent is DUP else ()
            return Plan(left, right, (*cancels, _copy(kinds, left, right.agent)))
    for left, right in orders:
        if left.agent is NARROW and right.agent not in (NARROW, SCOPE):
            return Plan(left, right, (_narrow(kinds, left, right.agent),))
    return None


def _cases(rule: Rule, kinds: Kinds, left: Kind) -> Iterable[Branch]:
    sides = zip(rule.variables, (rule.left, rule.right), (0, left.fields), strict=True)
    variables = {
        variable: {field: Field(position) for position, field in enumerate(agent.fields, first)}
        for variable, agent, first in sides
        if variable is not None
    }
    for case in rule.cases:
        cells = [
            NewCell(
                kinds.of(cell.agent),
                tuple(resolve(part, variables) for part in cell.data.values()),
                LEFT,
                place,
            )
            for place, cell in enumerate(case.body.cells)
        ]
        yield Branch(resolve(case.when, variables), tuple(cells), case.body.wiring)


def _erase(kinds: Kinds, erased: Agent) -> Branch:
    places = range(len(erased.ports) - 1)
    cells = [NewCell(kinds.of(ERA), (), LEFT, place) for place in places]
    return _always(cells, [((RIGHT, place + 1), (FIRST_NEW + place, 0)) for place in places])


def _annihilate(guard: Formula) -> Branch:
    return Branch(guard, (), (((LEFT, 1), (RIGHT, 1)), ((LEFT, 2), (RIGHT, 2))))


def _copy(kinds: Kinds, dup: Kind, copied: Agent) -> Branch:
    data = tuple(Field(dup.fields + index) for index in range(kinds.of(copied).data))
    cells = [NewCell(kinds.of(copied), data, RIGHT, place) for place in (0, 1)]
    wiring = [((LEFT, 1), (FIRST_NEW, 0)), ((LEFT, 2), (FIRST_NEW + 1, 0))]
    for port in range(1, len(copied.ports)):
        fork = FIRST_NEW + len(cells)
        cells.append(NewCell(dup, (Field(0),), LEFT, port - 1))
        wiring += [
            ((RIGHT, port), (fork, 0)),
            ((FIRST_NEW, port), (fork, 1)),
            ((FIRST_NEW + 1, port), (fork, 2)),
        ]
    return _always(cells, wiring)


def _narrow(kinds: Kinds, narrow: Kind, passed: Agent) -> Branch:
    data: list[Formula] = [Field(narrow.fields + index) for index in range(kinds.of(passed).data)]
    if passed is EFFECT:
        data[1] = Apply("ain.append", (data[1], Field(0)))
    cells = [NewCell(kinds.of(passed), tuple(data), RIGHT, 0)]
    wiring = [((LEFT, 1), (FIRST_NEW, 0))]
    for port in range(1, len(passed.ports)):
        cells.append(NewCell(kinds.of(NARROW), (Field(0),), LEFT, port - 1))
        wiring += [((RIGHT, port), (FIRST_NEW + port, 0)), ((FIRST_NEW, port), (FIRST_NEW + port, 1))]
    return _always(cells, wiring)


def _always(cells: Sequence[NewCell], wiring: Sequence[tuple[End, End]]) -> Branch:
    return Branch(ALWAYS, tuple(cells), tuple(wiring))
