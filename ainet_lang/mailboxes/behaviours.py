"""What a researcher, a critic and a writer do with each message, as rules."""

from __future__ import annotations

from typing import NamedTuple

from ainet_semantics.ir import document
from ainet_semantics.ir.expressions import Expression

from .notation import agent, case, cell, plus, record, rule, text, var
from .streams import BUDGET_EXCEEDED, PROTOCOL_VIOLATION, failure, too_many_steps

PORT = "out"
STATE = ("steps", "pending")


class Kind(NamedTuple):
    name: str
    ops: tuple[str, ...]  # what it calls for each message, in order
    instruction: str
    sends: str

    @property
    def wires(self) -> tuple[str, ...]:
        """Its auxiliary ports. The tally comes in on `before`, and leaves on `after`."""
        return ("replies", PORT, "before", "after", *self.ops)

    @property
    def declaration(self) -> document.Agent:
        return agent(" ".join(["inbox", *self.wires]), " ".join([*_SETTINGS, *STATE]))


KINDS = {
    kind.name: kind
    for kind in (
        Kind("researcher", ("search", "llm"), "Draft: ", sends="draft"),
        Kind("critic", ("llm",), "Review: ", sends="review"),
        Kind("writer", ("llm",), "Write: ", sends="final"),
    )
}

_SETTINGS = ("id", "model", "options", "to", "protocol")
_AGE = plus(var("met.age"), 1)


def rules(kind: Kind, step_limit: int) -> list[document.Rule]:
    itself = " ".join([kind.name, *kind.wires])
    # A message in a cycle ends here, though no tally ever comes round.
    too_old = _fail(kind, too_many_steps(step_limit), when={">=": [var("met.age"), step_limit]})
    refused = failure(BUDGET_EXCEEDED, var("own.id"), text("the budget cannot pay for ", var("met.op")))
    erased = (cell(f"Era {wire}") for wire in ("replies", PORT, *kind.ops))
    return [
        rule(itself, "Mail rest", too_old, _call(kind, kind.ops[0], var("met.text"), pending=1)),
        rule(itself, "Reply rest", too_old, *_on_reply(kind)),
        rule(itself, "Refusal rest", _fail(kind, refused)),
        rule(itself, "Closing rest", *_on_closing(kind)),
        rule(itself, "Era", case(*erased, link="before after")),
    ]


def _on_reply(kind: Kind) -> list[document.Case]:
    cases = []
    if "search" in kind.ops:
        material = text(var("met.text"), " Sources: ", var("met.value"))
        cases.append(_call(kind, "llm", material, pending=0, when={"==": [var("met.op"), "search"]}))
    protocol, answer, task = var("own.protocol"), text(var("met.value")), var("met.task")
    message = {"tag": kind.sends, "payload": record(task=task, text=answer)}
    successor = _successor(kind, {PORT: "later"}, steps=1, pending=-1)
    mismatch = text("the edge to `", var("own.to"), "` carries `", protocol, f"`, not `{kind.sends}`")
    return [
        *cases,
        _fail(
            kind,
            failure(PROTOCOL_VIOLATION, var("own.id"), mismatch),
            when={"and": [{"!=": [protocol, None]}, {"!=": [protocol, kind.sends]}]},
        ),
        case(successor, cell(f"Output {PORT} later", **message), when={"==": [var("own.to"), None]}),
        case(successor, cell(f"Mail {PORT} later", **message, task=task, text=answer, age=_AGE)),
    ]


def _on_closing(kind: Kind) -> list[document.Case]:
    """With calls under way, Closing queues again, behind their replies."""
    return [
        case(
            cell(f"End {PORT}"),
            cell("Add before after", steps=var("own.steps")),
            *(cell(f"Era {wire}") for wire in ("rest", "replies", *kind.ops)),
            when={"==": [var("own.pending"), 0]},
        ),
        case(_successor(kind, {"replies": "later"}, steps=0, pending=0), cell("Closing replies later")),
    ]


def _call(
    kind: Kind, op: str, material: Expression, *, pending: int, when: Expression = True
) -> document.Case:
    request = (
        record(query=material)
        if op == "search"
        else record(
            model=var("own.model"), options=var("own.options"), prompt=text(kind.instruction, material)
        )
    )
    return case(
        _successor(kind, {"replies": "later", op: "next"}, steps=1, pending=pending),
        cell(f"Request {op} answer cancel next", input=request),
        cell("Era cancel"),
        cell("Await answer replies later", op=op, task=var("met.task"), text=var("met.text"), age=_AGE),
        when=when,
    )


def _successor(kind: Kind, moved: dict[str, str], **changes: int) -> document.Cell:
    data = {field: var(f"own.{field}") for field in (*_SETTINGS, *STATE)}
    data |= {field: plus(data[field], change) for field, change in changes.items() if change}
    return cell(" ".join([kind.name, "rest", *(moved.get(wire, wire) for wire in kind.wires)]), **data)


def _fail(kind: Kind, reason: Expression, *, when: Expression = True) -> document.Case:
    erased = (cell(f"Era {wire}") for wire in ("rest", *kind.wires) if wire != "after")
    return case(cell("Error after", reason=reason), *erased, when=when)
