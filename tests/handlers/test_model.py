import asyncio
import json
import time
from decimal import Decimal
from email.utils import formatdate

import pytest

import ainet
from ainet.handlers import Model
from ainet.handlers.web.completions import Completion
from ainet_semantics.ir.costs import Cost

PRICES = {"small": {"input": 0.15, "output": 0.6, "cached_input": 0.05}}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
USD = Decimal("0.000021")
EVENTS = {"Content-Type": "text/event-stream"}
ASK = {"model": "fast", "prompt": "Why?", "temperature": Decimal("0.5")}
LLM = "{ text: Text, tokens: Nat, usd: Float }"
REVIEW = "{ text: Text, approved: Bool }"


def model(server, **options):
    url = getattr(server, "url", server)
    return Model(**{"url": f"{url}/v1/", "models": {"fast": "small"}, "prices": PRICES, **options})


def whole(text, finish="stop", usage=USAGE, **message):
    return {"choices": [{"message": {"content": text, **message}, "finish_reason": finish}], "usage": usage}


def event(text=None, finish=None):
    chunk = {"choices": [{"delta": {"content": text}, "finish_reason": finish}], "usage": None}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


ENDING = (
    event(finish="stop") + f"data: {json.dumps({'choices': [], 'usage': USAGE})}\n\ndata: [DONE]\n\n".encode()
)


def test_a_completion_is_asked_for_and_priced_exactly(calls, serve):
    server = serve(whole("Because."))
    reply = calls.reply(model(server, key_env="TEST_KEY", stream=False), ASK, LLM)
    assert reply == ({"text": "Because.", "tokens": 110, "usd": USD}, USD, 110)
    (seen,) = server.seen
    assert (seen.path, seen.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {calls.secret}")
    messages = [{"role": "user", "content": "Why?"}]
    assert json.loads(seen.body) == {"model": "small", "messages": messages, "temperature": 0.5}


@pytest.mark.parametrize(
    ("usage", "usd", "tokens"),
    [
        (USAGE | {"prompt_tokens_details": {"cached_tokens": 40}}, Decimal("0.000017"), 110),
        (USAGE | {"total_tokens": 120}, Decimal("0.000027"), 120),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None, None),
        (USAGE | {"total_tokens": None}, USD, 110),
        ({"prompt_tokens": 100}, None, None),
        (None, None, None),
    ],
)
def test_usage_is_charged_and_is_never_free_by_default(calls, serve, usage, usd, tokens):
    assert calls.reply(model(serve(whole("a", usage=usage))), ASK, "Text") == ("a", usd, tokens)


def test_each_piece_is_shown_before_the_next_is_sent(calls, serve):
    def pieces():
        yield event("one ")
        deadline = time.monotonic() + 10
        while not calls.shown and time.monotonic() < deadline:
            time.sleep(0.01)
        yield event("two" if calls.shown else "unseen") + ENDING

    server = serve((200, EVENTS, pieces()))
    assert calls.reply(model(server), ASK, "Text") == ("one two", USD, 110)
    assert calls.shown == ["one ", "two"]
    assert json.loads(server.seen[0].body)["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_a_stream_may_be_cut_anywhere(newline, size):
    two_lines = b'data:{"choices":\ndata: [{"delta": {"content": "!"}}]}\n\n'
    stream = (b": hello\n\n" + event("é\u2028") + two_lines + ENDING).replace(b"\n", newline)

    async def chunks():
        for start in range(0, len(stream), size):
            yield stream[start : start + size]

    completion, shown = Completion(), []
    asyncio.run(completion.add_stream(chunks(), shown.append))
    assert (shown, completion.usage) == (["é\u2028", "!"], (100, 10, 0))


@pytest.mark.parametrize(
    ("output", "text", "value", "field"),
    [
        (REVIEW, '{"text": "ok", "approved": true}', {"text": "ok", "approved": True}, "approved"),
        ("List<Float>", '{"value": [0.1]}', [Decimal("0.1")], "value"),
    ],
)
def test_structured_output_is_asked_for_by_the_type(calls, serve, output, text, value, field):
    server = serve(whole(text))
    assert calls.reply(model(server), ASK, output).value == value
    wanted = json.loads(server.seen[0].body)["response_format"]
    assert (wanted["type"], wanted["json_schema"]["strict"]) == ("json_schema", True)
    assert field in wanted["json_schema"]["schema"]["required"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (whole('{"text": "ok", "approved": true}', "abort"), "broke off"),
        (whole("Sure!"), "not JSON"),
        (whole('{"text": "o', "length"), "limit of tokens"),
        (whole(None, refusal="No."), "refused: No."),
    ],
)
def test_an_unusable_completion_is_still_paid_for(calls, serve, answer, said):
    failure = calls.failure(model(serve(answer)), ASK, REVIEW)
    assert said in failure.reason
    assert (failure.performed, failure.usd, failure.tokens) == (True, USD, 110)


