"""Running the program under test on one file: with no shell, for a limited time and output."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event
from typing import IO, NamedTuple

from ainet_semantics.files.diagnostics import quote

from ..arguments import usage_error

MAX_OUTPUT = 16 * 2**20
_SECONDS_BETWEEN_LOOKS = 0.02
_ERRORS_KEPT = 2_000
_EXAMPLE = "write it as in --command 'my-engine --json {}'; there is no shell"


class Reply(NamedTuple):
    exit_status: int  # or its signal, negated
    output: bytes
    errors: str  # the end of its standard error
    stopped: str = ""  # why it was killed


class Command:
    def __init__(self, command: str | Sequence[str], timeout: float) -> None:
        try:
            self._words = shlex.split(command) if isinstance(command, str) else list(map(os.fspath, command))
        except (ValueError, TypeError) as error:
            raise usage_error(f"the command cannot be split: {str(error).lower()}", _EXAMPLE) from None
        if not any("{}" in word for word in self._words):
            raise usage_error("the command has no `{}` for the path of the net", _EXAMPLE)
        self._timeout = timeout

    def run(self, path: str, abandoned: Event) -> Reply:
        words = [word.replace("{}", path) for word in self._words]
        # Files, since a child that outlives the command would hold a pipe open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, start_new_session=True
                )
            except OSError as error:
                raise usage_error(f"cannot start {quote(words[0])}: {error.strerror}", _EXAMPLE) from None
            try:
                stopped = self._wait(process, (output, errors), abandoned)
            finally:
                _kill(process)
            output.seek(0)
            errors.seek(max(0, _size(errors) - _ERRORS_KEPT))
            last_words = errors.read(_ERRORS_KEPT).decode(errors="replace").strip()
            return Reply(process.returncode, output.read(MAX_OUTPUT), last_words, stopped)

    def _wait(self, process: subprocess.Popen[bytes], streams: Sequence[IO[bytes]], abandoned: Event) -> str:
        deadline = time.monotonic() + self._timeout
        while not abandoned.is_set():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_LOOKS)
            if max(map(_size, streams)) > MAX_OUTPUT:
                return f"it printed more than {MAX_OUTPUT // 2**20} MiB"
            if process.returncode is not None:
                return ""
            if time.monotonic() > deadline:
                return f"it did not end within {self._timeout:g} s"
        return "it was no longer needed"


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With all that it has started."""
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
