"""Traces and state graphs for other tools."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..explaining.steps import step_text
from ..files.diagnostics import printable
from ..ir.isomorphism import Port
from ..ir.terms import read_back
from ..ir.values import to_json
from ..oracle.names import spell
from ..oracle.net import INTERFACE, Net
from ..oracle.snapshot import snapshot
from .reductions import Reductions
from .search.model import Move, MoveName, NetModel, State
from .search.search import Search
from .search.watchdog import Watchdog
from .traces import Trace, follow


class _LabelledState(State):
    step: tuple[str, str, int] = ("", "", 0)


class _Labelled(NetModel):
    state_class = _LabelledState

    def after(self, before: State, move: Move) -> State:
        state, first = super().after(before, move), move[1][0]
        assert isinstance(state, _LabelledState)
        state.step = first.label, step_text(before.net.world.program, first), len(state.records) - 1
        return state

    def arrival(self, state: State) -> tuple[MoveName | None, Any]:
        assert isinstance(state, _LabelledState)
        return state.move, state.step


class _Watched(NamedTuple):
    search: Search[State]

    @property
    def counts(self) -> tuple[int, int, int]:
        assert isinstance(self.search.model, NetModel)
        return len(self.search.vertices), self.search.model.meter.fired, 0

    @property
    def memory(self) -> int:
        return self.search.memory


def labelled_search(start: Net, reductions: Reductions, watchdog: Watchdog) -> Search[State]:
    """The weight of an edge is the label and the text of its first step, and how many steps follow that."""
    return Search(_Labelled(start, watchdog, reductions), watchdog.check_states)


def aldebaran(start: Net, reductions: Reductions, watchdog: Watchdog) -> Iterator[str]:
    """The lines of an `.aut` file. Raises Cutoff."""
    search = labelled_search(start, reductions, watchdog)
    watchdog.searches.append(_Watched(search))
    for _ in search.visits():
        pass
    numbers = {vertex: number for number, vertex in enumerate(search.vertices.values())}
    yield f"des (0, {sum(len(vertex.weights) for vertex in numbers)}, {len(numbers)})"
    for vertex, number in numbers.items():
        for later, (label, text, _) in zip(vertex.successors or (), vertex.weights, strict=True):
            quoted = printable(text).replace('"', "'")  # the format has no escape for it
            yield f'({number}, "{label} {quoted}", {numbers[later]})'


def itf(start: Net, trace: Trace) -> dict[str, Any]:
    """In the Informal Trace Format of Apalache and Quint. Raises NotEnabled."""
    net = start.copy()
    steps = [("INIT", "", ""), *((step.label, step.rule, step.text) for step in trace.steps)]
    states = [
        _itf_state(net, index, *steps[index])
        for index, _ in enumerate(follow(net, (step.identity for step in trace.steps)))
    ]
    states.append(_itf_state(net, len(states), *steps[-1]))
    meta = {
        "format": "ITF",
        "source": start.world.program.source.name,
        "description": " ".join(trace.explanation),
    }
    # The last state is the one where the loop starts, so the step after it is the loop's first.
    loop = {} if trace.loop_start is None else {"loop": trace.loop_start + 1}
    return {"#meta": meta, "vars": ["step", "ports", "cells"], "states": states, **loop}


def _itf_state(net: Net, index: int, label: str, rule: str, text: str) -> dict[str, Any]:
    """Each variable has one type, so a datum is its JSON text."""

    def end(port: Port) -> dict[str, Any]:
        name, number = net.wires[port]
        return {"#tup": ["" if name == INTERFACE else spell(name), {"#bigint": str(number)}]}

    cells = [
        [
            spell(cell.name),
            {
                "agent": cell.agent.name,
                "node": cell.node,
                "data": {"#map": [[field, to_json(value)] for field, value in cell.data.items()]},
                "wires": list(map(end, cell.ports)),
            },
        ]
        for cell in net.members()
    ]
    return {
        "#meta": {"index": index},
        "step": {"label": label, "rule": rule, "text": text},
        "ports": {"#map": list(map(list, read_back(snapshot(net), None).items()))},
        "cells": {"#map": cells},
    }
