"""Each construct of Flow, and each thing that it refuses."""

import pytest
from core import calls, codes, diagnostics, load, marked, outcomes
from nets import EXAMPLES

import ainet

ECHO = """
effect Echo { input Text  output Text  cost { usd: 1 }  idempotent  outcomes { input ++ "." } }
effect Shaky { input Text  output Text  cost { usd: 1 }  idempotent  outcomes { input, error: "down" } }
effect Down { input Text  output Text  idempotent  outcomes { error: "down" } }
let Step.run(text, echo: !Echo, mark = "") = echo.call(text ++ mark)
"""


def flow(items, budget="unbounded", before=""):
    return f'{ECHO}{before}\nflow Test {{ input x: Text = "x"  output out: Text  budget {budget}\n{items}\n}}'


def texts(source):
    return {
        each.removeprefix('Result("').removesuffix('")') if each[0] == "R" else each
        for each in outcomes(source)
    }


@pytest.mark.parametrize(
    ("items", "results"),
    [
        ("x -> out", {"x"}),
        ("stage b = Echo.call(a)  stage a = Echo.call(x)  b -> out", {"x.."}),
        ('agent S = Step(mark: "!")  x -> S.run() -> S() -> out', {"x!.!."}),
        ('agent S = Step(mark: "!")  stage out = S.run(x, mark: "?")', {"x?."}),
        ("stage a = Step.run(x)  stage b = Step.run(a)  a -> b -> out", {"x.."}),
        ("stage a = Step.run()  x -> a -> out", {"x."}),
        (
            'if x == "x" { Echo.call("yes") -> out } else { Down.call("no") -> out }',
            {"yes.", 'Error("down")'},
        ),
        ('if x == "" { x -> out } else if x == "y" { x -> out } else { "third" -> out }', {"", "y", "third"}),
        (
            "par { branch a = Echo.call(x)  branch b = Step.run(a) } -> join { a, b } as both  "
            "both.a ++ both.b -> out",
            {"x.x.."},
        ),
        ('par { branch a = Echo.call(x)  branch b = "b" } -> both  both.a ++ both.b -> out', {"x.b"}),
        (
            'race { Down.call(x)  Shaky.call("s")  Down.call(x) } -> first  first -> out',
            {"s", 'Error("down")'},
        ),
        ('race { Echo.call("a")  Echo.call("b") } -> out', {"a.", "b."}),
        ("with timeout(30s) { Echo.call(x) } -> out", {"x.", 'Error("Timeout")'}),
        ("with budget(usd: 1) { stage a = Echo.call(x)  Echo.call(a) -> out }", {'Error("Denied")'}),
        ("with retry(2), budget(usd: 1) { stage a = Shaky.call(x) }  a -> out", {"x", 'Error("down")'}),
        ("loop t = x, rounds: 5 { until len(t) > 2  Echo.call(t) } -> out", {"x..", "xx.", "xxx", "<x>"}),
        ("loop t = x, rounds: 3 { Echo.call(t) } -> out", {"x..."}),
        ('stage out = Down.call(x)  core: do { dup("c") as a, b | a ++ b ++ x }', {"ccx"}),
        ("Down.call(x)  Echo.call(x) -> out", {'Error("down")'}),
        ("supervise { policy: stop  Down.call(x) -> out }", {'Error("Stopped: down")'}),
    ],
)
def test_a_flow_has_its_outcomes(items, results):
    assert texts(flow(items)) == results


@pytest.mark.parametrize(
    ("items", "count"),
    [
        ("stage out = Down.call(x)  retry: 4", 4),
        ('stage out = Down.call(x)  retry: { attempts: 4, retry_on: ["busy"] }', 1),
        ('stage out = Down.call(x)  retry: { attempts: 4, retry_on: ["busy", "down"] }', 4),
        ("supervise { max_restarts: 2  stage a = Echo.call(x)  Down.call(a) -> out }", 1 + 3),
        (
            "supervise { policy: restart_all  max_restarts: 2  stage a = Echo.call(x)  Down.call(a) -> out }",
            2 * 3,
        ),
        (
            "supervise { max_restarts: 1  policy: restart_all  supervise { policy: escalate  "
            "Down.call(x) -> out } }",
            2,
        ),
        (
            "supervise { max_restarts: 1  policy: restart_all  supervise { policy: stop  "
            "Down.call(x) -> out } }",
            1,
        ),
        ("with retry(2) { stage out = Down.call(x)  retry: 3 }", 6),
    ],
)
def test_what_fails_is_tried_so_many_times(items, count):
    assert len(calls(flow(items))) == count


