"""An exploration as the data of a page: what it found, and runs that show it."""

from __future__ import annotations

import os
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

from ainet_semantics.explaining.cells import usd_text
from ainet_semantics.explorer.results import Exploration, Spend
from ainet_semantics.explorer.traces import Trace
from ainet_semantics.files.diagnostics import listing
from ainet_semantics.ir.program import Program
from ainet_semantics.oracle.net import Faults, Net, Safeguards
from ainet_semantics.pictures.states import draw_states

from ..exploring import start_and_watchdog
from .recording import trace_data
from .tables import Tables
from .witnesses import MOST_STATES, Witnesses

MOST_OUTCOMES = 20
MOST_DRAWN_STATES = 40
_TERM_WIDTH = 300
_VERDICTS_OF_PROPERTIES = {True: "holds", False: "fails", None: "unknown"}


class _Runs:
    """They share one allowance of steps."""

    def __init__(self, tables: Tables, max_steps: int) -> None:
        self._tables, self._steps_left = tables, max_steps
        self._numbers: dict[int, int] = {}
        self.data: list[dict[str, Any]] = []

    def add(self, title: str, trace: Trace | None) -> int | None:
        if trace is None:
            return None
        if id(trace) not in self._numbers and self._steps_left > 0:
            self._numbers[id(trace)] = len(self.data)
            self.data.append(trace_data(self._tables, title, trace, self._steps_left))
            self._steps_left -= len(trace.steps) + len(self._tables.program.net.cells)
        return self._numbers.get(id(trace))


def exploration_data(
    program: Program, found: Exploration, options: Mapping[str, Any], max_steps: int
) -> dict[str, Any]:
    network = {name: options[name] for name in (*Faults._fields, *Safeguards._fields) if name in options}
    start, _ = start_and_watchdog(program, None, network)
    tables = Tables(program)
    runs = _Runs(tables, max_steps)
    runs.add("Counterexample", found.counterexample)
    witnesses = Witnesses(start) if found.outcomes and not found.counterexample else None
    amount = "usd" if found.spend and found.spend.greatest.get("usd") != 0 else "tokens"
    is_paid = found.spend and found.spend.greatest.get(amount)
    dearest = witnesses.dearest(amount) if witnesses and is_paid else None
    outcomes = found.outcomes[:MOST_OUTCOMES] if witnesses else ()
    ways = witnesses.ways_to(outcomes) if witnesses else []
    summary = {
        "facts": list(_facts(found)),
        "spend": list(_spend(found.spend)) if found.spend and witnesses else [],
        "dearest": runs.add("The dearest run", dearest),
        "properties": [
            {
                "name": each.name,
                "verdict": _VERDICTS_OF_PROPERTIES[each.holds],
                "vacuous": each.vacuous,
                "run": runs.add(f"Property: {each.name}", each.trace),
            }
            for each in found.properties
        ],
        "outcomes": [
            {
                "status": outcome.status,
                "terms": [f"{port} = {term}" for port, term in outcome.terms(width=_TERM_WIDTH).items()],
                "run": runs.add(f"A way to outcome {number}", way),
            }
            for number, (outcome, way) in enumerate(zip(outcomes, ways, strict=True), 1)
        ],
        "hasMoreOutcomes": found.outcomes_truncated or len(outcomes) < len(found.outcomes),
        "statesSearchedForRuns": MOST_STATES,
        "cycle": runs.add("A loop that a run may leave", found.cycle),
        "graph": _graph(start) if found.complete and not found.counterexample else None,
    }
    name = os.path.basename(program.source.name)
    return {"name": name, "verdict": found.verdict, "summary": summary, "runs": runs.data, **tables.as_data()}


def _facts(found: Exploration) -> Iterator[str]:
    if found.verdict == "ok":
        yield "no run comes to a fault"
    yield f"states: {found.states:,}"
    yield f"transitions: {found.transitions:,}"
    yield from (f"{name}: up to {most:,}" for name, most in found.faults._asdict().items() if most)
    if found.cutoff:
        yield f"stopped early: {found.cutoff}"


def _spend(spend: Spend) -> Iterator[tuple[str, str]]:
    titles = {
        "usd": "Money",
        "tokens": "Tokens",
        "latency": "Seconds in calls",
        "interactions": "Interactions",
    }
    for name, least in spend.least.items():
        spell = usd_text if name == "usd" else "{:,}".format
        if (most := spend.greatest[name]) != 0:
            limits = f"{spell(least)} to {'no bound' if most is None else spell(most)}"
            yield titles[name], limits if spend.is_tight else f"within {limits}"
    if spend.unpriced:
        yield "No cost stated", listing(spend.unpriced)


def _graph(start: Net) -> str | None:
    """As an image, in which nothing can run."""
    picture = draw_states(start, reduce=True, max_states=MOST_DRAWN_STATES + 1)
    if not 1 < picture.shapes <= MOST_DRAWN_STATES:
        return None
    return "data:image/svg+xml;base64," + b64encode(picture.encode("svg")).decode()
