"""An `async def` function as a bounded loop of the net.

The loop asks the agent's step effect for a move. If the move is a call, the net makes it, and hands the
answer to the next step. So the bound and the capabilities are the net's own, whatever the function does.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Coroutine, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ainet_semantics.ir.costs import DENIED

from ...arguments import require_at_least, usage_error
from ..building.source import Line, declare, quoted
from ..building.terms import Term, Value, Work, argument
from ..datatypes import notation
from ..effects import Effect

if TYPE_CHECKING:
    from .context import Context

In = TypeVar("In")
Out = TypeVar("Out")

RETURN, PASS_ON = "return value", "pass on"  # the kind of any other move is the name of an effect
# Exploring gives no effect these reasons, but an agent may pass one on, and a retry may name it.
NET_REASONS = (DENIED, "Timeout")


class Agent(Generic[In, Out]):
    """Made by `@agent`."""

    def __init__(
        self,
        function: Callable[[In, Context], Coroutine[Any, Any, Out]],
        uses: Iterable[Effect[Any, Any]],
        max_calls: int,
        may_hang: bool,
        name: str | None,
    ) -> None:
        if not inspect.iscoroutinefunction(function):
            raise usage_error(f"{function!r} cannot be an agent", "write it with `async def`")
        self.name = name or getattr(function, "__name__", "")
        self.origin = declare("agent", self.name)
        self.function, self.needs = function, tuple(dict.fromkeys(uses))
        self.max_calls, self.may_hang = max_calls, may_hang
        if not all(isinstance(each, Effect) for each in self.needs):
            raise usage_error(f"{self.origin.title} can use only effects", "list `sdk.Effect`s in `uses`")
        if self.needs and not max_calls:
            raise usage_error(f"{self.origin.title} has no bound on its calls", "give it `max_calls`")
        require_at_least(0, max_calls=max_calls)
        self.input, self.output = _signature(function, self.origin.title)
        self.op, self.kind, self.start = (f"{part}_{self.name}" for part in ("step", "agent", "start"))
        given, result = (notation(each, self.origin.title) for each in (self.input, self.output))
        self._lines = [
            self._step_effect(given, result),
            *self._start(given),
            *self._loop(),
        ]

    def __call__(self, *input: In | Value[In], **fields: object) -> Work[Out]:
        """A fresh instance, for a stage to run."""
        given = argument(input, fields)
        text = f"{self.name}({self.start}({given.text}), {self.max_calls})"
        return Work(Term(text, self.output, (*given.uses, self)))

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    def declaration(self) -> list[Line]:
        return [Line(text, self.origin) for text in self._lines]

    def _step_effect(self, given: str, result: str) -> str:
        moves = [
            f"{{ kind: {quoted(RETURN)}, returned: {result} }}",
            f"{{ kind: {quoted(PASS_ON)}, why: OneOf<{', '.join(map(quoted, NET_REASONS))}> }}",
        ]
        moves += [
            f"{{ kind: {quoted(each.name)}, request: {each.input_type}, memory: Any }}" for each in self.needs
        ]
        output = f"OneOf<{', '.join(moves)}>"
        clauses = [
            f"input {_told(given)}",
            f"output {output}",
            "idempotent",
        ]
        return f"effect {self.op} {{ {'; '.join(clauses + ['may hang'] * self.may_hang)} }}"

    def _start(self, given: str) -> list[str]:
        """Its typed port has a wrong input reported at the stage, and not within the loop."""
        return [
            f"agent {self.start}(inbox: ?{given}, out: !{_told(given)})",
            f"rule {self.start}(inbox) <> given => {{ given }}",
        ]

    def _loop(self) -> list[str]:
        too_many = f"{self.origin.title} asked for more calls than its max_calls of {self.max_calls}"
        lines = [
            f"let {self.kind}(told, calls_left, {self._ports(typed=True)}) =",
            f"  match step.call(told) {{ move => if move.kind == {quoted(RETURN)} then move.returned",
        ]
        if not self.needs:
            return [*lines, "  else Error(move.why) }"]
        lines += [
            f"  else if move.kind == {quoted(PASS_ON)} then Error(move.why)",
            f"  else if calls_left <= 0 then Error({quoted(too_many)})",
        ]
        for index, effect in enumerate(self.needs):
            test = f"if move.kind == {quoted(effect.name)} then " if self.needs[index + 1 :] else ""
            lines += [
                f"  else {test}match use{index}.call(move.request) {{",
                f"    Error(reason) => {self._next_step('{ failure: reason }')},",
                f"    answer => {self._next_step('{ answer }')} }}",
            ]
        return [*lines, "  }"]

    def _next_step(self, heard: str) -> str:
        told = f"{{ memory: move.memory, heard: {heard} }}"
        return f"{self.kind}({told}, calls_left - 1, {self._ports(typed=False)})"

    def _ports(self, *, typed: bool) -> str:
        ports = {"step": self.op} | {f"use{index}": each.name for index, each in enumerate(self.needs)}
        return ", ".join(f"{port}: !{op}" if typed else port for port, op in ports.items())


def _told(given: str) -> str:
    """The type of a step's input."""
    return f"OneOf<{{ given: {given} }}, {{ memory: Any, heard: Any }}>"


def agent(
    *,
    uses: Iterable[Effect[Any, Any]] = (),
    max_calls: int = 0,
    may_hang: bool = False,
    name: str | None = None,
) -> Callable[[Callable[[In, Context], Coroutine[Any, Any, Out]]], Agent[In, Out]]:
    """For `async def f(input: In, context: Context) -> Out`. It may call `uses`, `max_calls` times in all."""
    return lambda function: Agent(function, uses, max_calls, bool(may_hang), name)


def _signature(function: Callable[..., object], title: str) -> tuple[Any, Any]:
    fix = "write `async def name(input: In, context: sdk.Context) -> Out`"
    try:
        hints = typing.get_type_hints(function, include_extras=True)
    except NameError as error:
        raise usage_error(f"in the annotations of {title}, {error}", "define it in the module") from None
    parameters = list(inspect.signature(function).parameters)
    if len(parameters) != 2 or not {parameters[0], "return"} <= hints.keys():
        raise usage_error(f"{title} must take an input and a context, and state its types", fix)
    return hints[parameters[0]], hints["return"]
