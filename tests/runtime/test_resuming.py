import asyncio
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from real import EFFECTS, Recorder, check_replays, flow, never, out, stored

import ainet
from ainet_impl.runtime.journal import Journal

APPROVAL = (
    'stage paid = Pay.call(1)\nstage yes = Approve.call("ok?")\nstage said = if yes then '
    'paid else "no"\nsaid -> out'
)


def cut_off(program, log, op, **handlers):
    """A run whose task is cancelled while a call of `op` is under way."""

    async def go():
        def stop(request, number):
            task.cancel()
            return never(request, number)

        handlers[op] = Recorder(stop)
        task = asyncio.create_task(ainet.arun(program, log=log, handlers=handlers))
        await asyncio.wait([task])
        assert task.cancelled()

    asyncio.run(go())
    return handlers[op].requests[0]


def test_a_person_answers_later_and_the_tool_has_run_once(log):
    handlers = {"Pay": Recorder(), "Approve": ainet.Human()}
    stopped = ainet.run(flow(APPROVAL), log=log, handlers=handlers)
    [question] = stopped.questions
    assert (stopped.status, question.op, question.input, question.why) == (
        "incomplete",
        "Approve",
        "ok?",
        "human",
    )
    check_replays(flow(APPROVAL), stopped)
    assert ainet.resume(log, handlers=handlers).questions == (question,)
    with pytest.raises(ainet.InputError, match="does not fit"):
        ainet.answer(log, question.job, "perhaps")
    ainet.answer(log, question.job[:6], True)
    with pytest.raises(ainet.InputError, match="no open questions"):
        ainet.answer(log, question.job, False)
    for _ in range(2):
        result = ainet.resume(log, handlers=handlers)
        assert (out(result), handlers["Pay"].inputs) == ('Result("<1>")', [1])
    check_replays(flow(APPROVAL), result)


def test_equal_approvals_are_two_questions(log):
    program = flow('text([Approve.call("ok?"), Approve.call("ok?")]) -> out')
    one, other = ainet.run(program, log=log, handlers={"Approve": ainet.Human()}).questions
    ainet.answer(log, one.job, True)
    ainet.answer(log, other.job, False)
    assert out(ainet.resume(log, handlers={"Approve": ainet.Human()})) in (
        'Result("[true,false]")',
        'Result("[false,true]")',
    )


def test_a_running_process_takes_an_answer(log):
    async def approve_meanwhile(request, number):
        ainet.answer(log, ainet.questions(log)[0].job, True)
        return "paid"

    handlers = {"Pay": Recorder(approve_meanwhile), "Approve": ainet.Human()}
    assert out(ainet.run(flow(APPROVAL), log=log, handlers=handlers)) == 'Result("paid")'


def test_a_deadline_passes_while_no_process_runs(log):
    handlers = {"Approve": ainet.Human()}
    ainet.run(
        flow('Approve.call("ok?") -> out', budget="wall: 0.3", output="Bool"), log=log, handlers=handlers
    )
    time.sleep(0.3)
    assert out(ainet.resume(log, handlers=handlers)) == 'Error("Denied")'


def test_an_idempotent_call_in_doubt_is_sent_again_under_its_key(log):
    program, pay, ask = flow("Ask.call(Pay.call(1)) -> out"), Recorder(), Recorder()
    first = cut_off(program, log, "Ask", Pay=pay)
    assert out(ainet.resume(log, handlers={"Ask": ask, "Pay": pay})) == 'Result("<<1>>")'
    assert ([each.key for each in ask.requests], pay.inputs) == ([first.key], [1])
    assert [row["retries"] for row in ainet.ledger(log)] == [0, 1]


@pytest.mark.parametrize(
    ("answer", "expected", "calls"),
    [
        ({"value": "receipt"}, 'Result("receipt")', 0),
        ({"error": "lost"}, 'Error("lost")', 0),
        ({"again": True}, 'Result("<1>")', 1),
    ],
)
def test_any_other_call_in_doubt_is_put_to_the_user(log, answer, expected, calls):
    program, pay = flow("Pay.call(1) -> out"), Recorder()
    first = cut_off(program, log, "Pay")
    [question] = ainet.resume(log, handlers={"Pay": pay}).questions
    assert (question.why, question.key, pay.inputs) == ("in doubt", first.key, [])
    ainet.answer(log, question.job, **answer)
    result = ainet.resume(log, handlers={"Pay": pay})
    assert (out(result), len(pay.inputs)) == (expected, calls)
    check_replays(program, result)


