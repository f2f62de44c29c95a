"""A rule may create a cell at another location. Here it creates a stand-in, which leaves at once."""

from __future__ import annotations

from msgspec import structs

from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.program import Body, End, Program, Template

from ...rules.plans import FIRST_NEW

LEAVE = Agent("ain.Leave", ("p",))
"""It faces a stand-in, so that the two come up as a pair that has no rule."""


class Births:
    def __init__(self, program: Program, location: str) -> None:
        self.meanings: dict[Agent, tuple[Agent, int]] = {}  # of each stand-in: its agent, and its site
        self._stand_ins: dict[tuple[Agent, str], Agent] = {}
        self._locations, self._location = program.nodes, location
        rules = {
            pair: structs.replace(
                rule, cases=tuple(structs.replace(case, body=self._local(case.body)) for case in rule.cases)
            )
            for pair, rule in program.rules.items()
        }
        self.program = structs.replace(program, rules=rules)

    def _local(self, body: Body) -> Body:
        """Each cell keeps its place, and so its causal name."""
        cells, leaving, wiring = list(body.cells), set(), []
        for place, cell in enumerate(body.cells):
            if cell.node is not None and cell.node != self._location:
                cells[place] = structs.replace(cell, agent=self._stand_in(cell.agent, cell.node))
                leaving.add(FIRST_NEW + place)
                wiring.append(((FIRST_NEW + place, 0), (FIRST_NEW + len(cells), 0)))
                cells.append(Template(LEAVE, {}, None, (), cell.path))

        def shifted(end: End) -> End:
            return end[0], end[1] + (end[0] in leaving)

        return Body(tuple(cells), (*((shifted(one), shifted(other)) for one, other in body.wiring), *wiring))

    def _stand_in(self, agent: Agent, location: str) -> Agent:
        if (agent, location) not in self._stand_ins:
            stand_in = Agent(f"ain.Born/{agent.name}", ("ain.leave", *agent.ports), agent.fields)
            self._stand_ins[agent, location] = stand_in
            self.meanings[stand_in] = agent, self._locations.index(location)
        return self._stand_ins[agent, location]
