"""A tool of an MCP server, which is started at the first call and spoken to over stdio."""

from __future__ import annotations

import asyncio
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import anyio
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, TextContent

from ainet_impl.runtime.handlers import Failure, Reply, Request
from ainet_semantics.ir.program import Program
from ainet_types.types.data import ANY, TEXT, UNIT, Data, Record, options

from .. import plain, settings
from ..service import MAX_BYTES, Service, too_large, too_slow
from .launch import MAX_MEMORY, Launch, last_words

_KEY = "ainet/idempotency-key"
_LAST_BYTES = 2**16


class Mcp(Service):
    """The input is the record of the tool's arguments. `tool` is the op's name, unless it is given."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        tool: str | None = None,
        directory: str | os.PathLike[str] = ".",
        env: Mapping[str, str] | None = None,
        secret_env: Sequence[str] = (),
        timeout: float = 60,
        max_memory: int = MAX_MEMORY,
        max_bytes: int = MAX_BYTES,
        concurrency: int | None = 64,
    ) -> None:
        self._launch = Launch(command, directory, env, secret_env, max_memory)
        super().__init__(self._launch.secrets, timeout, max_bytes, concurrency)
        self._tool = None if tool is None else settings.text("tool", tool)
        self._servers: list[_Server] = []  # all but the last are ending

    def check(self, program: Program, op: str) -> None:
        super().check(program, op)
        self._launch.check(op)

    async def close(self) -> None:
        servers, self._servers = self._servers, []
        for server in servers:
            server.stop()
        await asyncio.gather(*(server.task for server in servers))

    async def _answer(self, request: Request, output: Data) -> Reply:
        if not isinstance(request.input, dict | None):
            raise Failure("the input of a tool must be the record of its arguments")
        arguments = json.loads(plain.encode(request.input or {}))  # the library would send a Decimal as text

        async def show(progress: float, total: float | None, message: str | None) -> None:
            if message:
                request.show(message + "\n")

        server, client = self._server(), None
        try:
            async with asyncio.timeout(self.timeout):
                client = await server.client()
                meta: Any = {_KEY: request.key}
                tool = self._tool or request.op
                result = await client.call_tool(tool, arguments, progress_callback=show, meta=meta)
        except TimeoutError:
            raise too_slow(self.timeout, performed=client is not None) from None
        except (MCPError, RuntimeError, ValueError) as error:
            if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
                server.stop()
            raise Failure(f"the MCP server failed: {error}", performed=True) from None
        return Reply(self._value(result, output))

    def _server(self) -> _Server:
        if not self._servers or self._servers[-1].is_ending:
            self._servers = [*(each for each in self._servers if not each.task.done()), _Server(self._launch)]
        return self._servers[-1]

    def _value(self, result: CallToolResult, output: Data) -> Any:
        texts = [block.text for block in result.content if isinstance(block, TextContent)]
        text, structured = "\n".join(texts), plain.encode(result.structured_content)
        if max(len(text.encode()), len(structured)) > self.max_bytes:
            raise too_large(self.max_bytes)
        if result.is_error:
            raise Failure(f"the tool failed: {text}", performed=True)
        if output == UNIT:
            return None
        if output == TEXT and texts:
            return text
        if result.structured_content is None:
            if result.content and not texts:
                raise Failure("the tool's answer has neither text nor structured content", performed=True)
            return text if output in (TEXT, ANY) else plain.decode(text)
        value = plain.decode(structured)
        # Where the protocol demands an object, servers put any other value in one, as `result`.
        wants_result = any(isinstance(each, Record) and "result" in each.fields for each in options(output))
        is_wrapped = isinstance(value, dict) and value.keys() == {"result"} and not wants_result
        return value["result"] if is_wrapped else value


class _Server:
    """The library's client must be entered and left by one task, which no call's cancellation may reach."""

    def __init__(self, launch: Launch) -> None:
        program, *arguments = launch.arguments()
        parameters = StdioServerParameters(
            command=program, args=arguments, env=launch.environment(), cwd=launch.directory
        )
        self.is_ending = False
        self._client: Client | None = None
        self._fault = ""
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._serve(parameters))

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise Failure(f"the MCP server did not start{self._fault}")
        return self._client

    def stop(self) -> None:
        """The library shields its shutdown of the process from anyio's cancellation, but not asyncio's."""
        self.is_ending = True
        self._scope.cancel()

    async def _serve(self, parameters: StdioServerParameters) -> None:
        with self._scope, tempfile.TemporaryFile("a+") as errors:
            try:
                async with Client(stdio_client(parameters, errors)) as self._client:
                    self._settled.set()
                    await anyio.sleep_forever()
            except Exception:  # of any kind, and in groups: the server's own words say more
                start = max(0, os.fstat(errors.fileno()).st_size - _LAST_BYTES)
                self._fault = last_words(os.pread(errors.fileno(), _LAST_BYTES, start))
            finally:
                self._client, self.is_ending = None, True
                self._settled.set()
