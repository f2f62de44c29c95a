"""Agents, states, patterns, and the rules that are implied."""

import pytest
from core import INTS, LLM, codes, diagnostics, load, marked, outcomes, result

import ainet

RESEARCHER = """
type Task = { id: Text, prompt: Text }
type Draft = { text: Text, cites: List<Text> }
effect LLM {
  input  { model: Text, prompt: Text, max_tokens: Nat }
  output { text: Text, tokens: Nat, usd: Float }
}
effect Search { input { query: Text, k: Nat }  output List<{ title: Text, url: Text, snippet: Text }> }
agent Researcher {
  ports {
    inbox: ?Message
    out:   !Draft
    llm:   !LLM
    search: !Search
  }
  state Idle | Searching { prompt: Text } | Thinking { docs: List<Doc> } | Done
}
rule Researcher[Idle](inbox, out, llm, search) <> Task(t) =>
  Researcher[Searching(prompt: t.prompt)](inbox, out, llm, search)
  | search.call(query: t.prompt, k: 5, reply: inbox)
rule Researcher[Searching { prompt }](inbox, out, llm, search) <> Search.Response(docs) =>
  Researcher[Thinking(docs: docs)](inbox, out, llm, search)
  | llm.call(model: "fast", prompt: render(prompt, docs), reply: inbox)
rule Researcher[Thinking { docs }](inbox, out, llm, search) <> LLM.Response(r) =>
  Researcher[Done](inbox, out, llm, search)
  | Send(out, Draft{ text: r.text, cites: urls(docs) })
"""
ASKED = 'net (out: !Draft) budget { usd: 1 } { Researcher(Task("1", "why"), out, LLM, Search) }'


def test_states_become_agents_and_a_terminal_one_vanishes():
    agents = load(RESEARCHER + ASKED).document.agents
    assert list(agents) == [
        "Researcher[Idle]",
        "Researcher[Searching]",
        "Researcher[Thinking]",
        "Task",
        "Draft",
    ]
    assert agents["Researcher[Thinking]"].port_types["inbox"] == "?Message<LLM.Response>"
    assert outcomes(RESEARCHER + ASKED) == {
        'Draft(text: "<LLM.text>", cites: [])',
        'Draft(text: "<LLM.text>", cites: ["<Search.url>"])',
        'Error("<LLM failed>")',
        'Error("<Search failed>")',
    }


@pytest.mark.parametrize(
    ("old", "new", "code", "place"),
    [
        ("r.text,", "r.txt,", "E-TYPE-02", "Draft{"),
        ("k: 5", 'k: "5"', "E-TYPE-02", "search.call"),
        (
            "| Send(out,",
            "| Send(out, Draft{text: r.text, cites: []}) | Send(out,",
            "E-LINEAR-01",
            "out, Draft{ ",
        ),
        (
            "<> LLM.Response(r) =>",
            "<> Task(r) => drop(out, llm, search) //\n//\n/*",
            "E-STATE-01",
            "inbox, out",
        ),
        ("Researcher[Thinking(docs: docs)]", "Researcher[Done]", "E-STATE-01", "inbox, out"),
        ("Researcher[Thinking(docs: docs)]", "Researcher[Thinking]", "E-CELL-02", "Thinking]"),
        ("agent Researcher {", "agent Researcher effects { llm } {", "E-EFFECT-01", "search.call"),
        ("agent Researcher {", "agent Researcher effects { llm, serch } {", "E-EFFECT-01", "serch"),
        ("agent Researcher {", "agent Researcher budget { eur: 1 } {", "E-BUDGET-02", "1 }"),
        ("agent Researcher {", "agent Researcher budget { usd: -1 } {", "E-BUDGET-02", "budget"),
        ("llm:   !LLM", "llm:   !Text", "E-EFFECT-01", "llm.call"),
        ("out:   !Draft", "out:   ?Draft", "E-PORT-01", "out, Draft"),
    ],
)
def test_one_slip_gives_one_error_in_its_place(old, new, code, place):
    source = RESEARCHER.replace(old, new) + "*/" * new.endswith("/*")
    [found] = diagnostics(source)
    assert (found.code, marked(source, found)[: len(place)]) == (code, place)


