"""Sends, sessions, calls and the kernel's waiters."""

import pytest
from core import LLM, calls, codes, diagnostics, load, marked, outcomes, report, result

import ainet

PING = """
type Ping = {}
type Pong = { count: Nat }
type Rally = rec X. &{ ping: !Pong.X, stop: end }
agent Server(client: Rally, count: Nat)
rule Server(client, count) <> .ping => Send(client, Pong { count }) | Server(client, count + 1)
rule Server(client, count) <> .stop => drop(count)
"""


def test_a_client_and_a_server_take_turns():
    source = (
        PING
        + """
        agent Client(server: ?Pong.~Rally, out: !Nat)
        rule Client(server, out) <> Pong { count }
          if count < 3 => Send(server, .ping) | Client(server, out)
          else         => Send(server, .stop) | out = count
        net (out: !Nat) { Send(wire, .ping) | Client(wire, out) | Server(wire, 0) }"""
    )
    assert result(source) == "Result(3)"


def test_a_session_is_delegated():
    source = """
        agent Worker(job: ?(!Text.end))
        rule Worker(job) <> reply => Send(reply, "done")
        net (out: !Text) { Worker(job) | Send(job, out) }"""
    assert result(source) == 'Result("done")'


def test_a_port_has_in_each_state_the_type_that_is_left_of_it():
    source = """
        agent Two(inbox: rec X. ?Nat.X, out: !Nat.!Text) { state First | Second | Done }
        rule Two[First](inbox, out) <> n => Two[Second](inbox, out) | Send(out, n)
        rule Two[Second](inbox, out) <> n => Two[Done](inbox, out) | Send(out, %s)
        net (out: !Nat.!Text) { Two(inbox, out) | Send(inbox, 1) | Send(inbox, 2) | drop(inbox) }"""
    assert result(source % "text(n)") == 'Result+(1, Result("2"))'
    assert codes(source % "n") == ["E-PORT-01"]


@pytest.mark.parametrize(
    ("body", "code", "place"),
    [
        ("Send(server, .pong) | drop(server)", "E-SESSION-01", ".pong"),
        ("Send(server, 1) | drop(server)", "E-SESSION-01", "1)"),
        ("Send(server, .ping) | Send(server, .ping) | drop(server)", "E-SESSION-01", "server, .ping) | drop"),
        ("Send(server, .ping)", "E-LINEAR-01", "server, .ping"),
        ("Send(server, .stop) | Send(server, .stop) ", "E-LINEAR-01", "server, .stop) \n"[:-1]),
        ('server.call("x", reply: _)', "E-EFFECT-01", "server.call"),
    ],
)
def test_a_client_that_breaks_the_protocol_is_refused(body, code, place):
    source = f"{PING}agent Client(go: ?Unit, server: ~Rally)\nrule Client(go, server) <> _ => {body}"
    [found] = diagnostics(source)
    assert found.code == code
    assert marked(source, found).startswith(place)
    assert found.ports == ("Client.server",)
    assert found.net.cells


def test_nothing_is_sent_on_an_input():
    assert codes("agent A(go: ?Unit, x: ?Nat)  rule A(go, x) <> _ => Send(x, 1)") == ["E-PORT-01"]


def test_calls_on_one_capability_take_turns_from_the_left():
    source = (
        LLM
        + """net (a: !Text, b: !Text, llm: !LLM) budget unbounded {
        b = llm.call("first") | a = llm.call("second") }"""
    )
    for seed in range(5):
        run = ainet.run(load(source), engine="oracle", simulate=True, seed=seed)
        assert [entry.input for entry in run.entries] == ["first", "second"]


def test_an_answer_takes_the_name_of_the_type_that_is_wanted():
    source = """
        type Verdict = Approve | Reject { why: Text }
        effect Judge { input Text  output Verdict }
        agent Tell(verdict: ?Verdict, out: !Text)
        rule Tell(verdict) <> Approve => "yes"
        rule Tell(verdict) <> Reject(why) => why
        net budget unbounded { Tell(Judge.call("essay")) }"""
    assert outcomes(source) == {'Result("yes")', 'Result("<Judge.why>")', 'Error("<Judge failed>")'}


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ('prompt: "p"', []),
        ('prompt: "p", max_tokens: 5', []),
        ('{prompt: "p"}', []),
        ("max_tokens: 5", ["E-TYPE-02"]),
        ("prompt: 5", ["E-TYPE-02"]),
        ('promt: "p"', ["E-CELL-03"]),
    ],
)
def test_a_call_must_fit_the_input_of_its_effect(arguments, found):
    effect = "effect LLM { input { prompt: Text, max_tokens: Nat }  output Text }"
    assert codes(f"{effect}  net budget unbounded {{ LLM.call({arguments}) }}") == found


def test_a_rule_cannot_make_a_capability():
    source = LLM + 'agent A(go: ?Unit, out: !Text)  rule A(go) <> _ => LLM.call("x")'
    assert codes(source) == ["E-EFFECT-01"]


