"""TLS and proxies. A name under `.test` is only ever said to a proxy on loopback."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import ainet
from ainet.handlers import Http, Model, configured

PEM = serialization.Encoding.PEM


def certificate(name, key, issuer_key, *extensions):
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "authority"))
    now, day = datetime.now(UTC), timedelta(days=1)
    draft = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    draft = draft.add_extension(
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False
    )
    for extension in extensions:
        draft = draft.add_extension(extension, critical=name == "authority")
    return draft.sign(issuer_key, hashes.SHA256()).public_bytes(PEM)


@pytest.fixture
def private(tmp_path):
    """An authority's file, and the context of a server for which it vouches as 127.0.0.1."""
    root, leaf = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (tmp_path / "ca.pem").write_bytes(
        certificate("authority", root, root, x509.BasicConstraints(True, 0), signs)
    )
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    secret = leaf.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "server.pem").write_bytes(secret + certificate("server", leaf, root, names))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    return SimpleNamespace(ca=tmp_path / "ca.pem", tls=context)


@pytest.fixture
def proxy(calls, serve, monkeypatch):
    server = serve((403, {}, b""))
    for scheme in ("http", "https", "all"):
        monkeypatch.setenv(f"{scheme}_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    return server


def test_a_private_authority_is_trusted_by_a_setting_or_the_environment(
    calls, serve, saved, private, monkeypatch
):
    server = serve({"choices": [{"message": {"content": "a"}}]}, tls=private.tls)
    table = f'[handlers.Op]\nkind = "model"\nmodel = "m"\nurl = "{server.url}"\nca_file = "ca.pem"'
    assert calls.reply(configured(saved(table, "ainet.toml"))["Op"], "q").value == "a"
    monkeypatch.setenv("SSL_CERT_FILE", str(private.ca))
    assert "choices" in calls.reply(Http(url=server.url)).value


def test_nothing_is_sent_to_a_server_that_is_not_vouched_for(calls, serve, private):
    server = serve(b"", tls=private.tls)
    misnamed = Http(url=server.url.replace("127.0.0.1", "localhost"), ca_file=private.ca)
    for handler in (Http(url=server.url), Model(url=server.url, model="m"), misnamed):
        failure = calls.failure(handler)
        assert ("certificate verify failed" in failure.reason, failure.performed) == (True, False)
    assert server.seen == []


def test_a_redirect_does_not_leave_tls(calls, serve, private):
    clear = serve(b"")
    server = serve((307, {"Location": clear.url}, b""), tls=private.tls)
    handler = Http(url=server.url, hosts=[clear.host], key_env="TEST_KEY", ca_file=private.ca)
    assert "not safe to follow" in calls.failure(handler).reason
    assert (server.seen[0].headers["Authorization"], clear.seen) == (f"Bearer {calls.secret}", [])


def test_an_input_cannot_have_the_credential_sent_in_the_clear(calls, proxy):
    failure = calls.failure(Http(hosts=["service.test"], key_env="TEST_KEY"), "http://service.test/")
    assert ("in the clear" in failure.reason, failure.performed, proxy.seen) == (True, False, [])


def test_a_tunnel_that_is_refused_has_performed_nothing(calls, proxy):
    failure = calls.failure(Http(url="https://service.test/", key_env="TEST_KEY"))
    assert (failure.reason.startswith("cannot connect: 403"), failure.performed) == (True, False)
    assert [(each.method, each.headers["Authorization"]) for each in proxy.seen] == [("CONNECT", None)]


def test_loopback_is_not_proxied(calls, serve, proxy):
    assert (calls.reply(Http(url=serve(b"near").url)).value, proxy.seen) == ("near", [])


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("https_proxy", "gopher://user:hunter2@127.0.0.1", "ill formed"),
        ("https_proxy", "http://user:hunter2@127.0.0.1:port", "ill formed"),
        ("SSL_CERT_FILE", "missing.pem", "certificates of SSL_CERT_FILE"),
        ("SSL_CERT_FILE", __file__, "certificates of SSL_CERT_FILE"),
    ],
)
def test_a_bad_environment_is_found_at_the_start(calls, proxy, monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ainet.InputError, match=said) as caught:
        Http(url=proxy.url).check(calls.program(), "Op")
    assert "hunter2" not in str(caught.value)
