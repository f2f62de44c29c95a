"""One attempt at a call. Whatever its handler does becomes an Answer."""

from __future__ import annotations

import asyncio
import logging
import random
import time
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from ainet_semantics.ir.costs import DENIED, is_amount
from ainet_semantics.ir.values import Number, Value

from .handlers import Failure, Handler, Reply, Request
from .plain import fitting, from_plain
from .records import Answer

_logger = logging.getLogger("ainet")


class Binding(NamedTuple):
    handler: Handler
    mismatch: Callable[[Any], str | None]  # why an answer does not have the op's output type


class InDoubt(Exception):
    """The node that was making the call has died. Its answer is `again`."""


def now() -> Number:
    return _seconds(time.time())


async def perform(
    binding: Binding, request: Request, deadline: float | None, pause: Callable[[str, float], None]
) -> Answer:
    started = time.monotonic()
    answer = Answer(request.job, "error")
    limit = None if deadline is None else asyncio.timeout(deadline - time.time())
    try:
        if limit:
            async with limit:
                outcome = await _outcome(binding.handler, request)
        else:
            outcome = await _outcome(binding.handler, request)
        answer.usd, answer.tokens = _amount(outcome.usd), _amount(outcome.tokens)
        if isinstance(outcome, Failure):
            answer.value, answer.performed = from_plain(outcome.reason), outcome.performed
            if outcome.retry_after > 0:
                pause(request.op, outcome.retry_after)
        else:
            _take(answer, outcome.value, binding)
    except InDoubt:
        answer.end = "again"
    except Exception as error:
        if limit and limit.expired():
            answer.value = DENIED
        else:
            answer.value = raised(error)
            _logger.exception("The handler of %s failed", request.op)
    answer.latency = _seconds(time.monotonic() - started)
    return answer


async def _outcome(handler: Handler, request: Request) -> Reply | Failure:
    try:
        return await handler(request)
    except Failure as failure:
        return failure


def end_of_timer(job: str, timer: Any, since: Number) -> float:
    """The same job always draws the same jitter, so that a resumed timer keeps its end."""
    return float(since) + float(timer["seconds"]) + random.Random(job).random() * float(timer["jitter"])


async def wait_out(job: str, end: float) -> Answer:
    await asyncio.sleep(end - time.time())
    return Answer(job, "ok")


def read_clock(job: str, question: Any) -> Answer:
    at = now()
    return Answer(job, "ok", from_plain({"now": at, "passed": at - question["since"] >= question["seconds"]}))


def raised(error: BaseException) -> str:
    """Its text may hold a credential, so only its class reaches the journal."""
    return f"the handler raised {type(error).__name__}"


def _take(answer: Answer, data: Any, binding: Binding) -> None:
    try:
        answer.end, answer.value = "ok", fitting(data, binding.mismatch)
    except ValueError as problem:
        answer.value = f"bad answer: {problem}"


def _amount(amount: object) -> Value:
    if amount is not None and not is_amount(amount := from_plain(amount)):
        raise ValueError("a cost is a number of at least 0")
    return amount  # type: ignore[return-value]


def _seconds(seconds: float) -> Number:
    """To the millisecond, and in the one form of a number."""
    rounded = round(seconds, 3)
    return int(rounded) if rounded.is_integer() else Decimal(repr(rounded))
