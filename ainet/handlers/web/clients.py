"""What a handler connects through: the certificates that it trusts, and the environment's proxies."""

from __future__ import annotations

import ssl

import httpx

from ainet_impl.runtime.handlers import Failure

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def new_client(ca_file: str | None) -> httpx.AsyncClient:
    """Raises Failure. A proxy's URL may hold a password, so httpx's words about it are not repeated."""
    try:
        trusted = ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except OSError as error:
        place = "`ca_file`" if ca_file else "SSL_CERT_FILE"
        raise Failure(f"cannot read the certificates of {place}: {error.strerror}") from None
    # To a proxy these names mean its own machine, and it would see a local server's credential.
    direct = dict.fromkeys(str(httpx.URL(scheme="all", host=host)) for host in LOOPBACK)
    try:
        return httpx.AsyncClient(
            verify=trusted, mounts=direct, timeout=None, limits=httpx.Limits(max_connections=None)
        )
    except ImportError:
        raise Failure("the environment names a SOCKS proxy, which needs the package `socksio`") from None
    except (ValueError, httpx.InvalidURL):
        raise Failure("HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY is ill formed") from None
