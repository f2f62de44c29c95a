"""An example of each rewrite, and of each thing that must be left alone."""

import pytest

import ainet
from ainet.optimising import PASSES, optimise
from ainet.testing.build import call, case, cell, program, rule, var
from ainet_lang.optimising.pipeline import run_passes
from ainet_types.checking import type_errors

X, N = var("a.x"), var("n.value")
HALVE = {"div": [100, N]}


@pytest.fixture
def rewritten(keeps_the_contract):
    def run(document, passes=PASSES):
        original = ainet.load(document)
        result = optimise(original, passes=passes)
        assert result is not original
        assert keeps_the_contract(original, result)
        return result.document

    return run


def is_left_alone(document, passes=PASSES):
    original = ainet.load(document)
    return optimise(original, passes=passes) is original


def agents_in(body):
    return sorted(each.agent for each in body.cells)


def calling(*inner, given=X, beside=None, when=True, more=()):
    """A's rule writes F against a Result. `inner` are the cases of F's rule."""
    beside = [cell("Cancel side")] if beside is None else beside
    body = case(cell("F m out"), cell("Result m", value=given), *beside, when=when)
    return program(
        cell("A in result side", x=5),
        cell("Select go in lost"),
        cell("Cancel go"),
        cell("Era lost"),
        free="result side",
        agents=["A p out side: x", "F p out"],
        rules=[rule("a:A out side", "Cancel", body, *more), rule("F out", "n:Result", *inner)],
    )


def gives(value, when=True):
    return case(cell("Result out", value=value), when=when)


def in_net(*cases, value=4, **options):
    cells = cell("F m result"), cell("Result m", value=value)
    return program(*cells, agents=["F p out"], rules=[rule("F out", "n:Result", *cases)], **options)


