"""A tool of an MCP server, which is started at the first call and spoken to over stdio."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TextIO

import anyio
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, EmbeddedResource, TextContent, TextResourceContents

from ainet_impl.runtime.handlers import Failure, Reply, Request
from ainet_semantics.ir.program import Program
from ainet_types.types.data import ANY, TEXT, UNIT, Data, Record, options

from .. import plain, settings
from ..service import MAX_BYTES, Service, too_large, too_slow
from .launch import MAX_MEMORY, Launch, last_words

_KEY = "ainet/idempotency-key"
_LAST_BYTES = 2**16


def _without_traceback(record: logging.LogRecord) -> bool:
    record.exc_info = None
    return True


# It would quote a stray line of a server's output, which may hold a credential.
logging.getLogger("mcp.client.stdio").addFilter(_without_traceback)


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
        except ValueError:  # its text abridges the answer, and part of a credential would not be recognised
            raise Failure("the MCP server's answer does not follow the protocol", performed=True) from None
        except (MCPError, RuntimeError) as error:
            if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
                server.stop()
            raise Failure(f"the MCP server failed: {error}{server.last_words}", performed=True) from None
        return Reply(self._value(result, output))

    def _server(self) -> _Server:
        if not self._servers or self._servers[-1].is_ending:
            self._servers = [*(each for each in self._servers if not each.task.done()), _Server(self._launch)]
        return self._servers[-1]

    def _value(self, result: CallToolResult, output: Data) -> Any:
        blocks = (each.resource if isinstance(each, EmbeddedResource) else each for each in result.content)
        texts = [each.text for each in blocks if isinstance(each, TextContent | TextResourceContents)]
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
        self.last_words = ""
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._serve(parameters))

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise Failure(f"the MCP server did not start{self.last_words}")
        return self._client

    def stop(self) -> None:
        """The library shields its shutdown of the process from anyio's cancellation, but not asyncio's."""
        self.is_ending = True
        self._scope.cancel()

    async def _serve(self, parameters: StdioServerParameters) -> None:
        with self._scope, tempfile.TemporaryFile("a+") as errors:
            try:
                async with Client(self._transport(parameters, errors)) as self._client:
                    self._settled.set()
                    await anyio.sleep_forever()
            except Exception:  # of any kind, and in groups: the server's own words say more
                self._note_end(errors)
            finally:
                self._client, self.is_ending = None, True
                self._settled.set()

    @asynccontextmanager
    async def _transport(self, parameters: StdioServerParameters, errors: TextIO) -> AsyncIterator[Any]:
        """The client tells of a server's death only by failing the next call, so its output is relayed."""
        relayed, received = anyio.create_memory_object_stream[Any]()

        async def relay(output: AsyncIterator[Any]) -> None:
            with relayed, suppress(anyio.BrokenResourceError):
                async for message in output:
                    await relayed.send(message)
                self._note_end(errors)

        with received:
            async with stdio_client(parameters, errors) as (output, sent), anyio.create_task_group() as tasks:
                tasks.start_soon(relay, output)
                yield received, sent
                tasks.cancel_scope.cancel()

    def _note_end(self, errors: TextIO) -> None:
        self.is_ending = True
        start = max(0, os.fstat(errors.fileno()).st_size - _LAST_BYTES)
        self.last_words = last_words(os.pread(errors.fileno(), _LAST_BYTES, start))
