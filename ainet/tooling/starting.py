"""A new project, from the files in `starter`."""

from __future__ import annotations

import os
import re
from importlib import resources

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import file_error, listing

_FILES = ("ainet.toml", "src/main.ain", "stand_in.py", "pytest.ini")


def start_project(folder: str) -> list[str]:
    """Returns the paths that it wrote. If one of them is taken, it raises InputError and writes none."""
    paths = [os.path.join(folder, *each.split("/")) for each in _FILES]
    if taken := [each for each, path in zip(_FILES, paths, strict=True) if os.path.lexists(path)]:
        message = f"this folder already has {listing(taken)}, so nothing was written"
        raise file_error(folder, "E-FILE-01", message, "name a new folder: `ain init FOLDER`")
    name = re.sub(r"\W+", "_", os.path.basename(os.path.abspath(folder))).strip("_") or "project"
    for path in paths:
        disk.make_folder(os.path.dirname(path))
    for path in paths:
        template = resources.files(__package__) / "starter" / f"{os.path.basename(path)}.template"
        disk.write(path, template.read_text("utf-8").replace("$NAME", name).encode())
    return paths
