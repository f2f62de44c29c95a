"""How a tool's process is started: with no shell, a clean environment and limited memory."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence

from ainet_impl.runtime.handlers import Failure
from ainet_semantics.files.diagnostics import quote

from .. import credentials, settings

MAX_MEMORY = 2 * 2**30
_KEEPER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "keeper.py")


class Launch:
    def __init__(
        self,
        command: Sequence[str],
        directory: str | os.PathLike[str],
        env: Mapping[str, str] | None,
        secret_env: Sequence[str],
        max_memory: int,
    ) -> None:
        self._command = settings.texts("command", command)
        if not self._command:
            raise settings.SettingError("command", "is empty", "list the program, and then its arguments")
        self.directory = settings.path("directory", directory)
        self._env = settings.text_table("env", env)
        if any(not name or "=" in name for name in self._env):
            raise settings.SettingError("env", "has a name that is empty or holds `=`", "correct the name")
        names = settings.texts("secret_env", secret_env)
        self.secrets = [credentials.variable("secret_env", name) for name in names]
        self._max_memory = settings.count("max_memory", max_memory)

    def check(self, op: str) -> None:
        if os.name != "posix":
            raise settings.unfit(op, "tools need POSIX's process groups", "use Linux, macOS or WSL")
        if not os.path.isdir(self.directory):
            raise settings.unfit(op, f"there is no folder {quote(self.directory)}", "correct `directory`")
        try:
            self.arguments()
        except Failure as failure:
            fix = "`command` lists the program, and then each argument by itself: there is no shell"
            raise settings.unfit(op, failure.reason, fix) from None

    def arguments(self) -> list[str]:
        name, *rest = self._command
        program = shutil.which(os.path.join(self.directory, name) if "/" in name else name, path=self._path())
        if program is None:
            raise Failure(f"there is no program {quote(name)} that can be run")
        return kept([os.path.abspath(program), *rest], self._max_memory)

    def environment(self) -> dict[str, str]:
        secrets = {name: credentials.read(name) for name in self.secrets}
        return {"PATH": self._path(), "LANG": "C.UTF-8", **self._env, **secrets}

    def _path(self) -> str:
        return self._env.get("PATH", os.environ.get("PATH", os.defpath))


def kept(command: Sequence[str], max_memory: int = sys.maxsize) -> list[str]:
    """Started in a session of its own, this command cannot outlive the present process."""
    return [sys.executable, "-I", "-S", _KEEPER, str(os.getpid()), str(max_memory), *command]


def last_words(errors: bytes) -> str:
    """The last line of a tool's standard error, as the end of a reason."""
    lines = errors.decode("utf-8", "replace").strip().splitlines()
    return f": {lines[-1]}" if lines else ""
