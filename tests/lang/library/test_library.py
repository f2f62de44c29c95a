"""The library, called from Core."""

import pytest
from core import calls, load, outcomes, result

import ainet
from ainet_semantics.ir.agents import PENDING
from ainet_semantics.oracle.net import initial_net
from ainet_semantics.oracle.schedule import schedule
from ainet_semantics.oracle.simulation import simulated_world

EFFECTS = """
effect Echo { input Any  output Any  idempotent  outcomes { input } }
effect Shaky { input Any  output Any  idempotent  outcomes { input, error: "down" } }
"""


def net(term):
    return f"{EFFECTS}net budget unbounded {{ {term} }}"


@pytest.mark.parametrize(
    ("term", "results"),
    [
        ("Try(Shaky.call(1), fn(reason) => len(reason))", {"Result(1)", "Result(4)"}),
        ("(Gate(true, fn(_) => 1), Gate(false, fn(_) => 2))", {'Tuple(Result(1), Error("Closed"))'}),
        ("Split([1, 2, 3], fn(n) => Echo.call(n))", {"Result([1,2,3])"}),
        ("Reduce([1, 2, 3], 10, fn(sum, n) => sum - n)", {"Result(4)"}),
        (
            "(Vote([1, 2, 2]), Vote([1, 2]), Vote([]))",
            {'Tuple(Result(2), Error("No majority"), Error("No majority"))'},
        ),
        ('Router("b", Route("a", fn(_) => 1, Route("b", fn(_) => 2, NoRoute)))', {"Result(2)"}),
        ("Sup(Echo.call(1) == 1, fn(_) => Echo.call(10), fn(_) => Shaky.call(20))", {"Result(10)"}),
        ("Race(fn(_) => Shaky.call(1), fn(_) => Shaky.call(2))", {"Result(1)", "Result(2)", 'Error("down")'}),
        ("Ref(1, Write(2, Update(fn(n) => n * 10, _, Finished)))", {"Result(20)"}),
        ("Ref(0, Share(Write(1, Finished), Write(2, Finished)))", {"Result(1)", "Result(2)"}),
        (
            'match Timeout(1s, fn(_) => Echo.call(1), Timer) { TimedOut => "late", _ => "in time" }',
            {'Result("late")', 'Result("in time")'},
        ),
    ],
)
def test_a_combinator_has_its_outcomes(term, results):
    assert outcomes(net(term)) == results


def test_a_job_may_give_a_named_type():
    source = """
        type Note = { text: Text }
        agent Noter(go: ?Unit, out: !Note)
        rule Noter(go) <> _ => Note { text: "hi" }
        net (out: !Note) { out = Retry(fn(_) => Noter(()), Timer) }"""
    assert result(source) == 'Note("hi")'


def test_a_denial_can_be_handled():
    source = """
        effect Big { input Unit  output Text  cost { usd: 2 }  outcomes { "big" } }
        agent Fallback(answer: ?Text, out: !Text)
        rule Fallback(answer) <> Denied => "small"
        rule Fallback(answer) <> text => text
        net budget { usd: 5 } { (Fallback(Subnet(fn(_) => Big.call(), 1)), Fallback(Subnet(fn(_) =>
          Big.call(), 2))) }"""
    assert result(source) == 'Tuple(Result("small"), Result("big"))'


def test_an_agent_is_held_to_its_own_budget_in_all_its_states():
    source = """
        effect Big { input Unit  output Unit  cost { usd: 2 }  outcomes { () } }
        agent Greedy(in: ?Result<Unit, Text>, big: !Big, count: Nat, out: !Nat) budget { usd: 5 }
        rule Greedy(in, big, count, out) <> Error(_) => drop(big) | out = count
        rule Greedy(in, big, count, out) <> _ => big.call(reply: in) | Greedy(in, big, count + 1, out)
        net { Greedy((), Big, 0) }"""
    assert result(source) == "Result(3)"


def test_a_cache_computes_each_key_once():
    lookups = "Lookup(1, a, Lookup(2, b, Lookup(1, c, Finished)))"
    source = net(f"(Cache(fn(key) => Echo.call(key), {lookups}), a, b, c)")
    assert result(source) == "Tuple(Result(2), Result(1), Result(2), Result(1))"
    assert calls(source) == [("Echo", 1), ("Echo", 2)]


STREAM = """
effect Words { input Nat  output List<Nat>  idempotent  outcomes { if input < 5 then [input] else [] } }
effect Digest { input Any  output Unit  idempotent  outcomes { () } }
let reading(chunks, digest, count) = match chunks {
  Chunk(word, taken, later) => match digest.call(word) { _ => do { taken = ()
    | reading(later, digest, count + 1) } },
  End => count,
}
net budget unbounded { reading(Stream(fn(index) => Words.call(index), window: %d), Digest, 0) }
"""


@pytest.mark.parametrize("window", [1, 3])
def test_a_stream_runs_ahead_of_its_reader_by_its_window_and_no_more(window):
    program, furthest = load(STREAM % window), 0
    assert {each.terms()["result"] for each in ainet.explore(program).outcomes} == {"Result(5)"}
    for seed in range(40):
        state, asked, digested = initial_net(simulated_world(program)), 0, 0
        for step in schedule(state, seed):
            asked += step.rule == "EFF-REQ" and step.cells[1].data["op"] == "Words"
            digested += step.cells[0].agent is PENDING and step.cells[0].data["op"] == "Digest"
            furthest = max(furthest, asked - digested)
    assert furthest <= window
    unread = schedule(
        initial_net(simulated_world(program)), 0, lambda step: step.cells[0].data.get("op") != "Digest"
    )
    assert sum(step.rule == "EFF-DONE" for step in unread) == window


def test_a_program_gets_only_the_effects_that_it_uses():
    assert load("net { timeout = 1 | // LLM, Retry\n min(timeout, 2) }").document.effects == {}
