"""Each rule has its text, a case in which it fires, and cases for all of its function."""

import random
from itertools import islice

import pytest
from branches import Coverage
from nets import ROOT, start
from rule_tables import IDS, PAGE, stated_rules, typeset

from ainet_semantics.oracle import effects
from ainet_semantics.oracle.net import Faults, Safeguards
from ainet_semantics.oracle.relation import enabled, network_faults

CASES = sorted(set((ROOT / "tests/cases").glob("*.json")) - set((ROOT / "tests/cases").glob("*.expected.*")))
ROUGH = dict.fromkeys(Faults._fields, 2)
WORLDS = [{}, ROUGH, ROUGH | dict.fromkeys(Safeguards._fields, False)]
RUNS, STEPS, STEPS_OF_A_CASE = 50, 40, 300


def walk(net, chance):
    for _ in range(STEPS):
        offered, faults = enabled(net), network_faults(net)
        if not offered:
            return
        # By rule first, or the many cells that may migrate would crowd out the rest.
        offered = faults if faults and chance.random() < 0.3 else offered
        rule = chance.choice(sorted({each.rule for each in offered}))
        chance.choice([each for each in offered if each.rule == rule]).fire(net)
        yield rule


@pytest.fixture(scope="module")
def measured():
    """The rules that seeded runs of the cases fire, and what they leave unexecuted."""
    coverage = Coverage([effects.ask, *(rule.function for rule in stated_rules())])
    fired = set()
    for net in [start(path, **world) for path in CASES for world in WORLDS]:
        steps = (rule for seed in range(RUNS) for rule in walk(net.copy(), random.Random(seed)))
        with coverage.measuring():
            fired.update(islice(steps, STEPS_OF_A_CASE))
    return fired, list(coverage.gaps())


def test_each_rule_is_stated_once():
    stated = sorted(rule.id for rule in stated_rules())
    assert stated == sorted(IDS), "write `ID: premise => result` in the docstring of the rule's function"


def test_the_page_is_typeset_from_the_oracle():
    page = PAGE.read_text("utf-8")
    assert page == typeset(page), "docs/semantics.md is stale: run `python tests/support/rule_tables.py`"


def test_each_rule_fires_in_a_case(measured):
    assert set(IDS) - measured[0] == set(), "add a net to tests/cases in which these fire"


def test_the_cases_reach_every_line_and_branch_of_the_rules(measured):
    assert not measured[1], "\n".join(["add a net to tests/cases for these:", *measured[1]])


def test_a_line_or_a_branch_that_is_not_reached_is_reported():
    def sign(number):
        if number < 0:
            return -1
        return 1 if number else 0

    coverage, first = Coverage([sign]), sign.__code__.co_firstlineno
    for number, lines in [(1, {1, 2, 3}), (-1, {3}), (0, set())]:
        with coverage.measuring():
            sign(number)
        assert {int(gap.split()[0].split(":")[1]) - first for gap in coverage.gaps()} == lines
