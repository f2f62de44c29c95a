"""One run, as the data that the page's scripts play."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from ainet_impl.runtime.records import History
from ainet_semantics.explaining.cells import cost_text
from ainet_semantics.explaining.steps import step_text
from ainet_semantics.explorer.provenance.causes import cause_of, kind_of
from ainet_semantics.explorer.provenance.past import Recorder
from ainet_semantics.explorer.traces import Trace, follow, start_of
from ainet_semantics.ir.costs import Cost, total
from ainet_semantics.ir.terms import read_back
from ainet_semantics.oracle.net import INTERFACE, Net
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.snapshot import snapshot
from ainet_semantics.oracle.status import judge
from ainet_semantics.oracle.transition import Transition

from .authorship import is_in_library, is_machinery
from .calls import VALUE_WIDTH, CallWatcher, Span
from .deltas import Differ
from .spending import MOST_BUDGETS, SpendWatcher
from .tables import Tables

MOST_OUTPUTS = 20


class Recording:
    """`transitions` offers each step on `net`, and fires it when the next is asked for."""

    def __init__(self, tables: Tables, net: Net, transitions: Iterable[Transition], max_steps: int) -> None:
        self._tables, self._net, self._program = tables, net, tables.program
        self._differ, self._spend = Differ(net, tables), SpendWatcher(net)
        self._calls, self._causes = CallWatcher(self._program), Recorder(net.copy())
        self._steps: list[tuple[Any, ...]] = []
        self._deltas = []
        self.is_cut_short = False
        for index, transition in enumerate(islice(transitions, max_steps + 1)):
            if index == max_steps:
                self.is_cut_short = True
                break
            self._deltas.append(self._differ.after())
            self._differ.before(transition)
            self._steps.append(self._step(transition))
            self._spend.note(index, transition)
            self._calls.note(transition)
            self._causes.note(transition)
        self._deltas.append(self._differ.after())

    def as_data(
        self, title: str, explanation: Iterable[str], history: History | None = None
    ) -> dict[str, Any]:
        timeline = self._calls.timeline(history)
        finding = None if self.is_cut_short else judge(self._net, enabled(self._net))
        ports = self._program.document.net.outputs or self._program.document.net.free
        values = read_back(snapshot(self._net), VALUE_WIDTH)
        cost = total(span.cost for span in timeline.spans)
        return {
            "title": title,
            "explanation": list(explanation),
            "notes": list(self._notes(ports, timeline.spans)),
            "cost": cost_text(cost) * any(cost[:2]),
            "steps": self._steps,
            "deltas": self._deltas,
            "faulty": [self._differ.number(cell) for cell in finding.cells] if finding else [],
            "calls": list(map(self._call, timeline.spans)),
            "length": timeline.length,
            "isReal": timeline.is_real,
            "meters": self._spend.meters(),
            "outputs": [self._output(port, values[port]) for port in ports[:MOST_OUTPUTS]],
        }

    def _notes(self, ports: Collection[str], spans: Iterable[Span]) -> Iterable[str]:
        if any(owed := total(span.cost for span in spans if span.end == "open")[:2]):
            yield f"The total has {cost_text(Cost(*owed))} for calls that have not ended. The charts do not."
        if self.is_cut_short:
            yield (
                f"Only the first {len(self._steps):,} steps are here, and the outputs and spend up to them. "
                "Raise --max-steps for more."
            )
        if len(ports) > MOST_OUTPUTS:
            yield f"Only the first {MOST_OUTPUTS} of {len(ports):,} outputs are here. `ain why` takes any."
        if more := self._spend.budgets_left_out:
            yield f"Only the first {MOST_BUDGETS} of {MOST_BUDGETS + more:,} inner budgets are shown."

    def _step(self, transition: Transition) -> tuple[Any, ...]:
        """Its rule, text and place, whether it is folded, and its cells."""
        tables, program = self._tables, self._program
        written = transition.case or transition.cells[0].origin
        is_folded = tables.is_compiled and is_machinery(
            transition.rule, [cell.agent.name for cell in transition.cells]
        )
        is_folded |= bool(transition.case and is_in_library(program, transition.case.path))
        rule: str = transition.rule
        if is_folded and kind_of(program, transition) == "guard":
            rule, text, is_folded = "STEP/branch", cause_of(program, transition, ()).text, False
        else:
            text = step_text(program, transition)
        cells = [self._differ.number(cell) for cell in transition.cells if cell.name != INTERFACE]
        place = tables.place(written.path if written else None)
        return tables.texts[rule], tables.texts[text], place, int(is_folded), cells

    def _call(self, span: Span) -> tuple[Any, ...]:
        bill = cost_text(span.cost) * any(span.cost[:2])
        texts = span.op, span.node, span.agent, span.end, span.input, span.value, bill
        times = [None if moment is None else round(moment, 6) for moment in (span.start, span.stop)]
        return (
            *(self._tables.texts[text] for text in texts),
            span.first_step,
            span.last_step,
            *times,
            span.lane,
        )

    def _output(self, port: str, value: str) -> dict[str, Any]:
        past, texts = self._causes.past(port), self._tables.texts
        causes = [
            (texts[cause.kind], texts[cause.text], step)
            for cause, step in zip(past.causes, past.step_of_cause, strict=True)
            if step is not None
        ]
        return {"name": port, "value": value, "causes": sorted(causes, key=lambda cause: cause[2])}


def trace_data(tables: Tables, title: str, trace: Trace, max_steps: int) -> dict[str, Any]:
    net = start_of(trace, tables.program)
    recording = Recording(tables, net, follow(net, (step.identity for step in trace.steps)), max_steps)
    data = recording.as_data(title, trace.explanation)
    if trace.loop_start is not None:
        data["notes"].append(f"The steps from {trace.loop_start + 1:,} on repeat for ever.")
    return data
