"""What the handlers of outside services share: limits, and hidden credentials."""

from __future__ import annotations

from collections.abc import Iterable

from ainet_impl.runtime.handlers import Failure, Handler, Reply, Request
from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.program import Program
from ainet_types.types.data import ANY, Data

from . import credentials, outputs, settings

MAX_BYTES = 8 * 2**20
_LONGEST_REASON = 400


class Service(Handler):
    def __init__(
        self, variables: Iterable[str], timeout: float, max_bytes: int, concurrency: int | None
    ) -> None:
        self.timeout = settings.seconds("timeout", timeout)
        self.max_bytes = settings.count("max_bytes", max_bytes)
        self.concurrency = settings.optional_count("concurrency", concurrency)
        self._variables = tuple(variables)
        self._outputs: dict[str, Data] = {}

    def check(self, program: Program, op: str) -> None:
        for name in self._variables:
            if not credentials.is_set(name):
                cause = f"the environment variable {quote(name)} is not set"
                raise settings.unfit(op, cause, "put the credential in it")
        self._outputs[op] = outputs.output_type(program, op)

    async def __call__(self, request: Request) -> Reply:
        """A service may echo a credential, so all that it says is searched for them."""
        show = credentials.hiding_in_pieces(self._variables, request.show)
        try:
            reply = await self._answer(request._replace(show=show), self._outputs.get(request.op, ANY))
            return self._hidden(reply)
        except Failure as failure:
            reason = " ".join(credentials.hide_in_reason(self._variables, failure.reason).split())
            failure.reason = reason[:_LONGEST_REASON] + "..." * (len(reason) > _LONGEST_REASON)
            failure.args, failure.__context__ = (failure.reason,), None
            raise

    async def _answer(self, request: Request, output: Data) -> Reply:
        raise NotImplementedError

    def _hidden(self, reply: Reply) -> Reply:
        try:
            return reply._replace(value=credentials.hide_in_answer(self._variables, reply.value))
        except RecursionError:
            reason = "the answer is nested too deeply"
            raise Failure(reason, performed=True, usd=reply.usd, tokens=reply.tokens) from None


def too_slow(timeout: float, *, performed: bool = True) -> Failure:
    return Failure(f"no answer within {timeout:g} s", performed=performed)


def too_large(max_bytes: int) -> Failure:
    return Failure(f"the answer is larger than {max_bytes:,} bytes", performed=True)
