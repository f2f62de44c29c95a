import asyncio
import sys
from decimal import Decimal

import pytest

import ainet
from ainet.handlers import Command


def python(script, **options):
    return Command([sys.executable, "-c", f"import json, os, sys\n{script}"], **options)


@pytest.mark.parametrize(
    "given", [{"a": [Decimal("0.1"), 10**30, None, "é"]}, "x" * 2**20], ids=["exact", "long"]
)
def test_json_goes_in_and_comes_out(calls, given):
    assert calls.reply(Command(["cat"]), given).value == given


def test_there_is_no_shell_and_the_input_need_not_be_read(calls):
    assert calls.reply(Command(["echo", "$HOME; *"]), "x" * 2**20, "Text").value == "$HOME; *"


def test_the_environment_has_only_what_was_named(calls, monkeypatch):
    monkeypatch.setenv("PRIVATE", "1")
    handler = Command(["env"], env={"A": "b"}, secret_env=["TEST_KEY"])
    found = dict(line.split("=", 1) for line in calls.reply(handler, None, "Text").value.splitlines())
    assert found.keys() == {"PATH", "LANG", "A", "TEST_KEY", "AINET_OP", "AINET_IDEMPOTENCY_KEY"}
    assert (found["TEST_KEY"], found["AINET_IDEMPOTENCY_KEY"]) == ("[credential]", "key-1")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("sys.exit('bad ' + os.environ['TEST_KEY'])", "exited with status 1: bad [credential]"),
        ("os.kill(os.getpid(), 9)", "ended by signal 9"),
        ("os.kill(os.getpid(), 15)", "ended by signal 15"),
        ("print('hello')", "not JSON"),
        ("print('[' * 5000)", "not JSON"),
        ("while True: print('x' * 999)", "larger than 9,999 bytes"),
        ("while True: print('x' * 999, file=sys.stderr)", "larger than 9,999 bytes"),
    ],
)
def test_a_failure_says_why(calls, script, said):
    failure = calls.failure(python(script, secret_env=["TEST_KEY"], max_bytes=9999), None, "Nat")
    assert (said in failure.reason, failure.performed) == (True, True)


def test_an_answer_of_another_type_is_a_failure_that_was_performed(calls, tmp_path):
    call = calls.logged(python("print(-1)"), tmp_path / "log", output="Nat")
    assert (call.end, "not Nat" in call.value, call.performed) == ("error", True, True)


def test_no_line_of_a_credential_is_repeated(calls, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"the first line\n{calls.secret}")
    handler = python("sys.exit(os.environ['TEST_KEY'])", secret_env=["TEST_KEY"])
    assert calls.failure(handler).reason.endswith(": [credential]")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")
def test_memory_is_limited(calls):
    script = "print(len(bytes(200 * 2**20)))"
    assert calls.reply(python(script)).value == 200 * 2**20
    assert calls.failure(python(script, max_memory=100 * 2**20)).reason.endswith("MemoryError")


@pytest.mark.parametrize("ending", ["cancelled", "timeout", "exit"])
def test_the_whole_group_ends_with_the_call(calls, tmp_path, ending):
    script = "trap '' TERM; sleep 100 & echo $$ $! > new; mv new pids; " + (
        "echo 1" if ending == "exit" else "wait"
    )
    handler = Command(["sh", "-c", script], directory=tmp_path, timeout=2 if ending == "timeout" else 50)

    async def work():
        task = asyncio.create_task(handler(calls.request("x" * 2**20)))
        await calls.until((tmp_path / "pids").exists)
        if ending == "cancelled":
            task.cancel()
        (result,) = await asyncio.gather(task, return_exceptions=True)
        pids = list(map(int, (tmp_path / "pids").read_text().split()))
        await calls.until(lambda: not any(map(calls.is_alive, pids)))
        return repr(result)

    wanted = {"cancelled": "CancelledError", "timeout": "no answer within 2 s", "exit": "value=1"}
    assert wanted[ending] in calls.run(handler, work)


@pytest.mark.parametrize("turns", range(1, 7))
def test_a_call_may_be_cancelled_while_it_starts(calls, turns):
    handler = Command(["sleep", "100"])

    async def work():
        task = asyncio.create_task(handler(calls.request("x" * 2**20)))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await calls.until(task.done)
        return task.cancelled()

    assert calls.run(handler, work)


def test_what_is_missing_is_found_at_the_start(calls, tmp_path):
    for handler, said in [
        (Command(["ls -l"]), "no program `ls -l`"),
        (Command(["ls"], directory=tmp_path / "none"), "no folder"),
        (Command(["ls"], secret_env=["NO_SUCH_KEY"]), "`NO_SUCH_KEY` is not set"),
    ]:
        with pytest.raises(ainet.InputError, match=said):
            handler.check(calls.program(), "Op")
