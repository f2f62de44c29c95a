"""The least and the greatest that a run spends, and the runs that spend too much."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import UNSET, Struct, structs

from ...explaining.cells import cost_text, usd_text
from ...explaining.steps import step_text
from ...ir.costs import total
from ...ir.values import EXACT, Number, number
from ...oracle.net import Net
from ..graph import Vertex, components
from ..survey import Survey
from ..traces import Trace, lasso, plain_trace
from . import paths
from .balances import Balances
from .paths import Edge, Measure

_MEASURES: dict[str, Measure] = {
    "usd": lambda weight: weight.billed.usd,
    "tokens": lambda weight: weight.billed.tokens,
    "latency": lambda weight: weight.billed.latency,
    "interactions": lambda weight: weight.interactions,
}


class Spend(Struct, frozen=True):
    """Over the runs that end. The greatest is None where there is no bound."""

    least: dict[str, Number]
    greatest: dict[str, Number | None]
    schedule: tuple[str, ...]  # the answers and decisions of a run that spends the most money
    unpriced: tuple[str, ...]  # ops that count as free, since they state no cost


def of_runs(survey: Survey) -> Spend | None:
    if not (survey.model.weighs and survey.finished and survey.ends):
        return None
    order = _order(survey)
    least: dict[str, Number] = {}
    greatest: dict[str, Number | None] = {}
    schedule: Sequence[Edge] = ()
    for name, measure in _MEASURES.items():
        lengths = paths.lightest(order[0][0], measure)
        least[name] = _with_start(survey, measure, min(lengths[end] for end in survey.ends))
        greatest[name] = None
        if not paths.heavy_loop(survey.search.cycles(), measure):
            most, path = _heaviest(survey, order, measure, list(survey.ends))
            greatest[name] = most
            if not schedule and most and name in ("usd", "tokens"):
                schedule = path
    return _spend(survey, least, greatest, schedule)


def within(survey: Survey, balances: Balances) -> Spend:
    """Only what the budget limits is known."""
    least, greatest, schedule = balances.extremes(survey.ends)
    return _spend(survey, least, dict(greatest), schedule)


def endless(start: Net, survey: Survey) -> Trace | None:
    """A loop that costs money, with no budget and no deadline to end it."""
    document = start.world.program.document
    budget = document.net.budget
    if (
        not survey.model.weighs
        or document.service
        or (budget and budget.enforced and budget.wall is not UNSET)
    ):
        return None
    loop = paths.heavy_loop(survey.search.cycles(), lambda weight: any(weight.billed[:2]))
    if loop is None:
        return None
    trace = along(start, survey, paths.route(_order(survey)[0][0], loop[0].start) or [], loop)
    turn = cost_text(total(each.weight.billed for each in loop))
    lines = (
        f"A run can go round this loop for ever, and each turn costs {turn}.",
        "Bound its turns, or its money. A window on restarts bounds nothing, as slow failures outlast it.",
    )
    return structs.replace(trace, explanation=lines)


def past_limit(start: Net, survey: Survey) -> Trace | None:
    """A run that passes a limit which nothing enforces."""
    budget = start.world.program.document.net.budget
    if not budget or not survey.model.weighs or not survey.search.vertices:
        return None
    for name in ("interactions",) if budget.enforced else ("usd", "tokens", "interactions"):
        limit, measure = getattr(budget, name), _MEASURES[name]
        if limit is UNSET:
            continue
        order = _order(survey)
        if loop := paths.heavy_loop(survey.search.cycles(), measure):
            trace = along(start, survey, paths.route(order[0][0], loop[0].start) or [], loop)
            return structs.replace(trace, explanation=(f"This loop passes any limit on {name}.",))
        most, path = _heaviest(survey, order, measure, list(survey.search.vertices.values()))
        if most > limit:
            spent, allowed = (
                usd_text(each) if name == "usd" else f"{each:,} {name}" for each in (most, limit)
            )
            advice = ["An enforced budget would deny a call, since it reserves each price beforehand."]
            lines = (
                f"This run spends {spent}, and the limit is {allowed}.",
                *advice * (name != "interactions"),
            )
            return structs.replace(along(start, survey, path), explanation=lines)
    return None


def along(start: Net, survey: Survey, stem: Sequence[Edge], loop: Sequence[Edge] = ()) -> Trace:
    """The path, replayed on the oracle."""
    path = [*stem, *loop]
    root = next(iter(survey.search.vertices.values()))
    parts = survey.steps_along([root, *(edge.end for edge in path)], [edge.weight for edge in path])
    before, during = (
        [step for part in half for step in part] for half in (parts[: len(stem) + 1], parts[len(stem) + 1 :])
    )
    return lasso(start, before, during, shorten=False) if loop else plain_trace(start, before)


def _order(survey: Survey) -> list[list[Vertex]]:
    return list(components(survey.search.vertices.values()))[::-1]


def _heaviest(
    survey: Survey, order: Sequence[Sequence[Vertex]], measure: Measure, ends: Sequence[Vertex]
) -> tuple[Number, list[Edge]]:
    lengths = paths.heaviest(order, measure)
    end = max(ends, key=lambda each: lengths[each][0] if each in lengths else 0)
    return _with_start(survey, measure, lengths[end][0]), paths.path_to(end, lengths)


def _with_start(survey: Survey, measure: Measure, length: Number) -> Number:
    assert survey.model.weight_at_start
    return number(EXACT.add(length, measure(survey.model.weight_at_start)))


def _spend(
    survey: Survey, least: dict[str, Number], greatest: dict[str, Number | None], path: Sequence[Edge]
) -> Spend:
    program = survey.model.start.world.program
    firsts = (edge.weight.first for edge in path)
    decisive = (
        each
        for each in firsts
        if each and (each.label != "STEP" or each.rule in _DECISIONS) and each.rule != "EFF-REQ"
    )
    granted = dict.fromkeys(str(cell.data["op"]) for cell in program.capabilities())
    effects = program.document.effects
    unpriced = tuple(op for op in granted if not effects[op].cost and effects[op].kind == "call")
    return Spend(
        least, greatest, tuple(step_text(program, each) for each in decisive if not each.packet), unpriced
    )


_DECISIONS = ("STEP/select", "STEP/amb", "STEP/cancel")
