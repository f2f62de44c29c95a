import asyncio
import time
from dataclasses import dataclass
from decimal import Decimal

import pytest
from real import Recorder, flow, never, out, run_and_replay, stored

import ainet

FAN = "Split([{}], fn(x) => Ask.call(x)) -> out"


def fan(width, **options):
    return flow(FAN.format(", ".join(f'"{n}"' for n in range(width))), output="List<Text>", **options)


def test_a_chain_passes_each_answer_on(log):
    ask = Recorder()
    program = flow("input q: Text\nstage a = Ask.call(q)\nAsk.call(a) -> out")
    result = run_and_replay(program, log, handlers={"Ask": ask}, inputs={"q": "é"})
    assert (result.status, out(result), result.cost.usd) == ("done", 'Result("<<é>>")', 2)
    assert ask.closed == 1


def test_calls_run_at_once_and_each_gets_its_own_answer(log):
    async def in_reverse(request, number):
        await asyncio.sleep(0.01 * (5 - number))
        return request.input

    ask = Recorder(in_reverse)
    assert out(run_and_replay(fan(5), log, handlers={"Ask": ask})) == 'Result(["0","1","2","3","4"])'
    assert ask.most_at_once == 5


def test_concurrency_is_limited(log):
    ask = Recorder(concurrency=3)
    assert run_and_replay(fan(10), log, handlers={"Ask": ask}).status == "done"
    assert (ask.most_at_once, len(ask.requests)) == (3, 10)


def test_a_budget_admits_only_what_it_can_reserve(log):
    ask = Recorder()
    result = run_and_replay(fan(10, budget="usd: 4"), log, handlers={"Ask": ask})
    assert (out(result), len(ask.requests)) == ('Error("Denied")', 4)


def test_what_is_not_spent_is_released(log):
    ask = Recorder(lambda request, number: ainet.Reply("x", usd=0.25))
    program = flow('Ask.call(Ask.call(Ask.call("q"))) -> out', budget="usd: 1.5")
    result = run_and_replay(program, log, handlers={"Ask": ask})
    assert (out(result), result.cost.usd) == ('Result("x")', Decimal("0.75"))


def test_a_call_that_costs_more_than_was_reserved_is_billed_and_reported(log):
    ask = Recorder(lambda request, number: ainet.Reply("x", usd=3))
    result = run_and_replay(flow('Ask.call("q") -> out'), log, handlers={"Ask": ask})
    assert result.cost.usd == 3
    assert "cost more than" in result.explanation[0]


def test_a_timeout_cancels_the_call_and_bills_it(log):
    ask = Recorder(never)
    result = run_and_replay(flow('Ask.call("q") -> out  timeout: 0.05'), log, handlers={"Ask": ask})
    assert (out(result), result.cost.usd, ask.at_once) == ('Error("Timeout")', 1, 0)


def test_a_timer_that_is_not_needed_is_not_waited_for(log):
    result = run_and_replay(flow('Ask.call("q") -> out  timeout: 100000'), log, handlers={"Ask": Recorder()})
    assert out(result) == 'Result("<q>")'


def test_a_race_cancels_its_loser(log):
    ask = Recorder(lambda request, number: "won" if request.input == "fast" else never(request, number))
    program = flow('race { Ask.call("slow")  Ask.call("fast") } -> out')
    assert out(run_and_replay(program, log, handlers={"Ask": ask})) == 'Result("won")'
    assert ask.at_once == 0


def test_a_deadline_cuts_off_running_and_queued_calls(log):
    ask = Recorder(never, concurrency=1)
    result = run_and_replay(fan(3, budget="usd: 9, wall: 0.3"), log, handlers={"Ask": ask})
    assert out(result) == 'Error("Denied")'
    assert result.cost.usd == len(ask.requests) <= 1


def test_attempts_share_a_key_that_no_other_run_has(log):
    program = flow('Ask.call("q") -> out  retry: { attempts: 3, backoff: 0.01 }')
    keys = []
    for _ in range(2):
        ask = Recorder(lambda request, number: "at last" if number == 3 else ainet.Failure("busy"))
        result = run_and_replay(program, None, handlers={"Ask": ask})
        assert (out(result), result.cost.usd) == ('Result("at last")', 1)
        assert len({each.job for each in ask.requests}) == 3
        keys += {each.key for each in ask.requests}
    assert len(keys) == len(set(keys)) == 2


def test_equal_calls_have_their_own_keys(log):
    ask = Recorder()
    run_and_replay(flow('Ask.call("q") ++ Ask.call("q") -> out'), log, handlers={"Ask": ask})
    assert len({each.key for each in ask.requests}) == 2


