"""A short search on the oracle, for what the static checks could neither show nor rule out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ainet_semantics.explorer.chance.scouting import Scout
from ainet_semantics.explorer.search.survey import Survey
from ainet_semantics.explorer.search.watchdog import Bounds
from ainet_semantics.explorer.traces import Trace, follow, trace_to_fault
from ainet_semantics.ir.agents import ERA, PENDING
from ainet_semantics.ir.program import Program
from ainet_semantics.oracle.net import INTERFACE, Cell, Net, initial_net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.simulation import world_of_outcomes
from ainet_semantics.oracle.status import judge

from .declarations import Declarations
from .expressions.inference import type_of_value
from .types.messages import emits
from .types.subtyping import Subtyping

# In the explorer's units of work, of which a second has about 150,000.
_WORK, _SCOUT_WORK = 100_000, 20_000
_MOST_OUTCOMES = 1_000
_BOUNDS = Bounds(max_cells=20_000, max_seconds=20)


class Witness(NamedTuple):
    trace: Trace
    net: Net  # at its end
    cells: Sequence[Cell]  # those at fault


class Search:
    def __init__(self, program: Program, declarations: Declarations, *, wanted: set[str]) -> None:
        """It stops once it has found each status that is `wanted`."""
        self._program, self._declarations = program, declarations
        self._start = initial_net(world_of_outcomes(program))
        self._survey = survey = Survey.basic(self._start, _BOUNDS, _MOST_OUTCOMES)
        self._scout = Scout(self._start, survey.model.watchdog)
        survey.advance(work=_WORK + 3 * len(self._start.cells), until=lambda: wanted <= survey.faults.keys())
        if not survey.finished and not wanted <= survey.faults.keys():
            self._scout.advance(_SCOUT_WORK)

    def witness(self, status: str) -> Witness | None:
        survey = self._survey
        steps = (
            survey.steps_to(survey.faults[status])
            if status in survey.faults
            else self._scout.faults.get(status)
        )
        if steps is None:
            return None
        trace = trace_to_fault(self._start, steps, status)
        net = self._start.copy()
        for _ in follow(net, (step.identity for step in trace.steps)):
            pass
        finding = judge(net, enabled(net))
        assert finding
        lacks_outcomes = (
            finding.cells[0].agent is PENDING
            and len(finding.cells) == 1
            and not (self._program.document.effects[str(finding.cells[0].data["op"])].outcomes)
        )
        return None if lacks_outcomes else Witness(trace, net, finding.cells)

    @property
    def settles_all(self) -> bool:
        """It has seen every run, none sticks, and no call or input could make another."""
        program, survey = self._program, self._survey
        takes_input = any(not emits(port) for port in self._declarations.free.values())
        is_closed = bool(program.net.cells) and not program.capabilities() and not takes_input
        if not (survey.finished and is_closed) or "stuck" in survey.faults or survey.outcomes.nets["waiting"]:
            return False
        written = program.document.net
        return set(written.free) == set(written.outputs) or self._ends_with_no_receiver()

    def _ends_with_no_receiver(self) -> bool:
        """Otherwise an input on a free port that is no output could set off rules that no run has fired."""
        receivers = {left for left, _ in self._program.rules}
        return (
            self._kept_every_outcome()
            and not self._survey.search.cycles()
            and not any(
                cell.agent.waiter or cell.agent in receivers
                for nets in self._survey.outcomes.nets.values()
                for net in nets.values()
                for cell in net.members()
            )
        )

    def _kept_every_outcome(self) -> bool:
        return sum(map(len, self._survey.outcomes.nets.values())) == self._survey.outcomes.count()

    @property
    def outputs_fit(self) -> bool:
        """Does the first cell on each typed free port, in each outcome, fit its type?"""
        if self._declarations.free and not self._kept_every_outcome():
            return False
        subtyping = Subtyping(self._declarations.failures)
        return all(
            subtyping.repertoire(self._declarations.free[name]).accepting(
                cell.agent.name,
                {field: type_of_value(value) for field, value in cell.data.items()},
                cell.agent.ports[1:],
            )
            for name, cell in self._outputs()
        )

    def _outputs(self) -> Iterator[tuple[str, Cell]]:
        for nets in self._survey.outcomes.nets.values():
            for net in nets.values():
                for name, port in zip(
                    self._program.document.net.free, net.cells[INTERFACE].ports, strict=True
                ):
                    if (
                        name in self._declarations.free
                        and (cell := net.arrived(port))
                        and cell.agent is not ERA
                    ):
                        yield name, cell
