"""What the explorer is told of an agent is all that the agent can do."""

import asyncio
import contextlib
import runpy
from decimal import Decimal
from typing import Any, Literal

import pytest
from nets import EXAMPLES

import ainet
from ainet import sdk
from ainet_semantics.ir.values import to_json

ask = sdk.Effect("Ask", str, str, usd=0.01, idempotent=True)
pay = sdk.Effect("Pay", int, int, usd=1)


def flow_of(agent, *, usd=10, **options):
    flow = sdk.Flow("F", budget=sdk.Budget(usd=usd))
    flow.output("out", flow.stage("a", agent(flow.input("q", str, default="q")), **options))
    return flow


def run(flow, **options):
    """The result, and the inputs of the calls that reached a handler."""
    made = []

    async def serve(given):
        made.append(given)
        if given == "bad":
            raise sdk.Failure("down")
        return given * 2

    return flow.run(handlers={ask: serve, pay: serve}, **options), made


def reason(result):
    with pytest.raises(sdk.Failed) as failure:
        result["out"]
    return failure.value.reason


def test_each_call_is_logged_priced_and_replayed_without_the_code(tmp_path):
    starts = []

    @sdk.agent(uses=[ask, pay], max_calls=3)
    async def worker(text: str, context: sdk.Context) -> str:
        starts.append(text)
        try:
            await context.call(ask, "bad")
        except sdk.Failed as failed:
            text += failed.reason
        await asyncio.sleep(0)
        return f"{await context.call(ask, text)} {await context.call(pay, 21)}"

    flow = flow_of(worker)
    result, _ = run(flow, log=tmp_path / "log")
    calls = [
        each for each in result.run.entries if isinstance(each, ainet.Call) and each.op in ("Ask", "Pay")
    ]
    assert [(each.input, each.end) for each in calls] == [("bad", "error"), ("qdown", "ok"), (21, "ok")]
    assert (result["out"], result.run.cost.usd) == ("qdownqdown 42", Decimal("1.01"))
    assert flow.replay(tmp_path / "log", engine="oracle")["out"] == "qdownqdown 42"
    assert starts == ["q"]


@sdk.agent(uses=[ask], max_calls=3)
async def greedy(text: str, context: sdk.Context) -> str:
    while True:
        with contextlib.suppress(Exception):
            await context.call(ask, text)


def test_no_run_spends_more_than_exploring_said():
    flow = flow_of(greedy, retry=2)
    result, made = run(flow)
    assert flow.explore().spend.greatest["usd"] == result.run.cost.usd == Decimal("0.06")
    assert len(made) == 6
    assert "max_calls of 3" in reason(result)


def test_a_budget_denies_an_agent_and_is_not_retried():
    @sdk.agent(uses=[ask], max_calls=5)
    async def worker(text: str, context: sdk.Context) -> list[str]:
        starts.append(text)
        return [await context.call(ask, text) for _ in range(5)]

    starts = []
    result, made = run(flow_of(worker, usd=0.025, retry=3))
    assert (reason(result), len(made), len(starts)) == ("Denied", 2, 1)


def test_ten_times_the_calls_log_ten_times_as_much():
    def logged(calls):
        flow = flow_of(sdk.agent(uses=[ask], max_calls=calls)(greedy.function))
        steps = [each for each in run(flow)[0].run.entries if isinstance(each, ainet.Call)]
        return sum(len(to_json(each.input) + to_json(each.value)) for each in steps)

    assert logged(100) < 10 * logged(10)


def test_the_source_declares_an_agent_by_its_name_which_a_stage_may_share():
    flow = sdk.Flow("F", budget=sdk.Budget())
    flow.output("out", flow.stage("greedy", greedy("q")))
    assert "  agent greedy = " in flow.source()
    assert run(flow)[1] == ["q"] * 3


@pytest.mark.parametrize(
    ("annotation", "value"),
    [(Any, [1]), (None, None), (list[int], [1]), (int | None, None), (Literal["a"], "a")],
)
def test_an_agent_takes_any_type(annotation, value):
    @sdk.agent()
    async def same(given: annotation, context: sdk.Context) -> annotation:
        return given

    flow = sdk.Flow("F", budget=sdk.Budget())
    flow.output("out", flow.stage("a", same(value)))
    assert (flow.explore().verdict, flow.run()["out"]) == ("ok", value)


def test_the_report_says_what_is_opaque():
    report = flow_of(greedy).explore()
    [opaque] = report.opaque
    assert (report.verdict, opaque.agent, opaque.effects, opaque.max_calls) == ("ok", "greedy", ("Ask",), 3)
    assert "`greedy` is opaque" in str(report)
    assert "assumed: it always comes to its next call" in str(report)
    assert report.spend.unpriced == ()
    assert flow_of(ask).explore().opaque == ()


@pytest.mark.parametrize("retry", [sdk.Retry(2), sdk.Retry(2, on=("Denied",)), sdk.Retry(2, on=("busy",))])
def test_retrying_an_agent_that_pays_is_a_violation(retry):
    @sdk.agent(uses=[pay], max_calls=1)
    async def payer(text: str, context: sdk.Context) -> int:
        await context.call(pay, 1)
        raise sdk.Failed(retry.on[0] if retry.on else "no")

    assert flow_of(payer).explore().verdict == "ok"
    assert flow_of(payer, retry=retry).explore().verdict == "violation"
    assert run(flow_of(payer, retry=retry))[1] == [1, 1]


