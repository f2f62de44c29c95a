"""Handlers that take and give Python objects."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ainet_impl.runtime.handlers import Failure, Handler, Reply, Request

from ..arguments import usage_error
from .agents.declaration import Agent
from .agents.memories import Memories
from .agents.stepping import Stepper
from .building.builder import Callee
from .datatypes import to_plain, to_python
from .effects import Effect

Function: TypeAlias = Callable[[Any], Awaitable[Any]]
Handlers: TypeAlias = Mapping[Effect[Any, Any], Handler | Function]


def by_op(
    callees: Sequence[Callee], handlers: Handlers, memories: Memories | None = None
) -> dict[str, Handler]:
    """Handlers of effects that the flow does not use are left out."""
    for effect, handler in handlers.items():
        if not isinstance(effect, Effect) or not (
            isinstance(handler, Handler) or inspect.iscoroutinefunction(handler)
        ):
            raise usage_error(f"{handler!r} cannot serve {effect!r}", "map each Effect to an async function")
    found: dict[str, Handler] = {}
    for callee in callees:
        if isinstance(callee, Agent):
            found[callee.op] = Stepper(callee, memories)
        elif isinstance(callee, Effect) and callee in handlers:
            handler = handlers[callee]
            found[callee.name] = handler if isinstance(handler, Handler) else _Typed(callee, handler)
    return found


class _Typed(Handler):
    def __init__(self, effect: Effect[Any, Any], function: Function) -> None:
        self._effect, self._function = effect, function

    async def __call__(self, request: Request) -> Reply:
        try:
            given = to_python(request.input, self._effect.input)
        except ValueError as error:
            raise Failure(f"the input of `{request.op}` is not of its type: {error}") from None
        answer = await self._function(given)
        reply = answer if isinstance(answer, Reply) else Reply(answer)
        try:
            return reply._replace(value=to_plain(reply.value, self._effect.output))
        except ValueError as error:
            reason = f"the answer of `{request.op}` is not of its type: {error}"
            raise Failure(reason, performed=True, usd=reply.usd, tokens=reply.tokens) from None
