"""Results as text for people, and as the JSON of docs/commands.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from ainet_semantics.explaining.cells import cost_text, usd_text
from ainet_semantics.explaining.steps import Step
from ainet_semantics.explorer.confluence import Confluence
from ainet_semantics.explorer.results import Exploration, PropertyResult, Spend
from ainet_semantics.explorer.traces import Trace
from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.files.writer import result_net
from ainet_semantics.ir.agents import ERROR
from ainet_semantics.ir.results import Ending, Outcome, Run
from ainet_semantics.ir.values import Number
from ainet_types.report import Report

MOST_OUTCOMES = 20
_MOST_STEPS = 60
_MOST_DECISIONS = 16
_MOST_RULES = 20
_PLUMBING = ("STEP/erase", "STEP/copy", "STEP/scope", "STEP/narrow", "STEP/unwatch")
_TERM_WIDTH = 300

_MEANINGS = {
    "ok": "no schedule and no answer leads to a fault",
    "stuck": "cells meet and cannot fire",
    "deadlock": "cells wait for ever",
    "starved": "an output never gets its value",
    "livelock": "a run can reach a state from which it never ends",
    "violation": "a property fails",
    "incomplete": "no fault so far, but the search did not finish",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def exploration_json(result: Exploration) -> dict[str, Any]:
    report: dict[str, Any] = {
        "verdict": result.verdict,
        "states": result.states,
        "transitions": result.transitions,
        "complete": result.complete,
        "cutoff": result.cutoff,
        "outcome_count": result.outcome_count,
        "outcomes_truncated": result.outcomes_truncated,
        "more_outcomes_may_exist": result.more_outcomes_may_exist,
        "outcomes": _outcomes_json(result.outcomes),
        "products": _outcomes_json(result.products),
        "unfired_rules": result.unfired_rules,
        "properties": list(map(_property_json, result.properties)),
        "faults": result.faults._asdict(),
        "search": result.search,
    }
    if trace := result.counterexample:
        report |= {
            "counterexample": trace.steps,
            "loop_start": trace.loop_start,
            "explanation": trace.explanation,
        }
    if result.spend:
        report["spend"] = result.spend
    if result.cycle:
        report["cycle"] = trace_json(result.cycle)
    return report


def _outcomes_json(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    return [{"status": each.status, "net": result_net(each.net)} for each in outcomes]


def _property_json(result: PropertyResult) -> dict[str, Any]:
    trace = {"trace": trace_json(result.trace)} if result.trace else {}
    return {
        "name": result.name,
        "text": result.text,
        "holds": result.holds,
        "vacuous": result.vacuous,
        **trace,
    }


def _property_text(result: PropertyResult) -> Iterator[str]:
    status = "unknown" if result.holds is None else "holds" if result.holds else "fails"
    name = " ".join(result.name.split())
    yield f"  {status:<8} {name}" + " (in no run)" * (result.holds is False and not result.trace)
    yield from (
        f"           but only because {quote(' '.join(each.split()))} never occurs" for each in result.vacuous
    )


def _outcomes_text(result: Exploration) -> Iterator[str]:
    heading = "At least " * result.more_outcomes_may_exist + _amount_of(result.outcome_count, "outcome")
    yield heading + (":" if result.complete else " so far:")
    is_short = result.outcome_count > MOST_OUTCOMES and 0 < len(result.products) < MOST_OUTCOMES
    shown = result.products if is_short else result.outcomes[:MOST_OUTCOMES]
    for outcome in shown:
        yield from _ending(outcome, f"  {outcome.status:<9}", _TERM_WIDTH)
    yield from and_more(0 if is_short else result.outcome_count - len(shown))


def _amount_of(number: int, noun: str) -> str:
    return count(number, noun) if number < 10**15 else f"About {Decimal(number):.1e} {noun}s"


def _meaning(result: Exploration) -> str:
    if result.verdict == "violation" and all(each.holds is not False for each in result.properties):
        return "a built-in check fails"
    if result.verdict == "ok" and _always_fails(result):
        return f"{_MEANINGS['ok']}, but every run ends in a failure"
    return _MEANINGS[result.verdict]


def _always_fails(result: Exploration) -> bool:
    if not result.outcomes or result.outcomes_truncated or result.more_outcomes_may_exist:
        return False
    held = ([outcome.cell(port) for port in outcome.net.free] for outcome in result.outcomes)
    return all(cells and all(cell and cell.agent == ERROR.name for cell in cells) for cells in held)


def exploration_text(result: Exploration) -> Iterator[str]:
    bounds = [f"{name} <= {most:,}" for name, most in result.faults._asdict().items() if most]
    yield f"{result.verdict}: {_meaning(result)}" + f" (in a run, {', '.join(bounds)})" * bool(bounds)
    yield f"{count(result.states, 'state')}, {count(result.transitions, 'transition')}"
    if result.cutoff:
        yield f"Stopped early: {result.cutoff}."
    elif not result.complete:
        yield "Stopped at the first fault; --keep-going looks for more."
    for each in result.properties:
        yield from _property_text(each)
    if trace := result.counterexample:
        yield from ["", *trace.explanation, ""]
        yield "Counterexample, replayed on the oracle:" if trace.steps else "The net is so from the start."
        yield from steps_text(trace)
    for each in result.properties:
        if each.holds is False and each.trace and each.trace != result.counterexample:
            yield from ["", *each.trace.explanation, *steps_text(each.trace)]
    if result.outcome_count:
        yield from ["", *_outcomes_text(result)]
    if result.spend and not result.counterexample:
        yield from ["", *_spend_text(result.spend)]
    if result.cycle:
        yield from ["", "A run may go round this loop for ever (--require terminates makes that a fault):"]
        yield from steps_text(result.cycle)
    if unfired := list(dict.fromkeys(result.unfired_rules)):  # a `let` is written out at each use
        yield from ["", "Never fired:", *(f"  {rule}" for rule in unfired[:_MOST_RULES])]
        yield from and_more(len(unfired) - _MOST_RULES)


def _spend_text(spend: Spend) -> Iterator[str]:
    def amount(name: str, number: Number | None) -> str:
        return "no bound" if number is None else usd_text(number) if name == "usd" else f"{number:,}"

    nouns = {"usd": "", "tokens": " tokens", "latency": " s in calls", "interactions": " interactions"}
    ranges = [
        f"{amount(name, least)} to {amount(name, spend.greatest[name])}{nouns[name]}"
        for name, least in spend.least.items()
        if spend.greatest[name] != 0
    ]
    yield f"A run spends {'' if spend.is_tight else 'within '}{'; '.join(ranges) or 'nothing'}."
    if spend.unpriced:
        yield f"No cost is stated for {listing(spend.unpriced)}, so that is left out."
    if spend.schedule:
        yield "The most is spent when:"
        yield from abridged([f"  {line}" for line in spend.schedule], _MOST_DECISIONS, "decision")


def abridged(lines: Sequence[str], most: int, noun: str) -> Sequence[str]:
    if len(lines) <= most + 1:
        return lines
    gap = f"       ... {count(len(lines) - most, noun)}; --json has them all"
    return [*lines[: most // 2], gap, *lines[-most // 2 :]]


def confluence_json(result: Confluence) -> dict[str, Any]:
    return {
        "verdict": result.verdict,
        "reason": result.reason,
        "schedules": list(map(trace_json, result.schedules)),
    }


def confluence_text(result: Confluence) -> Iterator[str]:
    yield f"{result.verdict}: {result.reason}"
    for name, trace in zip("AB", result.schedules, strict=False):
        yield from ["", f"Schedule {name}:", *steps_text(trace)]
        yield from (f"  {line}" for line in trace.explanation)
        yield from _ending(trace.end, "  ", _TERM_WIDTH)


def check_json(report: Report) -> dict[str, Any]:
    trace = report.counterexample
    return {
        "diagnostics": report.diagnostics,
        "deadlock": report.deadlock,
        "proof": report.proof,
        "effects": report.effects,
        "effects_by_package": report.effects_by_package,
    } | ({"counterexample": trace.steps, "explanation": trace.explanation} if trace else {})


def run_json(result: Run) -> dict[str, Any]:
    return {
        "status": result.status,
        "interactions": result.interactions,
        "cost": result.cost._asdict(),
        "explanation": result.explanation,
        "net": result_net(result.net),
    }


def run_text(result: Run) -> Iterator[str]:
    yield f"{result.status} after {count(result.interactions, 'interaction')}" + (
        f", for {cost_text(result.cost)}" * any(result.cost[:2])
    )
    yield from result.explanation
    if result.net.free:
        yield from _ending(result, "", _TERM_WIDTH if result.status == "incomplete" else None)


def trace_json(trace: Trace) -> dict[str, Any]:
    return {"steps": trace.steps, "loop_start": trace.loop_start, "net": result_net(trace.end.net)}


def _ending(ending: Ending, start: str, width: int | None) -> Iterator[str]:
    terms = [f"{port} = {term}" for port, term in ending.terms(width=width).items()]
    for index, term in enumerate(terms or [f"no free port; {count(len(ending.net.cells), 'cell')} left"]):
        yield (" " * len(start) if index else start) + term


def steps_text(trace: Trace) -> Iterator[str]:
    steps = list(trace.steps)
    while steps and steps[-1].incidental:
        steps.pop()
    is_compiled = any(_is_generated(step) for step in steps)
    lines = []
    for index, step in enumerate(steps):
        if index == trace.loop_start:
            lines.append("  then, over and over:" if index else "  over and over:")
        if not is_compiled or not (step.rule in _PLUMBING or _is_generated(step)):
            lines.append(f"  {index + 1:>3}. {step.label:<10} {step.text}")
    yield from abridged(lines, _MOST_STEPS, "step")
    if len(steps) < len(trace.steps):
        yield f"       ... and {count(len(trace.steps) - len(steps), 'step')} to finish the run"


def _is_generated(step: Step) -> bool:
    """A compiler has written its rule, and not the user."""
    return step.rule == "STEP/rule" and "/" in step.agents[0]


def and_more(number: int) -> Iterator[str]:
    if number > 0:
        yield f"  ... and {number:,} more" if number < 10**15 else "  ... and more"
