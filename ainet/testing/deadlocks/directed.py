"""Programs whose wires all run from a sender to a receiver. They seldom stick, and some of them deadlock."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..build import MAY_FAIL, Json, case, cell, program, rule
from ..chance import Chance

_SIGNALS = ("Result", "Error", "Cancel", "Cancelled")


class _Kind(NamedTuple):
    """A `?` or a `!` for each port."""

    name: str
    ports: str


_KERNEL = (
    _Kind("Dup", "?!!"),
    _Kind("Join", "??!"),
    _Kind("Select", "??!!!"),
    _Kind("Amb", "??!!"),
    _Kind("Barrier", "??!!"),
)
_TUPLE = _Kind("Tuple", "!??")


class _Plug(NamedTuple):
    rank: int  # wires mostly run towards a higher rank, or nearly every program would deadlock
    wire: str


def directed_program(chance: Chance, *, typed: bool = False) -> Json:
    """A typed one declares some of its ports, and may lack a rule."""
    values = [
        _Kind("Leaf", "!"),
        *(_Kind(f"Value{n}", "!" + _ports(chance, "???!", 1, 2)) for n in range(chance.below(3))),
    ]
    users = [_Kind(f"User{n}", "?" + _ports(chance, "?!!", 1, 3)) for n in range(1 + chance.below(2))]
    kernel = chance.some(_KERNEL, 0, 2)
    calls = chance.below(3)
    arriving = [
        *values,
        *(_Kind(name, "!") for name in _SIGNALS),
        *[_TUPLE] * any(each.name == "Join" for each in kernel),
    ]
    kinds = [*values, *users, *kernel]
    rules = [_rule(chance, user, value, kinds) for user in users for value in arriving]
    if typed and chance.one_in(3):
        rules.pop(chance.below(len(rules)))
    net = _body(chance, [("result", "!")], chance.some([*kinds, *users], 2, 5), calls)
    idle = "idle " * chance.one_in(6)
    agents = [
        f"{idle * (each is users[0])}{each.name} {' '.join(_port_names(each))}" for each in (*values, *users)
    ]
    document = program(*net["cells"], links=map(" ".join, net.get("links", ())), agents=agents, rules=rules)
    document["effects"] = {"call": MAY_FAIL} if calls else {}
    if typed:
        _declare(chance, document, values, users, _TUPLE in arriving)
    return document


def _ports(chance: Chance, signs: str, least: int, most: int) -> str:
    return "".join(chance.some(signs, least, most))


def _port_names(kind: _Kind) -> list[str]:
    return [f"x{n}" for n in range(len(kind.ports))]


def _rule(chance: Chance, user: _Kind, value: _Kind, kinds: Sequence[_Kind]) -> Json:
    sides = [
        [(f"{stem}{n}", sign) for n, sign in enumerate(kind.ports[1:])]
        for stem, kind in (("a", user), ("b", value))
    ]
    patterns = [
        " ".join([kind.name, *(wire for wire, _ in side)])
        for kind, side in zip((user, value), sides, strict=True)
    ]
    cells = chance.some(
        [*kinds, user, value] if len(value.ports) > 1 else kinds, 0, 2 if value.name not in _SIGNALS else 1
    )
    return rule(patterns[0], patterns[1], _body(chance, sides[0] + sides[1], cells, 0))


def _body(chance: Chance, boundary: Sequence[tuple[str, str]], kinds: Sequence[_Kind], calls: int) -> Json:
    sources = [_Plug(-1, wire) for wire, sign in boundary if sign == "?"]
    sinks = [_Plug(99, wire) for wire, sign in boundary if sign == "!"]
    cells = []
    for number in range(calls):
        wires = [f"call{number}.{port}" for port in ("p", "res", "cancel", "next")]
        cells += [
            cell(f"Effect {wires[0]}", op="call"),
            cell(f"Request {' '.join(wires)}", input=number),
            cell(f"Era {wires[3]}"),
        ]
        sources.append(_Plug(-1, wires[1]))
        sinks.append(_Plug(99, wires[2]))
    for rank, kind in enumerate(kinds):
        wires = [f"w{rank}.{port}" for port in range(len(kind.ports))]
        data: Json = {"label": 0} if kind.name == "Dup" else {}
        cells.append(cell(f"{kind.name} {' '.join(wires)}", **data))
        for wire, sign in zip(wires, kind.ports, strict=True):
            (sources if sign == "!" else sinks).append(_Plug(rank, wire))
    links = []
    for sink in sorted(sinks):
        earlier = sources if chance.one_in(6) else [each for each in sources if each.rank < sink.rank]
        if earlier and not chance.one_in(6):
            source = chance.pick(earlier)
            sources.remove(source)
            links.append(f"{source.wire} {sink.wire}")
        else:
            cells.append(cell(f"Leaf {sink.wire}"))
    return case(*cells, *(cell(f"Era {source.wire}") for source in sources), links=links)


def _declare(
    chance: Chance, document: Json, values: Sequence[_Kind], users: Sequence[_Kind], tuples: bool
) -> None:
    names = [each.name for each in values]
    anything = [*names, "Any", "Cancel", *(["(All, All)"] if tuples else [])]
    document["types"] = {
        "All": f"Message<{', '.join(anything)}>",
        "Few": f"Message<{', '.join(chance.some(names, 1, 2))}>",
    }
    document["net"]["budget"] = {"unbounded": True}
    for kind in (*values, *users):
        ports = list(zip(_port_names(kind), kind.ports, strict=True))[kind in values :]
        document["agents"][kind.name]["port_types"] = {
            port: sign + ("Few" if chance.one_in(5) else "All") for port, sign in ports if chance.one_in(2)
        }
