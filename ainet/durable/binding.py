"""Before a real run makes a call: a handler for each op, and a value for each input."""

from __future__ import annotations

import inspect
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from msgspec import UNSET

from ainet_impl.runtime.handlers import Handler, Reply, Request
from ainet_impl.runtime.performing import Binding
from ainet_impl.runtime.plain import fitting, to_plain
from ainet_lang import library
from ainet_lang.projects.manifest import MANIFEST
from ainet_semantics.files import json_text
from ainet_semantics.files.diagnostics import Errors, InputError, did_you_mean, listing, quote
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.document import INPUT_PREFIX
from ainet_semantics.ir.expressions import NoValue, evaluate
from ainet_semantics.ir.program import Program, Template
from ainet_semantics.ir.source import CompiledSource, Source
from ainet_semantics.ir.values import Value

from ..arguments import usage_error
from ..handlers.configuration import configured
from ..handlers.outputs import checker

Handlers: TypeAlias = Mapping[str, Handler | Callable[[Any], Awaitable[Any]]]


class Typed(str):
    """A value from a command line. It is text if that fits, and otherwise JSON."""


class _Function(Handler):
    def __init__(self, function: Callable[[Any], Awaitable[Any]]) -> None:
        self._function = function

    async def __call__(self, request: Request) -> Reply:
        answer = await self._function(request.input)
        return answer if isinstance(answer, Reply) else Reply(answer)


def config_beside(source: str | None) -> str | None:
    """The nearest one, in the folder of the source or above it."""
    paths = [each / MANIFEST for each in (Path(source), *Path(source).parents)] if source else []
    return next((str(path) for path in paths if os.path.isfile(path)), None)


def known_handlers(handlers: Handlers, config: FilePath | None) -> dict[str, Handler]:
    given = {op: _as_handler(op, each) for op, each in handlers.items()}
    return {**(configured(config) if config else {}), **given}


def called_ops(program: Program) -> dict[str, Template]:
    """Each op that needs a handler, with one of its capabilities."""
    cells = {str(cell.data["op"]): cell for cell in program.capabilities()}
    return {op: cell for op, cell in cells.items() if program.document.effects[op].kind == "call"}


def bind(program: Program, handlers: Handlers, config: str | None) -> dict[str, Binding]:
    bindings, errors = bind_those_known(program, known_handlers(handlers, config)), Errors(program.source)
    for op, cell in called_ops(program).items():
        if op not in bindings:
            fix = (
                f"give it one under `[handlers.{op}]` in ainet.toml; or answer calls from their "
                f"`outcomes` with --simulate"
            )
            is_own = not library.holds(program.source.place(("effects", op)))
            path = ("effects", op) if is_own and isinstance(program.source, CompiledSource) else None
            errors.add(
                [path or (*cell.path, "data", "op")], "E-EFFECT-04", f"op {quote(op)} has no handler", fix
            )
    errors.raise_if_any()
    return bindings


def bind_those_known(program: Program, handlers: Handlers) -> dict[str, Binding]:
    bindings = {}
    for op in (op for op in called_ops(program) if op in handlers):
        bindings[op] = Binding(_as_handler(op, handlers[op]), _output_checker(program, op))
        bindings[op].handler.check(program, op)
    return bindings


def input_ops(program: Program) -> dict[str, str]:
    """By the name of the input."""
    effects = program.document.effects
    return {op.removeprefix(INPUT_PREFIX): op for op in effects if effects[op].kind == "input"}


def input_values(program: Program, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """By op."""
    ops = input_ops(program)
    for name in inputs.keys() - ops.keys():
        otherwise = f"it asks for {listing(ops)}" if ops else "it asks for none"
        raise usage_error(f"the program asks for no input {quote(name)}", did_you_mean(name, ops, otherwise))
    inputs = {**dict(_defaults(program, ops.keys() - inputs.keys())), **inputs}
    if missing := [name for name in ops if name not in inputs]:
        fix = f"give each as `--input {missing[0]}=VALUE` or `--{missing[0]} VALUE` (in Python, in `inputs`)"
        raise usage_error(f"there is no value for the input {listing(missing)}", fix)
    return {
        op: to_plain(output_value(program, op, inputs[name], f"the input {quote(name)}"))
        for name, op in ops.items()
    }


def _defaults(program: Program, names: Iterable[str]) -> Iterator[tuple[str, Any]]:
    ops = input_ops(program)
    for name in names:
        effect = program.document.effects[ops[name]]
        if effect.optional and effect.outcomes and effect.outcomes[0].ok is not UNSET:
            with suppress(NoValue):
                yield name, to_plain(evaluate(effect.outcomes[0].ok, {"input": None}))


def output_value(program: Program, op: str, given: Any, title: str) -> Value:
    mismatch = _output_checker(program, op)
    try:
        return fitting(_read(str(given), mismatch) if isinstance(given, Typed) else given, mismatch)
    except ValueError as problem:
        fix = f"give a value of the type {quote(str(program.document.effects[op].output or 'Any'))}"
        if isinstance(given, Typed) and mismatch(""):
            fix += ", written as JSON"
        raise usage_error(f"{title} does not fit: {problem}", fix) from None


def _read(text: str, mismatch: Callable[[Any], str | None]) -> Any:
    if not mismatch(text) and mismatch(0):
        return text
    try:
        return json_text.parse(Source("<argument>", text))
    except InputError:
        return text


def _output_checker(program: Program, op: str) -> Callable[[Any], str | None]:
    output = program.document.effects[op].output
    return checker(program, output) if output else lambda value: None


def _as_handler(op: str, given: Handler | Callable[[Any], Awaitable[Any]]) -> Handler:
    if isinstance(given, Handler):
        return given
    if not inspect.iscoroutinefunction(given):
        raise usage_error(
            f"the handler of {quote(op)} is neither a Handler nor an `async def` function",
            "wrap blocking code in `asyncio.to_thread`",
        )
    return _Function(given)
