"""The workflows among the examples are verified, and run as their table says."""

import json

import pytest
from nets import EXAMPLES

import ainet

FOLDER = EXAMPLES / "workflows"


@pytest.mark.parametrize("name", ["refund.flow", "digest.flow", "haggle.ain"])
def test_it_is_proved_and_ok(name):
    report = ainet.check(FOLDER / name)
    assert (report.diagnostics, report.deadlock) == ((), "proved")
    assert ainet.explore(FOLDER / name).verdict == "ok"


def test_an_approved_refund_is_reversed_if_its_ticket_stays_open(ain, tmp_path):
    log = tmp_path / "log"
    assert ain("run", FOLDER / "refund.flow", "--order", "archived", "--amount", 80, "--log", log)[0] == 3
    assert "effect `Pay`" in ain("answer", log, "Pay", "true")[2]
    assert "written as JSON" in ain("answer", log, "Approve", "yes")[2]
    assert "ain resume" in ain("answer", log, "Approve", "true")[1]
    assert "the ticket is archived" in ain("resume", log)[1]
    assert [row["op"] for row in ainet.ledger(log)] == ["Approve", "Pay", "Close", "Close", "Reverse"]


def test_the_digest_takes_its_documents_from_a_file(ain):
    out = ain("run", FOLDER / "digest.flow", "--inputs", FOLDER / "documents.json")[1]
    assert 'digest = Result("The moon pulls the sea; The sun helps")\nwords = Result(19)' in out


def test_the_haggle_ends_in_a_deal(ain):
    assert "deal = Result(60)" in ain("run", FOLDER / "haggle.ain")[1]


def test_an_option_overrides_the_file_of_inputs(ain, saved):
    flow = saved("flow F { input a: Text  input b: Text  output o: Text  a ++ b -> o }", "f.flow")
    assert 'Result("1y")' in ain("run", flow, "--inputs", saved({"a": "1", "b": "2"}), "--b", "y")[1]
    for content, words in [
        (["1"], "not an object"),
        ({"c": "1"}, "no input `c`"),
        ({"a": 1, "b": ""}, "fit"),
    ]:
        status, _, errors = ain("run", flow, "--inputs", saved(json.dumps(content)))
        assert (status, words in errors) == (2, True)


def test_two_questions_for_one_effect_are_told_apart_by_id(tmp_path):
    source = """effect Ask { input Nat  output Bool }
        flow F { output o: Bool  budget unbounded
          stage a = Ask.call(1)  stage b = Ask.call(2)  a and b -> o }"""
    run = ainet.run(ainet.loads(source, name="f.flow"), handlers={"Ask": ainet.Human()})
    with pytest.raises(ainet.InputError, match="2 open questions"):
        ainet.answer(run.log, "Ask", True)


def test_a_missing_handler_is_reported_at_its_effect():
    with pytest.raises(ainet.InputError) as refused:
        ainet.run(ainet.loads((FOLDER / "haggle.ain").read_text("utf-8"), name="haggle.ain"))
    assert sorted(each.line for each in refused.value.diagnostics) == [2, 3]


def test_a_cost_with_no_bound_is_just_the_budget():
    estimate = ainet.cost(FOLDER / "digest.flow")
    assert (str(estimate.expected["usd"].formula), estimate.symbols) == ("1/2", {})


@pytest.mark.parametrize(("usd", "always_fails"), [(1, True), (2, False)])
def test_the_verdict_says_if_every_run_fails(ain, saved, usd, always_fails):
    source = f"""effect Pay {{ output Text  cost {{ usd: 2 }} }}
        flow F {{ output o: Text  budget {{ usd: {usd} }}  Pay.call() -> o }}"""
    verdict = ain("explore", saved(source, "f.flow"))[1].splitlines()[0]
    assert ("every run ends in a failure" in verdict) is always_fails


def test_a_branch_that_is_never_taken_is_named_as_it_was_written():
    source = """effect Ask { input Text  output Bool  outcomes { true } }
        flow F { output o: Bool  budget unbounded
          if Ask.call("a") { true -> o } else { Ask.call("b") -> o } }"""
    assert ainet.explore(ainet.loads(source, name="f.flow")).unfired_rules == (
        'the branch at `Ask.call("b")` (line 3)',
    )
