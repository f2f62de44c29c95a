"""Small nets that are mostly waiters, with feedback. Only a waiter or a call can stick in them."""

from __future__ import annotations

from collections.abc import Sequence

from ..build import MAY_FAIL, Json, case, cell, numbered, program, rule
from ..chance import Chance

# An agent, and a `?` or a `!` for each port.
_WAITERS = [
    "Join ?!",
    "Join ??!",
    "Barrier ?!",
    "Barrier ??!!",
    "Select ?!!",
    "Select ??!!!",
    "Amb ??!!",
]
_ARRIVALS = ["Leaf !", "Box !?", "Tuple !?", "Tuple !??", "Result !", "Error !", "Cancel !", "Cancelled !"]
_DATA: dict[str, Json] = {"Dup": {"label": 0}, "Request": {"input": 0}}


def tangle(chance: Chance) -> Json:
    """Most rules pass a message on, so that a ring of waiting cells often closes only after some steps."""
    users = [f"User{index} ?{chance.pick(['!', '!!', '?!', '?!!'])}" for index in range(1 + chance.below(2))]
    kinds = [*chance.some(_WAITERS, 1, 2), *users, "Box !?", *["Dup ?!!"] * chance.one_in(4)]
    rules = []
    for user in users:
        for arrival in _ARRIVALS:
            patterns, boundary = [], []
            for stem, kind in (("a", user), ("b", arrival)):
                agent, signs = kind.split()
                boundary += (ends := [(f"{stem}{index}", sign) for index, sign in enumerate(signs[1:])])
                patterns.append(" ".join([agent, *(wire for wire, _ in ends)]))
            most = 2 if arrival in ("Leaf !", "Box !?") else 0
            body = _body(chance, boundary, chance.some(kinds, 0, most), feedback=8)
            rules.append(rule(patterns[0], patterns[1], body))
    call = ["Request ?!?!"] * chance.one_in(4)
    net = _body(chance, [("result", "!")], [*call, *chance.some(kinds, 1, 4)], feedback=2)
    agents = ["Leaf p", "Box p x"] + [
        f"{'idle ' * chance.one_in(10)}{name} {numbered('x', len(signs))}"
        for name, signs in map(str.split, users)
    ]
    links = map(" ".join, net.get("links", ()))
    effects = {"call": MAY_FAIL} if call else {}
    return program(*net["cells"], links=links, agents=agents, rules=rules, effects=effects)


def _body(chance: Chance, boundary: Sequence[tuple[str, str]], kinds: Sequence[str], feedback: int) -> Json:
    """One input in `feedback` may be fed by its own cell, or by a later one."""
    sources = [(-1, wire) for wire, sign in boundary if sign == "?"]
    sinks = [(len(kinds), wire) for wire, sign in boundary if sign == "!"]
    cells = []
    for rank, (agent, signs) in enumerate(map(str.split, kinds)):
        ends = [(f"w{rank}.{port}", sign) for port, sign in enumerate(signs)]
        cells.append(cell(" ".join([agent, *(wire for wire, _ in ends)]), **_DATA.get(agent, {})))
        if agent == "Request":
            cells += [cell(f"Effect {ends.pop(0)[0]}", op="call"), cell(f"Era {ends.pop()[0]}")]
        for wire, sign in ends:
            (sources if sign == "!" else sinks).append((rank, wire))
    links = []
    for rank, sink in sorted(sinks):
        near = sources if chance.one_in(feedback) else [each for each in sources if each[0] < rank]
        if near and not chance.one_in(5):
            sources.remove(source := chance.pick(near))
            links.append(f"{source[1]} {sink}")
        else:
            cells.append(cell(f"{chance.pick(['Leaf', 'Leaf', 'Leaf', 'Era'])} {sink}"))
    return case(*cells, *(cell(f"Era {wire}") for _, wire in sources), links=links)
