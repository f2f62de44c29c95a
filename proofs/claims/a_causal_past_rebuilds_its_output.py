"""The steps that the explorer's History puts behind the first free port, run again by themselves."""

import random
from pathlib import Path

from ainet.loading import ProgramLike
from ainet_semantics.explorer.causality import History
from ainet_semantics.explorer.identity import unplaced
from ainet_semantics.oracle.net import INTERFACE, Cell, Net
from ainet_semantics.oracle.relation import enabled, enabled_at, find

from ..method.graphs import after, start
from ..method.results import Cases, Without, checked, refuted_by
from ..models.compositions import BOUND, compositions

_SEEDS = 8


def _output(net: Net) -> list[Cell | None]:
    """The tree on the first free port, from the top. None is a hole."""
    tree = [net.arrived((INTERFACE, 0))]
    for cell in tree:
        tree += map(net.arrived, cell.ports[1:] if cell else ())
    return tree


def _is_rebuilt(first: Net, seed: int, without: Without) -> bool:
    history, chance, steps = History(first.copy()), random.Random(seed), []
    while offered := enabled(history.net):
        step = chance.choice(offered)
        steps.append((step, after(history.net, step).cells.keys() <= history.net.cells.keys()))
        history.fire(step)
    tree = _output(history.net)
    again = first.copy()
    for index in history.past_of([history.net.cells[INTERFACE], *filter(None, tree)]):
        step, only_links = steps[index]
        if only_links and without == "rules that only link wires":
            continue
        repeat = find(again, step.identity)
        if without == "decisions" and step.rule in ("STEP/select", "STEP/amb"):
            repeat = enabled_at(again, step.cells[0].name)[0]
        if repeat is None:
            return False
        repeat.fire(again)
    rebuilt, original = (
        [cell and (cell.name, unplaced(cell)) for cell in each] for each in (_output(again), tree)
    )
    return rebuilt == original


def _is_always_rebuilt(program: ProgramLike, without: Without) -> bool:
    first = start(program)
    return all(_is_rebuilt(first, seed, without) for seed in range(_SEEDS))


@checked(
    "The causal past of an output is itself a run, and rebuilds that output.",
    up_to=f"{_SEEDS} seeded runs of {BOUND}",
    needs=["decisions", "rules that only link wires"],
)
def readback(without: Without) -> Cases:
    return ((name, _is_always_rebuilt(document, without)) for name, document in compositions())


@refuted_by("select-of-two.json", "A past need not say who won.")
def the_other_input_may_win(net: Path) -> None:
    assert _is_always_rebuilt(net, None)
    assert not _is_always_rebuilt(net, "decisions")


@refuted_by("only-a-link.json", "The steps that made an output's cells are its whole past.")
def a_link_brings_the_output(net: Path) -> None:
    assert _is_always_rebuilt(net, None)
    assert not _is_always_rebuilt(net, "rules that only link wires")
