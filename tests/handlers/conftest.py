import asyncio
import json
import os
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import ainet
from ainet.handlers import Failure, Request
from ainet_semantics.ir.costs import FREE


class Calls:
    """Calls a handler as a run does, for the one effect `Op` of a small program."""

    secret = "sk-test-0123456789abcdef"

    def __init__(self):
        self.shown = []

    def program(self, output="Any", *, types="", clauses="", budget="unbounded", body='Op.call("x")'):
        effect = f"effect Op {{ input Any  output {output}  {clauses} }}"
        return ainet.loads(f"{types}\n{effect}\nnet budget {budget} {{ {body} }}", name="test.ain")

    def request(self, given=None, reserved=FREE):
        return Request("Op", given, "job", "key-1", reserved, self.shown.append)

    def run(self, handler, work, output="Any"):
        async def main():
            try:
                async with asyncio.timeout(60):
                    return await work()
            finally:
                await handler.close()

        handler.check(self.program(output), "Op")
        return asyncio.run(main())

    def reply(self, handler, given=None, output="Any", reserved=FREE):
        return self.run(handler, lambda: handler(self.request(given, reserved)), output)

    def failure(self, *arguments, **options):
        with pytest.raises(Failure) as caught:
            self.reply(*arguments, **options)
        assert self.secret not in repr(caught.value) + caught.value.reason
        assert caught.value.__context__ is None
        return caught.value

    def logged(self, handler, log, given='"x"', output="Any"):
        """The call as a whole run records it."""
        program = self.program(output, body=f"Op.call({given})")
        run = ainet.run(program, handlers={"Op": handler}, log=log)
        (call,) = (each for each in run.entries if isinstance(each, ainet.Call))
        return call

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.01)

    def is_alive(self, pid):
        try:
            os.kill(pid, 0)
            stat = Path(f"/proc/{pid}/stat")
            return not Path("/proc").exists() or stat.read_text().rpartition(")")[2].split()[0] != "Z"
        except (ProcessLookupError, FileNotFoundError):
            return False


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.setenv("TEST_KEY", Calls.secret)
    monkeypatch.setenv("no_proxy", "*")
    return Calls()


class _Responder(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=body, at=time.monotonic()
        )
        self.server.seen.append(seen)
        answer = self.server.answers[min(len(self.server.seen), len(self.server.answers)) - 1]
        if answer is None:  # the connection is dropped
            return
        status, headers, content = answer if isinstance(answer, tuple) else (200, {}, answer)
        if isinstance(content, dict):
            headers, content = {"Content-Type": "application/json", **headers}, json.dumps(content).encode()
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        try:
            for piece in [content] if isinstance(content, bytes) else content:
                self.wfile.write(piece)
        except OSError:
            self.server.was_left = True

    do_GET = do_POST = do_PUT = do_DELETE = do_CONNECT = respond

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Starts a server on loopback. An answer is a body, or a status, headers and a body; the last repeats."""
    servers = []

    def start(*answers, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Responder)
        server.answers, server.seen, server.was_left = answers, [], False
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.host}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def trickle():
    """A body that is never silent for long, and takes a minute."""

    def pieces():
        for _ in range(3000):
            yield b": waiting\n"
            time.sleep(0.02)

    return pieces()


@pytest.fixture
def deaf_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
