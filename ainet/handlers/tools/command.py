"""A process for each call: the input goes to it as JSON, and what it prints is the answer."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from ainet_impl.runtime.handlers import Failure, Reply, Request
from ainet_semantics.ir.program import Program
from ainet_types.types.data import TEXT, UNIT, Data

from .. import plain
from ..service import MAX_BYTES, Service, too_large, too_slow
from .launch import MAX_MEMORY, Launch, last_words


class Command(Service):
    def __init__(
        self,
        command: Sequence[str],
        *,
        directory: str | os.PathLike[str] = ".",
        env: Mapping[str, str] | None = None,
        secret_env: Sequence[str] = (),
        timeout: float = 60,
        max_memory: int = MAX_MEMORY,
        max_bytes: int = MAX_BYTES,
        concurrency: int | None = 16,
    ) -> None:
        self._launch = Launch(command, directory, env, secret_env, max_memory)
        super().__init__(self._launch.secrets, timeout, max_bytes, concurrency)

    def check(self, program: Program, op: str) -> None:
        super().check(program, op)
        self._launch.check(op)

    async def _answer(self, request: Request, output: Data) -> Reply:
        process = _Process(plain.encode(request.input) + b"\n", self.max_bytes)
        call = {"AINET_OP": request.op, "AINET_IDEMPOTENCY_KEY": request.key}
        try:
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: process,
                *self._launch.arguments(),
                cwd=self._launch.directory,
                env=self._launch.environment() | call,
                start_new_session=True,
            )
        except OSError as error:
            raise Failure(f"cannot start the command: {error.strerror}") from None
        try:
            async with asyncio.timeout(self.timeout):
                await process.finished.wait()
        except TimeoutError:
            raise too_slow(self.timeout) from None
        finally:
            await process.stop()
        if process.has_overflowed:
            raise too_large(self.max_bytes)
        if status := transport.get_returncode():
            how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
            raise Failure(f"the command {how}{last_words(bytes(process.errors))}", performed=True)
        return Reply(_value(bytes(process.output), output))


def _value(printed: bytes, output: Data) -> Any:
    if output == TEXT:
        return printed.decode("utf-8", "replace").removesuffix("\n")
    return None if output == UNIT else plain.decode(printed)


class _Process(asyncio.SubprocessProtocol):
    """The leader of a process group. The group does not outlive it."""

    def __init__(self, given: bytes, max_bytes: int) -> None:
        self.output, self.errors = bytearray(), bytearray()
        self.has_overflowed = False
        self.finished = asyncio.Event()
        self._exited = asyncio.Event()
        self._awaited = {"exit", 1, 2}
        self._given, self._max_bytes = given, max_bytes

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        if not self._stdin.is_closing():
            self._stdin.write(self._given)
            self._stdin.write_eof()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if len(self.output) + len(self.errors) + len(data) > self._max_bytes:
            self.has_overflowed = True
            self.finished.set()
        else:
            (self.output if fd == 1 else self.errors).extend(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._note(fd)

    def process_exited(self) -> None:
        self._kill_group()
        self._exited.set()
        self._note("exit")

    async def stop(self) -> None:
        try:
            self._kill_group()
            await self._exited.wait()
        finally:
            if self._stdin.get_write_buffer_size():
                self._stdin.abort()
            self._transport.close()

    def _note(self, event: object) -> None:
        self._awaited.discard(event)
        if not self._awaited:
            self.finished.set()

    def _kill_group(self) -> None:
        if not self._exited.is_set():  # after that, its number may be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)
