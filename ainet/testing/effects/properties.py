"""Random properties of a program."""

from __future__ import annotations

from collections.abc import Callable

from ..build import Json
from ..chance import Chance

_EVENTS = ["starts", "succeeds", "fails", "performed", "cancelled", "denied"]


def stated_property(chance: Chance, *, document: Json) -> str:
    effects, net = document.get("effects", {}), document["net"]
    nodes = sorted({each.get("at", "main") for each in net.get("cells", ())})

    def event() -> str:
        kind = chance.pick(_EVENTS)
        read = chance.pick(["input", {"succeeds": "value", "fails": "reason"}.get(kind, "input")])
        where = chance.pick(["", f" where {read} == 0", f" where {read} != 0", f" where {read} == 99"])
        return f"{kind}({chance.pick(list(effects))}{where})"

    def comparison() -> str:
        return f"{chance.pick(['<=', '>=', '==', '<'])} {chance.below(4)}"

    def cells() -> str:
        return chance.pick(["Result", "Error", "Pending", "Cancel", "_ holding 1", "Amb"])

    def place() -> str:
        return f" {chance.pick(['at', 'outside'])} {chance.pick(nodes)}" if nodes[1:] else ""

    atoms: list[Callable[[], str]] = [lambda: "ended", lambda: f"exists({cells()}{place()})"]
    atoms += [event, event, event, lambda: f"count({event()}) {comparison()}"] * bool(effects)
    atoms += [lambda: f"spent.usd {comparison()}"] * any("cost" in each for each in effects.values())
    atoms += [lambda: f'output("{chance.pick(net["free"])}" is {cells()})'] * bool(net.get("free"))

    def formula(depth: int, *, is_timed: bool = False) -> str:
        if not is_timed and (not depth or not chance.one_in(3)):
            return chance.pick(atoms)()
        one, other = formula(max(0, depth - 1)), formula(max(0, depth - 1))
        timed = [
            f"{word} {one}"
            for word in ("always", "never", "eventually", "always eventually", "eventually always")
        ]
        timed += [f"{one} {word} {other}" for word in ("leads to", "until", "unless")] + [
            f"no {one} before {other}"
        ]
        plain = [f"not {one}", *(f"{one} {word} {other}" for word in ("and", "or", "implies"))]
        return f"({chance.pick(timed if is_timed or chance.one_in(3) else plain)})"

    return f"sometimes {formula(2)}" if chance.one_in(6) else formula(3, is_timed=True)
