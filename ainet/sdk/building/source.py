"""Generated source, each line of which knows the Python that asked for it."""

from __future__ import annotations

import inspect
import json
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from ainet_semantics.files.diagnostics import Diagnostic, quote

from ...arguments import usage_error

_KEYWORDS = """
    _ agent and as branch budget choice div do else end false fn if input match mod not null offer or output
    rec recv send session stage supervise then true until with
"""
_BUILT_IN = "Any Bool Cancel Cancelled Clock Error Float Int List Nat OneOf Race Result Scope Text Timer Unit"
_LIBRARY = "Split Try"  # those that the SDK's own terms name
PARAMETER = "each_item_"  # and a number
_RESERVED = frozenset([*_KEYWORDS.split(), *_BUILT_IN.split(), *_LIBRARY.split()])

_HELP = {"E-EFFECT-04": "map its Effect to an async function or a Handler, in `handlers`"}


class Origin(NamedTuple):
    title: str  # such as "the stage `draft`"
    file: str
    line: int


class Line(NamedTuple):
    text: str
    origin: Origin


def declare(kind: str, name: str) -> Origin:
    """Where the caller of the SDK gives this name. Raises InputError if source cannot hold it."""
    require_word(f"the name of this {kind}", name)
    if name in _RESERVED or name.startswith(PARAMETER):
        raise usage_error(f"the {kind} {quote(name)} has a name that Flow reserves", "choose another")
    if kind in ("input", "stage", "loop", "output") and name[0].isupper():
        raise usage_error(f"the name of the {kind} {quote(name)} starts with a capital", "make it small")
    return here(f"the {kind} {quote(name)}")


def here(title: str) -> Origin:
    """At the nearest line outside the SDK. Its `with` blocks are entered through contextlib."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("ainet.sdk.", "contextlib")):
        frame = frame.f_back
    place = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)
    return Origin(title, *place)


def require_word(what: str, name: object) -> None:
    if not (isinstance(name, str) and name.isidentifier() and unicodedata.is_normalized("NFKC", name)):
        raise usage_error(f"{what} cannot be {name!r}", "use letters, digits and `_`, as in Python")


def quoted(text: str) -> str:
    """A literal in which `${name}` is plain text."""
    return json.dumps(text, ensure_ascii=False).replace("$", r"\u0024")


def in_python(diagnostic: Diagnostic, lines: Sequence[Line], file: str) -> Diagnostic:
    """A diagnostic about the generated `file`, moved to the Python that it came from."""
    if diagnostic.file != file or not 0 < diagnostic.line <= len(lines):
        return diagnostic
    origin = lines[diagnostic.line - 1].origin
    return structs.replace(
        diagnostic,
        message=f"in {origin.title}: {diagnostic.message}",
        help=_HELP.get(diagnostic.code, diagnostic.help),
        file=origin.file,
        line=origin.line,
        column=1,
        notes=(*diagnostic.notes, "the lines shown are those of the flow's `source()`"),
    )
