from itertools import combinations

import pytest
import z3

import ainet
from ainet.testing.chance import Seeded
from ainet.testing.sessions.conversations import conversation
from ainet_types.checking import check
from ainet_types.solver import Solver, Undecided, any_of, declare


def pigeonhole(holes):
    """Unsatisfiable, and exponentially hard to show so."""
    rows = [[f"p{pigeon}h{hole}" for hole in range(holes)] for pigeon in range(holes + 1)]
    clashes = [pair for column in zip(*rows, strict=True) for pair in combinations(column, 2)]
    return [
        *declare("Bool", (name for row in rows for name in row)),
        *(f"(assert (! {any_of(row)} :named in{index}))" for index, row in enumerate(rows)),
        *(f"(assert (not (and {one} {other})))" for one, other in clashes),
    ]


def test_a_question_that_outlasts_the_allowance_leaves_none_for_the_next():
    solver = Solver(0.05)
    with pytest.raises(Undecided, match="found no answer"):
        solver.ask("hard", "", pigeonhole(30))
    with pytest.raises(Undecided, match="used up"):
        solver.ask("easy", "", pigeonhole(1))


def test_a_bound_on_effort_holds_for_one_question_only():
    solver = Solver()
    with pytest.raises(Undecided):
        solver.ask("bounded", "", pigeonhole(4), effort=10)
    assert sorted(solver.ask("free", "", pigeonhole(4)).core) == [f"in{index}" for index in range(5)]


def test_a_model_is_read_back_and_a_question_is_asked_once():
    solver = Solver()
    lines = [*declare("Int", "xy"), "(assert (= x (- 3)))", "(assert (= y (* x x)))"]
    assert (
        solver.ask("one", "", lines).model == solver.ask("two", "", lines).model == {"x": "(- 3)", "y": "9"}
    )
    assert [topic for topic, _ in solver.queries] == ["one"]


def test_each_script_gets_the_same_answer_from_a_fresh_z3():
    seen = set()

    class Audited(Solver):
        def ask(self, topic, *arguments, **options):
            known = len(self.queries)
            answer = super().ask(topic, *arguments, **options)
            for _, script in self.queries[known:]:
                fresh = z3.Solver()
                fresh.from_string(script)
                assert fresh.check() == (z3.sat if answer.satisfiable else z3.unsat)
                seen.add(topic)
            return answer

    for seed in range(30):
        check(ainet.load(conversation(Seeded(seed))), Audited())
    assert seen == {"guard", "cycle", "partitions", "no-bad-cycle", "priorities"}
