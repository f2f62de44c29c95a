"""The handler of an agent's step effect: it runs the function up to its next call.

A move carries the agent's memory, which the net hands back with the answer. So the input of a step,
which is in the log, has all that is needed to bring a fresh instance to the same point.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterable
from typing import Any

from ainet_impl.runtime import plain
from ainet_impl.runtime.handlers import Failure, Handler, Reply, Request
from ainet_semantics.ir import values
from ainet_semantics.ir.log import Call, Entry

from .agents import NET_REASONS, PASS_ON, RETURN, Agent
from .context import Asking, Channel, Context, Failed, Refused
from .datatypes import to_plain, to_python

_logger = logging.getLogger("ainet.sdk")


class Stepper(Handler):
    def __init__(self, agent: Agent[Any, Any]) -> None:
        self._agent = agent
        self._waiting: dict[str, _Instance] = {}  # by the job of the step that left it

    async def __call__(self, request: Request) -> Reply:
        given, memory, heard = (request.input[key] for key in ("given", "memory", "heard"))
        past = [*memory["past"], {"asked": memory["asked"], "heard": heard}] if memory else []
        live = self._waiting.pop(memory["job"], None) if memory else None
        instance = live or _Instance(self._agent, given)
        try:
            for number, call in list(enumerate(past, 1))[-1 if live else 0 :]:
                await instance.hear(number, call["asked"], call["heard"])
            asking = await instance.next_call()
            if asking is None:
                return instance.last_move()
        except BaseException:
            await instance.stop()
            raise
        self._waiting[request.job] = instance
        memory = {"job": request.job, "past": past, "asked": _summary(asking)}
        return Reply({"kind": asking.effect.name, "request": asking.input, "memory": memory})

    async def recall(self, entries: Iterable[Entry]) -> None:
        """Bring back the instances that a log leaves waiting. Raises Failure if one now does otherwise."""
        waiting: dict[str, tuple[Any, Any]] = {}
        for step in (each for each in entries if isinstance(each, Call) and each.op == self._agent.op):
            asked, move = plain.to_plain(step.input), plain.to_plain(step.value)
            if asked["memory"]:
                waiting.pop(asked["memory"]["job"], None)
            if step.end == "ok" and "memory" in move:
                waiting[step.job] = asked["given"], move["memory"]
        for job, (given, memory) in waiting.items():
            instance = self._waiting[job] = _Instance(self._agent, given)
            for number, call in enumerate(memory["past"], 1):
                await instance.hear(number, call["asked"], call["heard"])
            await instance.repeat(len(memory["past"]) + 1, memory["asked"])

    async def close(self) -> None:
        """Those still waiting had their stages cancelled, or ran out of calls."""
        while self._waiting:
            await self._waiting.popitem()[1].stop()


class _Instance:
    def __init__(self, agent: Agent[Any, Any], given: Any) -> None:
        self._agent, self._channel = agent, Channel(agent)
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

    async def repeat(self, number: int, asked: dict[str, str]) -> Asking:
        """Its next call, which must be the one that was made."""
        asking = await self.next_call()
        if asking is None or _summary(asking) != asked:
            now = f"asks `{asking.effect.name}` for something else" if asking else "ends before it"
            raise Failure(
                f"{self._agent.origin.title} does not repeat itself: its call {number} was of "
                f"`{asked['op']}`, but given the same answers it now {now}"
            )
        return asking

    async def hear(self, number: int, asked: dict[str, str], heard: dict[str, Any]) -> None:
        asking = await self.repeat(number, asked)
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

    async def stop(self) -> None:
        self._channel.refuse("has been stopped")
        self._task.cancel()
        await asyncio.wait([self._task])


def _summary(asking: Asking) -> dict[str, str]:
    return {"op": asking.effect.name, "digest": values.digest(values.to_json(values.from_json(asking.input)))}