def test_a_completion_of_another_type_is_still_paid_for(calls, serve, tmp_path):
    server = serve(whole('{"text": "ok", "approved": "yes"}'))
    call = calls.logged(model(server, model="small"), tmp_path / "log", output=REVIEW)
    assert "`approved` is a text, not Bool" in call.value
    assert (call.end, call.performed, call.cost[:2]) == ("error", True, (USD, 110))


def test_a_count_from_the_middle_of_a_stream_is_not_the_bill(calls, serve):
    early = f"data: {json.dumps({'usage': USAGE})}\n\n".encode()
    assert calls.reply(model(serve((200, EVENTS, early + event("a", "stop")))), ASK) == ("a", None, None)


def test_a_redirect_is_not_followed_and_is_free(calls, serve):
    server = serve((307, {"Location": "/other"}, b""))
    failure = calls.failure(model(server), ASK)
    assert (failure.reason, failure.usd, len(server.seen)) == ("HTTP 307", 0, 1)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (None, "broke off"),
        ((500, {}, {"error": {"message": "Oops"}}), "HTTP 500: Oops"),
        ((200, EVENTS, event("half")), "ended before"),
        ((200, EVENTS, event("a") + b'data: {"error": {"message": "Oops"}}\n\n'), "failed: Oops"),
        (b"<html>", "not a chat completion"),
        (whole("a", usage={"prompt_tokens": -5}), "not a chat completion"),
    ],
)
def test_a_call_that_may_have_run_costs_its_reservation(calls, serve, answer, said):
    server = serve(answer)
    failure = calls.failure(model(server), ASK)
    assert said in failure.reason
    assert (failure.performed, failure.usd, len(server.seen)) == (True, None, 1)


def test_a_call_that_cannot_connect_was_not_performed(calls, deaf_url):
    failure = calls.failure(model(deaf_url), ASK)
    assert (failure.reason.startswith("cannot connect"), failure.performed) == (True, False)


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT", "Date": "Sun, 06 Nov 1994 08:49:07 GMT"}, 30),
        ({"Retry-After": "Sun Nov  6 08:49:37 1994"}, 0),
        ({"Retry-After": "9" * 400}, 3600),
        ({"Retry-After": "nan"}, 1),
        ({}, 1),
    ],
)
def test_429_says_how_long_to_wait_and_is_not_retried(calls, serve, headers, wait):
    server = serve((429, headers, b""))
    failure = calls.failure(model(server), ASK)
    assert (failure.retry_after, failure.performed, failure.usd, len(server.seen)) == (wait, False, 0, 1)


def test_a_date_is_measured_from_now_if_the_server_has_no_clock(calls, serve):
    server = serve((503, {"Retry-After": formatdate(time.time() + 600, usegmt=True)}, b""))
    assert 500 < calls.failure(model(server), ASK).retry_after <= 600


def test_the_completion_is_capped_by_each_limit(calls, serve):
    server = serve(whole("a"))

    def cap(given=ASK, reserved=(), **options):
        calls.reply(model(server, **options), given, reserved=Cost(*reserved))
        return json.loads(server.seen[-1].body)[options.get("max_tokens_field", "max_tokens")]

    prompt = 2000 - cap(reserved=(0, 2000))
    assert prompt == len('{"messages":[{"role":"user","content":"Why?"}],"temperature":0.5}') + 48
    assert cap(ASK | {"prompt": "Why?" + "é" * 500}, (0, 2000)) == 1000 - prompt
    assert cap(reserved=(0, 2000), bytes_per_token=3, template_tokens=500) == 1500 - (prompt - 48) // 3
    assert cap(ASK | {"max_tokens": 5}, (1, 2000)) == 5
    assert cap(max_tokens=9, max_tokens_field="max_completion_tokens") == 9
    left = Decimal(300) - prompt * Decimal("0.15")
    assert cap(reserved=(Decimal("0.0003"), 2000)) == int(left / Decimal("0.6"))


