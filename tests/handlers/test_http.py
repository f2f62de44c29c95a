import gzip
import json
from decimal import Decimal

import httpx
import pytest

from ainet.handlers import Http
from ainet.handlers.web.hosts import host


def moved(place, status=307):
    return status, {"Location": place}, b""


def test_an_endpoint_gets_the_input_as_json_with_the_key(calls, serve):
    server = serve({"paid": 0.1})
    handler = Http(url=f"{server.url}/pay", key_env="TEST_KEY", key_header="X-Key", headers={"X-Shop": "a"})
    assert calls.reply(handler, {"usd": Decimal("0.1")}, "{ paid: Float }").value == {"paid": Decimal("0.1")}
    (seen,) = server.seen
    assert (seen.method, seen.path, seen.body) == ("POST", "/pay", b'{"usd":0.1}')
    assert [seen.headers[name] for name in ("Idempotency-Key", "X-Key", "X-Shop")] == [
        "key-1",
        calls.secret,
        "a",
    ]


def test_a_get_adds_to_the_query_but_cannot_change_it(calls, serve):
    server = serve(b"[]")
    calls.reply(Http(url=f"{server.url}/s?safe=on", method="GET"), {"q": "a&b", "k": 2, "safe": "off"})
    assert server.seen[0].path == "/s?q=a%26b&k=2&safe=on"


def test_the_input_may_say_what_to_send(calls, serve):
    server = serve((404, {"Content-Type": "text/plain; charset=latin-1"}, b"caf\xe9"))
    given = {"url": f"{server.url}/a", "method": "put", "headers": {"X-A": "1"}, "body": [1]}
    reply = calls.reply(Http(hosts=[server.host]), given, "{ status: Nat, body: Text }")
    assert reply.value == {"status": 404, "body": "café"}
    (seen,) = server.seen
    assert (seen.method, seen.headers["X-A"], json.loads(seen.body)) == ("PUT", "1", [1])


@pytest.mark.parametrize(
    ("pattern", "url", "admitted"),
    [
        ("Example.test", "https://EXAMPLE.test:443/a", True),
        ("example.test", "http://example.test:443", False),
        ("example.test", "http://example.test:0", False),
        ("example.test", "https://a.example.test", False),
        ("example.test", "https://example.test.other.test", False),
        ("example.test:80", "http://example.test", True),
        ("example.test:80", "https://example.test", False),
        ("*.example.test", "https://a.b.example.test", True),
        ("*.example.test", "https://badexample.test", False),
        ("*.example.test", "https://example.test", False),
        ("bücher.test", "https://xn--bcher-kva.test", True),
        ("[::1]:8080", "http://[::1]:8080", True),
    ],
)
def test_a_pattern_admits_only_its_hosts(pattern, url, admitted):
    assert host(pattern).admits(httpx.URL(url)) == admitted


def test_nothing_is_sent_for_an_input_that_is_not_allowed(calls, serve):
    listed, other = serve(b""), serve(b"")
    for given in (
        other.url,
        f"http://{listed.host}@{other.host}/",
        f"ftp://{listed.host}/",
        {"url": 1},
        {"url": listed.url, "method": "DELETE"},
        {"url": listed.url, "headers": {"Host": other.host}},
        {"url": listed.url, "headers": {"A": "1\r\nB: 2"}},
    ):
        assert not calls.failure(Http(hosts=[listed.host], method="GET"), given).performed
    assert listed.seen == other.seen == []


def test_a_redirect_cannot_leave_the_listed_hosts(calls, serve):
    other = serve(b"")
    listed = serve(moved(other.url))
    failure = calls.failure(Http(hosts=[listed.host]), listed.url)
    assert failure.reason == f"redirected, but {other.host} is not one of the listed hosts"
    assert (failure.performed, other.seen) == (True, [])


def test_credentials_stay_with_their_origin(calls, serve):
    other = serve(b"there")
    first = serve(moved("/again"), moved(other.url))
    handler = Http(hosts=[first.host, other.host], key_env="TEST_KEY")
    assert calls.reply(handler, {"url": first.url, "headers": {"Cookie": "a=1"}}).value == "there"
    sent = [(seen.headers["Authorization"], seen.headers["Cookie"]) for seen in first.seen + other.seen]
    assert sent == [(f"Bearer {calls.secret}", "a=1")] * 2 + [(None, None)]