def test_an_interrupted_run_keeps_the_answers_that_were_on_their_way(log):
    async def slowly(request, number):
        await asyncio.sleep(0.5)
        return "paid"

    def interrupt(activity):
        if activity.under_way:
            raise ainet.Cutoff("it was interrupted")

    handlers = {"Pay": Recorder(slowly), "Ask": Recorder()}
    program = flow("Ask.call(Pay.call(1)) -> out")
    assert ainet.run(program, log=log, handlers=handlers, watch=interrupt).status == "incomplete"
    assert not handlers["Ask"].inputs
    assert out(ainet.resume(log, handlers=handlers)) == 'Result("<paid>")'
    assert handlers["Pay"].inputs == [1]


def test_a_run_has_one_process(log):
    async def resume_meanwhile(request, number):
        with pytest.raises(ainet.InputError, match="another process"):
            await ainet.aresume(log, handlers={"Ask": ask})
        return "alone"

    ask = Recorder(resume_meanwhile)
    assert out(ainet.run(flow('Ask.call("q") -> out'), log=log, handlers={"Ask": ask})) == 'Result("alone")'


def test_a_log_is_never_overwritten(log):
    log.write_text("precious")
    with pytest.raises(ainet.InputError, match="cannot make the log"):
        ainet.run(flow('Ask.call("q") -> out'), log=log, handlers={"Ask": Recorder()})
    with pytest.raises(ainet.InputError, match="not the log of a real run"):
        ainet.resume(log)
    assert log.read_text() == "precious"


@pytest.mark.skipif(os.name == "nt", reason="no modes")
def test_a_log_and_its_side_files_are_private(log):
    def modes(request, number):
        return " ".join(oct(each.stat().st_mode & 0o777) for each in log.iterdir())

    assert (
        out(ainet.run(flow('Ask.call("q") -> out'), log=log, handlers={"Ask": Recorder(modes)}))
        == f'Result("{" ".join(["0o600"] * 4)}")'
    )


def test_a_changed_program_is_refused_at_its_first_difference(log, tmp_path):
    source, handlers = tmp_path / "a.flow", {"Approve": ainet.Human()}
    text = EFFECTS + 'flow F {\noutput out: Bool\nbudget unbounded\nApprove.call("old") -> out\n}'
    source.write_text(text)
    [question] = ainet.run(source, log=log, handlers=handlers).questions
    ainet.answer(log, question.job, True)
    source.write_text(text.replace('"old"', '"new"'))
    with pytest.raises(ainet.InputError, match=r'a.flow:9: `"old"` is now `"new"`'):
        ainet.resume(log, handlers=handlers)
    assert out(ainet.resume(log, handlers=handlers, as_recorded=True)) == "Result(true)"
    source.write_text("// a comment\n" + text)
    assert ainet.resume(log, handlers=handlers).status == "done"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE writes SET body = replace(body, '<q>', '<r>')", "write 2 does not match"),
        ("DELETE FROM writes WHERE number = 1", "write 1 does not match"),
        ("DELETE FROM writes", "no header"),
        ("PRAGMA user_version = 2", "version 2"),
    ],
)
def test_a_damaged_log_is_refused(log, damage, message):
    ask = Recorder()
    ainet.run(flow('Ask.call(Ask.call("q")) -> out'), log=log, handlers={"Ask": ask})
    with closing(sqlite3.connect(log / "journal.db", isolation_level=None)) as database:
        database.execute(damage)
    with pytest.raises(ainet.InputError, match=message):
        ainet.resume(log, handlers={"Ask": ask})
    assert len(ask.requests) == 2


def after_a_long_chain(log):
    """It has machine code, a budget and a question open behind its last checkpoint."""
    program = flow(
        "loop n = 0, rounds: 30 { len(Ask.call(text(Reduce([1, 2], n, fn(a, b) => a + b)))) } -> n\n"
        "Approve.call(text(n)) -> out",
        output="Bool",
    )
    handlers = {"Ask": Recorder(), "Approve": ainet.Human()}
    [question] = ainet.run(program, log=log, handlers=handlers, checkpoint_every=7).questions
    ainet.answer(log, question.job, True)
    return program, handlers


def decoded_batches(monkeypatch):
    seen, decode = [], Journal._decode
    monkeypatch.setattr(Journal, "_decode", lambda *given: seen.append(given[2].__name__) or decode(*given))
    return lambda: seen.count("Batch")


def test_resuming_begins_at_the_last_checkpoint(log, monkeypatch):
    program, handlers = after_a_long_chain(log)
    decoded = decoded_batches(monkeypatch)
    result = ainet.resume(log, handlers=handlers)
    assert (out(result), result.cost.usd, len(handlers["Ask"].requests)) == ("Result(true)", 30, 30)
    assert decoded() <= 4
    assert len([each for each in result.entries if isinstance(each, ainet.Call)]) == 31
    check_replays(program, result)