def test_retry_after_holds_back_the_next_attempt(log):
    times = []

    def busy_once(request, number):
        times.append(time.monotonic())
        return ainet.Failure("busy", retry_after=0.2) if number == 1 else "x"

    run_and_replay(flow('Ask.call("q") -> out  retry: 2'), log, handlers={"Ask": Recorder(busy_once)})
    assert times[1] - times[0] >= 0.19


def test_a_supervisor_reads_the_real_clock(log):
    ask = Recorder(lambda request, number: ainet.Failure("down"))
    program = flow('supervise { max_restarts: 2  window: 60s  Ask.call("q") -> out }')
    assert out(run_and_replay(program, log, handlers={"Ask": ask})) == 'Error("down")'
    assert len(ask.requests) == 3


def test_a_failure_is_compensated(log):
    handlers = {"Pay": Recorder(), "Refund": Recorder(), "Ask": Recorder(lambda *_: ainet.Failure("down"))}
    program = flow("stage paid = Pay.call(5)  undo: Refund.call(5)\nAsk.call(paid) -> out")
    assert out(run_and_replay(program, log, handlers=handlers)) == 'Error("down")'
    assert handlers["Refund"].inputs == [5]


@pytest.mark.parametrize("answer", [5, None, "\ud800", float("nan"), object(), {"a": 1}])
def test_an_answer_of_the_wrong_type_is_a_paid_failure(log, answer):
    result = run_and_replay(flow('Ask.call("q") -> out'), log, handlers={"Ask": Recorder(lambda *_: answer)})
    assert out(result).startswith('Error("bad answer: ')
    assert result.cost.usd == 1


@pytest.mark.parametrize(
    "error",
    [
        KeyError("secret-token"),
        TimeoutError("secret-token"),
        asyncio.CancelledError(),
        BaseExceptionGroup("secret-token", [GeneratorExit()]),
    ],
)
def test_an_exception_is_a_failure_whose_text_stays_out_of_the_log(log, error):
    result = run_and_replay(flow('Ask.call("q") -> out'), log, handlers={"Ask": Recorder(lambda *_: error)})
    assert out(result) == f'Error("the handler raised {type(error).__name__}")'
    assert b"secret-token" not in stored(log)


def test_a_function_is_a_handler_and_a_dataclass_a_record(log):
    @dataclass
    class Point:
        x: float

    async def locate(name):
        return Point(0.1)

    source = 'effect At { input Text  output { x: Float } }\nnet budget unbounded { At.call("a").x + 0.2 }'
    result = run_and_replay(ainet.loads(source, name="a.ain"), log, handlers={"At": locate})
    assert list(result.terms().values()) == ["Result(0.3)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"handlers": {}}, "op `Ask` has no handler"),
        ({"handlers": {"Ask": lambda text: text}}, "neither a Handler nor"),
        ({"inputs": {}}, "no value for the input `q`"),
        ({"inputs": {"q": "a", "r": "b"}}, "no input `r`"),
        ({"inputs": {"q": 5}}, "the input `q` does not fit"),
        ({"engine": "oracle"}, "no real calls"),
        ({"simulate": True}, "`inputs` has no meaning"),
    ],
)
def test_what_is_missing_is_an_error_before_any_call(log, options, message):
    options = {"handlers": {"Ask": Recorder()}, "inputs": {"q": "a"}} | options
    with pytest.raises(ainet.InputError, match=message):
        ainet.run(flow("input q: Text\nAsk.call(q) -> out"), log=log, **options)
    assert not log.exists()


def test_runs_share_a_handler_until_the_last_has_ended(log):
    async def slowly(request, number):
        await asyncio.sleep(0.02 * number)
        assert not ask.closed
        return "x"

    async def both():
        return await asyncio.gather(
            *(ainet.arun(flow('Ask.call("q") -> out'), handlers={"Ask": ask}) for _ in "ab")
        )

    ask = Recorder(slowly)
    assert [out(each) for each in asyncio.run(both())] == ['Result("x")'] * 2
    assert ask.closed == 1


def test_within_a_retry_each_call_that_is_not_idempotent_has_its_own_key(log):
    pay = Recorder()
    run_and_replay(flow("Pay.call(5) ++ Pay.call(5) -> out  retry: 2"), log, handlers={"Pay": pay})
    assert len({each.key for each in pay.requests}) == 2


