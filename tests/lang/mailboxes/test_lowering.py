"""The net of a flow does what the actors of the specification would, on their schedule and on all others."""

from hypothesis import given, settings
from hypothesis import strategies as st

import ainet
from ainet.flows import explore_flow, run_flow
from ainet.flows.results import failure_of, outputs_of

CALLS = {"researcher": 2, "critic": 1, "writer": 1}


def flow(kinds, edges, inputs, budget="usd: 1, tokens: 100_000, steps: 10_000", tags=()):
    lines = [f"agent {name} = {kind}" for name, kind in kinds.items()]
    lines += [f"{one}.out -> {other}" + " : draft" * (one in tags) for one, other in edges.items()]
    lines += [f'input {name} {{ tag: "task", n: {index} }}' for index, name in enumerate(inputs)]
    return ainet.loads("\n".join([f"flow F {{ budget {{ {budget} }}", *lines, "}"]), name="test.flow")


@st.composite
def graphs(draw, *, cyclic):
    names = draw(st.permutations(["a", "b", "B", "c"]))[: draw(st.integers(1, 4))]
    kinds = {name: draw(st.sampled_from(list(CALLS))) for name in names}
    edges = {
        name: target
        for index, name in enumerate(names)
        if (target := draw(st.sampled_from([*(names if cyclic else names[index + 1 :]), None])))
    }
    return kinds, edges, draw(st.lists(st.sampled_from(names), min_size=1, max_size=2 if cyclic else 3))


def start(kinds, inputs):
    """Each mailbox, and each output, as pairs of an input's number and the calls made for it there."""
    boxes = {name: tuple((n, 0) for n, to in enumerate(inputs) if to == name) for name in kinds}
    return boxes | {f"{name}.out": () for name in kinds}


def step(kinds, edges, boxes, name):
    (number, calls), *rest = boxes[name]
    boxes = boxes | {name: tuple(rest)}
    to, calls = (name, calls + 1) if calls < CALLS[kinds[name]] else (edges.get(name, f"{name}.out"), 0)
    return boxes | {to: (*boxes[to], (number, calls))}


def all_orders(kinds, edges, inputs):
    states, seen, ends = [start(kinds, inputs)], set(), set()
    for boxes in states:
        if (key := tuple(boxes.values())) not in seen:
            seen.add(key)
            states += [step(kinds, edges, boxes, name) for name in kinds if boxes[name]]
            if not any(boxes[name] for name in kinds):
                ends.add(frozenset((port, tuple(n for n, _ in sent)) for port, sent in boxes.items() if sent))
    return ends


def order_of(outputs):
    return frozenset(
        (port, tuple(each["payload"]["task"]["n"] for each in sent)) for port, sent in outputs.items()
    )


@given(graphs(cyclic=True))
def test_the_lowest_id_takes_its_oldest_message(graph):
    kinds, edges, inputs = graph
    boxes, expected = start(kinds, inputs), []
    while (name := min((name for name in kinds if boxes[name]), default=None)) and len(expected) < 25:
        expected.append((name, boxes[name][0][1] > 0))
        boxes = step(kinds, edges, boxes, name)
    run = run_flow(flow(*graph, "usd: 1, tokens: 100_000, steps: 25"))
    assert [
        (each["agent"], each["tag"] == "effect") for each in run.events if each["event"] == "receive"
    ] == expected
    assert (run.steps, run.status) == (len(expected), "failed" if name else "done")


@settings(max_examples=40)
@given(graphs(cyclic=False))
def test_a_search_finds_just_the_outputs_of_all_schedules_and_the_fixed_one_among_them(graph):
    program = flow(*graph)
    searched = [outputs_of(each.net) for each in ainet.explore(program).outcomes]
    assert set(map(order_of, searched)) == all_orders(*graph)
    assert run_flow(program).outputs in searched
    assert explore_flow(program).schedule_dependent == (len(all_orders(*graph)) > 1)


@settings(max_examples=60)
@given(
    graphs(cyclic=True),
    st.tuples(st.sampled_from(["1", "0.0001"]), st.sampled_from([10_000, 60]), st.integers(0, 14)),
    st.sets(st.sampled_from("abc"), max_size=1),
)
def test_every_schedule_on_every_engine_fails_just_if_the_fixed_one_does(graph, limits, tags):
    program = flow(*graph, "usd: {}, tokens: {}, steps: {}".format(*limits), tags)
    expected = "starved" if run_flow(program).failure else "done"
    found = ainet.explore(program, keep_going=True)
    assert (found.complete, {each.status for each in found.outcomes}) == (True, {expected})
    run = ainet.run(ainet.loads(ainet.dumps(program)), simulate=True, engine="fast")
    assert (run.status, failure_of(run.net) is None) == (expected, expected == "done")


def row(length):
    kinds = {f"a{index}": list(CALLS)[index % 3] for index in range(length)}
    return kinds, {f"a{index}": f"a{index + 1}" for index in range(length - 1)}, ["a0"]


def test_a_long_row_is_built_as_it_is_needed():
    kinds, edges, inputs = row(51)
    program = flow(kinds, edges, inputs * 2)
    run = run_flow(program)
    assert (run.steps, run.effects, order_of(run.outputs)) == (238, 136, {("a50.out", (0, 1))})
    assert outputs_of(ainet.run(program, simulate=True).net) == run.outputs
    assert len(flow(*row(500)).net.cells) == len(flow(*row(51)).net.cells)
    assert explore_flow(flow(*row(51))).schedule_dependent is False


def test_a_failure_passes_through_what_is_not_yet_built():
    kinds, edges, inputs = row(40)
    for program, error in [
        (flow(kinds, edges, inputs, tags=["a1"]), "ProtocolViolation"),
        (flow(kinds, edges, inputs, tags=["a20"]), "ProtocolViolation"),
        (flow(kinds, edges | {"a39": "a0"}, inputs, "usd: 1, tokens: 100_000, steps: 120"), "BudgetExceeded"),
    ]:
        found = explore_flow(program, keep_going=True)
        assert (found.exploration.verdict, [each.error for each in found.failures]) == ("starved", [error])


def test_a_cell_is_placed_at_its_agent_or_input():
    program = flow({"a": "critic", "b": "writer"}, {"a": "b"}, ["a"])
    lines = {cell.agent.name: program.source.place(cell.path).line for cell in program.net.cells}
    assert [lines[name] for name in ("Verdict", "critic", "writer", "Mail")] == [1, 2, 3, 5]
