import asyncio
import os
import signal
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from ainet.handlers import Failure, Mcp

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


def test_numbers_and_a_wrapped_result_keep_their_types(calls):
    reply = calls.reply(Mcp(SERVER, tool="halves"), {"numbers": [Decimal("0.2"), 3]}, "List<Float>")
    assert reply.value == [Decimal("0.1"), Decimal("1.5")]


def test_calls_share_a_clean_server_which_ends_with_the_run(calls):
    handler = Mcp(SERVER, env={"A": "b"})

    async def work():
        return await asyncio.gather(*(handler(calls.request({"action": "tell"})) for _ in range(3)))

    for _ in range(2):  # on another event loop too
        told = [reply.value for reply in calls.run(handler, work)]
        (pid,) = {each["pid"] for each in told}
        assert not calls.is_alive(pid)
        assert {"A", "TEST_KEY"} & {*told[0]["env"]} == {"A"}
        assert told[0]["meta"]["ainet/idempotency-key"] == "key-1"


def test_the_server_outlives_a_failure_and_a_cancellation_and_is_restarted_after_a_crash(calls, tmp_path):
    handler = Mcp(SERVER, directory=tmp_path, secret_env=["TEST_KEY"])

    def call(action):
        return handler(calls.request({"action": action}))

    async def work():
        pid = (await call("tell")).value["pid"]
        with pytest.raises(Failure, match=r"the tool failed: .*bad \[credential\]"):
            await call("fail")
        waiting = asyncio.create_task(call("wait"))
        await calls.until(lambda: calls.shown == ["waiting\n"])
        waiting.cancel()
        await calls.until((tmp_path / "stopped").exists)
        assert (await call("tell")).value["pid"] == pid
        with pytest.raises(Failure, match=r"the MCP server failed.*out of luck") as caught:
            await call("crash")
        assert caught.value.performed
        assert (await call("tell")).value["pid"] != pid

    calls.run(handler, work)


def test_a_server_that_died_between_calls_fails_none(calls):
    handler = Mcp(SERVER)

    async def work():
        pid = (await handler(calls.request({"action": "tell"}))).value["pid"]
        os.kill(pid, signal.SIGKILL)
        await calls.until(lambda: handler._servers[-1].is_ending)
        assert (await handler(calls.request({"action": "tell"}))).value["pid"] != pid

    calls.run(handler, work)


def test_an_embedded_text_is_an_answer_and_a_stray_line_is_not_quoted(calls, caplog):
    chatty = ["sh", "-c", 'echo "$TEST_KEY"; exec "$@"', "sh", *SERVER]
    assert calls.reply(Mcp(chatty, tool="read", secret_env=["TEST_KEY"]), {}, "Text").value == "a note"
    assert "Failed to parse" in caplog.text
    assert calls.secret not in caplog.text


@pytest.mark.parametrize(
    ("options", "given", "said"),
    [
        ({"tool": "none"}, {}, "Unknown tool"),
        ({"max_bytes": 9}, {"action": "a"}, "larger"),
        ({}, 1, "record"),
    ],
)
def test_a_failure_says_why(calls, options, given, said):
    assert said in calls.failure(Mcp(SERVER, **options), given).reason


def test_a_server_that_does_not_start_has_performed_nothing(calls):
    failure = calls.failure(Mcp(["sh", "-c", "echo no licence >&2"]), {})
    assert (failure.reason, failure.performed) == ("the MCP server did not start: no licence", False)


def test_a_server_that_never_speaks_is_stopped(calls, tmp_path):
    handler = Mcp(["sh", "-c", "echo $$ > pid; exec sleep 100"], directory=tmp_path, timeout=0.5)
    failure = calls.failure(handler, {})
    assert (failure.reason, failure.performed) == ("no answer within 0.5 s", False)
    assert not calls.is_alive(int((tmp_path / "pid").read_text()))
