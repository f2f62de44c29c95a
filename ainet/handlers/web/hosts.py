"""The URLs and hosts that a handler may call."""

from __future__ import annotations

import re
from typing import NamedTuple

import httpx

from .. import settings

_PATTERN = re.compile(r"(\*\.)?([\w.-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?")
_USUAL_PORTS = {"http": 80, "https": 443}


class Host(NamedTuple):
    name: bytes  # as it is looked up: in lower case, and in IDNA
    port: int | None  # None for the usual port of the URL's scheme
    only_subdomains: bool = False

    def admits(self, url: httpx.URL) -> bool:
        named = url.raw_host.endswith(b"." + self.name) if self.only_subdomains else url.raw_host == self.name
        return named and port_of(url) == (_USUAL_PORTS[url.scheme] if self.port is None else self.port)


def host(pattern: str) -> Host:
    found = _PATTERN.fullmatch(pattern)
    url = web_url(f"http://{pattern.removeprefix('*.')}") if found else None
    if not found or not url:
        fix = "write `example.com`, `example.com:8080` or `*.example.com`, with no scheme and no path"
        raise settings.SettingError("hosts", "has an entry that is not a host", fix)
    return Host(url.raw_host, int(found[3]) if found[3] else None, bool(found[1]))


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


def port_of(url: httpx.URL) -> int:
    return _USUAL_PORTS[url.scheme] if url.port is None else url.port


def origin(url: httpx.URL) -> tuple[str, bytes, int]:
    return url.scheme, url.raw_host, port_of(url)
