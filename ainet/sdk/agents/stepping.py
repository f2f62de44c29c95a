"""The handler of an agent's step effect: it runs the function up to its next call.

A move carries a memory of its step, which the net hands back with the answer. By that, the next step finds
the instance; or, after a crash, what it takes to bring a fresh one to the same point.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from ainet_impl.runtime.handlers import Failure, Handler, Reply, Request
from ainet_semantics.ir import values

from ..datatypes import to_plain, to_python
from .context import Asking, Channel, Context, Failed, Refused
from .declaration import NET_REASONS, PASS_ON, RETURN, Agent
from .memories import STEP, Memories, Memory

_logger = logging.getLogger("ainet.sdk")


class Stepper(Handler):
    def __init__(self, agent: Agent[Any, Any], memories: Memories | None) -> None:
        self._agent, self._memories = agent, memories
        self._waiting: dict[str, _Instance] = {}  # by the job of the step that left it

    async def __call__(self, request: Request) -> Reply:
        told = request.input
        memory = told.get("memory")
        if memory and memory["job"] not in self._waiting:
            await self.recall(memory)
        instance = self._waiting.pop(memory["job"]) if memory else _Instance(self._agent, told["given"])
        async with instance.stopping_on_failure():
            if memory:
                await instance.hear(memory, told["heard"])
            asking = await instance.next_call()
            if asking is None:
                return instance.last_move()
        self._waiting[request.job] = instance
        memory = {STEP: request.op, "job": request.job, **_summary(asking)}
        return Reply({"kind": asking.effect.name, "request": asking.input, "memory": memory})

    async def recall(self, memory: Memory) -> None:
        """Bring back an instance that a log leaves waiting. Raises Failure if it now does otherwise."""
        assert self._memories
        past = self._memories.before(memory)
        instance = _Instance(self._agent, past.given)
        async with instance.stopping_on_failure():
            for asked, heard in past.calls:
                await instance.hear(asked, heard)
            await instance.repeat(memory)
        self._waiting[memory["job"]] = instance

    async def close(self) -> None:
        """Those still waiting had their stages cancelled, or ran out of calls."""
        while self._waiting:
            await self._waiting.popitem()[1].stop()


class _Instance:
    def __init__(self, agent: Agent[Any, Any], given: Any) -> None:
        self._agent, self._channel = agent, Channel(agent)
        self._calls_heard = 0
        self._ending: Failure | Reply = Failure(f"{agent.origin.title} was cancelled from within")
        self._task = asyncio.create_task(self._live(given), name=agent.op)
        self._task.add_done_callback(lambda _: self._channel.changed.set())

    async def _live(self, given: Any) -> None:
        agent = self._agent
        try:
            result = await agent.function(to_python(given, agent.input), Context(self._channel))
        except Failed as failed:
            reason = str(failed.reason)
            self._ending = (
                Reply({"kind": PASS_ON, "why": reason}) if reason in NET_REASONS else Failure(reason)
            )
        except Exception as error:
            # Its text may hold a credential, so only its class reaches the log of the run.
            _logger.error("%s raised an exception", agent.origin.title, exc_info=error)
            self._ending = Failure(f"{agent.origin.title} raised {type(error).__name__}")
        except (Refused, BaseExceptionGroup):
            pass  # the channel has the reason
        else:
            self._finish(result)

    def _finish(self, result: Any) -> None:
        if self._channel.asking:
            self._channel.refuse("returned while a call of its own was under way")
        try:
            self._ending = Reply({"kind": RETURN, "returned": to_plain(result, self._agent.output)})
        except ValueError as error:
            self._channel.refuse(f"returned a value that is not of its type: {error}")

    async def next_call(self) -> Asking | None:
        """None if the function has ended."""
        channel = self._channel
        while not (channel.asking or channel.refusal or self._task.done()):
            channel.changed.clear()
            await channel.changed.wait()
        if channel.refusal:
            raise Failure(channel.refusal)
        return None if self._task.done() else channel.asking

    async def repeat(self, asked: Memory) -> Asking:
        """Its next call, which must be the one that was made."""
        asking = await self.next_call()
        if asking is None or not _summary(asking).items() <= asked.items():
            now = f"asks `{asking.effect.name}` for something else" if asking else "ends before it"
            raise Failure(
                f"{self._agent.origin.title} does not repeat itself: its call {self._calls_heard + 1} was "
                f"of `{asked['op']}`, but given the same answers it now {now}"
            )
        return asking

    async def hear(self, asked: Memory, heard: dict[str, Any]) -> None:
        asking = await self.repeat(asked)
        self._calls_heard += 1
        self._channel.asking = None
        if asking.answer.cancelled():
            raise Failure(f"{self._agent.origin.title} cancelled a call of its own")
        if "failure" in heard:
            asking.answer.set_exception(Failed(heard["failure"]))
            return
        try:
            asking.answer.set_result(to_python(heard["answer"], asking.effect.output))
        except ValueError as error:
            asking.answer.set_exception(Failed(f"the answer of `{asked['op']}` is not of its type: {error}"))

    def last_move(self) -> Reply:
        if isinstance(self._ending, Failure):
            raise self._ending
        return self._ending

    @asynccontextmanager
    async def stopping_on_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        self._channel.refuse("has been stopped")
        self._task.cancel()
        await asyncio.wait([self._task])


def _summary(asking: Asking) -> dict[str, str]:
    return {"op": asking.effect.name, "digest": values.digest(values.to_json(values.from_json(asking.input)))}