def test_the_wait_between_attempts_doubles():
    waits = calls(flow("stage out = Down.call(x)  retry: { attempts: 4, backoff: 1s, jitter: 0.5 }"))
    assert [(each["seconds"], float(each["jitter"])) for op, each in waits if op == "Timer"] == [
        (1, 0.5),
        (2, 0.5),
        (4, 0.5),
    ]


def test_a_denial_is_not_retried():
    assert calls(flow("stage out = Shaky.call(x)  retry: 5", "{ usd: 0.5 }")) == []


def test_restarts_that_have_left_the_window_do_not_count():
    source = flow("supervise { max_restarts: 1  window: 60s  Down.call(x) -> out }")
    counts = {sum(op == "Down" for op, _ in calls(source, seed)) for seed in range(30)}
    assert min(counts) == 2 < max(counts)


def test_an_arrow_that_is_no_argument_is_an_order():
    source = flow('stage b = Echo.call("b")  stage a = Echo.call("a")  a -> b -> out')
    assert {tuple(calls(source, seed)) for seed in range(8)} == {(("Echo", "a"), ("Echo", "b"))}


def test_compensations_run_latest_first_and_only_for_stages_that_started():
    items = """
        stage a = Echo.call("a")  undo: Echo.call("undo a")
        stage b = Down.call(a)    undo: Echo.call("undo b")
        stage c = Echo.call(b)    undo: Echo.call("undo c")
        c -> out"""
    assert [text for _, text in calls(flow(items))] == ["a", "a.", "undo b", "undo a"]


def test_an_agent_of_core_is_a_stage():
    agent = """
        type Note = { text: Text }
        agent Shout(inbox: ?Question, echo: !Echo, suffix: Text, stop: ?Cancel, out: !Note) budget { usd: 1 }
        rule Shout(inbox, echo, suffix, stop) <> q => Note { text: echo.call(q ++ suffix, cancel: stop) }"""
    assert texts(
        flow('agent S = Shout(suffix: "!")  stage note = S.run(x)  note.text -> out', before=agent)
    ) == {"x!."}


def test_a_flow_is_a_stage_within_both_budgets():
    inner = """flow Twice { input t: Text  output a: Text  output b: Text  budget { usd: %s }
               Echo.call(t) -> a  Echo.call(a) -> b }"""
    items = "stage both = Twice(x)  both.b -> out"
    assert texts(flow(items, "{ usd: 2 }", inner % 2)) == {"x.."}
    assert (
        texts(flow(items, "{ usd: 2 }", inner % 1))
        == texts(flow(items, "{ usd: 1 }", inner % 2))
        == {'Error("Denied")'}
    )


def test_each_value_of_an_input_that_matters_is_explored():
    source = """flow F { input urgent: Bool  input size: Nat  output out: Text
                if urgent and size > 9 { "page" -> out } else { "queue" -> out } }"""
    assert outcomes(source) == {'Result("page")', 'Result("queue")'}
    assert ainet.check(load(source)).effects == ()


@pytest.mark.parametrize(
    ("items", "code", "place"),
    [
        ("Echo.call(x)", "E-FLOW-04", "out: Text"),
        ('if x == "" { x -> out }', "E-FLOW-04", "out: Text"),
        ("x -> out  Echo.call(x) -> out", "E-NAME-01", "out"),
        ("Echo.call(y) -> out", "E-NAME-02", "y)"),
        ("stage x = 1  x -> out", "E-NAME-01", "x = 1"),
        ("agent S = Stap  x -> out", "E-FLOW-01", "Stap"),
        ("agent S = Step(mrk: 1)  x -> out", "E-FLOW-01", "mrk"),
        ("agent S = Step  S.walk(x) -> out", "E-FLOW-01", "S.walk"),
        ("supervise Nobody { max_restarts: 1 }  x -> out", "E-FLOW-01", "Nobody"),
        ("supervise { policy: hope  x -> out }", "E-FLOW-02", "hope"),
        ("with patience(3) { x -> out }", "E-FLOW-02", "patience"),
        ("with retry(atempts: 3) { x -> out }", "E-CELL-03", "atempts"),
        ("until true  x -> out", "E-FLOW-02", "until"),
        ("race { } -> out", "E-FLOW-02", "race"),
        ("Test(x) -> out", "E-FLOW-02", "Test"),
        ("stage a = Echo.call(a)  a -> out", "E-DEADLOCK-01", "a = Echo"),
        ("Step.run() -> out", "E-CELL-02", "Step.run"),
        ("Echo.call(x).txt -> out", "E-TYPE-02", "Echo.call"),
        ('len("x") -> out', "E-PORT-01", "out: Text"),
        ("len(x) -> out", "E-PORT-01", "len(x)"),
        ("with timeout(1) { " * 30 + "x -> out" + " }" * 30, "E-LIMIT-02", "with"),
    ],
    ids=lambda each: each[:30],
)
def test_a_faulty_flow_is_refused_at_its_place(items, code, place):
    source = flow(items)
    [found] = diagnostics(source)
    assert (found.code, marked(source, found)[: len(place)]) == (code, place)


