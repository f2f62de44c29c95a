"""Random workflows that are wide and not deep: races and joins of several calls, and locks in loops."""

from __future__ import annotations

from ..build import Draft, Json, call, case, cell, program, rule, var
from ..chance import Chance
from ..families import STAGE_AGENTS, STAGE_RULES, diners

_AGENTS = [*STAGE_AGENTS, "Keep p out", "Box p x", "Wrap p out", "Both p y out", "Stop p k"]
_RULES = [
    *STAGE_RULES,
    rule("Keep out", "x:Result", case(cell("Result out", value=var("x.value")))),
    *(rule("Keep out", end, case(cell("Era out"))) for end in ("Error", "Cancelled")),
    rule("Stage cap out", "Cancelled", case(cell("Era cap"), cell("Cancelled out"))),
    *(
        rule("Wrap out", end, case(cell("Box out x"), cell("Result x", value=end)))
        for end in ("Result", "Error", "Cancelled")
    ),
    rule("Both y out", "Result", case(links=["y out"])),
    rule("Both y out", "x:Error", case(cell("Era y"), cell("Error out", reason=var("x.reason")))),
    rule("Stop k", "Result", case(cell("Cancel k"))),
    rule("Stop k", "Error", case(cell("Era k"))),
]
_OUTCOMES: list[Json] = [
    {"ok": 0},
    {"hang": True},
    {"error": "lost", "performed": True},
    {"error": "down", "cost": {"usd": 1}},
]


def crowd(chance: Chance, *, max_calls: int) -> Json:
    if chance.one_in(12):
        return diners(2 + chance.below(2), ordered=chance.one_in(2)) | {"service": not chance.one_in(3)}
    builder = _Builder(chance, max_calls)
    builder.group("result")
    extra = [each for each in _OUTCOMES if chance.one_in(5)]
    is_priced = chance.one_in(2) or any("cost" in each for each in extra)
    effect = {"outcomes": [{"ok": var("input")}, {"error": "down"}, *extra]} | (
        {"cost": {"usd": 2}} if is_priced else {}
    )
    document = program(
        *builder.cells, outputs="result", agents=_AGENTS, rules=_RULES, effects={"call": effect}
    )
    if chance.one_in(5):
        document["effects"]["undo"] = effect | {"undoes": "call"}
        for each in (each for each in builder.cells if each["agent"] == "Effect" and chance.one_in(3)):
            each["data"]["op"] = "undo"
    if is_priced and chance.one_in(2):
        document["net"]["budget"] = {"usd": chance.below(7)}
    return document


class _Builder(Draft):
    """Each method adds cells that put one message on the wire `out`."""

    def __init__(self, chance: Chance, calls: int) -> None:
        super().__init__()
        self.chance, self.calls_left = chance, calls

    def group(self, out: str) -> None:
        inputs = self.wires(2 + self.chance.below(2))
        kind = self.chance.pick(["Join", "Select", "Both", "Stop"])
        cancels = self.wires(len(inputs)) if kind == "Select" else []
        if kind == "Stop":
            [cancel] = self.wires(1)
            self.branch(out, cancel)
            self.branch(inputs[0])
            self.cells.append(cell(f"Stop {inputs[0]} {cancel}"))
            return
        inputs = inputs[:2] if kind == "Both" else inputs
        for index, wire in enumerate(inputs):
            self.branch(wire, cancels[index] if cancels else None)
        self.cells.append(cell(" ".join([kind, *inputs, out, *cancels])))

    def branch(self, out: str, cancel: str | None = None) -> None:
        [inner] = self.wires(1)
        then = (
            self.chance.pick(["", "", "", "Wrap", "Keep", "Stage", "group"]) if self.calls_left > 0 else None
        )
        if then in ("", "Wrap", "Keep", "Stage"):
            self.calls_left -= 1 + (then == "Stage")
            self.cells += call(inner if then else out, self.chance.below(2), cancel=cancel)
        elif cancel:
            self.cells.append(cell(f"Era {cancel}"))
        if then is None:
            self.cells.append(cell(f"Result {out}", value=1))
        elif then == "group":
            self.calls_left -= 1
            self.group(out)
            self.calls_left += 1
        elif then == "Stage":
            self.cells += [
                cell(f"Stage {inner} {inner}.next.cap {out}"),
                cell(f"Effect {inner}.next.cap", op="call"),
            ]
        elif then:
            self.cells.append(cell(f"{then} {inner} {out}"))
