"""The agents and rules made so far."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ainet_semantics.files.diagnostics import InputError, diagnose_at
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import BUILT_IN_NAMES
from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.source import Path, Place

from .bodies import Body, distinct

MAX_EXPANSION = 250_000


class Side(NamedTuple):
    agent: str
    aux: Sequence[str]
    variable: str


class CaseDraft(NamedTuple):
    body: Body
    place: Place
    when: Expression = True
    when_place: Place | None = None
    names: Mapping[str, str] = {}  # the source's name for each path of a variable


@dataclass(eq=False)
class RuleDraft:
    left: Side
    right: Side
    place: Place
    cases: list[CaseDraft] = field(default_factory=list)
    implicit: bool = False
    is_broken: bool = False

    @cached_property
    def boundary(self) -> list[str]:
        return distinct([*self.left.aux, *self.right.aux])

    def sketch(self) -> document.Net:
        """The pair by itself."""
        *free, wire = distinct([*self.boundary, "wire"])
        split = len(self.left.aux)
        left = document.Cell(self.left.agent, (wire, *free[:split]))
        return document.Net(tuple(free), cells=(left, document.Cell(self.right.agent, (wire, *free[split:]))))


class AgentDraft(NamedTuple):
    agent: document.Agent
    place: Place
    places: Mapping[Path, Place] = {}  # of its parts


class Forwarding(NamedTuple):
    """What becomes of an agent's auxiliary ports when a failure arrives. The rest are erased."""

    outputs: Sequence[int]  # they pass it on
    links: Sequence[tuple[int, int]] = ()


class Output:
    def __init__(self, source_size: int) -> None:
        self.agents: dict[str, AgentDraft] = {}
        self.rules: dict[frozenset[str], RuleDraft] = {}
        self.forwardings: dict[str, Forwarding] = {}
        # A generated rule is filled in later, so that nested functions do not nest Python's calls.
        self.unfinished: deque[tuple[RuleDraft, Callable[[], None]]] = deque()
        self._counts: Counter[str] = Counter()
        self._allowance = MAX_EXPANSION + 4 * source_size

    def declare(self, name: str, agent: document.Agent, place: Place) -> None:
        if name not in self.agents and name not in BUILT_IN_NAMES:
            self.agents[name] = AgentDraft(agent, place)

    def rule(self, left: Side, right: Side, place: Place, *, implicit: bool = False) -> RuleDraft:
        pair = frozenset([left.agent, right.agent])
        return self.rules.setdefault(pair, RuleDraft(left, right, place, implicit=implicit))

    def fresh_name(self, owner: str, kind: str) -> str:
        stem = f"{owner}/{kind}"
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem]}"

    def fresh_label(self) -> int:
        self._counts[""] += 1
        return self._counts[""]

    def spend(self, parts: int, place: Place) -> None:
        """Raises InputError, which ends the whole compilation."""
        self._allowance -= parts
        if self._allowance < 0:
            message = f"written out, the program grows by more than the limit of {MAX_EXPANSION:,} parts"
            fix = "each use of a `let` is a copy, and each unit of a numeral a cell: let rules do this work"
            raise InputError(diagnose_at([place], "E-LIMIT-05", message, fix))