class TestInline:
    def test_a_pair_in_the_net_is_worked_out(self, rewritten):
        [only] = rewritten(in_net(gives(0, {"<": [N, 0]}), gives(HALVE)), "inline").net.cells
        assert (only.agent, only.data) == ("Result", {"value": 25})

    @pytest.mark.parametrize(
        "cases", [[gives(HALVE)], [gives(1, {"<": [N, 0]})], [gives(1, N), gives(2)], [gives(var("nobody"))]]
    )
    def test_a_pair_that_sticks_stays(self, cases):
        assert is_left_alone(in_net(*cases, value=0))

    def test_fields_are_substituted(self, rewritten):
        [only] = rewritten(calling(gives([N, var("n")])), "inline").rules[0].cases
        assert only.cells[-1].data == {"value": [X, {"record": {"value": X}}]}

    def test_an_unknown_variable_is_not_captured(self):
        assert is_left_alone(calling(gives(X)), "inline")

    def test_a_case_is_split_on_the_guards(self, rewritten):
        outer, inner = {"!=": [X, 1]}, {"==": [N, 5]}
        document = calling(gives("five", inner), gives("other"), when=outer, more=[case(links=["out side"])])
        guards = [each.when for each in rewritten(document, "inline").rules[0].cases]
        assert guards == [{"and": [outer, {"==": [X, 5]}]}, outer, True]

    def test_many_guards_are_not_split_on(self):
        assert is_left_alone(calling(*(gives(n, {"==": [N, n]}) for n in range(8)), gives(0)), "inline")

    def test_what_may_stick_is_not_moved_ahead_of_other_cells(self):
        assert is_left_alone(calling(gives({"+": [N, 1]})), "inline")
        assert is_left_alone(calling(gives(1, {"<": [N, 1]}), gives(2)), "inline")

    def test_it_is_if_it_surely_has_a_value(self, rewritten):
        result = rewritten(calling(gives({"+": [N, 1]}), when={"<": [X, 9]}), "inline")
        assert agents_in(result.rules[0].cases[0]) == ["Cancel", "Result"]

    def test_or_if_everything_else_waits_for_it(self, rewritten):
        document = calling(gives(HALVE))
        document["rules"][0]["cases"] = [
            case(cell("F m w"), cell("Result m", value=X), cell("Con w out side"))
        ]
        assert agents_in(rewritten(document, "inline").rules[0].cases[0]) == ["Con", "Result"]

    @pytest.mark.parametrize("uses", [1, {"if": [False, N, 1]}, {"or": [True, {"==": [N, 1]}]}])
    def test_a_field_that_may_have_no_value_is_not_dropped(self, uses):
        assert is_left_alone(calling(gives(uses), given={"div": [1, X]}), "inline")

    def test_nor_is_it_put_under_a_lazy_operator(self):
        record = {"record": {"safe": X, "risky": {"div": [1, X]}}}
        lazily = {"if": [{"==": [var("n.value.safe"), 1]}, var("n.value.risky"), 0]}
        assert is_left_alone(calling(gives(lazily), given=record), "inline")

    def test_a_recursive_rule_stays(self):
        again = case(cell("F m out"), cell("Result m", value={"-": [N, 1]}))
        assert is_left_alone(in_net(gives(0, {"==": [N, 0]}), again))

    def test_rules_that_lead_to_each_other_grow_only_so_far(self):
        def step(to):
            return case(cell(f"{to} m w"), cell("Result m", value=N), cell("S out w"))

        rules = [rule("F out", "n:Result", step("G")), rule("G out", "n:Result", step("F"))]
        cells = cell("F m result"), cell("Result m", value=1)
        result = optimise(program(*cells, agents=["F p out", "G p out", "S p n"], rules=rules))
        assert (
            max(len(body.cells) for body in (result.net, *(r.cases[0].body for r in result.rules.values())))
            < 99
        )

    @pytest.mark.parametrize("grown", [[N, N], [N]], ids=["wide", "deep"])
    def test_expressions_grow_only_so_far(self, grown):
        steps = [case(cell(f"F{n + 1} m out"), cell("Result m", value=grown)) for n in range(300)]
        rules = [rule(f"F{n} out", "n:Result", step) for n, step in enumerate(steps)]
        agents = [f"F{n} p out" for n in range(301)]
        document = program(cell("F0 in result"), free="in result", agents=agents, rules=rules[::-1])
        text = ainet.dumps(optimise(document))
        assert ainet.loads(text)
        assert len(ainet.dumps(document)) < len(text) < 3_000_000

    def test_no_second_request_is_written(self):
        asks = [cell("Request side r c next", input=1), cell("Era r"), cell("Era c"), cell("Era next")]
        assert is_left_alone(calling(gives(1, {"==": [N, 5]}), gives(2), beside=asks), "inline")
        asks[0] = cell("Request out r c next", input=1)
        assert is_left_alone(in_net(case(*asks)), "inline")

    def test_new_cells_are_born_where_the_pair_was(self, rewritten):
        document = in_net(case(cell("Con out a b"), cell("Era a", at="cloud"), cell("Era b")))
        document["net"]["cells"][0]["at"] = "edge"
        assert is_left_alone(document)
        document["net"]["cells"][1]["at"] = "edge"
        assert [each.at for each in rewritten(document).net.cells] == ["edge", "cloud", "edge"]

    def test_a_self_rule_keeps_its_symmetry(self):
        halves = [each for s in "ab" for each in (cell(f"F m{s} {s}"), cell(f"Result m{s}", value=1))]
        rules = [rule("T a", "T b", case(*halves)), rule("F out", "n:Result", gives(N))]
        assert is_left_alone(
            program(cell("T in result"), free="in result", agents=["T p x", "F p out"], rules=rules)
        )

    def test_a_limit_on_interactions_still_fails(self):
        document = in_net(gives(N))
        document["net"]["budget"] = {"interactions": 0}
        assert ainet.explore(optimise(document)).verdict == "violation"

    def test_an_agent_with_a_budget_stays(self):
        document = in_net(gives(1))
        document["agents"]["F"]["budget"] = {"unbounded": True}
        assert is_left_alone(document)

    def test_it_is_held_back_if_the_checker_would_object(self):
        """A has a port for Cancel, and B, which makes the call, has none."""
        asks = cell("Request cap out c next", input=1), cell("Era c"), cell("Era next")
        passes_on = cell("B m cap out"), cell("Join go m"), cell("Cancel go"), cell("Era cancel")
        document = program(
            *(cell("A m cap raced lost"), cell("Cancel m"), cell("Effect cap", op="call")),
            *(cell("Select raced quick result lost won"), cell("Result quick", value=1), cell("Era won")),
            agents=["A p cap out cancel", "B p cap out"],
            rules=[
                rule("A cap out cancel", "Cancel", case(*passes_on)),
                rule("B cap out", "Tuple x", case(*asks, cell("Era x"))),
            ],
        )
        document["net"]["budget"] = {"unbounded": True}
        original = ainet.load(document | {"types": {}})
        assert [each.code for each in type_errors(run_passes(original, PASSES))] == ["E-SELECT-01"]
        result = optimise(original)
        assert result is not original
        assert not type_errors(result)