def test_a_budget_is_needed_where_an_agent_is_created():
    unpaid = ASKED.replace("budget { usd: 1 } ", "")
    assert codes(RESEARCHER + unpaid) == ["E-BUDGET-01"]
    assert (
        codes(RESEARCHER.replace("agent Researcher", "agent Researcher budget { tokens: 80_000 }") + unpaid)
        == []
    )


def test_independent_errors_come_together():
    source = RESEARCHER.replace("k: 5", "kk: 5").replace("r.text,", "r.txt,") + ASKED.replace(
        "out, LLM", "uot, LLM"
    )
    assert codes(source) == ["E-CELL-03", "E-TYPE-02", "E-LINEAR-01", "E-LINEAR-01"]


def test_a_terminal_state_leaves_its_ports_to_the_cells_that_use_them():
    source = """
        agent Fanout { ports { in: ?Question; outA: !Question; outB: !Question } state Idle | Done }
        agent Race { ports { in: ?Question; a: ?Question; b: ?Question; out: !Question }
                     state Idle | Waiting }
        rule Fanout[Idle](in, outA, outB) <> Question(q) =>
          Fanout[Done](in, outA, outB) | Send(outA, Question(q)) | Send(outB, Question(q))
        rule Race[Idle](in, a, b, out) <> Question(q) =>
          Race[Waiting](in, a, b, out) | Select2(a, b, out, cancel: in)
        """
    net = 'net (out: !Question) { Fanout("q", a, b) | Race("go", a, b, out) }'
    assert result(source + net) == 'Question("q")'
    waits = "rule Race[Waiting](in, a, b, out) <> Cancel => drop(0)\n"
    assert result(source + waits + net) == 'Question("q")'


@pytest.mark.parametrize(
    ("type_", "pattern", "matching", "other"),
    [
        ("Int", "-1", "-1", "1"),
        ("Text", '"hi"', '"hi"', '"ho"'),
        ("List<Nat>", "[]", "[]", "[1]"),
        ("List<Nat>", "[7, _]", "[7, 8]", "[7]"),
        ("{ ok: Bool }", "{ ok: true }", "{ ok: true }", "{ ok: false }"),
        ("List<Result<Nat, Text>>", "[Error(_)]", '[Error("e")]', "[Result(1)]"),
    ],
)
def test_rules_for_one_pair_are_tried_in_order(type_, pattern, matching, other):
    source = f"""
        agent A(in: ?{type_}, out: !Bool)
        rule A(in) <> {pattern} => true
        rule A(in) <> _ => false
        net {{ (A({matching}), A({other})) }}"""
    assert result(source) == "Tuple(Result(true), Result(false))"


def test_a_wildcard_state_is_a_fallback_and_keeps_its_fields():
    source = """
        type Command = Add | Total | Noise
        agent Counter(inbox: rec X. ?Command.X, out: !Nat) { state Empty | Has { n: Nat } | Done }
        rule Counter[_](inbox, out) <> _ => Counter[_](inbox, out)
        rule Counter[Empty](inbox, out) <> Add => Counter[Has(1)](inbox, out)
        rule Counter[Has(n)](inbox, out) <> Add => Counter[Has(n + 1)](inbox, out)
        rule Counter[Has(n)](inbox, out) <> Total => Send(out, n) | Counter[Done](inbox, out)
        net (out: !Nat) { Counter(c, out)
          | Send(c, Total) | Send(c, Add) | Send(c, Noise) | Send(c, Add) | Send(c, Total) | drop(c) }"""
    assert result(source) == "Result(2)"


def test_agents_need_no_types_and_may_meet_each_other():
    source = """
        agent Zero(p)  agent Next(p, rest)  agent Double(number, out)
        rule Zero(p) <> Double(p, out) => Zero(out)
        rule Double(_, out) <> Next(_, rest) => Next(out, a) | Next(a, Double(rest))
        net (out) { Zero(z) | Next(one, z) | Double(one, out) }"""
    assert result(source) == "Next(Next(Zero))"


