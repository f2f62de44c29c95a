"""An exploration keeps its outcomes but not the ways to them, so a small search finds those again."""

from __future__ import annotations

from collections.abc import Sequence

from ainet_semantics.explorer.money import paths, spending
from ainet_semantics.explorer.search.graph import components
from ainet_semantics.explorer.search.survey import Survey
from ainet_semantics.explorer.search.watchdog import Bounds
from ainet_semantics.explorer.search.weights import Amounts, Weight
from ainet_semantics.explorer.traces import Trace, follow, plain_trace
from ainet_semantics.ir.results import Outcome
from ainet_semantics.ir.values import Number
from ainet_semantics.oracle.net import Net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.status import judge

MOST_STATES = 5_000
_BOUNDS = Bounds(max_states=MOST_STATES, max_seconds=20)


class Witnesses:
    def __init__(self, start: Net) -> None:
        self._start = start
        self._survey = Survey.basic(start, _BOUNDS)
        self._survey.advance()

    def ways_to(self, outcomes: Sequence[Outcome]) -> list[Trace | None]:
        """A run with the same status and the same values on its ports; None, if the search met none."""
        survey = self._survey
        wanted = [(outcome.status, outcome.terms()) for outcome in outcomes]
        ways: list[Trace | None] = [None] * len(outcomes)
        for end in {key: end for end, key in reversed(survey.ends.items())}.values():
            if all(ways):
                break
            trace = plain_trace(self._start, survey.steps_to(end))
            reached = self._status(trace), trace.end.terms()
            ways = [
                way or (trace if goal == reached else None) for way, goal in zip(ways, wanted, strict=True)
            ]
        return ways

    def dearest(self, amount: str) -> Trace | None:
        """None unless the search has seen every run, and `amount` has a bound."""
        survey, part = self._survey, Amounts._fields.index(amount)

        def most(weight: Weight) -> Number:
            return weight.span.most[part]

        if not (survey.model.weighs and survey.finished and survey.ends):
            return None
        if paths.heavy_loop(survey.search.cycles(), most):
            return None
        lengths = paths.heaviest(list(components(survey.search.vertices.values()))[::-1], most)
        end = max(survey.ends, key=lambda each: lengths[each][0])
        return spending.along(self._start, survey, paths.path_to(end, lengths))

    def _status(self, trace: Trace) -> str | None:
        net = self._start.copy()
        for _ in follow(net, (step.identity for step in trace.steps)):
            pass
        finding = judge(net, enabled(net))
        return finding.status if finding else None
