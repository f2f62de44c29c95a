"""What the lowering of a flow says of a term, and Core has no words for."""

from __future__ import annotations

from ..syntax.tree import Match, Name


class Promised(Name, frozen=True):
    """A parameter whose data must fit its type, but may come in any kind of cell."""


class Plumbing(Match, frozen=True):
    """Nobody wrote its arms, so one that is never taken is not worth a report."""
