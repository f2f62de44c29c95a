"""Random workflows whose capabilities pass through scopes."""

from __future__ import annotations

from ..build import Draft, Json, case, cell, program, request, rule, var
from ..chance import Chance

_AGENTS = ["Pair p l r", "Unpair p l r", "Again p cap out: left", "Gate p cap out"]
_RULES = [
    rule("Unpair l r", "Pair a b", case(links=["l a", "r b"])),
    *(rule("Gate cap out", end, case(links=["cap out"])) for end in ("Result", "Error", "Cancelled")),
    rule("Again cap out", "x:Result", case(cell("Result out", value=var("x.value")), cell("Era cap"))),
    rule("Again cap out", "Cancelled", case(cell("Cancelled out"), cell("Era cap"))),
    rule(
        "a:Again cap out",
        "x:Error",
        case(
            cell("Error out", reason=var("x.reason")),
            cell("Era cap"),
            when={"or": [{"==": [var("a.left"), 0]}, {"==": [var("x.reason"), "Denied"]}]},
        ),
        case(
            cell("Request cap res cancel next", input=1),
            cell("Era cancel"),
            cell(
                "Again res next out", left={"if": [{"<": [var("a.left"), 0]}, -1, {"-": [var("a.left"), 1]}]}
            ),
        ),
    ),
]
_ENDS: list[Json] = [
    {"error": "down"},
    {"error": "lost", "performed": True},
    {"ok": 0, "cost": {"usd": 1}},
    {"hang": True},
]


def scoped_workflow(chance: Chance, *, max_parts: int) -> Json:
    builder = _Builder(chance, 1 + chance.below(max_parts))
    builder.cells.append(cell("Effect root", op="call"))
    builder.part("root", "result")
    effect = {
        "outcomes": [{"ok": 1}, *(end for end in _ENDS if chance.one_in(3 + 3 * ("hang" in end)))],
        "cost": {"usd": {"+": [var("input"), 1]}, "tokens": 10, "latency": 2},
        "idempotent": not chance.one_in(4),
    }
    document = program(
        *builder.cells, outputs="result", agents=_AGENTS, rules=_RULES, effects={"call": effect}
    )
    if limits := builder.limits():
        document["net"]["budget"] = limits
    return document


class _Builder(Draft):
    """Each method uses up the capability on `cap`, and puts one message on `out`."""

    def __init__(self, chance: Chance, parts: int) -> None:
        super().__init__()
        self.chance, self.parts_left = chance, parts

    def limits(self) -> Json:
        chance = self.chance
        limits = {"usd": chance.below(8), "tokens": 10 * chance.below(5), "wall": 60}
        return {
            key: limits[key] for key, odds in [("usd", 2), ("tokens", 4), ("wall", 6)] if chance.one_in(odds)
        }

    def part(self, cap: str, out: str) -> None:
        self.parts_left -= 1
        leaves = [self.call, self.retry, self.fallback]
        others = [self.timeout, self.race, self.both, self.sequence, self.limited]
        self.chance.pick([*others, *leaves] if self.parts_left >= 0 else leaves)(cap, out)

    def call(self, cap: str, out: str) -> None:
        self.cells += request(cap, out, self.chance.below(2))

    def retry(self, cap: str, out: str) -> None:
        inner, failed = self.wires(2)
        self.scope(cap, inner, retries=True)
        self.cells += [
            cell(f"Error {failed}", reason="start"),
            cell(f"Again {failed} {inner} {out}", left=self.chance.pick([1, 2, -1])),
        ]

    def fallback(self, cap: str, out: str) -> None:
        """A call is given up, unless shielded. The next fits only if that has released its reservation."""
        inner, cancelled, first, answer, stop, later = self.wires(6)
        self.scope(cap, inner, usd=1)
        one, other = self.copies(inner)
        self.scope(one, cancelled, stop)
        self.scope(cancelled, first, shield=self.chance.one_in(3))
        self.cells += [cell(f"Cancel {stop}"), *request(first, answer, 0)]
        self.cells += [cell(f"Gate {answer} {other} {later}"), *request(later, out, 0)]

    def limited(self, cap: str, out: str) -> None:
        [inner] = self.wires(1)
        self.scope(cap, inner, shield=self.chance.one_in(3), **self.limits())
        self.part(inner, out)

    def timeout(self, cap: str, out: str) -> None:
        inner, answer, late, stop, unused = self.wires(5)
        self.scope(cap, inner, stop)
        self.part(inner, answer)
        self.cells += [
            cell(f"Error {late}", reason="late"),
            cell(f"Select {answer} {late} {out} {stop} {unused}"),
            cell(f"Era {unused}"),
        ]

    def race(self, cap: str, out: str) -> None:
        inner, answers, stops = self.wires(2), self.wires(2), self.wires(2)
        for copy, *ends in zip(self.copies(cap), inner, answers, stops, strict=True):
            self.scope(copy, ends[0], ends[2])
            self.part(ends[0], ends[1])
        self.cells.append(cell(f"Select {' '.join(answers)} {out} {' '.join(stops)}"))

    def both(self, cap: str, out: str) -> None:
        """One scope around a pair of capabilities."""
        pair, inner, one, other, a, b = self.wires(6)
        self.cells += [
            cell(f"Pair {pair} {' '.join(self.copies(cap))}"),
            cell(f"Unpair {inner} {one} {other}"),
        ]
        self.scope(pair, inner, **self.limits())
        self.part(one, a)
        self.part(other, b)
        self.cells.append(cell(f"Join {a} {b} {out}"))

    def sequence(self, cap: str, out: str) -> None:
        (one, other), (answer, later) = self.copies(cap), self.wires(2)
        self.call(one, answer)
        self.cells.append(cell(f"Gate {answer} {other} {later}"))
        self.part(later, out)

    def copies(self, cap: str) -> list[str]:
        copies = self.wires(2)
        self.cells.append(cell(f"Dup {cap} {' '.join(copies)}", label=0))
        return copies

    def scope(self, outer: str, inner: str, cancel: str | None = None, **policy: object) -> None:
        if cancel is None:
            [cancel] = self.wires(1)
            self.cells.append(cell(f"Era {cancel}"))
        self.cells.append(cell(f"ain.Scope {outer} {inner} {cancel}", policy={"record": policy}))
