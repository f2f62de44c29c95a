import csv
import io
import json
import subprocess
import sys

import pytest
from real import EFFECTS, Recorder, flow, out, run_and_replay

import ainet

SOURCE = """
effect Approve { input Text  output Bool }
flow Refund {
  input who: Text
  input amount: Nat
  output out: Text
  budget unbounded
  (if Approve.call(who) then who ++ text(amount + 1) else "no") -> out
}"""


def ain(*arguments, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "ainet_semantics", *map(str, arguments)], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status, done.stderr
    return done.stdout or done.stderr


def test_run_answer_resume_and_replay(log, tmp_path):
    source = tmp_path / "refund.flow"
    source.write_text(SOURCE)
    assert "no handler" in ain("run", source, status=2)
    (tmp_path / "ainet.toml").write_text('[handlers.Approve]\nkind = "human"\n')
    assert "no value for the input `amount`" in ain("run", source, "--input", "who=x", status=2)
    assert 'Approve("007") asks a person' in ain(
        "run", source, "--input", "who=007", "--input", "amount=41", status=3
    )
    found = ain("resume").strip()
    [question] = json.loads(ain("answer", found, "--json"))["questions"]
    assert ain("answer", found, question["job"], "true").startswith("Recorded.")
    assert ain("answer", found) == "no question is open\n"
    assert 'out = Result("00742")' in ain("resume", found)
    assert 'out = Result("00742")' in ain("replay", source, found, "--engine", "oracle")


@pytest.mark.parametrize("tenant", ["=1+1", "+1", "-1", "@x", "\t=1", " =1"])
def test_the_ledger_sums_costs_and_keeps_text_from_being_a_formula(log, tmp_path, tenant):
    program = flow('stage a = Ask.call("q")\nstage b = Ask.call(a)\nPay.call(len(b)) -> out')
    logs = [
        ainet.run(program, handlers={"Ask": Recorder(), "Pay": Recorder()}, tenant=each).log
        for each in (tenant, "z", "z")
    ]
    rows = list(csv.reader(io.StringIO(ain("ledger", *logs, logs[0], "--by", "tenant"))))
    assert [row[:3] for row in rows] == [
        ["tenant", "calls", "usd"],
        ["'" + tenant, "3", "4"],
        ["z", "6", "8"],
    ]
    by_agent = [(row["agent"], row["usd"]) for row in ainet.ledger(logs[0], by=["agent"])]
    assert by_agent == [("a", 1), ("b", 1), ("out", 2)]


def test_the_ledger_names_the_agent_or_else_the_stage(log):
    source = f"""{EFFECTS}
    let Clerk.run(task, ask: !Ask) = ask.call(task)
    flow Sub {{ input x: Text  output y: Text  stage inner = Ask.call(x)  inner -> y }}
    flow Main {{ output out: Text  budget unbounded
      agent Ada = Clerk()
      agent Team = Sub()
      stage a = Ada.run(Ask.call("argument"))  retry: 2
      stage b = Team("team")
      stage c = Sub("direct")
      stage d = loop n = "loop", rounds: 1 {{ Clerk.run(n) }}
      stage f = loop n = "again", rounds: 1 {{ Ada.run(n) }}
      stage e = Split(["split"], fn(x) => Ask.call(x))
      Ask.call("unnamed")
      with timeout(1000) {{ Ask.call("last") }} -> out }}"""
    ask = Recorder()
    ainet.run(ainet.loads(source, name="f.flow"), log=log, handlers={"Ask": ask})
    inputs = {each.job: each.input for each in ask.requests}
    assert {inputs[row["job_id"]]: row["agent"] for row in ainet.ledger(log)} == {
        "argument": "a",
        "<argument>": "Ada",
        "team": "Team",
        "direct": "inner",
        "loop": "d",
        "again": "Ada",
        "split": "e",
        "unnamed": "Main",
        "last": "out",
    }


GREETING = """flow Greet { input who: Text  input how_often: Int = 1 + 1  input task: Text = "t"
  output out: Text  who ++ text(how_often) ++ task -> out }"""


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("FILE --who Ada", 0, '"Ada2t"'),
        ("--who=--a=b --how-often -5 FILE", 0, '"--a=b-5t"'),
        ("--who 7 FILE --how_often=3 --input task=x --task mine", 0, '"73x"'),
        ("FILE --who Ada --task x", 2, "`--input task=VALUE`"),
        ("FILE --who Ada --how-often many", 2, "`how_often` does not fit"),
        ("FILE --whoo Ada", 2, "`--who`"),
        ("FILE --who Ada --tenat x", 2, "`--tenant`"),
        ("--simulat FILE", 2, "`--simulate`"),
        ("FILE --who --json", 2, "with no value"),
        ("FILE --who a --input who=b", 2, "twice"),
        ("FILE", 2, "no value for the input `who`"),
    ],
)
def test_inputs_are_options(log, tmp_path, arguments, status, said):
    (source := tmp_path / "greet.flow").write_text(GREETING)
    assert said in ain(
        "run", *(source if each == "FILE" else each for each in arguments.split()), status=status
    )


def test_a_default_is_explored_and_a_run_may_override_it(log):
    program = flow("input n: Nat = 2\ntext(n) -> out")
    assert [each.terms() for each in ainet.explore(program).outcomes] == [{"out": 'Result("2")'}]
    assert out(ainet.run(program, engine="oracle")) == 'Result("2")'
    assert out(run_and_replay(program, log, inputs={"n": 3})) == 'Result("3")'


@pytest.mark.parametrize(
    ("default", "message"),
    [("m", "depend on an input"), ('"two"', "Nat"), ('len(Ask.call("q"))', "a default")],
)
def test_a_default_is_a_constant_of_its_type(default, message):
    with pytest.raises(ainet.InputError, match=message):
        ainet.run(flow(f"input m: Nat = 1\ninput n: Nat = {default}\ntext(n + m) -> out"))
