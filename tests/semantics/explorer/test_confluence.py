from itertools import combinations

import pytest
from hypothesis import assume, given
from nets import EXAMPLES, after, beside, net_key, start

import ainet
from ainet.testing import families
from ainet.testing.build import call, case, cell, program, rule
from ainet.testing.strategies import arbitrary_programs, workflows
from ainet_semantics.explorer.identity import named_key, outcome_key
from ainet_semantics.oracle.relation import enabled
from ainet_semantics.oracle.schedule import job_of

HARMLESS_RACE = program(cell("Amb a b x y"), cell("Cancel a"), cell("Cancel b"), free="x y")


@pytest.mark.parametrize(
    ("document", "verdict"),
    [
        (families.fan_out(30), "confluent"),
        (EXAMPLES / "retry-until-approved.json", "confluent"),
        (families.philosophers(3, ordered=True), "confluent"),
        (beside(families.fan_out(3), HARMLESS_RACE), "confluent"),
        (families.race(2), "schedule-dependent"),
        (families.race(30), "schedule-dependent"),
        (families.philosophers(3), "schedule-dependent"),
        (program(*call("result", 1, cancel="k"), cell("Cancel k")), "schedule-dependent"),
    ],
)
def test_verdict(document, verdict):
    result = ainet.confluence(document)
    assert result.verdict == verdict
    if verdict == "schedule-dependent":
        one, other = result.schedules
        assert net_key(one.end.net) != net_key(other.end.net)
        answers = [
            {step.job: step.text for step in each.steps if step.label in ("EFF-DONE", "EFF-FAIL")}
            for each in (one, other)
        ]
        assert all(answers[0][job] == answers[1][job] for job in answers[0].keys() & answers[1].keys())


def test_ending_under_one_schedule_only_is_a_difference():
    rules = [
        rule("Spin", "Cancel", case(cell("Spin w"), cell("Cancel w"))),
        rule("Spin", "Cancelled", case()),
    ]
    cells = [cell("Amb a b x y"), cell("Cancel a"), cell("Cancelled b"), cell("Spin x"), cell("Era y")]
    result = ainet.confluence(program(*cells, free="", agents=["Spin p"], rules=rules))
    assert result.verdict == "schedule-dependent"
    assert sorted(each.explanation for each in result.schedules) == [(), ("From here it never ends.",)]


def test_a_bound_is_not_confluence():
    assert ainet.confluence(beside(families.fan_out(4), HARMLESS_RACE), max_states=5).verdict == "incomplete"


def all_runs(net, most=1_500):
    """The answers and the end of every run, with no reduction; None if there are too many states."""
    frontier, seen, ends = [(net, frozenset())], set(), set()
    for net, answers in frontier:
        if len(seen) > most or len(net.cells) > 60:
            return None
        if not enabled(net):
            ends.add((answers, outcome_key(net)))
        for each in enabled(net):
            later = after(net, each)
            given_so_far = answers | {(job_of(each.cells[0]), repr(each.answer))} if each.answer else answers
            if (key := (named_key(later), given_so_far)) not in seen:
                seen.add(key)
                frontier.append((later, given_so_far))
    return ends


@given(workflows(max_parts=1, loops=False) | arbitrary_programs())
def test_it_agrees_with_comparing_every_two_runs(document):
    assume(ainet.explore(document, keep_going=True, max_states=300, max_cells=40).complete)
    ends = all_runs(start(document))
    assume(ends)
    differ = any(
        end != other_end and len(dict(answers | other_answers)) == len(answers | other_answers)
        for (answers, end), (other_answers, other_end) in combinations(ends, 2)
    )
    assert ainet.confluence(document).verdict == ("schedule-dependent" if differ else "confluent")