@pytest.mark.parametrize(
    "change", ["body = replace(body, '30', '31') || ' '", "engine = 'another'", "number = 3"]
)
def test_a_checkpoint_that_cannot_be_trusted_is_passed_over(log, monkeypatch, change):
    _, handlers = after_a_long_chain(log)
    with closing(sqlite3.connect(log / "journal.db", isolation_level=None)) as database:
        database.execute(f"UPDATE checkpoint SET {change}")
    decoded = decoded_batches(monkeypatch)
    assert ainet.resume(log, handlers=handlers).cost.usd == len(handlers["Ask"].requests) == 30
    assert decoded() > 30


def test_a_checkpoint_holds_a_heap_that_machine_code_has_used(log):
    source = """
    effect Approve { input Int  output Bool }
    let sum(n, total) = if n == 0 then total else sum(n - 1, total + n)
    flow F { output out: Int  budget unbounded
      stage a = sum(200000, 0)
      if Approve.call(a) { sum(200000, a) -> out } else { 0 -> out } }"""
    handlers = {"Approve": ainet.Human()}
    [question] = ainet.run(
        ainet.loads(source, name="f.flow"), log=log, handlers=handlers, checkpoint_every=1
    ).questions
    ainet.answer(log, question.job, True)
    with Journal(str(log)) as journal:
        assert journal.read().checkpoint
    assert out(ainet.resume(log, handlers=handlers)) == f"Result({200_000 * 200_001})"


def test_a_log_can_be_encrypted(log, monkeypatch):
    monkeypatch.setenv("AINET_LOG_KEY", "correct horse")
    program, handlers = flow('Ask.call("confidential") -> out'), {"Ask": ainet.Human()}
    [question] = ainet.run(program, log=log, handlers=handlers, checkpoint_every=1).questions
    ainet.answer(log, question.job, "confidential too")
    assert out(ainet.resume(log, handlers=handlers)) == 'Result("confidential too")'
    assert b"confidential" not in stored(log)
    monkeypatch.delenv("AINET_LOG_KEY")
    with pytest.raises(ainet.InputError, match="encrypted"):
        ainet.replay(program, log)


@pytest.mark.parametrize(
    ("option", "budget", "late"),
    [("timeout: 1000", "usd: 1", 'Error("Timeout")'), ("", "wall: 1000", 'Error("Denied")')],
)
@pytest.mark.parametrize("in_time", [True, False])
def test_an_answer_counts_by_when_it_was_given(log, monkeypatch, option, budget, late, in_time):
    def interrupt(activity):
        if activity.interactions and ainet.questions(log):
            raise ainet.Cutoff("it was interrupted")

    program, handlers = (
        flow((f'Approve.call("ok?") -> out  {option}'), budget, "Bool"),
        {"Approve": ainet.Human()},
    )
    [question] = ainet.run(program, log=log, handlers=handlers, watch=interrupt).questions
    if in_time:
        ainet.answer(log, question.job, True)
    monkeypatch.setattr(time, "time", lambda usual=time.time: usual() + 2000)
    if not in_time:
        ainet.answer(log, question.job, True)
    assert out(ainet.resume(log, handlers=handlers)) == ("Result(true)" if in_time else late)


@pytest.mark.parametrize(
    ("option", "budget"), [(("timeout: 1000  retry: 2"), "usd: 9"), ("", "usd: 9, wall: 1000")]
)
def test_no_time_limit_hides_a_call_in_doubt(log, monkeypatch, option, budget):
    program, pay = flow(f"Pay.call(1) -> out  {option}", budget), Recorder()
    cut_off(program, log, "Pay")
    monkeypatch.setattr(time, "time", lambda usual=time.time: usual() + 2000)
    stopped = ainet.resume(log, handlers={"Pay": pay})
    assert stopped.cost.usd == 2
    assert [(row["end"], row["usd"]) for row in ainet.ledger(log)] == [("open", 2)]
    ainet.answer(log, stopped.questions[0].job, "receipt")
    result = ainet.resume(log, handlers={"Pay": pay})
    assert (out(result), pay.inputs) == ('Result("receipt")', [])
    check_replays(program, result)


def test_a_call_that_is_sent_again_is_billed_for_its_first_attempt(log):
    cut_off(flow('Ask.call("q") -> out'), log, "Ask")
    assert ainet.resume(log, handlers={"Ask": Recorder(lambda *_: ainet.Failure("refused"))}).cost.usd == 1


