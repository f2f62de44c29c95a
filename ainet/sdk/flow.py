"""Checking, exploring and running a flow that was built in Python."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from typing import Any

from msgspec import structs

from ainet_impl.runtime.handlers import Failure
from ainet_impl.runtime.journal import Journal
from ainet_semantics.files.diagnostics import CheckError, Diagnostic, InputError, file_error
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.program import Program
from ainet_types.report import Report

from .. import checking, exploring, loading, running
from ..durable import changes, runs
from .agents.declaration import Agent
from .agents.memories import STEP, Memories, Memory
from .agents.stepping import Stepper
from .building.builder import Builder
from .building.source import in_python
from .results import Exploration, Result, opaque
from .serving import Handlers, by_op


class Flow(Builder):
    """Other keyword options are those of the functions of the same names in `ainet`."""

    def program(self) -> Program:
        """Raises CheckError if a type is wrong."""
        with self._naming_stages():
            return loading.loads(self.source(), name=self._file)

    def check(self, **options: Any) -> Report:
        try:
            program = self.program()
        except CheckError as error:
            return Report(diagnostics=error.diagnostics, deadlock="unknown")
        report = checking.check(program, **options)
        return structs.replace(report, diagnostics=self._in_python(report.diagnostics))

    def explore(self, **options: Any) -> Exploration:
        """Runs no Python: each agent may do whatever its declaration allows. See the report's `opaque`."""
        with self._naming_stages():
            found = exploring.explore(self.program(), **options)
        agents = {each.op: opaque(each) for each in self._callees if isinstance(each, Agent)}
        if found.spend:
            unpriced = tuple(op for op in found.spend.unpriced if op not in agents)
            found = structs.replace(found, spend=structs.replace(found.spend, unpriced=unpriced))
        return Exploration(**structs.asdict(found), opaque=tuple(agents.values()))

    def run(
        self, inputs: Mapping[str, Any] | None = None, *, handlers: Handlers | None = None, **options: Any
    ) -> Result:
        """With `simulate`, the seed draws the inputs and the agents' moves too."""
        world = {} if options.get("simulate") and not inputs else self._world(inputs, handlers)
        with self._naming_stages():
            return Result(running.run(self.program(), **world, **options), self._outputs)

    async def arun(
        self, inputs: Mapping[str, Any] | None = None, *, handlers: Handlers | None = None, **options: Any
    ) -> Result:
        with self._naming_stages():
            run = await runs.arun(self.program(), **self._world(inputs, handlers), **options)
        return Result(run, self._outputs)

    def resume(self, log: FilePath, *, handlers: Handlers | None = None, **options: Any) -> Result:
        return asyncio.run(self.aresume(log, handlers=handlers, **options))

    async def aresume(
        self,
        log: FilePath,
        *,
        handlers: Handlers | None = None,
        rehearse: bool = True,
        as_recorded: bool = False,
        **options: Any,
    ) -> Result:
        """Go on with a run of this flow. The log of any other is refused, unless `as_recorded`.

        So is one that an agent no longer follows; without `rehearse`, that agent's stage fails instead.
        """
        with Journal(os.fspath(log)) as journal, self._naming_stages():
            history = journal.take_over()
            program = changes.recorded(journal.path, history.header)
            if not as_recorded:
                program = changes.unchanged(journal.path, program, self.program())
            memories = Memories(history)
            serving = by_op(self._callees, handlers or {}, memories)
            steppers = {op: each for op, each in serving.items() if isinstance(each, Stepper)}
            async with AsyncExitStack() as stack:
                for stepper in steppers.values():
                    stack.push_async_callback(stepper.close)
                for memory in memories.waiting(steppers) if steppers else ():
                    if rehearse:
                        await _rehearse(journal.path, steppers[memory[STEP]], memory)
                    else:  # within a step, a log that cannot be read would fail the stage for good
                        memories.before(memory)
                return Result(await runs.go_on(program, journal, history, serving, **options), self._outputs)

    def replay(self, log: FilePath, **options: Any) -> Result:
        """Runs no handler and no agent."""
        return Result(running.replay(self.program(), log, **options), self._outputs)

    def _world(self, inputs: Mapping[str, Any] | None, handlers: Handlers | None) -> dict[str, Any]:
        return {
            "inputs": self._plain_inputs(dict(inputs or {})),
            "handlers": by_op(self._callees, handlers or {}),
        }

    @property
    def _file(self) -> str:
        return f"{self.name}.flow"

    def _in_python(self, diagnostics: tuple[Diagnostic, ...]) -> tuple[Diagnostic, ...]:
        lines = self._lines()
        return tuple(in_python(each, lines, self._file) for each in diagnostics)

    @contextmanager
    def _naming_stages(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if all(each.file != self._file for each in error.diagnostics):
                raise
            raise type(error)(*self._in_python(error.diagnostics)) from None


async def _rehearse(log: str, stepper: Stepper, memory: Memory) -> None:
    try:
        await stepper.recall(memory)
    except Failure as failure:
        fix = "undo the change to its code; or let its stage fail, with `rehearse=False`"
        raise file_error(log, "E-LOG-04", failure.reason, fix) from None
