"""Errors in a user's input: a code, a place, the source line with carets, and a fix."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from ..ir.document import Net
from ..ir.source import Path, Place, Source, Span

MAX_DIAGNOSTICS = 20
_MAX_SPANS = 6
_WIDTH = 110


class Diagnostic(Struct, frozen=True, kw_only=True):
    """`line` and `column` count from 1. They are 0 when the error has no place in a file."""

    code: str
    severity: str = "error"
    file: str = ""
    line: int = 0
    column: int = 0
    message: str
    help: str
    excerpt: str = ""
    notes: tuple[str, ...] = ()
    ports: tuple[str, ...] = ()  # those involved, as `Agent.port`
    net: Net | None = None  # the cells involved, with their other wires left free

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        lines = [f"{self.severity}[{self.code}]: {printable(self.message)}"]
        lines += [f"  --> {printable(place)}"] if place else []
        lines += [self.excerpt] if self.excerpt else []
        lines += [f"note: {printable(note)}" for note in self.notes]
        if self.net:
            cells = (f"{cell.agent}({', '.join(cell.ports)})" for cell in self.net.cells)
            links = (" = ".join(link) for link in self.net.links)
            lines.append(f" net: {printable(' | '.join([*cells, *links]))}")
        return "\n".join([*lines, f"help: {printable(self.help)}"])


class InputError(ValueError):
    """A file, or an argument, cannot be used."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class CheckError(InputError):
    """A source file can be read, but fails a static check."""


def diagnose_at(places: Sequence[Place], code: str, message: str, help: str) -> Diagnostic:
    """An error at the first of `places`, showing those in the same file."""
    source = places[0].source
    spans = dict.fromkeys(place.span for place in places if place.source.name == source.name)
    return diagnose(source, list(spans), code, message, help)


def diagnose(source: Source, spans: Sequence[Span], code: str, message: str, help: str) -> Diagnostic:
    """An error at the first of `spans`, showing all of them."""
    line, column = source.position(spans[0].start)
    excerpt = _excerpt(source, sorted(spans[:_MAX_SPANS]))
    return Diagnostic(
        code=code, file=source.name, line=line, column=column, message=message, help=help, excerpt=excerpt
    )


class Errors:
    """Collects independent errors, so that they are reported together."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._found: list[Diagnostic] = []

    def add(self, paths: Sequence[Path], code: str, message: str, help: str, *, key: bool = False) -> None:
        places = [self.source.place(path, key=key) for path in paths[:_MAX_SPANS]]
        self._found.append(diagnose_at(places, code, message, help))
        if len(self._found) == MAX_DIAGNOSTICS:
            self.raise_if_any()

    def __len__(self) -> int:
        return len(self._found)

    def raise_if_any(self) -> None:
        if self._found:
            raise InputError(*sorted(self._found, key=lambda found: (found.line, found.column)))


def quote(name: str) -> str:
    return f"`{name}`" if len(name) <= 60 else f"`{name[:57]}...`"


def listing(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(map(quote, names[:12])) + (", ..." if len(names) > 12 else "") or "none"


def file_error(name: str, code: str, message: str, fix: str) -> InputError:
    """About a file as a whole, with no place in it."""
    return InputError(Diagnostic(code=code, file=name, message=message, help=fix))


def did_you_mean(name: str, candidates: Iterable[str], otherwise: str) -> str:
    import difflib

    def fold(text: str) -> str:
        return unicodedata.normalize("NFKC", text[:100]).casefold()

    folded = {fold(candidate): candidate for candidate in candidates if candidate != name}
    close = difflib.get_close_matches(fold(name), list(folded)[:2000], n=1)
    return f"did you mean {quote(folded[close[0]])}?" if close else otherwise


def printable(text: str) -> str:
    """Show control characters as escapes, so that a user's text cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char for char in text
    )


def _excerpt(source: Source, spans: Sequence[Span]) -> str:
    gutter = len(str(source.position(spans[-1].start)[0]))
    rows = []
    for line, on_line in groupby(spans, key=lambda span: source.position(span.start)[0]):
        columns = [(source.position(span.start)[1] - 1, span.end - span.start) for span in on_line]
        for text, carets in _windows(source.line_text(line), columns):
            rows += [f"{line:>{gutter}} | {text}", f"{'':>{gutter}} | {carets}"]
    return "\n".join(rows)


def _windows(line: str, marks: list[tuple[int, int]]) -> Iterable[tuple[str, str]]:
    """The line with its carets; of a long line, only the stretches around the marks."""
    while marks:
        start = 0 if marks[0][0] < _WIDTH - 20 else marks[0][0] - 40
        end = start + _WIDTH
        shown = [mark for mark in marks if mark[0] < end]
        marks = marks[len(shown) :]
        text, carets = ("...", "   ") if start else ("", "")
        for column, char in enumerate(line[start:end] + " ", start):
            visible = " " if char == "\t" else printable(char)
            marked = any(at <= column < at + max(1, length) for at, length in shown)
            within = column < len(line) or any(at == column for at, _ in shown)
            text += visible
            carets += ("^" if marked and within else " ") * columns_of(visible)
        yield text.rstrip() + ("..." if end < len(line) else ""), carets.rstrip()


def columns_of(text: str) -> int:
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
