"""HTTP exchanges within limits, with httpx's errors turned into Failures."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from ainet_impl.runtime.handlers import Failure

from .. import settings
from ..service import Service, too_large, too_slow

_LONGEST_WAIT = 3600.0
_WAIT_IF_UNSAID = 1.0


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

    async def _trace(self, event: str, _details: object) -> None:
        self.has_sent |= event.endswith("send_request_headers.started")


class WebService(Service):
    _client: httpx.AsyncClient | None = None

    @asynccontextmanager
    async def _exchange(self) -> AsyncIterator[Exchange]:
        if self._client is None:
            self._client = httpx.AsyncClient(timeout=None, limits=httpx.Limits(max_connections=None))
        exchange = Exchange(self._client, self.max_bytes)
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


def web_url(text: str) -> httpx.URL | None:
    """None unless it is HTTP or HTTPS, with a host, and without a user or a password."""
    try:
        url = httpx.URL(text)
        is_web = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        return None
    return url if is_web and not url.userinfo else None


def url_setting(key: str, value: object) -> httpx.URL:
    if url := web_url(settings.text(key, value)):
        return url
    fix = "begin it with `https://` or `http://`, and put no password in it"
    raise settings.SettingError(key, "is not a URL that can be called", fix)


def refusal(response: httpx.Response, explanation: str) -> Failure:
    """Only with 429 does a service say that it has done nothing."""
    status = response.status_code
    wait = retry_after(response.headers) if status in (429, 503) else None
    if wait is None:
        wait = _WAIT_IF_UNSAID if status == 429 else 0
    reason = f"HTTP {status}: {explanation}" if explanation.strip() else f"HTTP {status}"
    return Failure(reason, performed=status != 429, retry_after=wait)


def retry_after(headers: httpx.Headers) -> float | None:
    """RFC 9110, 10.2.3. A date is measured from the server's own `Date`, since clocks differ."""
    said = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", said):
        return min(float(said), _LONGEST_WAIT)
    if then := _date(said):
        now = _date(headers.get("Date", "")) or datetime.now(UTC)
        return min(max((then - now).total_seconds(), 0), _LONGEST_WAIT)
    return None


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
