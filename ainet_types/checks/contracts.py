"""The flow analysis with types. A typed port lets nothing through: each side of it faces a Contract."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ainet_semantics.ir import agents
from ainet_semantics.ir.agents import DUP, EFFECT, ERA, SCOPE, Agent
from ainet_semantics.ir.program import Case, Program, Rule, Template
from ainet_semantics.ir.source import Path

from ..declarations import Declarations
from ..findings import Findings
from ..flow.analysis import CALLING, NARROWERS, WAITING, Flow, Node
from ..flow.wires import Side
from ..solver import Solver
from ..types.data import ANY, Data
from ..types.messages import CONTINUES, DELEGATE, Constructor, constructors, emits
from ..types.sessions import UNTYPED, Type
from ..types.subtyping import Mismatch, Subtyping, step_name
from .fields import Fields

CONTRACT = Agent("ain.Contract", ("p",))


@dataclass(eq=False, slots=True, kw_only=True)
class Contract(Node):
    """It stands for everything that behaves as `type` says."""

    type: Type
    holder: Agent | None  # whose port it is; None for a free port
    port: int
    inward: bool  # it stands for the port's neighbours, as the holder's own rules see them
    trail: tuple[str, ...] = ()  # the messages that have crossed since
    is_met: bool = False  # by a cell that fits it


@dataclass(eq=False, slots=True, kw_only=True)
class Sample(Node):
    """A cell that a Contract may send."""

    contract: Contract
    ports: Mapping[str, Type] = field(default_factory=dict)


class TypedFlow(Flow):
    """It only records what is wrong. `checks.ports` says so in words."""

    def __init__(
        self, program: Program, declarations: Declarations, solver: Solver, coarse: bool, allowance: int
    ) -> None:
        self.declarations = declarations
        self.findings = Findings()
        self.data = Fields(program, declarations, solver, self.findings)
        self.subtyping = Subtyping(declarations.failures)
        self.stuck: dict[frozenset[Node], tuple[Node, Node]] = {}
        self.breaches: list[tuple[Contract, Node]] = []
        self.mismatches: list[tuple[Contract, Contract, Mismatch]] = []
        self.calls: dict[tuple[Template, str], None] = {}
        self.is_polymorphic = coarse  # a rule has fired on an untyped port, so its uses may be confused
        self._samples: dict[Contract, list[Sample]] = {}
        self._undeclared: dict[str, Agent] = {}
        super().__init__(program, coarse, allowance)

    def start(self) -> None:
        super().start()
        if self.declarations.typed:
            # Every agent and rule is checked, whether or not this net uses it.
            # But a compiler makes an agent with a `/` for one place, and it is checked there.
            for name in (each for each in self.program.document.agents if "/" not in each):
                generic = self.generic(self.program.agents[name])
                self.meet(self.era, generic)
            for rule in (each for each in self.program.rules.values() if "/" not in each.left.name):
                self.fire(rule, self.generic(rule.left), self.generic(rule.right))

    def generic(self, agent: Agent) -> Node:
        """It stands for any cell of the agent, with nothing on its untyped ports."""
        declared = self.declarations.fields.get(agent.name, {})
        key = "generic", agent
        return self.known(key) or self._add_cell(
            key, agent, None, {name: declared.get(name, ANY) for name in agent.fields}
        )

    def type_of(self, node: Node, port: int) -> Type | None:
        name = node.agent.ports[port]
        given = node.ports.get(name) if isinstance(node, Sample) else None
        return given or self.declarations.ports.get(node.agent.name, {}).get(name)

    def free(self, port: int) -> Side:
        declared = self.declarations.free.get(self.program.document.net.free[port])
        if declared is None:
            return super().free(port)
        return self._contract(("free", port), type=declared.dual, holder=None, port=port, inward=True)

    def outside(self, node: Node, port: int) -> Side:
        declared = self.type_of(node, port)
        if declared is None:
            return super().outside(node, port)
        if isinstance(node, Sample):
            return self._onward(node.contract, node, port, declared)
        return self._contract(
            ("outside", node, port),
            type=declared,
            holder=node.agent,
            port=port,
            inward=False,
            origin=node.origin,
        )

    def inside(self, node: Node, port: int) -> Side:
        declared = self.type_of(node, port)
        if declared is None:
            return super().inside(node, port)
        if isinstance(node, Sample) and node.agent.ports[port] in node.ports:
            return self._onward(node.contract, node, port, declared.dual)
        return self._contract(
            ("inside", node.agent, port), type=declared.dual, holder=node.agent, port=port, inward=True
        )

    def cases(self, rule: Rule, left: Node, right: Node) -> Iterable[tuple[Case, Any]]:
        for node in (left, right):
            has_many_uses = self.times_written[node.agent] != 1 or node.agent is DUP
            if has_many_uses and node.agent.name.removesuffix(CONTINUES) != DELEGATE and len(node.sides) > 1:
                last = len(node.sides) - node.agent.name.endswith(CONTINUES)
                self.is_polymorphic |= not all(self.type_of(node, port) for port in range(1, last))
        return self.data.cases(rule, left, right)

    def written(self, cell: Template, context: Any) -> Node:
        if cell.agent is ERA:
            return self.era
        fields = self.data.of_cell(cell, context)
        shared = self.coarse and len(self.declarations.ports.get(cell.agent.name, ())) < len(cell.agent.ports)
        key = cell.agent if shared and cell.agent is not agents.REQUEST else cell, *fields.values()
        return self.known(key) or self._add_cell(key, cell.agent, cell, fields)

    def answers(self, request: Node, effect: Node) -> Iterable[Node]:
        for op, agent, fields in self.data.answers(request, effect):
            if request.origin:
                self.calls[request.origin, op] = None
            yield self.node(
                ("answer", request.origin, agent, *fields.values()), agent, request.origin, fields
            )

    def no_rule(self, node: Node, other: Node) -> None:
        self.stuck.setdefault(frozenset([node, other]), (node, other))

    def meet(self, node: Node, other: Node) -> None:
        if not isinstance(node, Contract):
            if not isinstance(other, Contract):
                super().meet(node, other)
        elif isinstance(other, Contract):
            if node.sides[0] <= other.sides[0] and (found := self.subtyping.mismatch(node.type, other.type)):
                self.mismatches.append((node, other, found))
        elif emits(node.type):
            self._send(node, other)
        elif other.agent not in (ERA, CALLING):
            self._receive(node, other)

    def _send(self, contract: Contract, receiver: Node) -> None:
        if receiver.agent is WAITING:
            return
        samples = self._samples_of(contract)
        if receiver.agent in (DUP, *NARROWERS) and any(_is_session(each.agent) for each in samples):
            self.breaches.append((contract, receiver))
            return
        self.wires.spend(len(samples))
        for sample in (self.era, *samples):
            super().meet(sample, receiver)
            super().meet(receiver, sample)

    def _receive(self, contract: Contract, cell: Node) -> None:
        agent = cell.agent
        if agent in NARROWERS and DUP.name in self.subtyping.repertoire(contract.type):  # it gives a function
            self.wires.join(self.inside(cell, 1), self._onward(contract, cell, 1, contract.type))
            if agent is SCOPE:
                self.wires.join(self.inside(cell, 2), self.watch(cell).sides[0])
            return
        wanted = self.subtyping.repertoire(contract.type).accepting(agent.name, cell.fields, agent.ports[1:])
        if wanted is None:
            self.breaches.append((contract, cell))
            return
        if (
            wanted.declared
            and cell.origin
            and len(self.program.document.agents[agent.name].data_types) < len(agent.fields)
        ):
            message = (
                f"this `{agent.name}` crosses a typed port, beyond which its untyped fields are not checked"
            )
            self.findings.add("E-TYPE-03", [cell.origin.path], message, "declare their types", certain=False)
        contract.is_met |= agent.name not in self.declarations.failures
        for port in range(1, len(agent.ports)):
            if not wanted.declared:
                onward = self._onward(contract, cell, port, wanted.ports[agent.ports[port]])
                self.wires.join(self.inside(cell, port), onward)
            elif not self.type_of(cell, port):
                self.wires.join(self.inside(cell, port), self.outside(self.generic(agent), port))

    def _samples_of(self, contract: Contract) -> list[Sample]:
        if contract not in self._samples:
            sent = constructors(contract.type, self.declarations.failures)
            self._samples[contract] = [self._sample(contract, index, each) for index, each in enumerate(sent)]
        return self._samples[contract]

    def _sample(self, contract: Contract, index: int, sent: Constructor) -> Sample:
        agent = self._agent_of(sent)
        fields = self.generic(agent).fields if sent.declared else sent.fields
        sample = Sample(agent, contract.origin, fields, contract=contract, ports=sent.ports)
        self.add((contract, index), sample)
        for port in range(1, len(agent.ports) if sent.declared else 0):
            if not self.type_of(sample, port):
                self.wires.join(sample.sides[port], self.inside(self.generic(agent), port))
        return sample

    def _agent_of(self, sent: Constructor) -> Agent:
        """A message that no agent is declared for can still be erased and copied."""
        ports = ("p", *sent.ports)
        agent = self.program.agents.get(sent.agent) or agents.built_in(sent.agent, len(ports))
        if agent and (sent.declared or agent in (DUP, EFFECT)):
            return agent
        if (
            agent
            and agent.ports[1:] == ports[1:]
            and (agent.name in agents.FIXED or set(agent.fields) == set(sent.fields) or agent.name == "Tuple")
        ):
            return agent
        if agent:
            path: Path = ("agents", agent.name)
            fix = f"declare it with the ports ({', '.join(ports)}) and the fields ({', '.join(sent.fields)})"
            self.findings.add(
                "E-TYPE-01", [path], f"`{agent.name}` is not the cell that its type describes", fix
            )
        return self._undeclared.setdefault(sent.agent, Agent(sent.agent, ports, tuple(sent.fields)))

    def _add_cell(
        self, key: Hashable, agent: Agent, origin: Template | None, fields: Mapping[str, Data]
    ) -> Node:
        node = self.add(key, Node(agent, origin, fields))
        ports, declared = (
            self.declarations.ports.get(agent.name, {}),
            self.declarations.fields.get(agent.name, {}),
        )
        # Of an agent that declares everything, the generic node says all there is to say.
        is_like_generic = origin and len(ports) + len(declared) == len(agent.ports) + len(agent.fields)
        if agent.ports[0] in ports and not is_like_generic:
            self.wires.join(node.sides[0], self.inside(node, 0))
        return node

    def _onward(self, contract: Contract, crossed: Node, port: int, behaviour: Type) -> Side:
        """The contract for a port of a cell that has crossed another contract."""
        step = step_name(Constructor(crossed.agent.name, crossed.fields), crossed.agent.ports[port])
        return self._contract(
            ("onward", contract.holder, contract.port, contract.inward, contract.origin, behaviour.unfolded),
            type=behaviour,
            holder=contract.holder,
            port=contract.port,
            inward=contract.inward,
            origin=contract.origin,
            trail=(*contract.trail[-20:], step),
        )

    def _contract(self, key: Hashable, **parts: Any) -> Side:
        assert parts["type"] is not UNTYPED
        return (self.known(key) or self.add(key, Contract(CONTRACT, **parts))).sides[0]


def _is_session(agent: Agent) -> bool:
    return agent.name.endswith(CONTINUES) or agent.name == DELEGATE
