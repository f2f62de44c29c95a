"""Judging one run of the oracle by a formula, and showing it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec import structs

from ...ir.formulas import Formula, Property
from ...oracle.net import Net
from ...oracle.relation import enabled
from ...oracle.transition import Identity
from ..causality import History
from ..search.graph import Vertex
from ..search.weights import Weight
from ..traces import NotEnabled, Trace, causes, plain_trace, step_named
from .observing import PropertyObserver
from .product import Product


class Referee:
    def __init__(self, start: Net, stated: Property, goal: Formula) -> None:
        self._start, self._stated, self._goal = start, stated, goal
        self._observer = PropertyObserver(stated, [goal])

    def needed(self, identities: Sequence[Identity], loop_start: int | None = None) -> int | None:
        """How many of these steps it takes to satisfy the goal, if they do. Raises NotEnabled."""
        net = self._start.copy()
        first = self._observer.note(net, None)
        vertices = [Vertex(index, None) for index in range(len(identities) + (loop_start is None))]
        hops = pairwise(vertices if loop_start is None else [*vertices, vertices[loop_start]])
        for identity, (vertex, later) in zip(identities, hops, strict=True):
            transition = step_named(net, identity)
            transition.fire(net)
            vertex.successors, vertex.weights = (
                [later],
                [Weight(notes=(self._observer.note(net, transition),))],
            )
        ends = {vertices[-1]: self._observer.at_end(net)} if loop_start is None and not enabled(net) else {}
        found = Product(self._stated.atoms, self._goal, ends, lambda _: None).witness(vertices[0], [first])
        return None if found is None else len(identities) if found.loop else len(found.stem)

    def trace(self, identities: Sequence[Identity]) -> Trace | None:
        """Only what led to the steps that the atoms see, if that satisfies the goal too."""
        length = self.needed(identities)
        if length is None:
            return None
        history, seen = History(self._start.copy()), []
        before = self._observer.note(history.net, None)
        for index, identity in enumerate(identities[:length]):
            history.fire(transition := step_named(history.net, identity))
            note = self._observer.note(history.net, transition)
            if note.is_news(before.present):
                seen.append(index)
            before = note
        trace = plain_trace(self._start, identities[:length])
        for goals in (seen[-1:], seen):
            shorter = [identities[index] for index in history.past_of_steps(goals)]
            with suppress(NotEnabled):
                if (count := self.needed(shorter)) is not None:
                    trace = plain_trace(self._start, shorter[:count])
                    break
        return structs.replace(trace, explanation=tuple(causes(trace.steps)))
