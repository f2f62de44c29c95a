"""The rewrites that a proof must cover: those that some run, on some input, may fire."""

from __future__ import annotations

from ainet_semantics.ir.agents import Agent
from ainet_semantics.ir.program import Program, Rule

from ..flow.analysis import WAITING, Flow, Node
from ..flow.wires import Side

_OUTSIDE = Agent("ain.Outside", ("p",))


class Reach(Flow):
    """Whatever a cell has a rule for may come in by a free port that is no output."""

    def __init__(self, program: Program, coarse: bool, allowance: int) -> None:
        super().__init__(program, coarse, allowance)
        self.waiters_may_meet: Node | None = None
        self._outside = self.node(_OUTSIDE, _OUTSIDE)
        self._outputs = set(program.document.net.outputs)
        self._rules_of: dict[Agent, list[Rule]] = {}
        for rule in program.rules.values():
            self._rules_of.setdefault(rule.left, []).append(rule)

    def start(self) -> None:
        super().start()
        if not self.program.net.cells:  # a library
            for rule in self.program.rules.values():
                self.fire(rule, self._visitor(rule.left), self._visitor(rule.right))

    def free(self, port: int) -> Side:
        name = self.program.document.net.free[port]
        return super().free(port) if name in self._outputs else self._outside.sides[0]

    def meet(self, node: Node, other: Node) -> None:
        if other is self._outside:
            for rule in self._rules_of.get(node.agent, ()):
                self.fire(rule, node, self._visitor(rule.right))
        elif node is not self._outside:
            super().meet(node, other)

    def no_rule(self, node: Node, other: Node) -> None:
        if node.agent is WAITING:
            self.waiters_may_meet = node

    def waiting_at(self, node: Node, port: int) -> list[Node]:
        """The nodes whose principal ports may be on the far end of this port's wire."""
        return [self.nodes[each] for each in self.wires.seen_at(node.sides[port] ^ 1)]

    def _visitor(self, agent: Agent) -> Node:
        visitor = self.known(("visitor", agent))
        if visitor is None:
            visitor = self.node(("visitor", agent), agent)
            for side in visitor.sides[1:]:
                self.wires.join(side, self._outside.sides[0])
        return visitor
