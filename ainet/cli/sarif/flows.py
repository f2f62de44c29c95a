"""A counterexample as a SARIF code flow: the trace is replayed, to learn which line each step comes from."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ainet_semantics.explorer.traces import Trace, follow, start_of
from ainet_semantics.ir.program import Case, Program, Template
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.status import judge

from .locations import Spot, location, spot_of
from .messages import Json, message

_MOST_STEPS = 1_000  # GitHub shows no more


class Story(NamedTuple):
    code_flows: list[Json]
    fault: Spot


def story_of(program: Program, trace: Trace, start: Spot, root: Path) -> Story:
    """A step with no line in the user's files is put at the last one's; a mere rewrite is left out."""
    net, spot, told = start_of(trace, program), start, []
    for index, transition in enumerate(follow(net, (step.identity for step in trace.steps))):
        step = trace.steps[index]
        own = _first_spot(program, [transition.case, *(cell.origin for cell in transition.cells)])
        starts_loop = index == trace.loop_start
        if starts_loop or not (step.incidental or (step.label == "STEP" and not own)):
            spot = own or spot
            text = "Over and over from here: " * starts_loop + f"{step.label}: {step.text}"
            where = location(spot, root, with_source=True) | {"message": message(text)}
            told.append({"location": where, "executionOrder": index + 1})
    finding = judge(net, enabled(net))
    culprits = [finding.deed, *finding.cells] if finding else []
    fault = _first_spot(program, [each.origin for each in culprits if each]) or spot
    ending = location(fault, root, with_source=True) | {
        "message": message(*trace.explanation or ["The end."])
    }
    flow: Json = {"threadFlows": [{"locations": [*told[1 - _MOST_STEPS :], {"location": ending}]}]}
    if len(told) >= _MOST_STEPS:
        flow["message"] = message(f"The last steps of {len(told):,}. --json has them all.")
    return Story([flow], fault)


def _first_spot(program: Program, origins: Iterable[Case | Template | None]) -> Spot | None:
    for place in (program.source.place(each.path) for each in origins if each):
        if os.path.exists(place.source.name):  # those of the library have no file
            return spot_of(place)
    return None
