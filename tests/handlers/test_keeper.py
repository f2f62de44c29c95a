"""No tool outlives the process that started it."""

import asyncio
import json
import subprocess
import sys

import pytest

STUBBORN = ["sh", "-c", "trap '' TERM HUP PIPE; sleep 60 & echo $$ $! > new; mv new pids; wait"]


@pytest.mark.parametrize("kind", ["command", "mcp"])
def test_a_tool_and_its_children_end_when_ain_is_killed(calls, saved, tmp_path, kind):
    saved(f'[handlers.Op]\nkind = "{kind}"\ncommand = {json.dumps(STUBBORN)}', "ainet.toml")
    source = saved("effect Op { input Any  output Any }  net budget unbounded { Op.call({ a: 1 }) }", "a.ain")
    command = [sys.executable, "-m", "ainet_semantics", "run", source, "--log", tmp_path / "log"]
    with subprocess.Popen(command) as ain:
        try:
            asyncio.run(calls.until((tmp_path / "pids").exists))
            pids = list(map(int, (tmp_path / "pids").read_text().split()))
            assert all(map(calls.is_alive, pids))
        finally:
            ain.kill()
    asyncio.run(calls.until(lambda: not any(map(calls.is_alive, pids))))
