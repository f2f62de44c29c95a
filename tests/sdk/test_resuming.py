"""An agent outlives its process."""

import multiprocessing
import os
import signal

import pytest

import ainet
from ainet import sdk
from ainet_impl.runtime.journal import Journal
from ainet_impl.runtime.records import Batch

ask = sdk.Effect("Ask", str, str, usd=0.01, idempotent=True)
pay = sdk.Effect("Pay", str, str)


def flow_of(*, suffix="", max_calls=3, passing=lambda point: None):
    @sdk.agent(uses=[ask, pay], max_calls=max_calls)
    async def worker(text: str, context: sdk.Context) -> str:
        passing("start")
        text = await context.call(pay, text + suffix)
        passing("paid")
        text = await context.call(ask, await context.call(ask, text))
        passing("end")
        return text

    flow = sdk.Flow("F", budget=sdk.Budget(usd=1))
    flow.output("out", flow.stage("a", worker(flow.input("q", str))))
    return flow


def handlers(passing):
    async def serve(given):
        passing(given)
        return given + "+"

    return {ask: serve, pay: serve}


@pytest.fixture
def killed_at(tmp_path):
    """The log of a run whose process was killed at this point."""

    def crash(fatal):
        def passing(point):
            if point == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        def run():
            flow_of(passing=passing).run({"q": "q"}, handlers=handlers(passing), log=tmp_path / "log")

        process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        process.join(60)
        assert process.exitcode == -signal.SIGKILL
        return tmp_path / "log"

    return crash


pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


@pytest.mark.parametrize("rehearse", [True, False])
@pytest.mark.parametrize(
    ("point", "left"),
    [("start", ["q", "q+", "q++"]), ("paid", ["q+", "q++"]), ("q++", ["q++"]), ("end", [])],
)
def test_a_resumed_agent_repeats_no_finished_call(killed_at, point, left, rehearse):
    log, made, points = killed_at(point), [], []
    result = flow_of(passing=points.append).resume(log, handlers=handlers(made.append), rehearse=rehearse)
    assert (result["out"], made, points) == ("q+++", left, ["start", "paid", "end"])
    assert flow_of().replay(log, engine="oracle")["out"] == "q+++"


def test_a_payment_in_doubt_is_not_repeated(killed_at):
    made = []
    result = flow_of().resume(killed_at("q"), handlers=handlers(made.append))
    assert (result.run.status, len(result.run.questions), made) == ("incomplete", 1, [])
    with pytest.raises(sdk.Failed, match="the run is incomplete"):
        result["out"]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"suffix": "?"}, "its call 1 was of `Pay`, but"), ({"max_calls": 4}, "the program has changed")],
)
def test_a_changed_agent_is_refused_and_the_run_is_not_lost(killed_at, change, words):
    log, made = killed_at("q++"), []
    with pytest.raises(ainet.InputError, match=words):
        flow_of(**change).resume(log, handlers=handlers(made.append))
    assert made == []
    assert flow_of().resume(log, handlers=handlers(made.append))["out"] == "q+++"


@pytest.mark.parametrize("checkpoint_every", [1, 7])
def test_a_resume_reads_back_only_as_far_as_its_waiting_agents_began(tmp_path, monkeypatch, checkpoint_every):
    approve, starts = sdk.Effect("Approve", str, str), []

    def built(suffix=""):
        @sdk.agent(uses=[ask, approve], max_calls=3)
        async def clerk(text: str, context: sdk.Context) -> str:
            starts.append(text)
            first = await context.call(ask, text + suffix)
            return first + await context.call(approve, await context.call(ask, first))

        flow = sdk.Flow("F", budget=sdk.Budget())
        with flow.loop("long", "", rounds=100) as before:
            before.next(ask("q"))
        with flow.loop("beside", before.value, rounds=10) as beside:
            beside.next(ask("q"))
        flow.output("out", [flow.stage(name, clerk(before.value + name)) for name in "ab"])
        return flow

    log, made, decoded, decode = tmp_path / "log", [], [], Journal._decode
    serving = handlers(made.append) | {approve: ainet.Human()}
    for question in built().run(handlers=serving, log=log, checkpoint_every=checkpoint_every).run.questions:
        ainet.answer(log, question.job, "yes")
    made.clear()
    with pytest.raises(ainet.InputError, match="does not repeat itself"):
        built("?").resume(log, handlers=serving)
    starts.clear()
    monkeypatch.setattr(Journal, "_decode", lambda *given: decoded.append(given[-1]) or decode(*given))
    assert (built().resume(log, handlers=serving)["out"], made) == (["q+a+yes", "q+b+yes"], [])
    assert sorted(starts) == ["q+a", "q+b"]
    assert 0 < decoded.count(Batch) < 50


def test_without_a_rehearsal_a_changed_agent_fails(killed_at):
    made = []
    result = flow_of(suffix="?").resume(killed_at("paid"), handlers=handlers(made.append), rehearse=False)
    with pytest.raises(sdk.Failed, match="does not repeat itself"):
        result["out"]
    assert made == []


def test_no_agent_is_rehearsed_while_another_holds_the_log(killed_at):
    log, points = killed_at("q++"), []
    with Journal(str(log)) as journal:
        journal.hold()
        with pytest.raises(ainet.InputError, match="another process"):
            flow_of(passing=points.append).resume(log, handlers=handlers(points.append))
    assert points == []


def test_a_resume_reads_the_log_once(killed_at, monkeypatch):
    log, reads, read = killed_at("q++"), [], Journal.read
    monkeypatch.setattr(Journal, "read", lambda journal: reads.append(journal) or read(journal))
    assert flow_of().resume(log, handlers=handlers(len))["out"] == "q+++"
    assert len(reads) == 1


def test_a_changed_flow_can_finish_as_recorded(killed_at):
    result = flow_of(max_calls=1).resume(killed_at("q++"), handlers=handlers(len), as_recorded=True)
    assert result["out"] == "q+++"


def test_a_missing_value_in_an_agents_past_does_not_fail_its_stage(tmp_path):
    log, store = tmp_path / "log", tmp_path / "store"
    serving = handlers(len) | {ask: ainet.Human()}
    waiting = flow_of().run(
        {"q": "q"}, handlers=serving, log=log, store=store, store_above=0, checkpoint_every=1
    )
    ainet.answer(log, waiting.run.questions[0].job, "yes")
    [start] = [each for each in store.iterdir() if each.read_text() == '{"given":"q"}']
    away = start.rename(tmp_path / "away")
    with pytest.raises(ainet.InputError, match=start.name):
        flow_of().resume(log, handlers=serving, rehearse=False)
    away.rename(start)
    assert [each.input for each in flow_of().resume(log, handlers=serving).run.questions] == ["yes"]