def test_a_cancelled_run_keeps_the_answers_that_it_has(log):
    async def go():
        async def pay(amount):
            task.cancel()
            return "paid"

        task = asyncio.create_task(ainet.arun(flow("Pay.call(1) -> out"), log=log, handlers={"Pay": pay}))
        await asyncio.wait([task])

    asyncio.run(go())
    assert out(ainet.resume(log, handlers={"Pay": Recorder()})) == 'Result("paid")'


def test_a_copy_made_during_a_run_has_all_its_results(log, tmp_path):
    def copy(request, number):
        return shutil.copytree(log, tmp_path / "copy").name

    pay = Recorder()
    ainet.run(flow("Ask.call(Pay.call(1)) -> out"), log=log, handlers={"Pay": pay, "Ask": Recorder(copy)})
    assert out(ainet.resume(tmp_path / "copy", handlers={"Pay": pay, "Ask": Recorder()})) == 'Result("<<1>>")'
    assert pay.inputs == [1]


@pytest.mark.parametrize("checkpoint_every", [None, 1])
def test_a_cost_that_no_effect_states_is_still_reported_after_a_resume(log, checkpoint_every):
    handlers = {"Refund": Recorder(lambda *_: ainet.Reply("x", usd=5)), "Approve": ainet.Human()}
    program = flow("Approve.call(Refund.call(1)) -> out", "usd: 1", "Bool")
    ainet.run(program, log=log, handlers=handlers, checkpoint_every=checkpoint_every)
    assert "Refund cost more than" in ainet.resume(log, handlers=handlers).explanation[-1]


@pytest.mark.parametrize("checkpoint_every", [None, 1])
def test_equal_calls_keep_their_places_in_an_attempt_across_resumes(log, checkpoint_every):
    program = flow(
        'with retry(2) { stage a = Ask.call("q")\nstage b = Approve.call(a)\n'
        "Pay.call(len(Ask.call(if b then a else a))) } -> out"
    )
    ask = Recorder(lambda *_: "q")
    handlers = {"Ask": ask, "Approve": ainet.Human(), "Pay": Recorder(lambda *_: ainet.Failure("down"))}
    result = ainet.run(program, log=log, handlers=handlers, checkpoint_every=checkpoint_every)
    while result.questions:
        ainet.answer(log, result.questions[0].job, True)
        result = ainet.resume(log, handlers=handlers, checkpoint_every=checkpoint_every)
    first, second, *later = (each.key for each in ask.requests)
    assert first != second
    assert later == [first, second]


@pytest.mark.parametrize("checkpoint_every", [None, 1])
def test_what_a_second_sending_may_cost_is_told_at_once_and_at_each_end(log, caplog, checkpoint_every):
    cut_off(flow('Approve.call(Ask.call("q")) -> out', "usd: 1", "Bool"), log, "Ask", Approve=ainet.Human())
    for _ in range(2):
        handlers = {"Ask": Recorder(), "Approve": ainet.Human()}
        result = ainet.resume(log, handlers=handlers, checkpoint_every=checkpoint_every)
        assert "up to $1 and 0 tokens more" in result.explanation[-1]
    assert caplog.text.count("Calls of Ask are sent again") == 1


def test_a_timeout_fires_while_an_interrupted_run_waits(log):
    def interrupt(activity):
        if activity.under_way:
            raise ainet.Cutoff("it was interrupted")

    program, ask = flow('Ask.call("q") -> out  timeout: 0.5  retry: 2'), Recorder(never)
    assert ainet.run(program, log=log, handlers={"Ask": ask}, watch=interrupt).status == "incomplete"
    assert (len(ask.requests), [row["end"] for row in ainet.ledger(log)]) == (1, ["cancelled"])
    result = ainet.resume(log, handlers={"Ask": Recorder()})
    assert out(result) == 'Result("<q>")'
    check_replays(program, result)


def test_calls_and_timeouts_go_on_beside_a_reduction_that_never_ends(log):
    source = f"""{EFFECTS}
    let spin(n) = if n < 0 then n else spin(n + 1)
    flow F {{ output out: Text  output idle: Int  budget unbounded
      spin(0) -> idle
      Pay.call(len(Try(Timeout(0.1, fn(_) => Ask.call(Ask.call("q"))), fn(reason) => reason))) -> out }}"""

    def until_paid(activity):
        if pay.inputs:
            raise ainet.Cutoff("it was interrupted")

    pay = Recorder()
    handlers = {"Ask": Recorder(lambda *given: "a" if given[1] == 1 else never(*given)), "Pay": pay}
    options = {"handlers": handlers, "watch": until_paid}
    assert ainet.run(ainet.loads(source, name="f.flow"), log=log, **options).status == "incomplete"
    assert ainet.resume(log, **options).status == "incomplete"
    assert pay.inputs == [len("Timeout")]
