"""Every run of each net, grouped by what its log holds."""

from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path

from msgspec import structs

import ainet
from ainet.loading import ProgramLike
from ainet_semantics.explorer.identity import outcome_key
from ainet_semantics.ir.agents import PENDING
from ainet_semantics.ir.log import Call, Choice
from ainet_semantics.oracle.net import Net
from ainet_semantics.oracle.schedule import log_entry

from ..method.graphs import graph, start
from ..method.results import Cases, Without, checked, refuted_by
from ..models.compositions import BOUND, compositions


def _is_fixed_by_its_log(program: ProgramLike, without: Without) -> bool:
    """A log is taken as a set, which says less than the real one: that also keeps an order within scopes."""
    states = graph(start(program))
    runs: list[tuple[int, frozenset[Hashable], tuple[int, ...], int]] = [(0, frozenset(), (), 0)]
    seen = set(runs)
    endings = defaultdict(set)
    for state, log, requests, steps in runs:
        if not states.edges[state]:
            endings[log].add((outcome_key(states.states[state]), steps))
        for transition, target in states.edges[state]:
            entry, started = log_entry(transition), requests
            if without == "causal ids":
                started += _new_calls(states.states[target], requests)
                if isinstance(entry, Call):
                    entry = structs.replace(entry, job=str(started.index(transition.cells[0].name)))
            kept = entry and not (without == "logged decisions" and isinstance(entry, Choice))
            run = target, log | {entry} if kept else log, started, steps + (transition.label == "STEP")
            if run not in seen:
                seen.add(run)
                runs.append(run)
    assert endings
    return all(len(each) == 1 for each in endings.values())


def _new_calls(net: Net, known: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(cell.name for cell in net.members() if cell.agent is PENDING and cell.name not in known)


@checked(
    "Runs with the same log end in the same net after the same number of STEPs.",
    up_to=f"all runs of {BOUND}",
    needs=["causal ids", "logged decisions"],
)
def determinism(without: Without) -> Cases:
    return ((name, _is_fixed_by_its_log(document, without)) for name, document in compositions())


@refuted_by("select-of-two.json", "The effect log alone fixes the result.")
def an_empty_log_has_two_results(net: Path) -> None:
    assert ainet.explore(net).outcome_count == 2
    assert not _is_fixed_by_its_log(net, "logged decisions")


@refuted_by("two-equal-calls.json", "Calls may be named by a counter.")
def counter_ids_swap_answers(net: Path) -> None:
    assert _is_fixed_by_its_log(net, None)
    assert not _is_fixed_by_its_log(net, "causal ids")
