"""On whose behalf a call is made, for the ledger. A flow marks its terms, and a request takes the name."""

from __future__ import annotations

from typing import NamedTuple

from ..syntax import tree
from ..syntax.tree import Call, Name, Term


class Performer(NamedTuple):
    """The innermost of each kind. An agent answers for the stages inside it."""

    agent: str = ""
    stage: str = ""


class OfAgent(Name, frozen=True):
    """What is called, when a flow calls it through one of its agents."""

    agent: str


class InStage(Call, frozen=True):
    stage: str = ""


def in_stage(term: Term, stage: str) -> Term:
    """Its outermost calls are marked, unless an inner stage has them."""
    if type(term) is Call:
        return InStage(term.place, term.depth, term.callee, term.arguments, term.braces, stage)
    return term if isinstance(term, InStage) else tree.rebuilt(term, lambda part: in_stage(part, stage))
