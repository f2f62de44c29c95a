"""Random programs with any rules and any wiring. Every one of them loads."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

from .arithmetic.expressions import condition, expression, number, scalar
from .build import Json, case, cell, numbered, program, rule, var
from .chance import Chance


class _Kind(NamedTuple):
    name: str
    aux: int
    fields: tuple[str, ...] = ()
    principal: int = 1


_ERA, _CON, _DUP = _COMBINATORS = [_Kind("Era", 0), _Kind("Con", 2), _Kind("Dup", 2, ("label",))]
_MESSAGES = [
    _Kind("Result", 0, ("value",)),
    _Kind("Error", 0, ("reason",)),
    _Kind("Tuple", 2),
    _Kind("Cancelled", 0),
]
_GATHERERS = [_Kind("Join", 1), _Kind("Join", 1, (), 2), _Kind("Barrier", 2, (), 2)]
_REQUEST, _EFFECT = _Kind("Request", 3, ("input",)), _Kind("Effect", 0, ("op",))
_IMPURE = [
    _Kind("Select", 2),
    _Kind("Select", 3, (), 2),
    _Kind("Amb", 2, (), 2),
    _REQUEST,
    _Kind("Cancel", 0),
]


def arbitrary_program(chance: Chance, *, pure: bool = False) -> Json:
    """Half have a rule for every pair and only numbers for data, so that they run on. Many never end."""
    typed = chance.one_in(2)
    shapes = [(aux, fields) for aux in range(4) for fields in ((), ("v",), ("v",), ("v", "w"))]
    own = [_Kind(f"A{index}", *shape) for index, shape in enumerate(chance.some(shapes, 1, 3))]
    built_in = [*_COMBINATORS, *dict.fromkeys(chance.some(_MESSAGES, 0, 2))]
    extras = _GATHERERS if pure else [*_GATHERERS, *_IMPURE]
    writer = _Writer(chance, [*own, *built_in, *own, *chance.some(extras, 0, 3)], typed)
    rules = [
        writer.self_rule(left) if left == right else writer.rule(left, right)
        for index, left in enumerate(own)
        for right in [*own[index:], *built_in]
        if (chance.one_in(6) if right in (_ERA, _DUP) else typed or not chance.one_in(5))
    ]
    meetings = [(left, right) for left in own for right in [*own, *built_in]]
    special = [(_CON, _CON), (_DUP, _DUP), (_DUP, _CON), *[(_EFFECT, _REQUEST)] * (0 if pure else 4)]
    special += [(extra, other) for extra in extras for other in (_ERA, own[0])]
    pairs = [chance.pick(chance.pick([meetings, special])) for _ in range(1 + chance.below(3))]
    free = [f"f{index}" for index in range(chance.below(4))]
    kinds = [*(kind for pair in pairs for kind in pair), *chance.some(writer.kinds, 0, 5)]
    cells, links = writer.body(kinds, free, None, len(pairs))
    agents = [
        f"{kind.name} p {numbered('x', kind.aux)}" + ": " * bool(kind.fields) + " ".join(kind.fields)
        for kind in own
    ]
    answers = [var("input"), 1, "down", {"+": [var("input"), 1]}]
    outcomes = [{key: chance.pick(answers)} for key in chance.some(["ok", "error"], 1, 2)]
    return program(
        *cells,
        free=" ".join(free),
        outputs=" ".join(free[: chance.below(4)]),
        links=links,
        agents=["idle " * chance.one_in(4) + agents[0], *agents[1:]],
        rules=rules,
        effects=None if pure else {"call": {"outcomes": outcomes}},
    )


def combinator_net(chance: Chance) -> Json:
    """Era, Con and Dup alone, which never get stuck, with many wires from a cell to itself."""
    writer = _Writer(chance, [_CON, _DUP, _CON, _DUP, _ERA], typed=True)
    free = [f"f{index}" for index in range(chance.below(5))]
    cells, links = writer.body(chance.some(writer.kinds, 2, 12), free, None, 1)
    return program(*cells, free=" ".join(free), links=links)


def placement(chance: Chance, document: Json) -> Json:
    """The same program with its cells, and a few in its rules, dealt out to three nodes."""
    placed = copy.deepcopy(document)
    rules = [each for each in placed.get("rules", ()) if each["left"]["agent"] != each["right"]["agent"]]
    for each in placed["net"].get("cells", ()):
        each |= chance.pick([{}, {"at": "edge"}, {"at": "cloud"}])
    created = [each for one in rules for body in one["cases"] for each in body.get("cells", ())]
    for each in chance.some(created, 0, 2) if created else ():
        each["at"] = chance.pick(["edge", "cloud"])
    return placed


class _Writer:
    def __init__(self, chance: Chance, kinds: Sequence[_Kind], typed: bool) -> None:
        self.chance = chance
        self.kinds = kinds
        self.typed = typed

    def rule(self, left: _Kind, right: _Kind) -> Json:
        chance = self.chance
        if chance.one_in(4):
            left, right = right, left
        paths = [f"a.{field}" for field in left.fields] + [f"b.{field}" for field in right.fields]
        sides = numbered("a", left.aux), numbered("b", right.aux)
        guards = [
            condition(chance, paths, typed=self.typed)
            for _ in range(chance.pick([0, 1, 0, 2]) if paths else 0)
        ]
        cases = []
        for guard in guards + [True] * (self.typed or not chance.one_in(8)):
            cells, links = self.body(chance.some(self.kinds, 0, 4), " ".join(sides).split(), paths)
            cases.append(case(*cells, when=guard, links=links))
        return rule(f"a:{left.name} {sides[0]}", f"b:{right.name} {sides[1]}", *cases)

    def self_rule(self, kind: _Kind) -> Json:
        """One half is drawn, and the other is its mirror image."""
        crossing = self.chance.below(kind.aux + 1)
        paths = [f"{side}.{field}" for side in "ab" for field in kind.fields]
        boundary = [f"a{index}" for index in range(crossing, kind.aux)]
        cells, links = self.body(self.chance.some(self.kinds, 0, 2), boundary, paths)
        twins = [_swap_sides(each) | {"ports": list(map(_mirror, each["ports"]))} for each in cells]
        links += [" ".join(map(_mirror, link.split())) for link in links]
        links += [f"a{index} b{index}" for index in range(crossing)]
        left, right = (f"{side}:{kind.name} {numbered(side, kind.aux)}" for side in "ab")
        return rule(left, right, case(*cells, *twins, links=links))

    def body(
        self, kinds: Sequence[_Kind], boundary: Sequence[str], paths: Sequence[str] | None, pairs: int = 0
    ) -> tuple[list[Json], list[str]]:
        """Cells of these kinds, wired at random but for the first `pairs`. The net has no `paths`."""
        if (len(boundary) + sum(kind.principal + kind.aux for kind in kinds)) % 2:
            kinds = [*kinds, _ERA]
        ends = [
            (index, port) for index, kind in enumerate(kinds) for port in range(kind.principal + kind.aux)
        ]
        order = [(index, 0) for index in range(2 * (pairs + self.chance.below(len(kinds) // 2 - pairs + 1)))]
        order += self.chance.shuffled(
            [end for end in ends if end not in order] + [(-1, at) for at in range(len(boundary))]
        )
        wires, links = {}, []
        for index, (one, other) in enumerate(zip(order[::2], order[1::2], strict=True)):
            outside = [boundary[port] for owner, port in (one, other) if owner == -1]
            wires[one] = wires[other] = outside[0] if outside else f"w{index}"
            links += [" ".join(outside)] * (len(outside) == 2)
        cells = []
        for index, kind in enumerate(kinds):
            ports = " ".join(wires[end] for end in ends if end[0] == index)
            cells.append(
                cell(f"{kind.name} {ports}", **{field: self._data(field, paths) for field in kind.fields})
            )
        return cells, links

    def _data(self, field: str, paths: Sequence[str] | None) -> Any:
        if field in ("op", "label"):
            return "call" if field == "op" else self.chance.pick([0, 1, 0, 1, True, "a"])
        if paths is None:
            return number(self.chance) if self.typed else scalar(self.chance)
        return expression(self.chance, paths, self.chance.below(3), typed=self.typed)


def _mirror(wire: str) -> str:
    return "b" + wire[1:] if wire[0] == "a" else wire + "'"


def _swap_sides(part: Any) -> Any:
    if isinstance(part, list):
        return list(map(_swap_sides, part))
    if not isinstance(part, dict):
        return part
    if "var" in part:
        return var(part["var"][0].translate(str.maketrans("ab", "ba")) + part["var"][1:])
    return {key: _swap_sides(inner) for key, inner in part.items()}