def test_a_failure_goes_to_every_output_unless_a_rule_takes_it():
    source = (
        LLM
        + """
        agent Split(text: ?Text, a: !Text, b: !Nat, unused: ?Nat)
        rule Split(text, a, b, _) <> t => a = t | b = len(t)
        net (a: !Text, b: !Nat) budget unbounded { Split(LLM.call("x"), a, b, 0) }"""
    )
    assert 'Error("<LLM failed>"), Error("<LLM failed>")' in outcomes(source)
    handled = source + "rule Split(text, a, b, _) <> Error(why) => a = why | b = 0"
    assert 'Result("<LLM failed>"), Result(0)' in outcomes(handled)
    assert ainet.explore(load(source)).unfired_rules == ()


def test_a_failure_that_a_guard_lets_by_is_passed_on():
    source = (
        LLM
        + """
        agent A(text: ?Text, out: !Text)
        rule A(text) <> t => t
        rule A(text) <> Error("busy") => "later"
        net budget unbounded { A(LLM.call("x")) }"""
    )
    assert outcomes(source) == {'Result("<LLM>")', 'Result("later")', 'Error("<LLM failed>")'}


@pytest.mark.parametrize("ports", ["text: ?Result<Text, Text>, out: !Text", "text: ?Text, out"])
def test_a_failure_must_be_handled_if_it_is_named_or_the_outputs_are_unknown(ports):
    source = (
        LLM + f'agent A({ports})  rule A(text) <> Result(t) => t  net budget unbounded {{ A(LLM.call("x")) }}'
    )
    assert codes(source) == ["E-STATE-01"]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("agent A(p)  agent A(p)", "E-NAME-01"),
        ("agent A(p, p)", "E-NAME-01"),
        ("agent Join(p)", "E-AGENT-01"),
        ("type Nat = Z | S(n: Nat)", "E-AGENT-01"),
        ("agent A(n: Nat)", "E-AGENT-02"),
        ("agent A(out: !Nat)", "E-PORT-01"),
        ("type T = A { kind: Nat } | B", "E-NAME-01"),
        ("type T = { next: T }", "E-TYPE-01"),
        ("agent A(p) { state S }  rule A(p) <> 1 => drop(0)", "E-STATE-02"),
        ("agent A(p)  rule A[S](p) <> 1 => drop(0)", "E-STATE-02"),
        ("agent A(p, x)  rule A(p, x) <> x => drop(x)", "E-NAME-01"),
        ("agent A(p)  rule A(p) <> Missing => drop(0)", "E-CELL-01"),
        ("agent A(p)  rule A(p) <> Join(a, b) => drop(a, b)", "E-RULE-03"),
        ("agent A(p)  rule A(p) <> x => drop(0)  rule A(p) <> 1 => drop(0)", "E-RULE-01"),
        ("rule Question(q) <> Answer(a) => drop(0)", "E-RULE-02"),
        ("agent A(p, x)  rule A(p, x) <> A(p, y) => x = 1 | y = 2", "E-RULE-05"),
        (INTS + "agent A(p: ?Ints)  rule A(p) <> list => drop(list)", "E-RULE-06"),
        ("agent A(p: ?Nat, out: !Nat)  rule A(p) <> n => drop(n)", "E-LINEAR-01"),
    ],
)
def test_a_faulty_declaration_is_refused(source, code):
    assert code in codes(source)


def test_a_program_may_redefine_a_name_of_the_prelude():
    assert result("type Doc = Nat  let render(x) = x + 1  net { Doc(render(1)) }") == "Doc(2)"


def test_an_idle_agent_may_wait_and_a_service_may_run_for_ever():
    waiting = "%s agent A(p: ?Nat, back: !Nat)  rule A(p) <> n => n  net { A(a, a) }"
    assert (codes(waiting % ""), codes(waiting % "idle")) == (["E-DEADLOCK-01"], [])
    looping = "agent A(p: ?Nat)  rule A(p) <> n => A(n)  %s net { A(1) }"
    assert [ainet.explore(load(looping % kind)).verdict for kind in ("", "service")] == ["livelock", "ok"]
