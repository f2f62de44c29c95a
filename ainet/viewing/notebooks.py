"""The picture that a notebook shows for a value."""

from __future__ import annotations

from ainet_semantics.explaining.cells import cost_text
from ainet_semantics.explorer.results import Exploration
from ainet_semantics.explorer.traces import Trace
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import FAULTS, Ending, Outcome, Run
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.simulation import world_of_outcomes
from ainet_semantics.pictures.canvas import Picture
from ainet_semantics.pictures.nets import draw_net
from ainet_semantics.pictures.results import draw_ending, draw_findings, draw_steps
from ainet_types.report import Report

from .authorship import is_generated, is_machinery

MOST_SHAPES = 80
_MOST_PORTS = 400
_MOST_FINDINGS = 12


def svg(value: object) -> str | None:
    try:
        picture = _picture(value)
    except Cutoff:
        return None
    if picture is None or picture.shapes > MOST_SHAPES:
        return None
    drawn = picture.encode("svg").decode()
    return drawn[drawn.index("<svg") :]


def _picture(value: object) -> Picture | None:
    if isinstance(value, Program | Ending):
        net = value.document.net if isinstance(value, Program) else value.net
        size = len(net.cells) + len(net.free)
        if not 0 < size <= MOST_SHAPES or sum(len(cell.ports) for cell in net.cells) > _MOST_PORTS:
            return None
    match value:
        case Program():
            return draw_net(initial_net(world_of_outcomes(value)), value.source.name)
        case Run():
            bill = f", for {cost_text(value.cost)}" * any(value.cost[:2])
            headline = f"{value.status} after {value.interactions:,} interactions{bill}"
            return draw_ending(value.net, headline, *value.explanation[:3])
        case Outcome():
            return draw_ending(value.net, value.status)
        case Ending():
            return draw_ending(value.net)
        case Trace():
            return _trace(value)
        case Exploration():
            return _exploration(value)
        case Report():
            return _report(value)
    return None


def _trace(trace: Trace, *caption: str) -> Picture | None:
    is_compiled = any(is_generated(agent) for step in trace.steps for agent in step.agents)
    shown = [
        index
        for index, step in enumerate(trace.steps)
        if not (step.incidental or (is_compiled and is_machinery(step.rule, step.agents)))
    ]
    return draw_steps(trace, shown, *caption) if len(shown) < MOST_SHAPES else None


def _exploration(found: Exploration) -> Picture | None:
    caption = [f"{found.verdict}: {found.states:,} states", *filter(None, [found.cutoff])]
    if found.counterexample:
        return _trace(found.counterexample, *caption)
    verdicts = {True: "holds", False: "fails", None: "unknown"}
    findings = [(not each.holds, [f"{verdicts[each.holds]}: {each.name}"]) for each in found.properties]
    for outcome in found.outcomes[:_MOST_FINDINGS]:
        terms = [f"{port} = {term}" for port, term in outcome.terms(width=80).items()]
        findings.append((outcome.status in FAULTS, [outcome.status, *terms[:4]]))
    if found.outcomes_truncated or len(found.outcomes) > _MOST_FINDINGS:
        caption.append("There are more outcomes than these.")
    return draw_findings(findings, *caption)


def _report(report: Report) -> Picture | None:
    headline = "no deadlock: proved" if report.deadlock == "proved" else f"deadlock: {report.deadlock}"
    lines = [f"{each.severity} {each.code}: {each.message}" for each in report.diagnostics]
    if len(lines) > _MOST_FINDINGS:
        return None
    if report.counterexample:
        return _trace(report.counterexample, headline, *lines)
    return draw_findings([(True, [line]) for line in lines] or [(False, ["no error or warning"])], headline)