def test_each_side_of_a_branch_on_an_agents_result_is_explored():
    @sdk.agent()
    async def judge(text: str, context: sdk.Context) -> int:
        return 0

    flow = sdk.Flow("F", budget=sdk.Budget())
    mark = flow.stage("mark", judge("essay"))
    flow.output("out", flow.stage("paid", sdk.branch((mark > 700) & ~(mark >= 702), pay(1), 0)))
    assert flow.explore().spend.greatest["usd"] == 1


def test_an_agent_that_may_hang_needs_a_timeout():
    ended = []

    @sdk.agent(may_hang=True)
    async def sleeper(text: str, context: sdk.Context) -> str:
        try:
            return await asyncio.Future()
        finally:
            ended.append(text)

    assert flow_of(sleeper).explore().verdict != "ok"
    flow = flow_of(sleeper, timeout=0.2)
    assert flow.explore().verdict == "ok"
    assert (reason(run(flow)[0]), ended) == ("Timeout", ["q"])


async def undeclared(context):
    with contextlib.suppress(BaseException):
        await context.call(pay, 1)
    return "fine"


async def gathered(context):
    return str(await asyncio.gather(context.call(ask, "a"), context.call(ask, "b"), return_exceptions=True))


async def grouped(context):
    async with asyncio.TaskGroup() as group:
        return str([group.create_task(context.call(ask, each)) for each in "ab"])


async def abandoned(context):
    call = asyncio.create_task(context.call(ask, "a"))
    await asyncio.sleep(0)
    call.cancel()
    return "fine"


async def wrong_input(context):
    return await context.call(ask, 1)


async def wrong_result(context):
    return 1


async def raising(context):
    raise KeyError("a secret")


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        (undeclared, "called <Effect Pay>, which is not among those that it `uses`"),
        (gathered, "made two calls at once"),
        (grouped, "made two calls at once"),
        (abandoned, "returned while a call of its own was under way"),
        (wrong_input, "gave the effect `Ask` an input that is not of its type"),
        (wrong_result, "returned a value that is not of its type"),
        (raising, "raised KeyError"),
    ],
)
def test_an_agent_that_breaks_its_terms_fails_with_no_call(deed, words):
    @sdk.agent(uses=[ask], max_calls=2)
    async def rogue(text: str, context: sdk.Context) -> str:
        return await deed(context)

    result, made = run(flow_of(rogue))
    assert reason(result).startswith(f"the agent `rogue` {words}")
    assert "secret" not in reason(result)
    assert made == []


def test_instances_with_the_same_input_run_at_once_and_apart():
    async def main():
        both, numbers = asyncio.Barrier(2), iter("12")

        async def serve(given):
            await both.wait()
            return next(numbers) if given == "q" else given

        return await asyncio.wait_for(flow.arun(handlers={ask: serve}), 20)

    @sdk.agent(uses=[ask], max_calls=2)
    async def worker(text: str, context: sdk.Context) -> str:
        first = await context.call(ask, text)
        return first + await context.call(ask, first)

    flow = sdk.Flow("F", budget=sdk.Budget())
    flow.output("out", [flow.stage(name, worker("q")) for name in "ab"])
    assert sorted(asyncio.run(main())["out"]) == ["11", "22"]


def test_the_loser_of_a_race_is_stopped():
    @sdk.agent(uses=[ask], max_calls=1)
    async def worker(text: str, context: sdk.Context) -> str:
        try:
            return await context.call(ask, text)
        finally:
            ended.append(text)

    async def serve(given):
        await both.wait()
        return given if given == "quick" else await asyncio.Future()

    async def main():
        result = await flow.arun(handlers={ask: serve})
        return result["out"], ended, len(asyncio.all_tasks())

    ended, both = [], asyncio.Barrier(2)
    flow = flow_of(lambda _: sdk.race(worker("slow"), worker("quick")))
    assert asyncio.run(main()) == ("quick", ["quick", "slow"], 1)


async def untyped(text, context):
    return text


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (len, {}, "async def"),
        (untyped, {}, "state its types"),
        (greedy.function, {"uses": [ask]}, "no bound"),
        (greedy.function, {"uses": ["Ask"], "max_calls": 1}, "only effects"),
        (greedy.function, {"uses": [ask], "max_calls": -1}, "`max_calls` cannot be"),
    ],
)
def test_an_agent_that_cannot_be_modelled_is_refused(function, options, words):
    with pytest.raises(ainet.InputError, match=words):
        sdk.agent(**options)(function)


def test_an_effect_with_no_handler_is_refused_before_any_call():
    with pytest.raises(ainet.InputError, match="Ask"):
        flow_of(greedy).run()


def test_the_example_is_explored_and_runs(capsys):
    runpy.run_path(str(EXAMPLES / "sdk" / "research.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.startswith("ok: ")
    assert printed.endswith("https://example.org/posts/26, for $0.044\n")
