"""A language model behind the OpenAI-compatible chat API."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import aclosing
from typing import Any

from ainet_impl.runtime.handlers import Failure, Reply, Request
from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.program import Program
from ainet_types.types.data import Data

from .. import credentials, plain, settings
from ..service import MAX_BYTES
from . import chat
from .completions import Completion, explanation
from .hosts import url_setting
from .prices import is_limited, price_table
from .transport import WebService

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")


class Model(WebService):
    """`models` maps the program's names to the provider's, and `model` serves any other name, or none."""

    def __init__(
        self,
        *,
        url: str,
        model: str | None = None,
        models: Mapping[str, str] | None = None,
        prices: Mapping[str, Mapping[str, Any]] | None = None,
        key_env: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        stream: bool = True,
        max_tokens: int | None = None,
        max_tokens_field: str = "max_tokens",
        bytes_per_token: int = 1,
        template_tokens: int = 48,
        timeout: float = 300,
        max_bytes: int = 4 * MAX_BYTES,  # a stream spends some hundreds of bytes on each token
        concurrency: int | None = 64,
    ) -> None:
        super().__init__(key_env, ca_file, timeout, max_bytes, concurrency)
        base = url_setting("url", url)
        self._url = base.copy_with(path=base.path.rstrip("/") + "/chat/completions")
        self._default = None if model is None else settings.text("model", model)
        self._models = settings.text_table("models", models)
        if not self._default and not self._models:
            fix = 'write `model = "NAME"`, or `models = { fast = "NAME", strong = "NAME" }`'
            raise settings.SettingError("model", "is missing, and so is `models`", fix)
        self._prices = price_table(prices)
        self._stream = settings.flag("stream", stream)
        self._max_tokens = settings.optional_count("max_tokens", max_tokens)
        self._max_tokens_field = settings.choice("max_tokens_field", max_tokens_field, _LIMIT_FIELDS)
        self._bytes_per_token = settings.count("bytes_per_token", bytes_per_token)
        self._template_tokens = settings.count("template_tokens", template_tokens)

    def check(self, program: Program, op: str) -> None:
        super().check(program, op)
        cost = program.document.effects[op].cost
        if is_limited(program, "tokens") and getattr(cost, "tokens", 0) == 0:
            cause = "the program has a budget in tokens, and the effect reserves none from it"
            raise settings.unfit(op, cause, "state the most that a call takes: `cost { tokens: ... }`")
        if is_limited(program, "usd"):
            self._check_prices(op, reserves_money=getattr(cost, "usd", 0) != 0)

    def _check_prices(self, op: str, *, reserves_money: bool) -> None:
        for model in filter(None, [self._default, *self._models.values()]):
            if model not in self._prices:
                cause = f"the program has a budget in dollars, and {quote(model)} has no price"
                fix = f'add `prices."{model}" = {{ input = ..., output = ... }}`, for a million tokens'
                raise settings.unfit(op, cause, fix)
            if any(self._prices[model]) and not reserves_money:
                cause = f"{quote(model)} costs money, and the effect reserves none from the budget"
                raise settings.unfit(op, cause, "state the most that a call costs: `cost { usd: ... }`")

    async def _answer(self, request: Request, output: Data) -> Reply:
        fields = request.input if isinstance(request.input, dict) else {}
        model = self._provider_name(fields.get("model"))
        body = chat.request_body(request.input, output)
        if limit := self._longest_completion(request, model, body, fields.get("max_tokens")):
            body[self._max_tokens_field] = limit
        if self._stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        completion = await self._complete({"model": model, **body}, request)
        usd = tokens = None
        if usage := completion.usage:
            tokens = usage.prompt + usage.generated
            if price := self._prices.get(model):
                usd = price.of(*usage)
        tokens_charged = int(request.reserved.tokens) if tokens is None else tokens
        usd_charged = request.reserved.usd if usd is None else usd
        try:
            return Reply(chat.value_of(completion, output, tokens_charged, usd_charged), usd, tokens)
        except Failure as failure:
            if completion.is_whole:
                failure.usd, failure.tokens = usd, tokens
            raise

    def _provider_name(self, name: object) -> str:
        model = self._models.get(name, self._default) if isinstance(name, str) else self._default
        if model is None:
            asked = "no model is named" if name is None else f"there is no model {quote(str(name))}"
            raise Failure(f"{asked}; the handler has {listing(self._models)}")
        return model

    def _longest_completion(self, request: Request, model: str, body: object, asked: object) -> int | None:
        """Only the provider can count the prompt's tokens, but none of them is shorter than a byte."""
        if asked is not None and (type(asked) is not int or asked < 1):
            raise Failure("`max_tokens` is not a whole number above 0")
        prompt = len(plain.encode(body)) // self._bytes_per_token + self._template_tokens
        reserved, left = request.reserved, dict[str, int | None]()
        if reserved.tokens:
            left["tokens"] = int(reserved.tokens) - prompt
        if reserved.usd and model in self._prices:
            left["usd"] = self._prices[model].longest_completion(reserved.usd, prompt)
        for unit, room in left.items():
            if room is not None and room < 1:
                raise _too_long(request, prompt, unit)
        return min(filter(None, [asked, self._max_tokens, *left.values()]), default=None)

    async def _complete(self, body: dict[str, Any], request: Request) -> Completion:
        headers = {"Content-Type": "application/json"}
        if self._key_env:
            headers["Authorization"] = f"Bearer {credentials.read_for_header(self._key_env)}"
        completion = Completion()
        async with (
            self._exchange() as exchange,
            exchange.send("POST", self._url, headers, plain.encode(body)) as response,
        ):
            if not response.is_success:
                failure = await exchange.refusal(response, explanation)
                if not response.is_server_error:  # nothing was generated
                    failure.usd = failure.tokens = 0
                raise failure
            if response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
                async with aclosing(exchange.chunks(response)) as chunks:
                    await completion.add_stream(chunks, request.show)
            else:
                completion.add(await exchange.body(response))
        return completion


def _too_long(request: Request, prompt: int, unit: str) -> Failure:
    return Failure(
        f"a prompt of up to {prompt:,} tokens leaves nothing of the {getattr(request.reserved, unit):,} "
        f"{unit} that a call may cost; raise `{unit}` in the `cost` of `effect {request.op}` (if it is the "
        "library's, declare your own), or risk an overrun with `bytes_per_token = 3` in its handler"
    )
