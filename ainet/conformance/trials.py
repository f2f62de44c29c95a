"""One file for the command, and the judgement of its reply."""

from __future__ import annotations

import os
import signal
import tempfile
from threading import Event
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from ainet_semantics.files import disk, json_text
from ainet_semantics.files.diagnostics import InputError, listing, quote
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.results import FAULTS
from ainet_semantics.ir.source import Source

from .answers import Answer, read_answer
from .commands import Command, Reply

Kind: TypeAlias = Literal["stopped", "crash", "output", "refusal", "answer"]
_OUTPUT_KEPT = 2_000


class Trial(Struct, frozen=True):
    """A program with the answers that are allowed; or else a file that must be refused."""

    name: str
    text: str | None  # None: there is no file
    program: Program | None = None
    allowed: tuple[Answer, ...] = ()
    code: str | None = None  # that the refusal must have
    encoding: str = "utf-8"
    size: int = 0  # zero bytes follow the text, up to this size

    def save(self, path: str) -> None:
        if self.text is not None:
            disk.write(path, self.text.encode(self.encoding))
            if self.size:
                os.truncate(path, self.size)

    def put_to(self, command: Command, abandoned: Event) -> Reply:
        with tempfile.TemporaryDirectory(prefix="ainet-") as folder:
            path = os.path.join(folder, "net.json")
            self.save(path)
            return command.run(path, abandoned)


class Disagreement(Struct, frozen=True):
    trial: Trial
    kind: Kind
    cause: str
    output: str  # its start
    errors: str
    answer: Answer | None = None


def judge(trial: Trial, reply: Reply) -> Disagreement | None:
    def disagreement(kind: Kind, cause: str, answer: Answer | None = None) -> Disagreement:
        output = reply.output[:_OUTPUT_KEPT].decode(errors="replace").strip()
        return Disagreement(trial, kind, cause, output, reply.errors, answer)

    if reply.stopped:
        return disagreement("stopped", reply.stopped)
    if reply.exit_status < 0:
        return disagreement("crash", f"it died of a signal: {signal.strsignal(-reply.exit_status)}")
    if not reply.output.strip():
        return disagreement("crash", f"it printed nothing, and exited with {reply.exit_status}")
    answer = None
    try:
        source = Source("<output>", reply.output.decode())
        printed = json_text.parse(source)
        if not isinstance(printed, dict):
            return disagreement("output", "its output is not a JSON object")
        if trial.program and ("status" in printed or "diagnostics" not in printed):
            answer = read_answer(trial.program, printed, source)
    except UnicodeDecodeError:
        return disagreement("output", "its output is not UTF-8")
    except InputError as error:
        first = error.diagnostics[0]
        return disagreement("output", f"at {first.line}:{first.column} of its output, {first.message}")
    if cause := _why_not_allowed(answer, trial.allowed) if answer else _why_not_refused(trial, printed):
        return disagreement("answer" if answer else "refusal", cause, answer)
    usual = int(answer.status in FAULTS) if answer else 2
    if reply.exit_status not in (0, usual):
        return disagreement("crash", f"its answer is allowed, but it exited with {reply.exit_status}", answer)
    return None


def _why_not_allowed(answer: Answer, allowed: tuple[Answer, ...]) -> str | None:
    if any(each.key == answer.key for each in allowed):
        return None
    if answer.status == "incomplete":
        return "it gave up, but every run of this net ends"
    alike = [each for each in allowed if each.shape == answer.shape]
    if not alike:
        return "no run ends in its net"
    if all(each.status != answer.status for each in alike):
        return f"the status of its net is {quote(alike[0].status)}, not {quote(answer.status)}"
    counts = " or ".join(f"{each.interactions:,}" for each in alike)
    return f"the number of interactions that leads to its net is {counts}, not {answer.interactions:,}"


def _why_not_refused(trial: Trial, printed: dict[str, Any]) -> str | None:
    if trial.program:
        return "it refused a file that is sound"
    diagnostics = printed.get("diagnostics")
    if "status" in printed or not isinstance(diagnostics, list) or not diagnostics:
        return "it must refuse this file: print a list of `diagnostics`, and no `status`"
    codes = [str(each.get("code")) for each in diagnostics if isinstance(each, dict)]
    if trial.code and trial.code not in codes:
        return f"it refused the file with {listing(codes)}, not with {quote(trial.code)}"
    return None
