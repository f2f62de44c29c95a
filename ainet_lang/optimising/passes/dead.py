"""A cell that faces an Era goes now.

Only its principal port counts. A cell whose output is erased still waits, and may yet call or stick.
"""

from __future__ import annotations

from ainet_semantics.ir.agents import ERA

from ..drafts.bodies import Body, Cell, End, Replacement
from ..drafts.programs import Draft


def erase(draft: Draft, body: Body, era: Cell) -> list[Replacement]:
    cell = body.partner(era) if era.agent is ERA else None
    if cell is None or draft.rule_for(ERA, cell.agent):
        return []
    erasers = [era.leaving(ERA, [wire]) for wire in cell.wires[1:]]
    wiring: list[tuple[End, End]] = [
        (port, (each, 0)) for port, each in zip(cell.auxiliary(), erasers, strict=True)
    ]
    return [Replacement([era, cell], erasers, wiring)]
