"""Requests to the listed hosts, and to no others."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from ainet_impl.runtime.handlers import Failure, Reply, Request
from ainet_types.types.data import ANY, TEXT, UNIT, Data, Record

from .. import credentials, plain, settings
from ..service import MAX_BYTES
from .clients import LOOPBACK
from .hosts import Host, host, origin, port_of, url_setting, web_url
from .pauses import pause_asked
from .transport import Exchange, WebService

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_MAX_REDIRECTS = 10
# `Host` could select another site at a listed address; the others frame the message.
_RESERVED_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade")
_HEADERS_FOR_ANY_ORIGIN = ("accept", "content-type", "idempotency-key", "user-agent")


class _Message(NamedTuple):
    method: str
    url: httpx.URL
    headers: dict[str, str]  # the names are in lower case
    content: bytes | None = None


class Http(WebService):
    """With `url`, each input is sent there. Without it, the input says where, among `hosts`."""

    def __init__(
        self,
        *,
        hosts: Sequence[str] = (),
        url: str | None = None,
        method: str | None = None,
        headers: Mapping[str, str] | None = None,
        key_env: str | None = None,
        key_header: str = "Authorization",
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 30,
        max_bytes: int = MAX_BYTES,
        concurrency: int | None = 64,
    ) -> None:
        super().__init__(key_env, ca_file, timeout, max_bytes, concurrency)
        self._url = None if url is None else url_setting("url", url)
        self._hosts = list(map(host, settings.texts("hosts", hosts)))
        if self._url:
            self._hosts.append(Host(self._url.raw_host, port_of(self._url)))
        if not self._hosts:
            raise settings.SettingError("hosts", "is missing or empty", "list the hosts, or give a `url`")
        self._method = None if method is None else settings.choice("method", method, _METHODS)
        self._key_header = settings.text("key_header", key_header).lower()
        given = settings.text_table("headers", headers)
        for key, each in (("headers", given), ("key_header", {key_header: ""})):
            if not _are_headers(each):
                fix = "write it in ASCII, on one line; `Host` and those that frame a message are reserved"
                raise settings.SettingError(key, "has a header that cannot be set", fix)
        self._headers = _lower(given)

    async def _answer(self, request: Request, output: Data) -> Reply:
        message = self._to_endpoint(self._url, request.input) if self._url else self._as_told(request.input)
        message.headers.update(self._headers)
        message.headers["idempotency-key"] = quote(request.key, safe="/:#=+")
        if self._key_env:
            scheme = "Bearer " if self._key_header == "authorization" else ""
            message.headers[self._key_header] = scheme + credentials.read_for_header(self._key_env)
        async with self._exchange() as exchange:
            for hop in range(_MAX_REDIRECTS + 1):
                if not any(each.admits(message.url) for each in self._hosts):
                    reason = f"{message.url.netloc.decode()} is not one of the listed hosts"
                    raise Failure(f"redirected, but {reason}" if hop else reason, performed=hop > 0)
                async with exchange.send(*message) as response:
                    if not response.has_redirect_location:
                        return Reply(await _value(exchange, response, output, hop > 0))
                    message = _redirected(message, response)
        raise Failure(f"more than {_MAX_REDIRECTS} redirects", performed=True)

    def _to_endpoint(self, url: httpx.URL, given: Any) -> _Message:
        method = self._method or "POST"
        if method not in ("GET", "HEAD"):
            return _Message(method, url, {"content-type": "application/json"}, plain.encode(given))
        if not isinstance(given, dict | None):
            raise Failure(f"the input of a {method} must be a record, whose fields become the query")
        query = {name: plain.as_text(part) for name, part in (given or {}).items()}
        try:  # the query of `url` is not the program's to change
            return _Message(method, url.copy_with(params=httpx.QueryParams(query).merge(url.params)), {})
        except httpx.InvalidURL:
            raise Failure("the input is too long for a query") from None

    def _as_told(self, given: Any) -> _Message:
        fields = given if isinstance(given, dict) else {"url": given}
        url = web_url(fields["url"]) if isinstance(fields.get("url"), str) else None
        if url is None:
            raise Failure("the input has no HTTP or HTTPS URL, or has one with a user or a password")
        if self._key_env and url.scheme == "http" and url.host not in LOOPBACK:
            raise Failure("the input's URL is not HTTPS, so the credential would be sent in the clear")
        body, headers = fields.get("body"), fields.get("headers", {})
        method = str(fields.get("method", self._method or ("GET" if body is None else "POST"))).upper()
        if method not in ([self._method] if self._method else _METHODS):
            raise Failure(f"the method {method} is not allowed")
        if not _are_headers(headers):
            raise Failure("the input has a header that cannot be set")
        if body is None:
            return _Message(method, url, _lower(headers))
        kind = "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
        return _Message(method, url, {"content-type": kind} | _lower(headers), plain.as_text(body).encode())


def _are_headers(headers: object) -> bool:
    return isinstance(headers, dict) and all(
        re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)
        and name.lower() not in _RESERVED_HEADERS
        and isinstance(value, str)
        and re.fullmatch("[\t -~]*", value)
        for name, value in headers.items()
    )


def _lower(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value.strip() for name, value in headers.items()}


def _redirected(message: _Message, response: httpx.Response) -> _Message:
    """RFC 9110, 15.4. Any header might be a credential, so few follow to another origin."""
    method, old, headers, content = message
    url = web_url(str(old.join(response.headers["Location"])))
    if url is None or (old.scheme, url.scheme) == ("https", "http"):
        raise Failure("redirected to a URL that is not safe to follow", performed=True)
    if origin(url) != origin(old):
        headers = {name: value for name, value in headers.items() if name in _HEADERS_FOR_ANY_ORIGIN}
    status = response.status_code
    if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
        method, content = "GET", None
        headers = {name: value for name, value in headers.items() if not name.startswith("content-")}
    return _Message(method, url, headers, content)


async def _value(exchange: Exchange, response: httpx.Response, output: Data, was_redirected: bool) -> Any:
    fields = output.fields if isinstance(output, Record) else {}
    is_whole = fields.keys() == {"status", "body"}
    if response.status_code == 429 or pause_asked(response) or not (response.is_success or is_whole):
        failure = await exchange.refusal(response, lambda body: _text(response, body))
        failure.performed |= was_redirected
        raise failure
    value = await _body(exchange, response, fields["body"] if is_whole else output)
    return {"status": response.status_code, "body": value} if is_whole else value


async def _body(exchange: Exchange, response: httpx.Response, wanted: Data) -> Any:
    text = _text(response, await exchange.body(response))
    is_json = "json" in response.headers.get("Content-Type", "").lower()
    if wanted == TEXT or (wanted == ANY and not is_json):
        return text
    # A 204, and the answer to a HEAD, have no body whatever their Content-Type.
    return None if wanted == UNIT or not text else plain.decode(text.removeprefix("\ufeff"))


def _text(response: httpx.Response, body: bytes) -> str:
    try:
        return body.decode(response.charset_encoding or "utf-8", "replace")
    except (LookupError, ValueError):
        return body.decode("utf-8", "replace")
