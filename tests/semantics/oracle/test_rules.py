"""Each rule, as one step from a written net to a written net."""

import pytest
from nets import fire, net_key, rules_enabled, start

from ainet.testing.build import case, cell, program, rule, var
from ainet_semantics.oracle.snapshot import snapshot

ONE, TWO = cell("Result a", value=1), cell("Result b", value=2)
CALL = [cell("Effect e", op="f"), cell("Request e res k next", input=5)]
EFFECT_AGAIN = cell("Effect next", op="f")


def holds(net, free, *cells, links=()):
    assert net_key(snapshot(net)) == net_key(program(*cells, free=free, links=links)["net"])


def test_erase_leaves_era_on_each_auxiliary_wire():
    net = start(program(cell("Era w"), cell("Dup w x y", label=0), free="x y"))
    holds(fire(net, "STEP/erase"), "x y", cell("Era x"), cell("Era y"))


@pytest.mark.parametrize(("agent", "one", "other"), [("Con", {}, {}), ("Dup", {"label": 1}, {"label": 1.0})])
def test_annihilate_joins_l_to_l_and_r_to_r(agent, one, other):
    net = start(program(cell(f"{agent} w a b", **one), cell(f"{agent} w c d", **other), free="a b c d"))
    holds(fire(net, "STEP/annihilate"), "a b c d", links=["a c", "b d"])


def test_annihilation_follows_wires_between_the_pair_and_drops_loops():
    holds(
        fire(start(program(cell("Con w a a"), cell("Con w c d"), free="c d")), "STEP/annihilate"),
        "c d",
        links=["c d"],
    )
    holds(fire(start(program(cell("Con w a b"), cell("Con w b a"), free="")), "STEP/annihilate"), "")


def test_dups_of_other_labels_copy_each_other():
    net = start(program(cell("Dup w a b", label=1), cell("Dup w c d", label=True), free="a b c d"))
    copies = [cell("Dup a p q", label=True), cell("Dup b r s", label=True)]
    holds(fire(net, "STEP/copy"), "a b c d", *copies, cell("Dup c p r", label=1), cell("Dup d q s", label=1))


def test_join_holds_its_inputs_in_port_order_even_era():
    net = start(program(cell("Join b a r"), ONE, cell("Era b"), free="r"))
    holds(fire(net, "STEP/join"), "r", cell("Tuple r b a"), ONE, cell("Era b"))


def test_join_and_barrier_wait_for_every_input():
    assert rules_enabled(start(program(cell("Join x a r"), ONE, free="x r"))) == []
    assert rules_enabled(start(program(cell("Barrier a x r s"), ONE, free="x r s"))) == []


def test_barrier_links_each_input_to_its_output():
    net = start(program(cell("Barrier a b r s"), ONE, TWO, free="r s"))
    holds(fire(net, "STEP/barrier"), "a b", ONE, TWO)


def test_select_erases_and_cancels_the_losers():
    net = start(program(cell("Select a b x r k1 k2 k3"), ONE, TWO, free="x r k1 k2 k3"))
    assert rules_enabled(net) == ["STEP/select"] * 2
    left = [cell("Result r", value=2), ONE, cell("Era a"), cell("Era x")]
    holds(
        fire(net, "STEP/select", 1),
        "x r k1 k2 k3",
        *left,
        cell("Cancel k1"),
        cell("Era k2"),
        cell("Cancel k3"),
    )


def test_select_gives_up_only_when_every_input_is_era():
    assert rules_enabled(start(program(cell("Select a x r k l"), cell("Era a"), free="x r k l"))) == []
    net = start(program(cell("Select a b r k l"), cell("Era a"), cell("Era b"), free="r k l"))
    holds(fire(net, "STEP/select-none"), "r k l", cell("Era r"), cell("Era k"), cell("Era l"))


def test_amb_takes_even_era():
    net = start(program(cell("Amb x b first other"), cell("Era b"), free="x first other"))
    holds(fire(net, "STEP/amb"), "x first other", cell("Era first"), links=["x other"])


def test_a_call_is_pending_and_then_answers_or_fails():
    net = fire(start(program(*CALL, free="res k next")), "EFF-REQ")
    holds(net, "res k next", cell("Pending k res next", op="f", input=5))
    holds(fire(net, "EFF-DONE"), "res k next", cell("Result res", value=5), cell("Era k"), EFFECT_AGAIN)
    holds(fire(net, "EFF-FAIL"), "res k next", cell("Error res", reason="down"), cell("Era k"), EFFECT_AGAIN)


def test_cancel_races_with_the_answers():
    net = fire(start(program(*CALL, cell("Cancel k"), free="res next")), "EFF-REQ")
    assert rules_enabled(net) == ["EFF-CANCEL", "EFF-DONE", "EFF-FAIL"]
    holds(fire(net, "EFF-CANCEL"), "res next", cell("Cancelled res"), EFFECT_AGAIN)


@pytest.mark.parametrize("other", [cell("Era k"), cell("Result k", value=0)])
def test_nothing_else_interacts_with_a_pending(other):
    net = fire(start(program(*CALL, other | {"at": "far"}, free="res next")), "EFF-REQ")
    assert rules_enabled(net) == ["EFF-DONE", "EFF-FAIL"]


def against_era(*cases):
    return start(
        program(
            cell("N w r", v=1),
            cell("Era w"),
            free="r",
            agents=["N p r: v"],
            rules=[rule("n:N r", "Era", *cases)],
        )
    )


def test_the_first_true_case_applies_and_comes_before_the_generic_rules():
    cases = [case(cell("Result r", value=index), when={"<": [var("n.v"), index]}) for index in range(4)]
    holds(fire(against_era(*cases), "STEP/rule"), "r", cell("Result r", value=2))


@pytest.mark.parametrize(
    "cases",
    [
        [],
        [case(cell("Era r"), when=False)],
        [case(cell("Era r"), when=1), case(cell("Era r"))],
        [case(cell("Result r", value=var("n.w"))), case(cell("Era r"))],
    ],
)
def test_a_rule_that_cannot_fire_gives_way_to_nothing(cases):
    assert rules_enabled(against_era(*cases)) == []


def test_a_tuple_of_each_size_is_its_own_agent():
    pair = rule("Take", "Tuple x y", case(links=["x y"]))
    for wires, expected in (("x y", ["STEP/rule"]), ("x", [])):
        document = program(
            cell("Take w"), cell(f"Tuple w {wires}"), free=wires, agents=["Take p"], rules=[pair]
        )
        assert rules_enabled(start(document)) == expected
