"""Where a page or a trace may be written, and who may then read it."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from ainet_semantics.files.diagnostics import file_error
from ainet_semantics.files.disk import FilePath

_OWNER_ONLY, _ANYONE = 0o600, 0o666


def check_not_log(output: FilePath, log: FilePath) -> None:
    target, kept = Path(os.path.realpath(output)), Path(os.path.realpath(log))
    parts = list(kept.iterdir()) if kept.is_dir() else [kept]
    if target.is_relative_to(kept) or (target.exists() and any(map(target.samefile, parts))):
        message = "the output would be written " + ("into the log" if kept.is_dir() else "over the log")
        raise file_error(os.fspath(log), "E-FILE-01", message, "choose another path")


def write(path: FilePath, data: bytes, log: FilePath | None) -> None:
    """No one may read it who may not read `log`, even if the file was there before."""
    try:
        mode = _ANYONE if log is None else _mode_of(log)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            found = os.fstat(file.fileno()).st_mode
            if stat.S_ISREG(found) and found & _ANYONE & ~mode:
                os.chmod(path, stat.S_IMODE(found) & mode)
            file.write(data)
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise file_error(
            os.fspath(path), "E-FILE-01", message, "check the path and its permissions"
        ) from None


def _mode_of(log: FilePath) -> int:
    """The output may have another group than the log, so it is either the owner's or anyone's."""
    found = os.stat(log).st_mode
    return found & _ANYONE | _OWNER_ONLY if stat.S_ISREG(found) and found & stat.S_IROTH else _OWNER_ONLY