def test_what_has_been_undone_is_done_again_under_a_new_key(log):
    source = """
    effect Book { input Text  output Text  idempotent }
    effect Unbook { input Text  output Text  idempotent  undoes Book }
    effect Down { input Text  output Text  idempotent }
    flow F { output out: Text  budget unbounded
      with retry(2) { stage a = Book.call("seat")  retry: 2  undo: Unbook.call("seat")
        Down.call(a) } -> out }"""
    book = Recorder(lambda request, number: ainet.Failure("lost", performed=True) if number % 2 else "booked")
    handlers = {"Book": book, "Unbook": Recorder(), "Down": Recorder(lambda *_: ainet.Failure("down"))}
    run_and_replay(ainet.loads(source, name="f.flow"), log, handlers=handlers)
    first, again, second, once_more = (each.key for each in book.requests)
    assert first == again != second == once_more
    assert len({each.key for each in handlers["Unbook"].requests}) == 2


def test_so_is_what_a_call_of_the_same_effect_has_undone(log):
    source = """
    effect Http { input Text  output Text  idempotent }
    effect Down { input Text  output Text  idempotent }
    flow F { output out: Text  budget unbounded
      with retry(2) { stage a = Http.call("book")  undo: Http.call("unbook")
        Down.call(a) } -> out }"""
    handlers = {"Http": Recorder(), "Down": Recorder(lambda *_: ainet.Failure("down"))}
    run_and_replay(ainet.loads(source, name="f.flow"), log, handlers=handlers)
    assert len({each.key for each in handlers["Http"].requests}) == 4


def test_a_call_is_cancelled_while_it_cleans_up_after_its_own_timeout(log):
    async def slow_to_clean_up(request, number):
        async with asyncio.timeout(0):
            try:
                await never(request, number)
            finally:
                await never(request, number)

    program = flow('Ask.call("q") -> out  timeout: 0.05')
    assert (
        out(run_and_replay(program, log, handlers={"Ask": Recorder(slow_to_clean_up)})) == 'Error("Timeout")'
    )


def test_a_deadline_ends_a_backoff(log):
    program = flow('Ask.call("q") -> out  retry: { attempts: 2, backoff: 100000 }', budget="wall: 0.2")
    assert (
        out(run_and_replay(program, log, handlers={"Ask": Recorder(lambda *_: ainet.Failure("down"))}))
        == 'Error("Denied")'
    )


def test_a_pause_ends_although_its_event_loop_has_gone(log):
    ask = Recorder(lambda request, number: ainet.Failure("busy", retry_after=0.1) if number == 1 else "x")
    options = {"handlers": {"Ask": ask}, "dispatcher": ainet.Dispatcher()}
    assert [out(ainet.run(flow('Ask.call("q") -> out'), **options)) for _ in "ab"] == [
        'Error("busy")',
        'Result("x")',
    ]


@pytest.mark.parametrize(
    "twice",
    [
        'Ask.call("q") ++ Ask.call("q")',
        'loop n = "q", rounds: 2 { Ask.call(n) }',
        'loop n = "q", rounds: 2 { Ask.call(n)  retry: 2 }',
        'text(Split(["q", "q"], fn(x) => Retry(fn(_) => Ask.call(x))))',
    ],
)
@pytest.mark.parametrize("again", ["with retry(3) {", "supervise { policy: restart_all  max_restarts: 2"])
def test_the_kth_equal_call_of_each_attempt_has_one_key(log, twice, again):
    ask = Recorder(lambda *_: "q")
    program = flow(f"{again}\nstage a = {twice}\nPay.call(len(a)) -> out }}")
    run_and_replay(program, log, handlers={"Ask": ask, "Pay": Recorder(lambda *_: ainet.Failure("down"))})
    keys = [each.key for each in ask.requests]
    assert len(set(keys)) == 2
    assert set(keys[:2]) == set(keys[2:4]) == set(keys[4:])


def test_an_inner_retry_does_not_shift_the_keys_of_later_calls(log):
    ask = Recorder(lambda request, number: ainet.Failure("lost", performed=True) if number == 1 else "q")
    program = flow('with retry(2) { stage a = Ask.call("q")  retry: 2\nPay.call(len(Ask.call(a))) } -> out')
    run_and_replay(program, log, handlers={"Ask": ask, "Pay": Recorder(lambda *_: ainet.Failure("down"))})
    first, again, second, *later = (each.key for each in ask.requests)
    assert first == again != second
    assert later == [first, second]


@pytest.mark.parametrize(("outcomes", "verdict"), [('"q"', "ok"), ('"q", error: "down"', "violation")])
def test_a_loop_within_an_attempt_is_no_repeat_but_another_attempt_is(outcomes, verdict):
    source = f"""effect Mail {{ input Text  output Text  outcomes {{ {outcomes} }} }}
    flow F {{ output out: Text  budget unbounded
      with retry(2) {{ loop n = "q", rounds: 2 {{ Mail.call(n) }} }} -> out }}"""
    assert ainet.explore(ainet.loads(source, name="f.flow")).verdict == verdict