def test_a_flow_that_calls_needs_a_budget():
    assert codes(flow("Echo.call(x) -> out").replace("budget unbounded", "")) == ["E-BUDGET-01"]


def test_a_programs_own_names_do_not_change_what_a_flow_means():
    own = 'agent Race(p: ?Nat)  rule Race(p) <> _ => drop(0)  let Timeout(a, b) = "mine"'
    assert texts(flow("with timeout(1s) { race { Down.call(x)  Echo.call(x) } } -> out", before=own)) == {
        "x.",
        'Error("Timeout")',
    }


@pytest.mark.parametrize(
    "path",
    sorted([*(EXAMPLES / "patterns").iterdir(), *(EXAMPLES / "flows").iterdir()]),
    ids=lambda path: path.name,
)
def test_an_example_is_proved_and_ok(path):
    assert outcomes(path.read_text("utf-8"))
    assert ainet.check(path).deadlock == "proved"


def test_there_is_an_example_for_each_pattern():
    assert [path.name[:2] for path in sorted((EXAMPLES / "patterns").iterdir())] == [
        f"{n:02}" for n in range(1, 16)
    ]


FINDINGS = {
    "switch-then-join.flow": "`fast` never gets a value if `urgent` is false",
    "runs-twice.flow": "it would run once for each of them, and be paid for each time",
    "waits-for-itself.flow": "`draft` waits for `review`, which waits for `draft`",
    "loser-goes-on.ain": "even after it has lost, a call of `Tool` may start, and cost $0.50",
    "pays-twice.flow": "Pay(100) (line 10) is performed twice",
    "check-then-charge.ain": "This run spends $12.00, and the limit is $10.00.",
    "restarts-for-ever.flow": "each turn costs $0.02",
    "never-compensated.ain": "`Unbook` never compensates for it",
}


@pytest.mark.parametrize(("name", "words"), FINDINGS.items())
def test_a_bug_from_the_field_is_caught_and_its_twin_passes(ain, name, words):
    faulty = EXAMPLES / "field-bugs" / name
    status, out, errors = ain("explore", faulty)
    assert status == 1
    assert words in out + errors
    assert outcomes(faulty.with_suffix(".mended" + faulty.suffix).read_text("utf-8"))


def greatest(source):
    return ainet.explore(load(source)).spend.greatest["usd"]


@pytest.mark.parametrize(
    "items",
    [
        "Down.call(x) -> par { branch a = Echo.call(x)  Echo.call(x) } -> both  both.a -> out",
        "Down.call(x) -> par { par { branch a = Echo.call(x) } }  a -> out",
        "Down.call(x) -> with timeout(5s) { Echo.call(x) -> out }",
        "stage w = with retry(2) { stage a = Echo.call(x) }  Down.call(x) -> w  a -> out",
    ],
)
def test_nothing_in_a_group_starts_if_the_arrow_into_it_fails(items):
    assert (texts(flow(items)), greatest(flow(items))) == ({'Error("down")'}, 0)


@pytest.mark.parametrize(
    "items",
    [
        "stage w = with budget(usd: 9) { stage a = Paid.call(x) }  retry: 3  a.text -> out",
        "supervise { max_restarts: 2  stage a = Paid.call(x).text }  a -> out",
        'supervise { max_restarts: 2  if Paid.call(x).text == "" { x -> out } else { x -> out } }',
        "supervise { max_restarts: 2  loop y = Paid.call(x).text, rounds: 1 { text(y) } -> out }",
    ],
)
def test_whatever_makes_a_call_is_tried_again(items):
    paid = "effect Paid { input Text  output { text: Text }  cost { usd: 1 }  idempotent }"
    assert greatest(flow(items, before=paid)) == 3