@pytest.mark.parametrize(
    ("given", "reserved", "said"),
    [
        (ASK | {"prompt": "x" * 9000}, Cost(1, 2000), "raise `tokens` in the `cost` of `effect Op`"),
        (ASK, Cost(Decimal("0.000001"), 2000), "raise `usd` in the `cost` of `effect Op`"),
        (ASK | {"model": "strong"}, Cost(), "no model `strong`"),
        (ASK | {"max_tokens": 0}, Cost(), "above 0"),
    ],
)
def test_a_call_that_cannot_fit_is_not_sent(calls, serve, given, reserved, said):
    server = serve(whole("a"))
    failure = calls.failure(model(server), given, reserved=reserved)
    assert (said in failure.reason, failure.performed, server.seen) == (True, False, [])


@pytest.mark.parametrize(
    "limit",
    [{"budget": "{ usd: 1 }"}, {"body": 'Scope(fn(_) => Op.call("x"), usd: 1)(())'}],
    ids=["net", "scope"],
)
def test_a_money_budget_needs_a_price_and_a_reservation(calls, deaf_url, limit):
    priced = calls.program(clauses="cost { usd: 0.1 }", **limit)
    model(deaf_url).check(priced, "Op")
    with pytest.raises(ainet.InputError, match="`small` has no price"):
        model(deaf_url, prices={}).check(priced, "Op")
    with pytest.raises(ainet.InputError, match="reserves none"):
        model(deaf_url).check(calls.program(clauses="cost { tokens: 5 }", **limit), "Op")


def test_a_budget_of_tokens_needs_no_price(calls, deaf_url):
    body = 'Scope(fn(_) => Op.call("x"), tokens: 9)(())'
    program = calls.program(clauses="cost { tokens: 5 }", budget="{ tokens: 9 }", body=body)
    model(deaf_url, prices={}).check(program, "Op")


def test_a_budget_of_tokens_needs_a_reservation(calls, deaf_url):
    for limit in [{"budget": "{ tokens: 9 }"}, {"body": 'Subnet(fn(_) => Op.call("x"), 1, 9)'}]:
        with pytest.raises(ainet.InputError, match="budget in tokens, and the effect reserves none"):
            model(deaf_url).check(calls.program(clauses="cost { usd: 1 }", **limit), "Op")
    only_money = calls.program(clauses="cost { usd: 1 }", body='Subnet(fn(_) => Op.call("x"), 1)')
    model(deaf_url).check(only_money, "Op")


def test_a_credential_is_not_shown_piece_by_piece(calls, serve):
    server = serve((200, EVENTS, b"".join(map(event, f"ask {calls.secret}.")) + ENDING))
    assert (
        calls.reply(model(server, key_env="TEST_KEY"), ASK).value
        == "".join(calls.shown)
        == "ask [credential]."
    )


def test_a_credential_is_never_repeated(calls, serve, monkeypatch):
    server = serve((401, {}, {"error": {"message": f"Bad key {calls.secret}"}}), whole(calls.secret))
    handler = model(server, key_env="TEST_KEY")
    assert calls.failure(handler, ASK).reason == "HTTP 401: Bad key [credential]"
    assert calls.reply(handler, ASK).value == "[credential]"
    assert calls.secret not in repr(vars(handler))
    monkeypatch.setenv("TEST_KEY", f"{calls.secret}\nmore")
    assert "a header cannot hold" in calls.failure(handler, ASK).reason
    monkeypatch.delenv("TEST_KEY")
    with pytest.raises(ainet.InputError, match="`TEST_KEY` is not set"):
        handler.check(calls.program(), "Op")


def test_cancelling_closes_the_connection(calls, serve, trickle):
    server = serve((200, EVENTS, trickle))
    handler = model(server)

    async def work():
        task = asyncio.create_task(handler(calls.request(ASK)))
        await calls.until(lambda: server.seen)
        task.cancel()
        await calls.until(lambda: server.was_left)
        return task.cancelled()

    assert calls.run(handler, work)
