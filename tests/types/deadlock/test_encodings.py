"""The questions for z3, and the shortcuts before them, against their definitions."""

from collections import defaultdict
from itertools import product

from hypothesis import given

from ainet.testing.chance import strategy
from ainet_types.deadlock.cycles import Tip, bad_cycles, core, question
from ainet_types.deadlock.steps import Steps
from ainet_types.solver import Solver, any_of, declare


def graph(chance):
    """Few vertices and classes, so that there are loops, parallel wires and crowded classes."""
    vertices = 1 + chance.below(5)
    tips = [Tip(chance.below(vertices), chance.pick([0, 0, 0, 1, 2]), port) for port in range(16)]
    return list(zip(tips[::2], tips[1::2], strict=True))[: 1 + chance.below(8)]


def has_bad_cycle(wires):
    """Keep one port of each class, in every way, and look for any cycle at all."""
    classes = defaultdict(list)
    for tip in (tip for wire in wires for tip in wire):
        classes[tip.vertex, tip.group].append(tip)
    for kept in product(*classes.values()):
        part = {vertex: vertex for vertex, _ in classes}
        for one, other in (wire for wire in wires if set(wire) <= set(kept)):
            old, new = part[one.vertex], part[other.vertex]
            if old == new:
                return True
            part = {vertex: new if name == old else name for vertex, name in part.items()}
    return False


@given(strategy(graph))
def test_z3_finds_a_bad_cycle_exactly_when_there_is_one(wires):
    expected = has_bad_cycle(wires)
    names, lines = question(wires)
    assert Solver().ask("", "", [*lines, f"(assert {any_of(names)})"]).satisfiable == expected
    assert has_bad_cycle(core(wires)) == expected
    cycles = bad_cycles(wires, Solver())
    assert bool(cycles) == expected
    for one, other in (crossing for cycle in cycles for crossing in cycle):
        assert one.vertex == other.vertex
        assert one.group != other.group


def differences(chance):
    cells = 2 + chance.below(6)
    return [
        (chance.below(cells), chance.below(cells), [(chance.pick("abc"), 1), (chance.pick("abc"), -1)])
        for _ in range(cells + chance.below(3))
    ], {name: chance.pick([0, 1, 2, None]) for name in "abc"}


def have_levels(steps, offsets):
    """An offset of None is far, and fixes nothing."""
    lines = declare("Int", (f"cell{number}" for number in range(8)))
    for ends, rise in steps:
        if all(offsets[name] is not None for name, _ in rise):
            start, end = ends or (0, 0)
            total = sum(offsets[name] * count for name, count in rise)
            lines.append(f"(assert (= (+ cell{end} {max(-total, 0)}) (+ cell{start} {max(total, 0)})))")
    return Solver().ask("", "", lines).satisfiable


@given(strategy(differences))
def test_taking_out_trees_and_chains_changes_no_answer(drawn):
    written, offsets = drawn
    steps = Steps()
    for each in written:
        steps.add(*each)
    steps.shrink()
    assert have_levels(steps, offsets) == have_levels([(each[:2], each[2]) for each in written], offsets)