@pytest.mark.parametrize(
    ("net", "ends"),
    [
        ("{ Join(1, 2) }", {"Tuple(Result(1), Result(2))"}),
        ("(out) { Join(1, 2, out) }", {"Tuple(Result(1), Result(2))"}),
        ("(out) { Join2(1, 2, out) }", {"Tuple(Result(1), Result(2))"}),
        ("{ Select(1, 2) }", {"Result(1)", "Result(2)"}),
        ("(out, lost) { Select2(1, 2, out, cancel: lost) }", {"Result(1), Cancel", "Result(2), Cancel"}),
        ("(a, b) { Barrier(1, 2, a, b) }", {"Result(1), Result(2)"}),
        ("(first, other) { Amb(1, 2, first, other) }", {"Result(1), Result(2)", "Result(2), Result(1)"}),
        ("(a, b) { Dup(1, a, b) }", {"Result(1), Result(1)"}),
        ("(a, b) { Con(w, 1, 2) | Con(w, a, b) }", {"Result(1), Result(2)"}),
    ],
)
def test_each_cell_of_the_kernel_can_be_written(net, ends):
    assert outcomes(f"net {net}") == ends


def test_a_forty_way_fan_out_is_proved():
    names = [f"llm{number}" for number in range(40)]
    calls = ", ".join(f'{name}.call("q")' for name in names)
    checked = report(f"{LLM}net budget unbounded {{ dup(LLM) as {', '.join(names)} | Join({calls}) }}")
    assert (checked.diagnostics, checked.deadlock, checked.proof) == ((), "proved", "partitions")


def test_a_placement_reaches_the_cells_of_its_term():
    source = """
        agent Here(n: ?Nat, out: !Nat)  agent There(n: ?Nat, out: !Nat) @loc(cloud)
        rule Here(n) <> x => x          rule There(n) <> x => x
        net { @edge a = Here(1) | There(Here(a) @loc("eu-west")) }"""
    cells = load(source).net.cells
    assert [(cell.agent.name, cell.node) for cell in cells if cell.agent.name != "Result"] == [
        ("Here", "edge"),
        ("Here", "eu-west"),
        ("There", "cloud"),
    ]
    assert result(source) == "Result(1)"


LINES = """
agent Both(in: ?Text.?Text, out: !Text) { state One | Two { a: Text } }
rule Both[One](in, out) <> a => Both[Two(a)](in, out)
rule Both[Two { a }](in, out) <> b => Send(out, a ++ b)
let emit(port, x) = Send(port, x)
agent A(in: ?Nat, out: !Text.!Text)
rule A(in, out) <> n => %s | Send(out, "2")
net { Both(A(1)) }
"""


@pytest.mark.parametrize(
    "first",
    [
        'emit(out, "1")',
        '(if n > 0 then Send(out, "1") else Send(out, "0"))',
        'match n { 0 => Send(out, "0"), _ => Send(out, "1") }',
    ],
)
def test_a_send_in_a_let_or_a_branch_keeps_its_turn(first):
    assert result(LINES % first) == 'Result("12")'


def test_branches_must_leave_a_session_at_one_point():
    assert codes(LINES % '(if n > 0 then Send(out, "1") else drop(n))') == ["E-SESSION-01"]


@pytest.mark.parametrize("first", ['save(db, "write")', '(if n > 0 then db.call("write") else "")'])
def test_a_call_in_a_let_or_a_branch_keeps_its_turn(first):
    source = f"""
        effect Db {{ input Text  output Text  outcomes {{ input }} }}
        let save(db, x) = db.call(x)
        agent A(in: ?Nat, db: !Db, w: !Text, r: !Text)
        rule A(in, db, w, r) <> n => w = {first} | r = db.call("read")
        net (w, r) budget unbounded {{ A(1, Db, w, r) }}"""
    assert {tuple(calls(source, seed)) for seed in range(10)} == {(("Db", "write"), ("Db", "read"))}


def test_a_call_may_wait_for_an_agent_that_was_given_the_capability_before():
    source = f"""{LLM}agent Ask(q: ?Text, llm: !LLM, out: !Text)  rule Ask(q, llm) <> t => llm.call(t)
        net (out: !Text, llm: !LLM) budget unbounded {{ out = llm.call(Ask("x", llm)) }}"""
    assert outcomes(source) == {'Result("<LLM>")', 'Error("<LLM failed>")'}


@pytest.mark.parametrize(
    "body",
    [
        'if LLM.call("x") == "" then Send(out, 1) else Send(out, 2)',
        'f = (if LLM.call("x") == "" then fn(x) => 1 else fn(x) => x) | out = f(2)',
    ],
)
def test_a_failure_passes_through_a_choice(body):
    assert outcomes(f"{LLM}net (out: !Nat) budget unbounded {{ {body} }}") == {
        "Result(1)",
        "Result(2)",
        'Error("<LLM failed>")',
    }


def test_a_type_may_be_called_request():
    source = """
        type Request = { q: Text }  type Response = { a: Text }
        type Ask = !{ request: Request; response: Response; end }
        agent Server(client: ~Ask)
        rule Server(client) <> Request(r) => Send(client, Response { a: r.q })
        net (out: !Text) { Server(s) | Send(s, Request { q: "x" }) | out = s.a }"""
    assert result(source) == 'Result("x")'