@pytest.mark.parametrize(
    ("status", "method", "body"), [(302, "GET", b""), (303, "GET", b""), (308, "POST", b"1")]
)
def test_a_redirect_keeps_or_drops_the_body(calls, serve, status, method, body):
    server = serve(moved("/next", status), b"")
    calls.reply(Http(url=server.url), 1)
    assert (server.seen[1].method, server.seen[1].body) == (method, body)


def test_one_call_gets_no_cookie_from_another(calls, serve):
    server = serve((200, {"Set-Cookie": "user=a"}, b""))
    handler = Http(url=server.url)

    async def work():
        return [await handler(calls.request()) for _ in range(2)]

    calls.run(handler, work)
    assert [seen.headers["Cookie"] for seen in server.seen] == [None, None]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (moved("/"), "more than 10 redirects"),
        (moved("ftp://127.0.0.1/"), "not safe"),
        (b"1" * 1001, "larger than 1,000 bytes"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"1" * 9999)), "compressed"),
        ((200, {"Content-Length": "9"}, b"1"), "broke off"),
        ((404, {}, b"No such\nthing"), "HTTP 404: No such thing"),
        (b"NaN", "not JSON"),
        (moved("http://[::1"), "broke off"),
    ],
)
def test_a_bad_answer_is_a_failure_that_was_performed(calls, serve, answer, said):
    failure = calls.failure(Http(url=serve(answer).url, max_bytes=1000), 1, "Nat")
    assert (said in failure.reason, failure.performed) == (True, True)


def test_an_answer_of_another_type_is_a_failure_that_was_performed(calls, serve, tmp_path):
    call = calls.logged(Http(url=serve(b"-1").url), tmp_path / "log", output="Nat")
    assert (call.end, "not Nat" in call.value, call.performed) == ("error", True, True)


@pytest.mark.parametrize(
    ("status", "body", "value"), [(204, b"", None), (200, b"\xef\xbb\xbf[1]", [1]), (200, b"[1]", [1])]
)
def test_json_may_be_absent_or_marked(calls, serve, status, body, value):
    server = serve((status, {"Content-Type": "application/JSON"}, body))
    assert calls.reply(Http(url=server.url)).value == value


@pytest.mark.parametrize("output", ["Text", "{ status: Nat, body: Text }"])
@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}, {"Content-Length": "9999"}])
def test_a_pause_is_kept_whatever_the_body(calls, serve, output, status, headers):
    server = serve((status, {"Retry-After": "7", **headers}, b"x" * 50))
    failure = calls.failure(Http(url=server.url, max_bytes=99 if headers else 9), 1, output)
    assert (failure.reason, failure.retry_after, failure.performed) == (f"HTTP {status}", 7, status != 429)


@pytest.mark.parametrize("echo", [rb"sk/a+b=0123", rb"sk\/a+b=0123", rb"sk%2Fa%2Bb%3D0123"])
def test_an_escaped_credential_is_not_repeated(calls, serve, monkeypatch, echo):
    monkeypatch.setenv("TEST_KEY", "sk/a+b=0123")
    handler = Http(url=serve((401, {}, echo)).url, key_env="TEST_KEY")
    assert calls.failure(handler).reason == "HTTP 401: [credential]"


def test_the_time_limit_covers_the_whole_answer(calls, serve, trickle):
    failure = calls.failure(Http(url=serve(trickle).url, timeout=1))
    assert (failure.reason, failure.performed) == ("no answer within 1 s", True)


def test_a_call_was_performed_once_any_of_its_requests_was(calls, serve, deaf_url):
    server = serve(moved(deaf_url))
    handler = Http(hosts=[server.host, deaf_url.removeprefix("http://")])
    assert not calls.failure(handler, deaf_url).performed
    assert calls.failure(handler, server.url).performed
    assert calls.failure(Http(url=serve(moved("/a", 303), (429, {}, b"")).url)).performed
