"""An agent's one way to the world."""

from __future__ import annotations

import asyncio
from typing import Any, NamedTuple, TypeVar

from ainet_semantics.files.diagnostics import listing

from ..datatypes import to_plain
from ..effects import Effect
from .declaration import Agent

In = TypeVar("In")
Out = TypeVar("Out")


class Failed(Exception):
    """A call, or an output, is a failure. An agent that raises it fails for the same reason."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Refused(BaseException):
    """The agent did what the net does not allow. Catching this does not save it."""


class Asking(NamedTuple):
    effect: Effect[Any, Any]
    input: Any  # plain
    answer: asyncio.Future[Any]


class Channel:
    """Between one instance of an agent and its step handler."""

    def __init__(self, agent: Agent[Any, Any]) -> None:
        self.agent = agent
        self.asking: Asking | None = None
        self.refusal: str | None = None
        self.changed = asyncio.Event()

    def refuse(self, deed: str) -> Refused:
        self.refusal = self.refusal or f"{self.agent.origin.title} {deed}"
        self.changed.set()
        return Refused(self.refusal)


class Context:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def call(self, effect: Effect[In, Out], input: In) -> Out:
        """Have the net make this call. Raises Failed if it fails, or if a budget denies it."""
        channel = self._channel
        if channel.refusal:
            raise Refused(channel.refusal)
        if effect not in channel.agent.needs:
            declared = listing(each.name for each in channel.agent.needs)
            raise channel.refuse(f"called {effect!r}, which is not among those that it `uses`: {declared}")
        if channel.asking:
            raise channel.refuse(
                "made two calls at once; await them in turn, or make them stages of the flow"
            )
        try:
            plain = to_plain(input, effect.input)
        except ValueError as error:
            raise channel.refuse(
                f"gave {effect.origin.title} an input that is not of its type: {error}"
            ) from None
        answer: asyncio.Future[Out] = asyncio.get_running_loop().create_future()
        channel.asking = Asking(effect, plain, answer)
        channel.changed.set()
        try:
            return await answer
        except asyncio.CancelledError:
            channel.refuse("cancelled a call of its own; give its stage a `timeout` instead")
            raise
