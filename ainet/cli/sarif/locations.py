"""Places in files, as SARIF locations."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ainet_lang.projects.manifest import MANIFEST
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import Diagnostic, InputError
from ainet_semantics.ir.source import Place, Source, Span

from .messages import Json

ROOT_ID = "%SRCROOT%"
_LONGEST_SNIPPET = 300
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\w+|.|')


class Spot(NamedTuple):
    """A stretch of one line. Its columns count code points from 1, and `end` is just past it."""

    file: str
    line: int
    start: int
    end: int
    line_text: str


def source_root() -> Path:
    """GitHub takes a relative URI to start at the top of the repository."""
    here = Path.cwd().resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def spot_of(place: Place) -> Spot:
    line, start = place.source.position(place.span.start)
    text = place.source.line_text(line)
    end = start + (place.span.end - place.span.start or len(text))
    return Spot(place.source.name, line, start, min(end, len(text) + 1), text)


def spot_of_diagnostic(diagnostic: Diagnostic, main: str) -> Spot:
    """A diagnostic keeps only where it starts, so this is the token there."""
    if not os.path.exists(diagnostic.file):
        return top_of(main)
    if not diagnostic.line:
        return top_of(diagnostic.file)
    lines = _source(diagnostic.file).text.split("\n")
    text = "".join(lines[diagnostic.line - 1 : diagnostic.line])
    token = _TOKEN.match(text[diagnostic.column - 1 :])
    assert token
    return Spot(diagnostic.file, diagnostic.line, diagnostic.column, diagnostic.column + token.end(), text)


def top_of(path: str) -> Spot:
    """For what has no place of its own, since GitHub shows no result without one."""
    file = os.path.join(path, MANIFEST) if os.path.isdir(path) else path
    return spot_of(Place(_source(file), Span(0, 0)))


def location(spot: Spot, root: Path, *, with_source: bool = False) -> Json:
    path = Path(os.path.realpath(spot.file))  # GitHub follows no symbolic link
    artifact = (
        {"uri": quote(os.fsencode(path.relative_to(root).as_posix())), "uriBaseId": ROOT_ID}
        if path.is_relative_to(root)
        else {"uri": path.as_uri()}
    )
    region: Json = {
        "startLine": spot.line,
        "startColumn": spot.start,
        "endLine": spot.line,
        "endColumn": spot.end,
    }
    if with_source and spot.end - spot.start <= _LONGEST_SNIPPET:
        region["snippet"] = {"text": spot.line_text[spot.start - 1 : spot.end - 1]}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _source(file: str) -> Source:
    try:
        return disk.read(file) if os.path.isfile(file) else Source(file, "")  # a pipe cannot be read again
    except InputError:
        return Source(file, "")
