"""In a closed program, the rules that can never fire and the agents that can never be created."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial

from msgspec import UNSET

from ainet_semantics.ir.agents import BUILT_IN_NAMES, Agent
from ainet_semantics.ir.document import Document
from ainet_semantics.ir.program import Program, Rule
from ainet_types.flow.analysis import Flow, Node, analyse
from ainet_types.types.messages import APPLY, DELEGATE

_WORD = re.compile(r"\w+")


def reachable(program: Program) -> tuple[set[str], set[tuple[Agent, Agent]]]:
    """The names of the agents, and the pairs of the rules, that must stay."""
    texts = _type_texts(program.document)
    if texts or program.document.types is not UNSET:
        # The checker asks for a rule for all that a type allows, whether or not this net sends it.
        words = {APPLY, DELEGATE, *BUILT_IN_NAMES, *_WORD.findall(" ".join(texts))}
        named = [name for name in program.document.agents if words.issuperset(_WORD.findall(name))]
        return _created(program, program.rules.values(), named)
    flow = analyse(program, partial(_Meetings, program))
    return _created(program, flow.rules if flow else program.rules.values(), [])


class _Meetings(Flow):
    def __init__(self, program: Program, coarse: bool, allowance: int) -> None:
        super().__init__(program, coarse, allowance)
        self.rules: set[Rule] = set()

    def fire(self, rule: Rule, left: Node, right: Node) -> None:
        self.rules.add(rule)
        super().fire(rule, left, right)


def _created(
    program: Program, rules: Iterable[Rule], given: Collection[str]
) -> tuple[set[str], set[tuple[Agent, Agent]]]:
    rules_of = defaultdict(list)
    for rule in rules:
        rules_of[rule.left.name].append(rule)
        rules_of[rule.right.name].append(rule)
    names: set[str] = set()
    pairs: set[tuple[Agent, Agent]] = set()
    waiting = [*BUILT_IN_NAMES, *given, *(cell.agent.name for cell in program.net.cells)]
    for name in waiting:
        names.add(name)
        for rule in rules_of.pop(name, ()):
            if {rule.left.name, rule.right.name} <= names:
                pairs.add((rule.left, rule.right))
                waiting += [cell.agent.name for case in rule.cases for cell in case.body.cells]
    return names, pairs


def _type_texts(written: Document) -> list[str]:
    holders = [written.types or {}, written.net.port_types]
    holders += [types for agent in written.agents.values() for types in (agent.port_types, agent.data_types)]
    texts = [text for holder in holders for text in holder.values()]
    return texts + [text for each in written.effects.values() for text in (each.input, each.output) if text]
