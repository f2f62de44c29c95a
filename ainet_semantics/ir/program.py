"""A checked program, with agent names and wire names resolved."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

from msgspec import Struct

from . import document
from .agents import EFFECT, Agent
from .display import Displayed
from .expressions import Expression
from .formulas import Property
from .source import Path, Source

DEFAULT_NODE = "main"

End: TypeAlias = tuple[int, int]
"""One end of a wire in a Body: which owner, and which of its ports."""


class Template(Struct, frozen=True, eq=False, gc=False):
    """A cell as the program writes it. In the initial net, its expressions are already values."""

    agent: Agent
    data: Mapping[str, Expression]  # in the order of the agent's fields
    node: str | None
    wires: tuple[str, ...]
    path: Path


class Body(Struct, frozen=True):
    """Cells and their wiring, with links spliced out.

    The owners are numbered: first the boundary, then the cells. The boundary of a rule is its left
    and its right cell; that of the initial net is one owner whose ports are the free ports.
    """

    cells: tuple[Template, ...]
    wiring: tuple[tuple[End, End], ...]


class Case(Struct, frozen=True, eq=False):
    when: Expression
    body: Body
    path: Path


class Rule(Struct, frozen=True, eq=False):
    left: Agent
    right: Agent
    variables: tuple[str | None, str | None]  # the `as` of each side
    cases: tuple[Case, ...]
    path: Path
    implicit: bool

    @property
    def title(self) -> str:
        return f"{self.left.name} >< {self.right.name}"


class Program(Struct, Displayed, frozen=True, eq=False, dict=True):
    source: Source
    document: document.Document
    agents: Mapping[str, Agent]  # all but the families, which come in every size
    rules: Mapping[tuple[Agent, Agent], Rule]  # by (left, right)
    net: Body
    properties: tuple[Property, ...] = ()

    @cached_property
    def undone_ops(self) -> frozenset[str]:
        """Those that another op compensates for."""
        return frozenset(effect.undoes for effect in self.document.effects.values() if effect.undoes)

    @cached_property
    def unrepeatable_ops(self) -> frozenset[str]:
        """Those that do harm if they are performed twice."""
        effects = self.document.effects.items()
        return frozenset(op for op, effect in effects if effect.kind == "call" and not effect.idempotent)

    @cached_property
    def written_agents(self) -> frozenset[Agent]:
        """Those of the cells in its net and its rules."""
        bodies = [self.net, *(case.body for rule in self.rules.values() for case in rule.cases)]
        return frozenset(cell.agent for body in bodies for cell in body.cells)

    def implied_for(self, conditions: tuple[Expression, ...]) -> Program:
        """If its compiler has chosen its outcomes: with those too that the conditions tell apart."""
        source = self.source
        return source.implying(conditions) if source.implying and conditions != source.required else self

    def capabilities(self) -> list[Template]:
        """No rule creates an Effect, so these are all that the program can ever call."""
        return [cell for cell in self.net.cells if cell.agent is EFFECT]

    @cached_property
    def nodes(self) -> list[str]:
        initial = {DEFAULT_NODE if cell.node is None else cell.node for cell in self.net.cells}
        created = (cell for rule in self.rules.values() for case in rule.cases for cell in case.body.cells)
        return sorted(initial | {cell.node for cell in created if cell.node is not None})

    def meta_at(self, path: Path) -> dict[str, Any]:
        """The notes on that part of the document, if they are a record."""
        part: Any = self.document
        for step in path:
            part = getattr(part, str(step)) if isinstance(part, Struct) else part[step]
        return part.meta if isinstance(part.meta, dict) else {}

    def __repr__(self) -> str:
        return f"<Program {self.source.name}: {len(self.rules)} rules, {len(self.net.cells)} cells>"
