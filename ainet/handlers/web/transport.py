"""HTTP exchanges within limits, with httpx's errors turned into Failures."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx

from ainet_impl.runtime.handlers import Failure
from ainet_semantics.ir.program import Program

from .. import credentials, settings
from ..service import Service, too_large, too_slow
from .clients import new_client
from .pauses import pause_asked


class Exchange:
    """The requests of one call."""

    def __init__(self, client: httpx.AsyncClient, max_bytes: int) -> None:
        self.has_sent = False
        self._client, self._max_bytes = client, max_bytes

    @asynccontextmanager
    async def send(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], content: bytes | None
    ) -> AsyncIterator[httpx.Response]:
        """The request is not built by the client, which would add the cookies of other calls."""
        request = httpx.Request(method, url, headers=headers, content=content)
        request.headers.setdefault("User-Agent", "ainet")
        request.headers["Accept-Encoding"] = "identity"  # a few compressed bytes can stand for gigabytes
        request.extensions["trace"] = self._trace
        response = await self._client.send(request, stream=True)
        try:
            yield response
        finally:
            await response.aclose()

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        if response.headers.get("Content-Encoding", "").lower() not in ("", "identity"):
            raise Failure("the answer is compressed, although it was asked for plain", performed=True)
        size = 0
        async for chunk in response.aiter_raw():
            size += len(chunk)
            if size > self._max_bytes:
                raise too_large(self._max_bytes)
            yield chunk

    async def body(self, response: httpx.Response) -> bytes:
        return b"".join([chunk async for chunk in self.chunks(response)])

    async def refusal(self, response: httpx.Response, explain: Callable[[bytes], str]) -> Failure:
        """Only with 429 does a service say that it has done nothing. The status counts, whatever the body."""
        try:
            explanation = explain(await self.body(response))
        except (Failure, httpx.HTTPError):
            explanation = ""
        status = response.status_code
        reason = f"HTTP {status}: {explanation}" if explanation.strip() else f"HTTP {status}"
        return Failure(reason, performed=status != 429, retry_after=pause_asked(response))

    async def _trace(self, event: str, details: Mapping[str, Any]) -> None:
        """A CONNECT only asks a proxy for a tunnel."""
        if event.endswith("send_request_headers.started"):
            self.has_sent |= details["request"].method != b"CONNECT"


class WebService(Service):
    def __init__(
        self,
        key_env: str | None,
        ca_file: str | os.PathLike[str] | None,
        timeout: float,
        max_bytes: int,
        concurrency: int | None,
    ) -> None:
        self._key_env = None if key_env is None else credentials.variable("key_env", key_env)
        super().__init__(filter(None, [self._key_env]), timeout, max_bytes, concurrency)
        self._ca_file = None if ca_file is None else settings.path("ca_file", ca_file)
        self._client: httpx.AsyncClient | None = None

    def check(self, program: Program, op: str) -> None:
        super().check(program, op)
        try:
            self._opened()
        except Failure as failure:
            raise settings.unfit(op, failure.reason, "correct that, or leave it out") from None

    def _opened(self) -> httpx.AsyncClient:
        self._client = self._client or new_client(self._ca_file)
        return self._client

    @asynccontextmanager
    async def _exchange(self) -> AsyncIterator[Exchange]:
        exchange = Exchange(self._opened(), self.max_bytes)
        try:
            async with asyncio.timeout(self.timeout):
                yield exchange
        except TimeoutError:
            raise too_slow(self.timeout, performed=exchange.has_sent) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OSError) as error:
            what = "the exchange broke off" if exchange.has_sent else "cannot connect"
            cause = str(error) or type(error).__name__
            raise Failure(f"{what}: {cause}", performed=exchange.has_sent) from None

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()
