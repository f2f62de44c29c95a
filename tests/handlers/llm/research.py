"""The research flow against a real model server. `tox -e llm` runs this file; plain `pytest` does not."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

import httpx
import pytest
from real import stored

HERE = Path(__file__).parent
FLOW = HERE.parents[2] / "examples" / "flows" / "research.flow"
MODEL = """
[handlers.{op}]
kind = "model"
url = "{url}/v1"
key_env = "LLAMA_API_KEY"
models = {{ fast = "smol", strong = "smol" }}
prices.smol = {{ input = 0.5, output = 1 }}
max_tokens = {max_tokens}
"""


@contextmanager
def llama_server(folder):
    program = shutil.which("llama-server")
    if program is None:
        pytest.fail("llama-server is not on PATH: install llama.cpp, which conda-forge has")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "--model", os.environ["AINET_TEST_MODEL"], "--host", "127.0.0.1", "--port", str(port)]
    # Without the penalty, so small a model repeats itself until its tokens run out.
    command += [
        "--ctx-size",
        "4096",
        "--parallel",
        "1",
        "--threads",
        "1",
        "--repeat-penalty",
        "1.3",
        "--metrics",
    ]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(url):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health").is_success
    return False


def tokens_generated(url, key):
    lines = httpx.get(f"{url}/metrics", headers={"Authorization": f"Bearer {key}"}).text.splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("llamacpp:tokens_predicted_total"))


def test_the_research_flow_runs_and_replays_without_the_server(ain, tmp_path, monkeypatch):
    key = secrets.token_hex(16)
    monkeypatch.setenv("LLAMA_API_KEY", key)
    monkeypatch.setenv("no_proxy", "*")
    config, log = tmp_path / "ainet.toml", tmp_path / "run.ainlog"
    search = json.dumps([sys.executable, str(HERE / "search.py")])
    with llama_server(tmp_path) as url:
        config.write_text(
            MODEL.format(op="LLM", url=url, max_tokens=32)
            + MODEL.format(op="Judge", url=url, max_tokens=500)
            + f'[handlers.Search]\nkind = "command"\ncommand = {search}\n'
        )
        question = "question=What is a deadlock?"
        status, out, errors = ain(
            "run", FLOW, "--config", config, "--log", log, "--input", question, "--json"
        )
        assert status == 0, out + errors
        generated = tokens_generated(url, key)
    result = json.loads(out, parse_float=Decimal)
    (report,) = result["net"]["cells"]
    assert (result["status"], report["agent"]) == ("done", "Report")
    assert "deadlock" in report["data"]["text"].lower()
    # One search, and then tokens at half a dollar a million, but twice that for those generated.
    assert (
        result["cost"]["usd"] == Decimal("0.004") + Decimal(result["cost"]["tokens"] + generated) / 2_000_000
    )
    assert key.encode() not in stored(log)

    assert not is_ready(url)
    status, out, errors = ain("replay", FLOW, log, "--engine", "oracle", "--json")
    assert status == 0, out + errors
    replayed = json.loads(out, parse_float=Decimal)
    assert (replayed["net"], replayed["cost"]) == (result["net"], result["cost"])
