"""What a handler is given, and what it gives back. Values are plain: dict, list, str, int, Decimal."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ainet_semantics.ir.costs import Cost
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.values import Number


class Request(NamedTuple):
    op: str
    input: Any
    job: str
    key: str  # for idempotency: the same after a crash and in each attempt at an idempotent call
    reserved: Cost  # the most that the call may cost
    show: Callable[[str], None]  # takes each piece of an answer that is still coming


class Reply(NamedTuple):
    """An answer with its cost. Where that is None, the call costs all that was reserved."""

    value: Any
    usd: Number | None = None
    tokens: Number | None = None


class Failure(Exception):
    """The call's value is `Error(reason)`. One that cannot have been performed is free."""

    def __init__(
        self,
        reason: Any,
        *,
        performed: bool = False,
        usd: Number | None = None,
        tokens: Number | None = None,
        retry_after: float = 0,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.performed = performed
        self.usd = usd
        self.tokens = tokens
        self.retry_after = retry_after  # seconds for which no call of this op is to start


class Handler:
    """Answers the calls of an op. It never retries: that is for the program, within its budget."""

    concurrency: int | None = None  # the most calls of one op at once

    def check(self, program: Program, op: str) -> None:
        """Before any call. Raises InputError if it cannot serve this op."""

    async def __call__(self, request: Request) -> Reply:
        """Raises Failure. A cancelled call's task is cancelled, and must stop what it has started."""
        raise NotImplementedError

    async def close(self) -> None:
        """After the last call of a run. It may then serve another run, on another event loop."""


class Human(Handler):
    """A person answers, with `ain answer`. The request waits in the journal, so the process need not."""
