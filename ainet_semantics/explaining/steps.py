"""A transition as a step of a trace."""

from __future__ import annotations

from msgspec import Struct

from ..ir.expressions import abridge
from ..ir.program import Program
from ..ir.values import to_json
from ..oracle.names import spell
from ..oracle.net import INTERFACE, Cell
from ..oracle.schedule import job_of
from ..oracle.transition import ENDS_OF_CALLS, Identity, RuleId, Transition
from .cells import call_text, cell_text, cost_text, input_name, line_of, located, port_text

_ON_NODES = {
    "PARTITION": "is cut off",
    "HEAL": "can be reached again",
    "CRASH": "crashes, and restarts from its log",
}


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    label: str
    rule: RuleId
    text: str
    cells: tuple[str, ...]  # causal names; the first is the subject
    agents: tuple[str, ...]
    choice: int
    node: str | None = None  # in place of cells, for what befalls a whole node
    job: str | None = None
    wire: str | None = None
    seq: int | None = None
    epoch: int | None = None
    incidental: bool = False  # it finishes the run, but the fault does not depend on it

    @property
    def identity(self) -> Identity:
        return self.rule, int(self.cells[0], 16) if self.cells else INTERFACE, self.choice


def step_of(program: Program, transition: Transition, *, incidental: bool = False) -> Step:
    packet = transition.packet
    ends_call = transition.rule in ENDS_OF_CALLS
    cells = () if transition.rule in _ON_NODES else transition.cells
    return Step(
        label=transition.label,
        rule=transition.rule,
        text=step_text(program, transition),
        cells=tuple(spell(cell.name) for cell in cells),
        agents=tuple(cell.agent.name for cell in cells),
        choice=transition.choice,
        node=None if cells else program.nodes[transition.choice],
        job=job_of(transition.cells[0]) if ends_call else None,
        wire=spell(packet.wire) if packet else None,
        seq=packet.seq if packet else None,
        epoch=packet.epoch if packet else None,
        incidental=incidental,
    )


def step_text(program: Program, transition: Transition) -> str:
    subject, other = transition.cells[0], transition.cells[-1]
    if transition.rule in _ON_NODES:
        return f"{program.nodes[transition.choice]} {_ON_NODES[transition.rule]}"
    if transition.packet:
        return _network_text(transition)
    if answer := transition.answer:
        if answer.ok and (name := input_name(program, subject)):
            return f"the input `{name}` is {abridge(to_json(answer.value), 70)}"
        bill = f" ({cost_text(answer.cost)})" if any(answer.cost[:2]) else ""
        if transition.rule == "EFF-CANCEL/late":
            return f"{call_text(subject, subject)} is performed, too late for its cancelled scope{bill}"
        verb = (
            "answers" if answer.ok else "is performed, but fails with" if answer.performed else "fails with"
        )
        return f"{call_text(subject, subject)} {verb} {abridge(to_json(answer.value), 70)}{bill}"
    if case := transition.case:
        return f"{cell_text(subject)} >< {cell_text(other)}{line_of(program, case.path)}"
    match transition.rule:
        case "STEP/erase":
            return f"Era erases {cell_text(other)}"
        case "STEP/annihilate":
            return f"{cell_text(subject)} and {cell_text(other)} annihilate"
        case "STEP/copy":
            return f"{cell_text(subject)} copies {cell_text(other)}"
        case "STEP/select" | "STEP/amb":
            port = port_text(subject, transition.choice)
            return f"{located(program, subject)} takes {cell_text(other)} on {port}"
        case "STEP/select-none":
            return f"every input of {located(program, subject)} is Era"
        case "EFF-REQ" if name := input_name(program, other):
            return f"the input `{name}` is asked for"
        case "EFF-REQ":
            return f"{call_text(other, subject)} starts" + (
                line_of(program, subject.origin.path) if subject.origin else ""
            )
        case "EFF-CANCEL" | "EFF-CANCEL/scope":
            return f"{call_text(subject, subject)} is cancelled"
        case "EFF-HANG":
            return f"{call_text(subject, subject)} will never answer"
        case "EFF-DENY":
            return f"{call_text(other, subject)} is denied its {cost_text(transition.price)} by a budget"
        case "EFF-DENY/cancelled":
            return f"{call_text(other, subject)} does not start: its scope is cancelled"
        case "STEP/narrow":
            return f"{cell_text(other)} enters {_scope_text(program, subject)}"
        case "STEP/scope" | "STEP/cancel" | "STEP/unwatch":
            verb = {"STEP/scope": "opens", "STEP/cancel": "is cancelled"}.get(
                transition.rule, "will never be cancelled"
            )
            return f"{_scope_text(program, subject)} {verb}"
    return f"{located(program, subject)} has all its inputs"


def _scope_text(program: Program, cell: Cell) -> str:
    return "the scope" + (line_of(program, cell.origin.path) if cell.origin else "")


def _network_text(transition: Transition) -> str:
    packet = transition.packet
    assert packet
    cell, there = cell_text(packet.payload), packet.destination
    match transition.rule:
        case "REMOTE":
            return f"{cell} leaves {packet.payload.node} for {there} (seq {packet.seq})"
        case "REMOTE/lose" | "RECV/unreachable":
            return f"{cell} is lost on its way to {there} (seq {packet.seq})"
        case "REMOTE/resend" | "REMOTE/retransmit":
            return f"{cell} is sent to {there} again (seq {packet.seq})"
        case "RECV/duplicate":
            return f"{there} drops a duplicate of {cell} (seq {packet.seq})"
        case "RECV/fenced":
            return f"a late write of {cell} under epoch {packet.epoch} is fenced off"
        case "MIGRATE":
            return f"{there} takes the lease of {cell} from {packet.payload.node} (epoch {packet.epoch})"
    return f"{cell} arrives at {there} (seq {packet.seq}, epoch {packet.epoch})"
