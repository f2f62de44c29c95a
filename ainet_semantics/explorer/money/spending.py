"""The least and the greatest that a run spends, and the runs that spend too much."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import UNSET, structs

from ...explaining.cells import cost_text, usd_text
from ...explaining.steps import step_text
from ...ir.costs import Policy, root_policy, total
from ...ir.values import Number, number
from ...oracle.net import Net
from ...oracle.transition import Identity
from ..results import Spend
from ..search.graph import Vertex, components_in_order
from ..search.survey import Survey
from ..search.weights import NOTHING, Amounts, Span, add
from ..traces import Trace, follow, plain_trace, round_trip
from . import paths
from .balances import Balances
from .paths import Edge, Measure

_DECISIONS = ("STEP/select", "STEP/amb", "STEP/cancel")


def of_runs(start: Net, survey: Survey) -> Spend | None:
    if not (survey.model.weighs and survey.finished and survey.ends):
        return None
    order = _order(survey)
    least: dict[str, Number] = {}
    greatest: dict[str, Number | None] = {}
    schedule: Sequence[Edge] | None = None
    for part, name in enumerate(Amounts._fields):
        lengths = paths.lightest(order[0][0], least_of(name))
        least[name] = number(
            min(add(lengths[end], _off_edges(survey, end).least[part]) for end in survey.ends)
        )
        greatest[name] = None
        if not paths.heavy_loop(survey.search.cycles(), _most(name)):
            greatest[name], path = _heaviest(survey, order, name, list(survey.ends))
            if schedule is None and greatest[name] and name in ("usd", "tokens"):
                schedule = path
    if not survey.model.is_superset:
        return _spend(start, survey, least, greatest, schedule)
    limits = root_policy(start.world.program.document.net.budget) or Policy()
    for name, limit in zip(("usd", "tokens"), limits, strict=False):
        greatest[name] = min(each for each in (greatest[name], limit) if each is not None)
    return structs.replace(_spend(start, survey, least, greatest, None), is_tight=False)


def within(start: Net, survey: Survey, balances: Balances) -> Spend:
    """Only what the budget limits is known."""
    least, greatest, schedule = balances.extremes(survey.ends)
    return _spend(start, survey, least, dict(greatest), schedule)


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
    trace = along(start, survey, paths.route(survey.search.root, loop[0].start) or [], loop)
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
        if (limit := getattr(budget, name)) is UNSET:
            continue
        if loop := paths.heavy_loop(survey.search.cycles(), _most(name)):
            trace = along(start, survey, paths.route(survey.search.root, loop[0].start) or [], loop)
            return structs.replace(trace, explanation=(f"This loop passes any limit on {name}.",))
        most, path = _heaviest(survey, _order(survey), name, list(survey.search.vertices.values()))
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
    if not loop:
        return plain_trace(start, _steps(survey, stem))
    places = [survey.search.root, *(edge.end for edge in stem)], [edge.end for edge in loop]
    return round_trip(
        start, survey, *places, ([edge.weight for edge in stem], [edge.weight for edge in loop])
    )


def _steps(survey: Survey, path: Sequence[Edge]) -> list[Identity]:
    parts = survey.steps_along(
        [survey.search.root, *(edge.end for edge in path)], [edge.weight for edge in path]
    )
    return [step for part in parts for step in part]


def least_of(name: str) -> Measure:
    part = Amounts._fields.index(name)
    return lambda weight: weight.span.least[part]


def _most(name: str) -> Measure:
    part = Amounts._fields.index(name)
    return lambda weight: weight.span.most[part]


def _order(survey: Survey) -> list[list[Vertex]]:
    return components_in_order(survey.search.vertices.values())


def _heaviest(
    survey: Survey, order: Sequence[Sequence[Vertex]], name: str, ends: Sequence[Vertex]
) -> tuple[Number, list[Edge]]:
    lengths = paths.heaviest(order, _most(name))
    totals = {
        each: add(lengths[each][0], getattr(_off_edges(survey, each).most, name))
        for each in ends
        if each in lengths
    }
    end = max(totals, key=totals.__getitem__)
    return number(totals[end]), paths.path_to(end, lengths)


def _off_edges(survey: Survey, end: Vertex) -> Span:
    """What is spent before the first state, and on answers that are still undecided in this one."""
    assert survey.model.weight_at_start
    return survey.model.weight_at_start.span.plus(survey.owed.get(end, NOTHING))


def _spend(
    start: Net,
    survey: Survey,
    least: dict[str, Number],
    greatest: dict[str, Number | None],
    path: Sequence[Edge] | None,
) -> Spend:
    program = start.world.program
    steps = () if path is None else follow(start.copy(), _steps(survey, path))
    calls = (
        each
        for each in steps
        if each.rule in _DECISIONS or (each.label.startswith("EFF") and each.rule != "EFF-REQ")
    )
    granted = dict.fromkeys(str(cell.data["op"]) for cell in program.capabilities())
    effects = program.document.effects
    unpriced = tuple(op for op in granted if not effects[op].cost and effects[op].kind == "call")
    return Spend(least, greatest, tuple(step_text(program, each) for each in calls), unpriced)
