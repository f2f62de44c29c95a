"""Kinds: how the cells of an agent are laid out in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

from ainet_semantics.ir.agents import EFFECT, NARROW, REQUEST, SCOPE, Agent, built_in, join_of
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program

from ..words import FIRST_KIND, NAME_FIELDS, TAG_MASK

AgentName: TypeAlias = tuple[str, int]
"""An agent as data: its name, and its number of ports."""


class Kind:
    __slots__ = ("agent", "data", "fields", "has_name", "named", "size", "slots", "tag")

    def __init__(self, agent: Agent, tag: int, *, named: bool, boxed: bool) -> None:
        self.agent = agent
        self.tag = tag
        self.named = named  # its name is in its node
        self.has_name = named or agent.waiter
        self.slots = len(agent.ports) - (not agent.waiter)
        self.data = len(agent.fields) + (agent in (EFFECT, NARROW))  # these end with the list of their scopes
        self.fields = self.data + NAME_FIELDS * named
        immediate = not boxed and self.slots == 0 and self.fields <= 1
        self.size = 0 if immediate else self.slots + self.fields  # of its node


class Kinds:
    def __init__(self, program: Program) -> None:
        self.by_tag: dict[int, Kind] = {}
        self._current: dict[Agent, Kind] = {}
        self._needs_name: Callable[[Agent], bool] = _agents_that_need_names(program).__contains__

    @property
    def exhausted(self) -> bool:
        return FIRST_KIND + 2 * len(self.by_tag) > TAG_MASK

    def of(self, agent: Agent) -> Kind:
        """The kind that new cells of this agent get."""
        return self._current.get(agent) or self._add(agent, boxed=False)

    def name_all_but(self, unnamed: Agent) -> None:
        """Only before the first kind is made."""
        self._needs_name = lambda agent: agent is not unnamed

    def widen(self, agent: Agent) -> Kind:
        """A value did not fit in an immediate. From now on this agent's cells get nodes."""
        return self._add(agent, boxed=True)

    def _add(self, agent: Agent, *, boxed: bool) -> Kind:
        tag = FIRST_KIND + 2 * len(self.by_tag)
        if self.exhausted:
            raise Cutoff(f"the run uses more than {len(self.by_tag):,} kinds of cell")
        # A waiter's name is kept in Python.
        kind = Kind(agent, tag, named=self._needs_name(agent) and not agent.waiter, boxed=boxed)
        self.by_tag[tag] = self._current[agent] = kind
        return kind


def name_of(agent: Agent) -> AgentName:
    return agent.name, len(agent.ports)


def agent_named(program: Program, name: AgentName) -> Agent:
    return built_in(*name) or program.agents[name[0]]


def _agents_that_need_names(program: Program) -> set[Agent]:
    """Those from whose cells a call or a decision can descend. The rest of a net pays nothing for names."""
    parents: defaultdict[Agent, set[Agent]] = defaultdict(set)
    for rule in program.rules.values():
        for case in rule.cases:
            for cell in case.body.cells:
                parents[cell.agent].add(rule.left)
    named = {REQUEST, SCOPE, *(agent for agent in parents if agent.name in ("Select", "Amb"))}
    to_follow = list(named)
    for agent in to_follow:
        makers = parents[agent] | ({join_of(len(agent.ports) - 1)} if agent.name == "Tuple" else set())
        to_follow += makers - named
        named |= makers
    return named