@pytest.mark.parametrize("use", ["Sub(x)", "Sub(x, Echo)", "Team.run(x)"])
def test_a_flow_keeps_its_budget_however_it_is_called(use):
    before = """
    flow Sub { input n: Text  output o: Text  budget { usd: 1 }  Echo.call(Echo.call(n)) -> o }
    let Team.run(x, echo: !Echo) = Sub(x, echo)"""
    assert texts(flow(f"{use} -> out", before=before)) == {'Error("Denied")'}


def test_supervised_stages_wait_one_by_one():
    items = "supervise { stage a = Echo.call(x)  stage c = Echo.call(b) }  stage b = Echo.call(a)  c -> out"
    assert texts(flow(items)) == {"x..."}


def test_an_agent_waits_for_its_settings():
    assert texts(flow("agent S = Step(mark: m)  S.run(x) -> out  stage m = Echo.call(x)")) == {"xx.."}


CHARGE = """
effect Charge { input Text  output Text  cost { usd: 10 }  outcomes { input } }
effect Refund { input Text  output Unit  undoes Charge  idempotent  outcomes { error: "refused" } }
"""


def test_what_could_not_be_undone_is_not_done_again():
    job = "{ stage p = Charge.call(x)  undo: Refund.call(x)  Down.call(p) } -> out"
    source = flow(f"with retry(attempts: 2) {job}", before=CHARGE)
    assert (texts(source), greatest(source)) == ({'Error("Stopped: not undone after down")'}, 10)
    insisting = flow(f"with retry(attempts: 2, retry_on: fn(_) => true) {job}", before=CHARGE)
    assert ainet.explore(load(insisting)).verdict == "violation"


def test_a_stage_that_never_started_needs_no_undoing():
    items = "stage a = Down.call(x)  stage p = Charge.call(a)  undo: Refund.call(a)  p -> out"
    assert texts(flow(items, before=CHARGE)) == {'Error("down")'}


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("stage a = Echo.call(x)  stage a = x  a -> out", "declared twice"),
        ("stage a = Echo.call(x)  race { a  Echo.call(x) } -> out", "outside the race"),
        ('stage a = Down.call(x)  Try(a, fn(_) => "") -> out', "cannot catch"),
        ('stage a = Down.call(x)  stage out = match a { Error(_) => "", b => b }', "cannot catch"),
        ("stage pay = Echo.call(x)  Down.call(x) -> pya  pay -> out", "did you mean `pay`"),
        ("Echo.call(x) -> Echo.call() -> out  retry: 2", "no one call"),
        ("agent S = Step  supervise S { policy: restart_all }  S(x) -> out", "cannot restart together"),
        ("stage w = with retry(2) { stage out = Echo.call(x) }  core: x", "nothing can take its place"),
        ('stage Echo = x  Echo ++ "!" -> out', "already the name"),
        ("with budget(usd: -1) { Echo.call(x) } -> out", "negative"),
        ("Echo.call(x) -> out  timout: 3s", "did you mean `timeout`"),
    ],
)
def test_what_would_not_do_what_it_says_is_refused(items, message):
    [refused] = diagnostics(flow(items))
    assert message in str(refused)


@pytest.mark.parametrize(
    ("stated", "verdict"), [("", "violation"), ('outcomes { "paid", error: "busy", lost: "gone" }', "ok")]
)
def test_a_reason_is_safe_to_retry_on_only_if_the_effect_says_so(stated, verdict):
    pay = f"effect Pay {{ input Text  output Text  {stated} }}"
    source = flow('Pay.call(x) -> out  retry: { attempts: 2, retry_on: "busy" }', before=pay)
    assert ainet.explore(load(source)).verdict == verdict


@pytest.mark.parametrize(
    "own",
    [
        'flow Worker { input task: Text  output done: Text  task ++ "!" -> done }',
        'let Worker(task) = task ++ "!"',
    ],
)
def test_what_a_program_declares_comes_before_a_library_agent_of_that_name(own):
    assert texts(flow("Worker(x) -> out", before=own)) == texts(flow('"x!" -> out'))


@pytest.mark.parametrize("stage", ["Echo.call(x)", "Step.run(x)", "with timeout(1s) { Echo.call(x) }"])
def test_what_undoes_an_idempotent_call_must_say_so(stage):
    def source(undoes):
        undoing = f"effect Back {{ input Text  output Unit  {undoes} }}"
        return flow(
            f"with retry(2) {{ stage a = {stage}  undo: Back.call(x)\n Down.call(a) }} -> out", before=undoing
        )

    assert (codes(source("")), codes(source("undoes Echo"))) == (["E-FLOW-02"], [])
