"""Random well-behaved workflows: calls, races, joins, merges, retries and locks."""

from __future__ import annotations

from collections.abc import Callable

from ..build import MAY_FAIL, Draft, Json, call, case, cell, program, request, rule, var
from ..chance import Chance
from ..families import LOCK_AGENTS, LOCK_RULES, STAGE_AGENTS, STAGE_RULES

_AGENTS = [
    *STAGE_AGENTS,
    *LOCK_AGENTS,
    "Retry p cap out: left",
    "First p out",
    "Switch p yes no",
    "Spin p",
    "Top p",
    "Job p",
    "Worker p cap out",
    "idle Mailbox p peer",
]
_RULES = [
    *STAGE_RULES,
    *LOCK_RULES,
    rule("Retry cap out", "x:Result", case(cell("Result out", value=var("x.value")), cell("Era cap"))),
    rule(
        "r:Retry cap out",
        "x:Error",
        case(cell("Error out", reason=var("x.reason")), cell("Era cap"), when={"==": [var("r.left"), 0]}),
        case(
            cell("Request cap res cancel next", input=7),
            cell("Era cancel"),
            cell(
                "Retry res next out", left={"if": [{"<": [var("r.left"), 0]}, -1, {"-": [var("r.left"), 1]}]}
            ),
        ),
    ),
    rule("First out", "Tuple x y", case(cell("Era y"), links=["x out"])),
    rule("Switch yes no", "x:Result", case(cell("Result yes", value=var("x.value")), cell("Era no"))),
    rule("Switch yes no", "x:Error", case(cell("Era yes"), cell("Error no", reason=var("x.reason")))),
    rule("Job", "Worker cap out", case(*request("cap", "out", 0))),
    rule("Spin", "Top", case(cell("Spin w"), cell("Top w"))),
]


def workflow(chance: Chance, *, max_parts: int, loops: bool) -> Json:
    builder = _Builder(chance, 1 + chance.below(max_parts), loops)
    builder.part("result")
    if loops and chance.one_in(10):
        builder.add(cell("Spin spin"), cell("Top spin"))
    if chance.one_in(8):
        builder.add(cell("Mailbox ping pong"), cell("Mailbox pong ping"))
    used = {each["agent"] for each in builder.cells}
    for _ in _RULES:
        rules = [each for each in _RULES if each["left"]["agent"] in used]
        used |= {made["agent"] for each in rules for body in each["cases"] for made in body.get("cells", ())}
    return program(*builder.cells, outputs="result", agents=_AGENTS, rules=rules, effects={"call": MAY_FAIL})


class _Builder(Draft):
    """Each method adds cells that put one message on the wire `out`."""

    def __init__(self, chance: Chance, parts: int, loops: bool) -> None:
        super().__init__()
        self.chance = chance
        self.parts_left = parts
        self.loops = loops

    def add(self, *cells: Json) -> None:
        self.cells += cells

    def part(self, out: str, cancel: str | None = None) -> None:
        if cancel and not self.chance.one_in(2):
            self.add(*call(out, self.chance.below(2), cancel=cancel))
            return
        self.parts_left -= 1
        leaves: list[Callable[[str], None]] = [self.value, self.call]
        others = [
            self.race,
            self.join,
            self.merge,
            self.stage,
            self.retry,
            self.share,
            self.fork,
            self.switch,
            self.barrier,
        ]
        chosen = self.chance.pick([*others, self.locks, *leaves] if self.parts_left >= 0 else leaves)
        chosen(out)
        if cancel:
            self.add(cell(f"Era {cancel}"))

    def value(self, out: str) -> None:
        self.add(cell(f"Result {out}", value=self.chance.below(2)))

    def call(self, out: str) -> None:
        self.add(*call(out, self.chance.below(2)))

    def race(self, out: str) -> None:
        a, b, cancel_a, cancel_b = self.wires(4)
        self.part(a, cancel_a)
        self.part(b, cancel_b)
        self.add(cell(f"Select {a} {b} {out} {cancel_a} {cancel_b}"))

    def join(self, out: str) -> None:
        a, b, both = self.wires(3)
        self.part(a)
        self.part(b)
        self.add(cell(f"Join {a} {b} {both}"), cell(f"First {both} {out}"))

    def barrier(self, out: str) -> None:
        self._keep_one("Barrier", out)

    def merge(self, out: str) -> None:
        self._keep_one("Amb", out)

    def _keep_one(self, waiter: str, out: str) -> None:
        a, b, dropped = self.wires(3)
        self.part(a)
        self.part(b)
        outs = self.chance.shuffled([out, dropped])
        self.add(cell(f"{waiter} {a} {b} {outs[0]} {outs[1]}"), cell(f"Era {dropped}"))

    def stage(self, out: str) -> None:
        before, capability = self.wires(2)
        self.part(before)
        self.add(cell(f"Stage {before} {capability} {out}"), cell(f"Effect {capability}", op="call"))

    def retry(self, out: str) -> None:
        before, capability = self.wires(2)
        self.part(before)
        attempts = self.chance.pick([1, 2, -1] if self.loops else [1, 2])
        self.add(
            cell(f"Retry {before} {capability} {out}", left=attempts), cell(f"Effect {capability}", op="call")
        )

    def share(self, out: str) -> None:
        """Two equal calls, through copies of one capability."""
        capability, one, other, a, b, both = self.wires(6)
        self.add(cell(f"Effect {capability}", op="call"), cell(f"Dup {capability} {one} {other}", label=0))
        self.add(
            *request(one, a, 0),
            *request(other, b, 0),
            cell(f"Join {a} {b} {both}"),
            cell(f"First {both} {out}"),
        )

    def fork(self, out: str) -> None:
        """Two equal calls, from copies of one job."""
        job, one, other, a, b, both = self.wires(6)
        self.add(cell(f"Job {job}"), cell(f"Dup {job} {one} {other}", label=0))
        for copy, res in ((one, a), (other, b)):
            self.add(cell(f"Worker {copy} {res}.cap {res}"), cell(f"Effect {res}.cap", op="call"))
        self.add(cell(f"Join {a} {b} {both}"), cell(f"First {both} {out}"))

    def switch(self, out: str) -> None:
        """One branch gets Era. Merging the two is right; now and then one is dropped, which may starve."""
        before, yes, no, cancel_yes, cancel_no = self.wires(5)
        self.part(before)
        if self.chance.one_in(4):
            self.add(cell(f"Switch {before} {yes} {no}"), cell(f"Era {no}"))
            self.add(cell(f"Select {yes} {out} {cancel_yes}"), cell(f"Era {cancel_yes}"))
        else:
            self.add(
                cell(f"Switch {before} {yes} {no}"), cell(f"Select {yes} {no} {out} {cancel_yes} {cancel_no}")
            )
            self.add(cell(f"Era {cancel_yes}"), cell(f"Era {cancel_no}"))

    def locks(self, out: str) -> None:
        """Two clients take two locks, in the same order or not."""
        a1, a2, b1, b2, done1, done2, both = self.wires(7)
        for one, other in ((a1, a2), (b1, b2)):
            first, later = self.wires(2)
            self.add(cell(f"Amb {one} {other} {first} {later}"), cell(f"Lock {first} {later}"))
        for (first, second), done in (((a1, b1), done1), (self.chance.shuffled([a2, b2]), done2)):
            granted, release = self.wires(2)
            self.add(
                cell(f"Acquire {first} {granted} {release}"),
                cell(f"Hungry {granted} {release} {second} {done}"),
            )
        self.add(cell(f"Join {done1} {done2} {both}"), cell(f"First {both} {out}"))