class TestSpecialise:
    @pytest.mark.parametrize(
        ("written", "folded"),
        [
            ({"+": [N, {"*": [2, 3]}]}, {"+": [N, 6]}),
            ({"if": [{"<": [1, 2]}, N, HALVE]}, N),
            ({"and": [True, N, False, HALVE]}, {"and": [N, False]}),
            ({"or": [False, N]}, {"or": [N]}),
            ({"ain.get": [[{"record": {"a": 1}}], 0]}, {"record": {"a": 1}}),
        ],
    )
    def test_constants_are_folded(self, rewritten, written, folded):
        assert (
            rewritten(in_net(gives(written)), "specialise").rules[0].cases[0].cells[0].data["value"] == folded
        )

    @pytest.mark.parametrize(
        "written", [{"div": [1, 0]}, {"if": [1, 2, 2]}, {"*": [N, 0]}, {"and": [1, False]}]
    )
    def test_what_may_have_no_value_is_not(self, written):
        assert is_left_alone(in_net(gives(written)), "specialise")

    def test_cases_that_cannot_be_taken_go(self, rewritten):
        cases = gives(1, {"<": [2, 1]}), gives(2, {"<": [N, 1]}), gives(3, {"<": [1, 2]}), gives(4)
        kept = rewritten(in_net(*cases), "specialise").rules[0].cases
        assert [each.cells[0].data["value"] for each in kept] == [2, 3]

    def test_a_rule_with_no_case_left_still_sticks(self, rewritten):
        rules = [rule("A", "Era", case(when=False))]
        document = program(cell("A w"), cell("Era w"), free="", agents=["A p"], rules=rules)
        assert rewritten(document).rules[0].cases == ()

    def unused(self, **options):
        document = in_net(gives(N), **options)
        document["agents"]["Spare"] = {"ports": ["p"]}
        document["rules"] += [rule("F out", other, gives(0)) for other in ("Spare", "Cancel")]
        return document

    def test_rules_and_agents_that_play_no_part_go(self, rewritten):
        result = rewritten(self.unused(outputs="result"), "specialise")
        assert (list(result.agents), [each.right.agent for each in result.rules]) == (["F"], ["Result"])

    def test_they_stay_in_an_open_net_and_in_a_library(self):
        assert is_left_alone(self.unused(), "specialise")
        assert is_left_alone(self.unused() | {"net": {}})

    def test_those_that_a_type_allows_stay(self, rewritten):
        document = self.unused(outputs="result") | {"types": {}}
        assert [each.right.agent for each in rewritten(document, "specialise").rules] == ["Result", "Cancel"]
        document["agents"]["F"]["port_types"] = {"p": "?Message<Nat, Spare>"}
        assert is_left_alone(document, "specialise")

    def test_so_does_the_message_of_a_session_that_no_cell_sends(self):
        rules = [rule("F", "Result+ next", case(cell("Era next")))]
        document = program(
            cell("F w"), cell("Era w"), free="", agents=["F p", "Result+ p next: value"], rules=rules
        )
        document["agents"]["F"]["port_types"] = {"p": "?Nat.?Nat.end"}
        original = ainet.load(document)
        assert run_passes(original, ["specialise"]) is original


