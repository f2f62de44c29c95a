"""The properties that make a net's result independent of its schedule."""

from itertools import combinations
from typing import get_args

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nets import after, net_key, start

import ainet
from ainet.testing.strategies import arbitrary_programs, crowds, placements, scoped_workflows, workflows
from ainet_semantics.explorer.identity import named_key, state_key
from ainet_semantics.explorer.reductions.persistent import is_confluent
from ainet_semantics.oracle.net import Faults
from ainet_semantics.oracle.relation import enabled, find, network_faults
from ainet_semantics.oracle.transition import ENDS_OF_CALLS, RuleId

programs = arbitrary_programs() | workflows()
randoms = st.randoms(use_true_random=True)


def walk(net, random, steps=100, put_off=()):
    """The states of one random run, each with its transitions. Rules that are `put_off` come last."""
    try:
        for _ in range(steps):
            transitions = enabled(net)
            yield net, transitions
            if not transitions:
                return
            due = [each for each in transitions if each.rule not in put_off] or transitions
            net = after(net, random.choice(due + network_faults(net)[-2:] + network_faults(net)[:1]))
    except ainet.Cutoff:
        return


def test_linearity_is_preserved_by_every_rule():
    reached = set()

    def holds(document, random, put_off):
        first = start(document, **dict.fromkeys(Faults._fields, 1))
        for net, transitions in walk(first, random, put_off=put_off):
            for transition in transitions + list({each.rule: each for each in network_faults(net)}.values()):
                later = after(net, transition)
                assert set(later.wires) == {port for cell in later.cells.values() for port in cell.ports}
                assert all(later.wires[far] == port != far for port, far in later.wires.items())
                reached.add(transition.rule)

    def holds_in_any_order(document, random):
        holds(document, random, put_off=())

    for family, examples in ((programs, 350), (scoped_workflows(), 200), (crowds(), 50)):
        enough = settings(max_examples=max(examples, settings().max_examples))
        enough(given(family.flatmap(placements), randoms)(holds_in_any_order))()

    @given(scoped_workflows(max_parts=1), randoms)
    def holds_with_calls_under_way(document, random):
        """In most runs a scope is cancelled before its calls start, or after they end."""
        holds(document, random, put_off={*ENDS_OF_CALLS, "STEP/cancel"})

    holds_with_calls_under_way()
    assert reached == set(get_args(RuleId))


@given(programs, randoms)
def test_the_diamond_closes_in_one_step_with_the_same_names(document, random):
    for net, transitions in walk(start(document), random, 15):
        for one, other in list(combinations(transitions, 2))[:10]:
            if one.cells[0] is other.cells[0]:
                assert not is_confluent(net, one), "only a choice has alternatives"
                continue
            left, right = after(net, one), after(net, other)
            left, right = after(left, find(left, other.identity)), after(right, find(right, one.identity))
            assert named_key(left) == named_key(right)


@given(arbitrary_programs(pure=True))
def test_every_order_of_a_pure_net_has_one_result_and_one_length(document):
    assume(ainet.run(document, engine="oracle", max_steps=12).status != "incomplete")
    level, ends, length = {b"": start(document)}, set(), 0
    while level:
        ends |= {(length, key) for key, net in level.items() if not enabled(net)}
        level = {
            state_key(later): later
            for net in level.values()
            for later in (after(net, each) for each in enabled(net))
        }
        length += 1
    assert len(ends) == 1


@given(programs.flatmap(placements), st.integers(0, 99), st.integers(100, 199))
def test_a_log_replays_under_any_other_schedule(tmp_path_factory, document, seed, other_seed):
    log, program = tmp_path_factory.getbasetemp() / "replayed.log", ainet.load(document)
    run = ainet.run(program, engine="oracle", simulate=True, seed=seed, max_steps=200, log=log)
    assume(run.status != "incomplete")
    again = ainet.replay(program, log, engine="oracle", seed=other_seed)
    assert (again.status, again.interactions, net_key(again.net)) == (
        run.status,
        run.interactions,
        net_key(run.net),
    )
    assert sorted(map(repr, again.entries)) == sorted(map(repr, run.entries))


@given(programs, randoms)
def test_a_state_key_ignores_the_order_of_cells_and_the_names_of_wires(document, random):
    net = document["net"]
    cells = [each | {"ports": [wire + "~" for wire in each["ports"]]} for each in net["cells"]]
    random.shuffle(cells)
    links = [[one + "~", other + "~"] for one, other in net.get("links", ())] + [
        [port, port + "~"] for port in net["free"]
    ]
    assert state_key(start(document)) == state_key(
        start(document | {"net": net | {"cells": cells, "links": links}})
    )
