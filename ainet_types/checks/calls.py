"""Effect rows and budget sources: who may call what, and who pays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from msgspec import UNSET

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.agents import REQUEST, SCOPE, Agent
from ainet_semantics.ir.program import Program, Rule, Template

from ..declarations import Declarations
from ..findings import Findings, Sketch

_Ops: TypeAlias = Mapping[Agent | Template, Iterable[str]]


class Calls:
    """An agent answers for the calls in its rules, and for those of the agents that they create."""

    def __init__(
        self, program: Program, declarations: Declarations, calls: Iterable[tuple[Template, str]]
    ) -> None:
        self._program, self._declarations = program, declarations
        self._declared = program.document.agents
        self._direct: defaultdict[Agent | Template, set[str]] = defaultdict(set)
        for request, op in calls:
            if program.document.effects[op].kind == "call":  # time and inputs are free to all
                self._direct[request].add(op)
        self._creators: defaultdict[Agent | Template, set[Agent]] = defaultdict(set)
        for rule, cell in self._created():
            self._creators[_caller(cell)].add(self._actor(rule))
        self.ops = self._spread(lambda _: True)

    def check_rows(self, findings: Findings) -> None:
        for rule, cell in self._created():
            actor = self._actor(rule)
            row = self._row(actor)
            # A successor with the same row is told of its own calls.
            if row is None or self._row(cell.agent) == row:
                continue
            for op in sorted(set(self.ops.get(_caller(cell), ())) - set(row)):
                how = (
                    "calls" if cell.agent is REQUEST else f"creates {quote(cell.agent.name)}, which may call"
                )
                findings.add(
                    "E-EFFECT-01",
                    [cell.path],
                    f"{quote(actor.name)} {how} {quote(op)}, but does not declare that effect",
                    f"add {quote(op)} to its `effects`",
                    notes=[f"it declares {listing(row)}"],
                    ports=[f"{cell.agent.name}.{cell.agent.ports[0]}"],
                    cells=[self._sketch(rule.left, "wire"), self._sketch(rule.right, "wire")],
                )

    def check_budgets(self, findings: Findings) -> None:
        """Checked where a cell enters the net: whatever it creates draws on its budget."""
        self._check_enforced(findings)
        if self._program.document.net.budget is not UNSET or not self._declarations.typed:
            return
        unpaid = self._spread(
            lambda agent: agent.name not in self._declared or self._declared[agent.name].budget is UNSET
        )
        for cell in self._program.net.cells:
            if ops := sorted(unpaid.get(_caller(cell), ())):
                who = "this call" if cell.agent is REQUEST else quote(cell.agent.name)
                holder = "the net" if cell.agent is REQUEST else "the agent, or the net,"
                findings.add(
                    "E-BUDGET-01",
                    [cell.path],
                    f"{who} may spend on {listing(ops)}, but no budget covers it",
                    f"give {holder} a `budget` with a limit such as `usd`; in a test, make it `unbounded`",
                    ports=[f"{cell.agent.name}.{cell.agent.ports[0]}"],
                    cells=[self._sketch(cell.agent)],
                )

    def _check_enforced(self, findings: Findings) -> None:
        """Only a scope holds an agent to its budget. A compiler writes that; a net.json must have it."""
        cells = [*self._program.net.cells, *(cell for _, cell in self._created())]
        if any(cell.agent is SCOPE for cell in cells):
            return
        for cell in cells:
            budget = self._declared[cell.agent.name].budget if cell.agent.name in self._declared else UNSET
            if budget and not budget.unbounded and self.ops.get(cell.agent):
                message = f"nothing holds {quote(cell.agent.name)} to its budget"
                fix = f"pass its capabilities through an `{SCOPE.name}` with those limits"
                findings.add("E-BUDGET-01", [cell.path], message, fix, cells=[self._sketch(cell.agent)])

    def _spread(self, passes: Callable[[Agent], bool]) -> _Ops:
        """From each call up to the agents behind it."""
        ops = defaultdict(set, {request: set(each) for request, each in self._direct.items()})
        waiting = [(request, op) for request, each in ops.items() for op in each]
        for callee, op in waiting:
            for creator in self._creators.get(callee, ()):
                if op not in ops[creator] and passes(creator):
                    ops[creator].add(op)
                    waiting.append((creator, op))
        return ops

    def _created(self) -> Iterator[tuple[Rule, Template]]:
        for rule in self._program.rules.values():
            for case in rule.cases:
                for cell in case.body.cells:
                    yield rule, cell

    def _actor(self, rule: Rule) -> Agent:
        """The side that receives the other. Failing any sign of that, the left."""

        def signs(agent: Agent) -> tuple[bool, ...]:
            declared = self._declared.get(agent.name)
            if declared is None:
                return ()
            return agent.ports[
                0
            ] in declared.port_types, declared.effects is not UNSET or declared.budget is not UNSET

        return max(rule.left, rule.right, key=signs)

    def _row(self, agent: Agent) -> tuple[str, ...] | None:
        declared = self._declared.get(agent.name)
        return None if declared is None or declared.effects is UNSET else declared.effects

    def _sketch(self, agent: Agent, wire: str | None = None) -> Sketch:
        return agent, {0: wire} if wire else {}, self._declarations.fields.get(agent.name, {})


def _caller(cell: Template) -> Agent | Template:
    return cell if cell.agent is REQUEST else cell.agent