class TestFuse:
    def test_a_message_that_is_sent_on_goes_straight_there(self, rewritten):
        assert agents_in(rewritten(calling(gives(N)), "fuse").rules[0].cases[0]) == ["Cancel", "Result"]

    def test_one_that_is_worked_on_does_not(self):
        assert is_left_alone(in_net(gives(HALVE)), "fuse")

    def relayed(self, *rules, cancel=None):
        cells = *call("res", 1, cancel=cancel), cell("F res result")
        rules = [rule("F out", "n:Result", gives(N)), *rules]
        return program(*cells, free=f"result {cancel or ''}", agents=["F p out"], rules=rules)

    def test_a_relay_of_every_answer_goes(self, rewritten):
        errors = rule("F out", "e:Error", case(cell("Error out", reason=var("e.reason"))))
        assert "F" not in agents_in(rewritten(self.relayed(errors), "fuse").net)
        assert is_left_alone(self.relayed(errors, cancel="stop"))

    def test_a_relay_of_some_answers_stays(self):
        assert is_left_alone(self.relayed())
        assert is_left_alone(self.relayed(rule("F out", "Error", case(cell("Error out", reason="other")))))

    def unpacked(self, *sources, **options):
        return program(
            *sources,
            cell("Join a b both"),
            cell("Take both x y"),
            agents=["Take p x y", *options.pop("agents", ())],
            rules=[rule("Take x y", "Tuple a b", case(links=["x b", "y a"]))],
            **{"free": "x y", "outputs": "x y"} | options,
        )

    def test_a_tuple_of_what_is_there_is_never_built(self, rewritten):
        result = rewritten(self.unpacked(cell("Cancel a"), cell("Cancelled b")), "fuse")
        assert [(each.agent, *each.ports) for each in result.net.cells] == [
            ("Cancel", "y"),
            ("Cancelled", "x"),
        ]

    def test_a_join_that_is_taken_apart_is_a_barrier(self, rewritten):
        agents = agents_in(rewritten(self.unpacked(*call("a", 1), *call("b", 2)), "fuse").net)
        assert "Barrier" in agents
        assert not {"Join", "Take"} & set(agents)

    def test_but_not_where_it_may_rightly_wait_for_ever(self):
        assert is_left_alone(self.unpacked(*call("a", 1), free="x y b"))
        assert is_left_alone(self.unpacked(*call("a", 1), *call("b", 2), agents=["idle Actor p"]), "fuse")

    def test_known_data_is_copied(self, rewritten):
        cells = cell("Dup t x y", label=1), cell("Tuple t a"), cell("Result a", value=[1])
        assert agents_in(rewritten(program(*cells, free="x y"), "fuse").net) == ["Result"] * 2 + ["Tuple"] * 2

    def test_but_not_a_request_or_what_has_a_rule_for_dup(self):
        dup = cell("Dup t x y", label=1)
        asks = cell("Request t r c n", input=1), cell("Era r"), cell("Era c"), cell("Era n")
        assert is_left_alone(program(dup, *asks, free="x y"))
        rules = [rule("A", "Dup l r", case(cell("Cancel l"), cell("Era r")))]
        assert is_left_alone(program(dup, cell("A t"), free="x y", agents=["A p"], rules=rules), "fuse")

    def test_dups_cancel_out_only_if_their_labels_are_equal(self, rewritten):
        def facing(label):
            return program(cell("Dup w a b", label=1), cell("Dup w c d", label=label), free="a b c d")

        assert rewritten(facing(1), "fuse").net.links == (("a", "c"), ("b", "d"))
        assert is_left_alone(facing(True))

    def test_a_copy_of_an_answer_with_one_side_erased_goes(self, rewritten):
        document = program(*call("res", 1), cell("Dup res spare result", label=1), cell("Era spare"))
        assert "Dup" not in agents_in(rewritten(document, "fuse").net)

    def test_a_copy_of_what_is_not_known_stays(self):
        assert is_left_alone(
            program(cell("Dup in spare result", label=1), cell("Era spare"), free="in result")
        )


class TestDead:
    def test_an_erased_tree_goes(self, rewritten):
        cells = cell("Era t"), cell("Con t a result"), cell("Result a", value=1)
        assert [(each.agent, *each.ports) for each in rewritten(program(*cells), "dead").net.cells] == [
            ("Era", "result")
        ]

    def test_a_call_whose_answer_is_erased_stays(self):
        assert is_left_alone(program(*call("res", 1), cell("Era res"), free=""))

    def test_so_do_a_waiter_and_a_deadlock(self):
        assert is_left_alone(program(cell("Era a"), cell("Amb a in x y"), free="in x y"))
        assert is_left_alone(program(cell("Con w w out"), cell("Era out"), free=""))

    def test_so_does_an_agent_with_a_rule_for_era(self):
        rules = [rule("A out", "Era", case(cell("Cancel out")))]
        assert is_left_alone(
            program(cell("A w result"), cell("Era w"), agents=["A p out"], rules=rules), "dead"
        )

    def test_so_does_a_cell_whose_field_may_have_no_value(self, rewritten):
        def erasing(value):
            return in_net(case(cell("Cancel out"), cell("Result w", value=value), cell("Era w")), value=0)

        assert is_left_alone(erasing(HALVE), "dead")
        assert is_left_alone(erasing(var("n.other")), "dead")
        assert agents_in(rewritten(erasing([N]), "dead").rules[0].cases[0]) == ["Cancel"]

    def test_the_last_of_two_such_cells_stays(self, rewritten):
        twins = [each for w in "vw" for each in (cell(f"Result {w}", value=HALVE), cell(f"Era {w}"))]
        result = rewritten(in_net(case(cell("Cancel out"), *twins), value=0), "dead")
        assert agents_in(result.rules[0].cases[0]) == ["Cancel", "Era", "Result"]
