"""Which cells and steps the user wrote, and which a compiler or the library did."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from ainet_semantics.ir.agents import CON, DUP, EFFECT, ERA, NARROW, PENDING, SCOPE, WATCH, Agent
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import Path

_PLUMBING = ("STEP/erase", "STEP/copy", "STEP/annihilate", "STEP/scope", "STEP/narrow", "STEP/unwatch")


class Role(IntEnum):
    """What becomes of a cell in a folded net."""

    OWN = 0
    FOLDED = 1  # into the box of its source line
    CONDUIT = 2  # wires pass through it
    HIDDEN = 3


_ROLES = {
    **dict.fromkeys([DUP, NARROW, SCOPE], Role.CONDUIT),
    **dict.fromkeys([ERA, EFFECT, WATCH], Role.HIDDEN),
    CON: Role.FOLDED,
}


def is_generated(agent: str) -> bool:
    return "/" in agent


def is_in_library(program: Program, path: Path) -> bool:
    return str(program.meta_at(path).get("source")).startswith("<library>")


def role_of(program: Program, agent: Agent) -> Role:
    """In a compiled program. A value of one of the library's types is still the user's."""
    is_declared = agent.name in program.document.agents
    is_librarys = is_declared and len(agent.ports) > 1 and is_in_library(program, ("agents", agent.name))
    is_folded = is_librarys or is_generated(agent.name) or (agent.waiter and agent is not PENDING)
    return _ROLES.get(agent, Role.FOLDED if is_folded else Role.OWN)


def is_machinery(rule: str, agents: Sequence[str]) -> bool:
    """Of a step in a compiled program."""
    return rule in _PLUMBING or (rule == "STEP/rule" and is_generated(agents[0]))
