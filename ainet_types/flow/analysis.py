"""A run of the program on nodes, each of which stands for many cells.

Nothing is ever consumed and every case fires, so whatever meets in some real run meets here too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ainet_semantics.ir.agents import (
    AMB,
    CANCEL,
    CANCELLED,
    CON,
    DUP,
    EFFECT,
    ERA,
    ERROR,
    NARROW,
    REQUEST,
    RESULT,
    SCOPE,
    WATCH,
    Agent,
    tuple_of,
)
from ainet_semantics.ir.program import Body, Case, End, Program, Rule, Template

from ..types.data import Data
from . import rewrites
from .rewrites import Rewrite
from .wires import Side, TooTangled, Wires

# Two kinds of node that are no cell: an input of a waiter, and the `cancel` port of a call under way.
WAITING, CALLING = Agent("ain.Waiting", ("p",)), Agent("ain.Calling", ("p",))

NARROWERS = (SCOPE, NARROW)

_LEAST_ALLOWANCE = 150_000
_ALLOWANCE_PER_WIRE = 60
_COARSE_FACTOR = 10

F = TypeVar("F", bound="Flow")


@dataclass(eq=False, slots=True)
class Node:
    agent: Agent
    origin: Template | None = None  # the written cell from which it comes
    fields: Mapping[str, Data] = field(default_factory=dict)
    part_of: tuple[Node, int] | None = None  # the port for which it stands, if it is no cell
    sides: Sequence[Side] = ()  # the outer one of each port


def analyse(program: Program, make: Callable[[bool, int], F]) -> F | None:
    """With a node for each written cell; if that is too much work, with one for each agent."""
    bodies = _bodies_of(program)
    allowance = _LEAST_ALLOWANCE + _ALLOWANCE_PER_WIRE * sum(len(body.wiring) + 1 for body in bodies)
    for coarse in (False, True):
        try:
            flow = make(coarse, allowance * (_COARSE_FACTOR if coarse else 1))
            flow.run()
        except TooTangled:
            continue
        return flow
    return None


def _bodies_of(program: Program) -> list[Body]:
    return [program.net, *(case.body for rule in program.rules.values() for case in rule.cases)]


class Flow:
    def __init__(self, program: Program, coarse: bool, allowance: int) -> None:
        self.program = program
        self.coarse = coarse
        self.wires = Wires(allowance)
        self.nodes: list[Node] = []
        self.fired: dict[Hashable, Rewrite] = {}  # but for those that make only cells with one port
        self._by_key: dict[Hashable, Node] = {}
        self._sites: dict[Node, tuple[Node, int]] = {}  # of each fork, the port whose copying made it
        self._reads_labels = any(
            (DUP, True) in zip(pair, map(bool, rule.variables), strict=True)
            for pair, rule in program.rules.items()
        )
        self.times_written = Counter(cell.agent for body in _bodies_of(program) for cell in body.cells)
        cancels = any(agent.name in ("Select", CANCEL.name) for agent in self.times_written)
        self._scopes_may_be_cancelled = cancels and SCOPE in self.times_written
        self._bodies: dict[Hashable, list[Node]] = {}
        self._boundaries: dict[Case, list[tuple[End, End]]] = {}
        self.era = self.node(ERA, ERA)

    def run(self) -> None:
        self.start()
        for one, other in self.wires.meetings():
            self.meet(self.nodes[one], self.nodes[other])

    def start(self) -> None:
        cells = [self.written(cell, None) for cell in self.program.net.cells]
        self._rewrite([], cells, rewrites.initial, self.program)
        for wire in self.program.net.wiring:
            if not (wire[0][0] and wire[1][0]):
                sides = [
                    self.outside(cells[owner - 1], port) if owner else self.free(port) for owner, port in wire
                ]
                self.wires.join(*sides)

    # What a subclass may refine.

    def free(self, port: int) -> Side:
        """What lies beyond a free port."""
        return self.wires.passage()

    def outside(self, node: Node, port: int) -> Side:
        """A port, as its neighbours see it."""
        return node.sides[port]

    def inside(self, node: Node, port: int) -> Side:
        """An auxiliary port, as a rule that consumes its cell sees it."""
        return node.sides[port] ^ 1

    def cases(self, rule: Rule, left: Node, right: Node) -> Iterable[tuple[Case, Any]]:
        """Those that may fire, each with a context for `written`."""
        return ((case, None) for case in rule.cases)

    def written(self, cell: Template, context: Any) -> Node:
        shared = self.coarse or len(cell.agent.ports) == 1
        return self.node(cell.agent if shared else cell, cell.agent, cell)

    def answers(self, request: Node, effect: Node) -> Iterable[Node]:
        return self.node(RESULT, RESULT), self.node(ERROR, ERROR)

    def no_rule(self, node: Node, other: Node) -> None:
        """They would be stuck. Two waiters' inputs count as such a pair."""

    # The rules.

    def meet(self, node: Node, other: Node) -> None:
        """Called in both orders, so each rule acts only when `node` is its subject."""
        agents = node.agent, other.agent
        if rule := self.program.rules.get(agents):
            self.fire(rule, node, other)
        elif agents[::-1] in self.program.rules:
            return
        elif WAITING in agents or CALLING in agents:
            self._meet_waiter(node, other)
        elif ERA in agents:
            for port in range(1, len(other.sides)):
                self._put(self.era, other, port)
        elif DUP in agents or agents == (CON, CON):
            # Labels are data, so two Dups may do either.
            if node.agent is other.agent:
                self._rewrite([node, other], [], rewrites.annihilation, node.agent)
            if node.agent is DUP:
                self._copy(node, other)
        elif (node.agent in NARROWERS) != (other.agent in NARROWERS):
            if node.agent in NARROWERS:
                self._narrow(node, other)
        elif agents == (REQUEST, EFFECT):
            self._call(node, other)
        elif agents != (EFFECT, REQUEST):
            self.no_rule(node, other)

    def fire(self, rule: Rule, left: Node, right: Node) -> None:
        for case, context in self.cases(rule, left, right):
            if made := self._bodies.get((case, context)):
                self._wire(self._boundary(case), [left, right], made)
            else:
                made = self._bodies[case, context] = [self.written(cell, context) for cell in case.body.cells]
                self._rewrite([left, right], made, rewrites.of_case, rule, case)

    def _copy(self, dup: Node, cell: Node) -> None:
        forks = [self._fork(dup, cell, port) for port in range(1, len(cell.sides))]
        self._rewrite([dup, cell], [cell, cell, *forks], rewrites.copying, cell.agent)

    def _fork(self, dup: Node, cell: Node, port: int) -> Node:
        """The forks of a fork share its site, or there would be no end to them."""
        site = self._sites.get(cell, (cell, port))
        label = dup.fields.get("label") if self._reads_labels else None
        fork = self.node(("fork", site, label), DUP, dup.origin, dup.fields)
        self._sites[fork] = site
        return fork

    def _narrow(self, narrower: Node, cell: Node) -> None:
        ports = range(1, len(cell.sides))
        made = [cell, *(self.node(("narrow", cell, port), NARROW, narrower.origin) for port in ports)]
        made += [self.watch(narrower)] if narrower.agent is SCOPE else []
        self._rewrite([narrower, cell], made, rewrites.narrowing, narrower.agent, cell.agent)

    def watch(self, scope: Node) -> Node:
        return self.node((WATCH, scope), WATCH, scope.origin)

    def _call(self, request: Node, effect: Node) -> None:
        _, res, cancel, next_ = range(4)
        for answer in self.answers(request, effect):
            self._put(answer, request, res)
        if self._scopes_may_be_cancelled:
            self._put(self.node((CANCELLED, request), CANCELLED, request.origin), request, res)
        self._put(self.era, request, cancel)
        self._put(self.node(("calling", request), CALLING, part_of=(request, res)), request, cancel)
        self._put(effect, request, next_)

    def _meet_waiter(self, node: Node, other: Node) -> None:
        if node.agent is other.agent is WAITING:
            self.no_rule(node, other)
        elif node.agent is CALLING and other.agent is CANCEL:
            assert node.part_of
            request, res = node.part_of
            self._put(self.node((CANCELLED, request), CANCELLED, request.origin), request, res)

    def _wait(self, waiter: Node) -> None:
        """A waiter may fire in every way, whatever arrives."""
        agent, size = waiter.agent, waiter.agent.principal
        for port in range(size):
            self._put(self.node((waiter, port), WAITING, waiter.origin, part_of=(waiter, port)), waiter, port)
        if agent is WATCH:
            self._put(self.era, waiter, 0)
            return
        if agent.name == "Join":
            result = self.node(("tuple", waiter), tuple_of(size), waiter.origin)
            self._rewrite([waiter], [result], rewrites.joining, agent)
            return
        for port in range(size):
            for out in (2, 3) if agent is AMB else (size + port * (agent.name == "Barrier"),):
                self.wires.join(self.inside(waiter, port), self.inside(waiter, out))
        if agent.name == "Select":
            for port in range(len(agent.ports)):
                self._put(self.era, waiter, port)
            for port in range(size + 1, len(agent.ports) if size > 1 else 0):
                self._put(self.node((CANCEL, waiter), CANCEL, waiter.origin), waiter, port)

    # Making and joining nodes.

    def node(
        self,
        key: Hashable,
        agent: Agent,
        origin: Template | None = None,
        fields: Mapping[str, Data] | None = None,
        part_of: tuple[Node, int] | None = None,
    ) -> Node:
        return self._by_key.get(key) or self.add(key, Node(agent, origin, fields or {}, part_of))

    def known(self, key: Hashable) -> Node | None:
        return self._by_key.get(key)

    def add(self, key: Hashable, node: Node) -> Node:
        self._by_key[key] = node
        first = self.wires.passage() if node.agent.waiter else self.wires.principal(len(self.nodes))
        node.sides = [first, *(self.wires.passage() for _ in node.agent.ports[1:])]
        self.nodes.append(node)
        if node.agent.waiter:
            self._wait(node)
        return node

    def _rewrite(
        self,
        consumed: Sequence[Node],
        made: Sequence[Node],
        make: Callable[..., Rewrite],
        *arguments: Hashable,
    ) -> None:
        key = make, *arguments
        if key not in self.fired:
            self.fired[key] = make(*arguments)
        self._wire(self.fired[key].wiring, consumed, made)

    def _boundary(self, case: Case) -> list[tuple[End, End]]:
        """Of a case that has fired, the wires that differ from one pair to the next."""
        if case not in self._boundaries:
            self._boundaries[case] = [wire for wire in case.body.wiring if min(wire)[0] < 2]
        return self._boundaries[case]

    def _wire(
        self, wiring: Iterable[tuple[End, End]], consumed: Sequence[Node], made: Sequence[Node]
    ) -> None:
        count = len(consumed)
        for (one, port), (other, other_port) in wiring:
            self.wires.join(
                self.inside(consumed[one], port) if one < count else self.outside(made[one - count], port),
                self.inside(consumed[other], other_port)
                if other < count
                else self.outside(made[other - count], other_port),
            )

    def _put(self, node: Node, holder: Node, port: int) -> None:
        """Leave a node with one port on a port of a node that is consumed."""
        self.wires.join(node.sides[0], self.inside(holder, port))
