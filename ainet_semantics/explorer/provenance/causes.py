"""The steps that a person would call causes: calls and decisions."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from ...explaining.cells import call_text, cell_text, line_of
from ...explaining.steps import step_text
from ...ir.expressions import abridge, show
from ...ir.log import Entry
from ...ir.program import Case, Program
from ...ir.source import CompiledSource
from ...ir.values import to_json
from ...oracle.schedule import log_entry
from ...oracle.transition import ENDS_OF_CALLS, Transition

Kind: TypeAlias = Literal["call", "admission", "choice", "cancellation", "guard", "merge"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(ENDS_OF_CALLS, "call"),
    **dict.fromkeys(["EFF-REQ", "EFF-DENY", "EFF-DENY/cancelled"], "admission"),
    **dict.fromkeys(["STEP/select", "STEP/amb"], "choice"),
    "STEP/cancel": "cancellation",
}


class Cause(Struct, frozen=True, omit_defaults=True):
    """A `merge` is no step. It stands for its own causes, where there are many."""

    kind: Kind
    after: tuple[int, ...]  # its nearest causes, by their place among all causes
    text: str = ""
    file: str | UnsetType = UNSET
    line: int | UnsetType = UNSET
    entry: Entry | UnsetType = UNSET  # as the log has it
    op: str | UnsetType = UNSET  # of an admission, whose entry names only its job
    input: Any = UNSET


def kind_of(program: Program, transition: Transition) -> Kind | None:
    if transition.case:
        return "guard" if len(_cases(program, transition)) > 1 else None
    return _KINDS.get(transition.rule)


def cause_of(program: Program, transition: Transition, after: tuple[int, ...]) -> Cause:
    kind, subject, other = kind_of(program, transition), transition.cells[0], transition.cells[-1]
    assert kind
    written = transition.case or subject.origin
    line = line_of(program, written.path) if written else ""
    details: dict[str, Any] = {"entry": log_entry(transition) or UNSET}
    if written and line:
        place = program.source.place(written.path)
        details |= {"file": place.source.name, "line": place.line}
    if kind == "admission":
        details |= {"op": other.data["op"], "input": subject.data["input"]}
    if transition.case:
        text = _guard_text(program, transition, transition.case) + line
    elif transition.rule == "EFF-REQ":
        text = f"{call_text(other, subject)} is under way, and its price is reserved{line}"
    else:
        text = step_text(program, transition) + line * (kind in ("call", "admission"))
    return Cause(kind, after, text, **details)


def _cases(program: Program, transition: Transition) -> tuple[Case, ...]:
    left, right = transition.cells
    return program.rules[left.agent, right.agent].cases


def _guard_text(program: Program, transition: Transition, case: Case) -> str:
    # A guard that a compiler has written has names that the user does not know.
    if isinstance(program.source, CompiledSource) and "/" in transition.cells[0].agent.name:
        place = program.source.place(case.path)
        written = abridge(place.source.line_text(place.line).strip(), 60)
        values = ", ".join(to_json(each) for cell in transition.cells for each in cell.data.values())
        return f"a branch is taken at `{written}`, given {abridge(values, 70)}"
    pair = " >< ".join(map(cell_text, transition.cells))
    if case.when is not True:
        return f"{pair}: `{abridge(show(case.when), 70)}` holds"
    cases = _cases(program, transition)
    earlier = [show(each.when) for each in cases[: cases.index(case)]]
    return (
        f"{pair}: `{abridge(earlier[0], 70)}` fails" if len(earlier) == 1 else f"{pair}: no other case holds"
    )
