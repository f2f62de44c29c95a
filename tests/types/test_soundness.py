"""The static checks against the explorer. They are called directly, so that no search can cover for them."""

from collections import Counter
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ainet
from ainet.testing import strategies
from ainet.testing.arbitrary import arbitrary_program
from ainet.testing.chance import Seeded
from ainet.testing.deadlocks.directed import directed_program
from ainet.testing.deadlocks.faults import faults_of
from ainet.testing.deadlocks.tangles import tangle
from ainet.testing.sessions.conversations import conversation
from ainet_types.checking import check_types
from ainet_types.deadlock.verdict import attempt
from ainet_types.solver import Solver


def without_hangs(document):
    effect = document["effects"]["call"]
    effect["outcomes"] = [each for each in effect["outcomes"] if "hang" not in each]
    return document


KINDS = {
    "scoped": strategies.scoped_workflows(max_parts=1).map(without_hangs),
    "arbitrary": strategies.arbitrary_programs(),
    "calculations": strategies.calculations(),
    "combinators": strategies.combinator_nets(),
    "conversations": strategies.conversations(),
    "directed": strategies.directed_programs(),
    "faulty conversations": strategies.conversations(faulty=True),
    "tangles": strategies.tangles(),
    "typed": strategies.directed_programs(typed=True),
    "workflows": strategies.workflows(),
}


def drawn(data, kind):
    document = data.draw(KINDS[kind])
    return ainet.load(data.draw(st.just(document) | strategies.placements(document)))


def findings(program):
    return check_types(program, Solver())[1]


@pytest.mark.parametrize(
    "kind", ["arbitrary", "calculations", "faulty conversations", "scoped", "tangles", "typed", "workflows"]
)
@given(data=st.data())
def test_a_program_without_a_finding_never_sticks(kind, data):
    program = drawn(data, kind)
    assert findings(program) or "stuck" not in faults_of(program).found


@pytest.mark.parametrize(
    "kind", ["arbitrary", "combinators", "conversations", "directed", "scoped", "tangles", "workflows"]
)
@given(data=st.data())
def test_a_net_that_can_deadlock_is_never_proved(kind, data):
    program = drawn(data, kind)
    assert not attempt(program, Solver()).proof or "deadlock" not in faults_of(program).found


@given(strategies.conversations())
def test_agents_that_keep_to_dual_protocols_are_accepted_and_never_stick(document):
    program = ainet.load(document)
    assert findings(program) == []
    assert "stuck" not in faults_of(program).found


@given(KINDS["tangles"] | KINDS["typed"] | KINDS["workflows"])
def test_the_whole_report_agrees_with_the_explorer(document):
    report = ainet.check(document)
    found, complete = faults_of(ainet.load(document))
    if "deadlock" in found:
        assert report.deadlock == "found" if complete else report.deadlock != "proved"
    elif complete:
        assert report.deadlock != "found"
    if "stuck" in found:
        assert any(not each.code.startswith("E-DEADLOCK") for each in report.diagnostics)


@pytest.mark.parametrize(
    ("generate", "faults"),
    [
        (arbitrary_program, {"stuck", "deadlock"}),
        (partial(conversation, faulty=True), {"stuck", "deadlock"}),
        (partial(directed_program, typed=True), {"stuck", "deadlock"}),
        (tangle, {"deadlock"}),
    ],
    ids=["arbitrary", "conversations", "typed", "tangles"],
)
def test_the_generators_reach_both_sides_of_each_property(generate, faults):
    seen = Counter()
    for seed in range(100):
        program = ainet.load(generate(Seeded(seed)))
        seen.update([*faults_of(program).found, attempt(program, Solver()).proof])
        seen["accepted"] += not findings(program)
    assert min(seen[each] for each in (*faults, "partitions", "priorities", "accepted")) >= 2, seen


def test_conversations_choose_loop_and_delegate():
    documents = [conversation(Seeded(seed)) for seed in range(100)]
    agents = Counter(name for document in documents for name in document["agents"])
    assert min(agents[name] for name in ("Port", "Port+", "Result+", ".a", ".b+")) >= 10
    assert sum("rec " in str(document["agents"]) for document in documents) >= 10
