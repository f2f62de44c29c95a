"""Hypothesis strategies for arbitrary programs: any rules, any wiring. Every one of them loads."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from hypothesis import strategies as st

from .build import Json, case, cell, program, rule, var


class _Kind(NamedTuple):
    name: str
    aux: int
    fields: tuple[str, ...] = ()
    principal: int = 1


_COMBINATORS = [_Kind("Era", 0), _Kind("Con", 2), _Kind("Dup", 2, ("label",))]
_MESSAGES = [
    _Kind("Result", 0, ("value",)),
    _Kind("Error", 0, ("reason",)),
    _Kind("Tuple", 2),
    _Kind("Cancelled", 0),
]
_GATHERERS = [_Kind("Join", 1), _Kind("Join", 1, (), 2), _Kind("Barrier", 2, (), 2)]
_CHOOSERS = [_Kind("Select", 2), _Kind("Select", 3, (), 2), _Kind("Amb", 2, (), 2)]
_CALLERS = [_Kind("Request", 3, ("input",)), _Kind("Cancel", 0)]
_EFFECT = _Kind("Effect", 0, ("op",))

_EDGES = [
    sign * 2**bits + step
    for bits in (24, 31, 47, 59, 60, 61, 62, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0)
]


def numbers() -> st.SearchStrategy[Any]:
    """Mostly small; sometimes at the edge of a machine word, or a decimal."""
    small = st.integers(-3, 4)
    return st.one_of(
        small, st.integers(0, 2), st.sampled_from([*_EDGES, Decimal("0.1"), Decimal("-2.5")]) | small
    )


def scalars() -> st.SearchStrategy[Any]:
    return numbers() | st.sampled_from([True, False, None, "", "a", "\u00e9\n"])


@st.composite
def expressions(draw: st.DrawFn, paths: Sequence[str] = (), depth: int = 2) -> Any:
    """Mostly arithmetic on these variables, which has a value if they are numbers; sometimes anything."""
    form = draw(st.integers(0, 11 if depth else 3))
    part = expressions(paths, max(0, depth - 1))
    if form <= 2 and paths:
        return var(draw(st.sampled_from(paths)))
    if form <= 3:
        return draw(numbers() if draw(st.integers(0, 5)) < 5 else scalars())
    if form <= 8:
        return {draw(st.sampled_from(["+", "-", "*", "div", "mod"])): [draw(part), draw(part)]}
    if form == 9:
        return {"if": [draw(conditions(paths, depth - 1)), draw(part), draw(part)]}
    if form == 10:
        return draw(conditions(paths, depth - 1))
    texts = st.sampled_from(["a", ""]) | part
    whole = [var(path) for each in paths for path in (each.partition(".")[0], f"{each}.f")]
    compounds = [[draw(part)], {"record": {"f": draw(part)}}, {"cat": [draw(texts), draw(texts)]}]
    return draw(st.sampled_from([*compounds, *whole[:2]]))


@st.composite
def conditions(draw: st.DrawFn, paths: Sequence[str] = (), depth: int = 1) -> Any:
    form = draw(st.integers(0, 9 if depth else 6))
    part = expressions(paths, depth)
    if form <= 5:
        return {("<", "<=", ">", ">=", "==", "!=")[form]: [draw(part), draw(part)]}
    if form == 6:
        return draw(st.booleans() | expressions(paths, 0))
    inner = conditions(paths, depth - 1)
    return (
        {"not": [draw(inner)]} if form == 7 else {("and", "or")[form - 8]: draw(st.lists(inner, max_size=3))}
    )


@st.composite
def arbitrary_programs(draw: st.DrawFn, *, pure: bool = False) -> Json:
    """Most end stuck or deadlocked, and some never end. A pure one has no call, Select or Amb."""
    shapes = st.tuples(st.integers(0, 3), st.sampled_from([(), ("v",), ("v",), ("v", "w")]))
    own = [
        _Kind(f"A{index}", *shape)
        for index, shape in enumerate(draw(st.lists(shapes, min_size=1, max_size=4)))
    ]
    built_in = [*_COMBINATORS, *draw(st.lists(st.sampled_from(_MESSAGES), max_size=2, unique=True))]
    extras = _GATHERERS if pure else [*_GATHERERS, *_CHOOSERS, *_CALLERS]
    kinds = [*own, *built_in, *own, *draw(st.lists(st.sampled_from(extras), max_size=4))]
    rules = []
    for index, left in enumerate(own):
        for right in [*own[index:], *built_in]:
            if draw(st.integers(0, 7)) >= (6 if right in _COMBINATORS else 1):
                rules.append(draw(_self_rules(left, kinds) if left == right else _rules(left, right, kinds)))
    era, con, dup = _COMBINATORS
    meetings = [(left, right) for left in own for right in [*own, *built_in]]
    special = [
        (con, con),
        (dup, dup),
        (dup, con),
        *((extra, each) for extra in extras for each in (era, own[0])),
    ]
    special += [] if pure else [(_EFFECT, _CALLERS[0])] * 4
    pairs = draw(st.lists(st.sampled_from(meetings) | st.sampled_from(special), min_size=1, max_size=3))
    chosen = [*(kind for pair in pairs for kind in pair), *draw(st.lists(st.sampled_from(kinds), max_size=4))]
    free = [f"f{index}" for index in range(draw(st.integers(0, 3)))]
    cells, links = draw(_bodies(chosen, free, None, len(pairs)))
    idle = draw(st.sampled_from(["", "", "", "idle "]))
    agents = [
        f"{kind.name} p {_names('x', kind.aux)}" + ": " * bool(kind.fields) + " ".join(kind.fields)
        for kind in own
    ]
    answers = st.sampled_from([var("input"), 1, "down", {"+": [var("input"), 1]}])
    outcomes = st.lists(
        st.builds(lambda key, answer: {key: answer}, st.sampled_from(["ok", "error"]), answers),
        min_size=1,
        max_size=2,
    )
    return program(
        *cells,
        free=" ".join(free),
        outputs=" ".join(free[: draw(st.integers(0, 3))]),
        links=links,
        agents=[idle + agents[0], *agents[1:]],
        rules=rules,
        effects=None if pure else {"call": {"outcomes": draw(outcomes)}},
    )


@st.composite
def placements(draw: st.DrawFn, document: Json) -> Json:
    """The same program with its cells, those in rules too, dealt out to three nodes."""
    placed = copy.deepcopy(document)
    cases = [
        each
        for rule in placed.get("rules", ())
        if rule["left"]["agent"] != rule["right"]["agent"]
        for each in rule["cases"]
    ]
    for body in (placed["net"], *cases):
        nodes = [None, "edge", "cloud"] + [None] * (0 if body is placed["net"] else 6)
        for each in body.get("cells", ()):
            if node := draw(st.sampled_from(nodes)):
                each["at"] = node
    return placed


@st.composite
def _rules(draw: st.DrawFn, left: _Kind, right: _Kind, kinds: Sequence[_Kind]) -> Json:
    if draw(st.integers(0, 3)) == 3:
        left, right = right, left
    paths = [f"a.{field}" for field in left.fields] + [f"b.{field}" for field in right.fields]
    guards = draw(st.lists(conditions(paths), max_size=2 if paths else 0))
    cases = []
    for guard in guards + [True] * (draw(st.integers(0, 9)) < 9):
        chosen = draw(st.lists(st.sampled_from(kinds), max_size=4))
        cells, links = draw(
            _bodies(chosen, f"{_names('a', left.aux)} {_names('b', right.aux)}".split(), paths)
        )
        cases.append(case(*cells, when=guard, links=links))
    return rule(f"a:{left.name} {_names('a', left.aux)}", f"b:{right.name} {_names('b', right.aux)}", *cases)


@st.composite
def _self_rules(draw: st.DrawFn, kind: _Kind, kinds: Sequence[_Kind]) -> Json:
    """One half is drawn, and the other is its mirror image."""
    crossing = draw(st.integers(0, kind.aux))
    chosen = draw(st.lists(st.sampled_from(kinds), max_size=2))
    boundary = [f"a{index}" for index in range(crossing, kind.aux)]
    cells, links = draw(
        _bodies(chosen, boundary, [f"{side}.{field}" for side in "ab" for field in kind.fields])
    )

    def mirror(wire: str) -> str:
        return "b" + wire[1:] if wire[0] == "a" else wire + "'"

    twins = [
        each | {"ports": list(map(mirror, each["ports"]))} | _swap_sides({"data": each.get("data", {})})
        for each in cells
    ]
    links += [" ".join(map(mirror, link.split())) for link in links]
    links += [f"a{index} b{index}" for index in range(crossing)]
    sides = (f"{side}:{kind.name} {_names(side, kind.aux)}" for side in "ab")
    return rule(next(sides), next(sides), case(*cells, *twins, links=links))


def _swap_sides(part: Any) -> Any:
    if isinstance(part, list):
        return list(map(_swap_sides, part))
    if not isinstance(part, dict):
        return part
    if "var" in part:
        return var({"a": "b", "b": "a"}[part["var"][0]] + part["var"][1:])
    return {key: _swap_sides(inner) for key, inner in part.items()}


@st.composite
def _bodies(
    draw: st.DrawFn,
    kinds: Sequence[_Kind],
    boundary: Sequence[str],
    paths: Sequence[str] | None,
    pairs: int = 0,
) -> tuple[list[Json], list[str]]:
    """Cells of these kinds, wired at random but for the first `pairs`. The net has no `paths`."""
    if (len(boundary) + sum(kind.principal + kind.aux for kind in kinds)) % 2:
        kinds = [*kinds, _COMBINATORS[0]]
    ends = [(index, port) for index, kind in enumerate(kinds) for port in range(kind.principal + kind.aux)]
    facing = 2 * draw(st.integers(pairs, len(kinds) // 2))
    order = [(index, 0) for index in range(facing)]
    others = [end for end in ends if end not in order] + [(-1, index) for index in range(len(boundary))]
    order += draw(st.permutations(others))
    wires, links = {}, []
    for number, (one, other) in enumerate(zip(order[::2], order[1::2], strict=True)):
        outside = [boundary[port] for owner, port in (one, other) if owner == -1]
        wires[one] = wires[other] = outside[0] if outside else f"w{number}"
        links += [" ".join(outside)] * (len(outside) == 2)
    cells = []
    for index, kind in enumerate(kinds):
        ports = " ".join(wires[end] for end in ends if end[0] == index)
        cells.append(
            cell(f"{kind.name} {ports}", **{field: draw(_data(field, paths)) for field in kind.fields})
        )
    return cells, links


def _data(field: str, paths: Sequence[str] | None) -> st.SearchStrategy[Any]:
    if field in ("op", "label"):
        return st.just("call") if field == "op" else st.sampled_from([0, 1, 0, 1, True, "a"])
    return st.one_of(st.integers(0, 3), numbers(), scalars()) if paths is None else expressions(paths)


def _names(stem: str, count: int) -> str:
    return " ".join(f"{stem}{index}" for index in range(count))
