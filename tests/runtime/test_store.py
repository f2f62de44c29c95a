import os

import pytest
from real import Recorder, check_replays, flow, out, stored

import ainet

LARGE = "confidential " * 400
PROGRAM = flow("input q: Text\nApprove.call(Ask.call(q)) -> out", output="Bool")


def stopped(log, **options):
    handlers = {"Ask": Recorder(), "Approve": ainet.Human()}
    options = {"store": log.with_name("store"), "inputs": {"q": LARGE}} | options
    return ainet.run(PROGRAM, log=log, handlers=handlers, **options), handlers


@pytest.mark.parametrize("key", ["", "correct horse"])
@pytest.mark.parametrize("checkpoint_every", [None, 1])
def test_large_values_are_kept_once_and_outside_the_log(log, monkeypatch, key, checkpoint_every):
    monkeypatch.setenv("AINET_LOG_KEY", key)
    result, handlers = stopped(log, checkpoint_every=checkpoint_every)
    [question], store = result.questions, log.with_name("store")
    assert question.input == f"<{LARGE}>"
    ainet.answer(log, question.job, True)
    result = ainet.resume(log, handlers=handlers)
    assert out(result) == "Result(true)"
    check_replays(PROGRAM, result)
    assert b"confidential" not in stored(log)
    assert (b"confidential" in stored(store)) == (not key)
    assert len(files := list(store.iterdir())) == 2
    assert os.name == "nt" or {each.stat().st_mode & 0o077 for each in (store, *files)} == {0}


@pytest.mark.parametrize("key", ["", "correct horse"])
@pytest.mark.parametrize(
    ("harm", "message"), [(os.unlink, "cannot be read"), (lambda path: path.write_text('"x"'), "altered")]
)
def test_a_value_that_is_lost_is_named(log, monkeypatch, key, harm, message):
    monkeypatch.setenv("AINET_LOG_KEY", key)
    _, handlers = stopped(log)
    harm(path := next(log.with_name("store").iterdir()))
    with pytest.raises(ainet.InputError, match=message) as refusal:
        ainet.resume(log, handlers=handlers)
    assert path.name in str(refusal.value)


def test_a_store_can_move(log, monkeypatch):
    result, handlers = stopped(log)
    monkeypatch.setenv("AINET_STORE_DIR", str(log.with_name("store").rename(log.with_name("moved"))))
    assert ainet.resume(log, handlers=handlers).questions == result.questions


def test_no_call_is_made_whose_answer_could_not_be_stored(log, monkeypatch):
    store, ask = log.with_name("store"), Recorder(lambda *_: LARGE)
    handlers = {"Ask": ask}
    ainet.run(flow('Ask.call("q") -> out'), log=log, handlers=handlers, store=store, max_steps=0)
    moved = store.rename(log.with_name("moved"))
    with pytest.raises(ainet.InputError, match="AINET_STORE_DIR"):
        ainet.resume(log, handlers=handlers)
    monkeypatch.setenv("AINET_STORE_DIR", str(moved))
    assert out(ainet.resume(log, handlers=handlers)) == f'Result("{LARGE}")'


def test_the_move_of_one_store_does_not_hide_another(log, tmp_path, monkeypatch):
    monkeypatch.setenv("AINET_STORE_DIR", str(tmp_path))
    result, handlers = stopped(log)
    assert ainet.resume(log, handlers=handlers).questions == result.questions


def test_a_value_that_looks_like_a_reference_is_itself(log):
    program = ainet.loads(
        "effect Get { input Int  output Any }\nnet budget unbounded { Get.call(1) }", name="a.ain"
    )
    handlers = {"Get": Recorder(lambda *_: {"$stored": "0" * 64})}
    check_replays(program, ainet.run(program, log=log, handlers=handlers, store=log.with_name("store")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"store": __file__}, "cannot make the log's store"),
        ({"store": None, "store_above": 1}, "no store"),
        ({"store_above": -1}, "store_above"),
    ],
)
def test_a_store_that_cannot_be_is_refused_before_the_log_is_made(log, options, message):
    with pytest.raises(ainet.InputError, match=message):
        stopped(log, **options)
    assert not log.exists()
