"""A language model behind the OpenAI-compatible chat API."""

from __future__ import annotations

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
from .prices import limits_money, price_table
from .transport import WebService, refusal, url_setting

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_TEMPLATE_TOKENS = 48  # an allowance for what a server's chat template adds to the messages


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
        stream: bool = True,
        max_tokens: int | None = None,
        max_tokens_field: str = "max_tokens",
        bytes_per_token: int = 3,
        timeout: float = 300,
        max_bytes: int = 4 * MAX_BYTES,  # a stream spends some hundreds of bytes on each token
        concurrency: int | None = 64,
    ) -> None:
        self._key_env = None if key_env is None else credentials.variable("key_env", key_env)
        super().__init__(filter(None, [self._key_env]), timeout, max_bytes, concurrency)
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

    def check(self, program: Program, op: str) -> None:
        super().check(program, op)
        if not limits_money(program):
            return
        reserves_money = getattr(program.document.effects[op].cost, "usd", 0) != 0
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
            tokens = usage.prompt_tokens + usage.generated
            if price := self._prices.get(model):
                usd = price.of(usage.prompt_tokens, usage.generated, usage.cached)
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
        """Only the provider can count the prompt's tokens, so they are estimated from its size."""
        if asked is not None and (type(asked) is not int or asked < 1):
            raise Failure("`max_tokens` is not a whole number above 0")
        prompt = len(plain.encode(body)) // self._bytes_per_token + _TEMPLATE_TOKENS
        reserved, limits = request.reserved, [asked, self._max_tokens]
        if reserved.tokens:
            limits.append(int(reserved.tokens) - prompt)
        if reserved.usd and model in self._prices:
            limits.append(self._prices[model].longest_completion(reserved.usd, prompt))
        limit = min((each for each in limits if each is not None), default=None)
        if limit is not None and limit < 1:
            raise Failure(f"a prompt of about {prompt:,} tokens leaves nothing of the effect's stated cost")
        return limit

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
                failure = refusal(response, explanation(await exchange.body(response)))
                if response.is_client_error:  # nothing was generated
                    failure.usd = failure.tokens = 0
                raise failure
            if response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
                async with aclosing(exchange.chunks(response)) as chunks:
                    await completion.add_stream(chunks, request.show)
            else:
                completion.add(await exchange.body(response))
        return completion
