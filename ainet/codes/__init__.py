"""What each diagnostic code means. The pages beside this file hold one section for each."""

from __future__ import annotations

import re
from importlib import resources
from typing import NamedTuple

from ainet_semantics.files.diagnostics import did_you_mean, quote

from ..arguments import usage_error

_HEADING = re.compile(r"^## ([EW](?:-[A-Z]+)+(?:-\d+)?): (.+)\n", re.MULTILINE)


class Entry(NamedTuple):
    code: str
    title: str
    text: str


def catalogue() -> dict[str, Entry]:
    entries: list[Entry] = []
    for page in sorted(resources.files(__name__).iterdir(), key=lambda page: page.name):
        if page.name.endswith(".md"):
            _, *parts = _HEADING.split(page.read_text("utf-8"))
            entries += map(Entry, parts[0::3], parts[1::3], map(str.strip, parts[2::3]))
    merged: dict[str, Entry] = {}
    for entry in entries:
        if first := merged.get(entry.code):  # it has another meaning in another dialect
            entry = first._replace(text=f"{first.text}\n\n{entry.title}.\n\n{entry.text}")
        merged[entry.code] = entry
    return dict(sorted(merged.items()))


def explain(code: str) -> str:
    """What a code such as `E-LINEAR-01` means, and how to mend its cause."""
    entries = catalogue()
    entry = entries.get(str(code).upper())
    if entry is None:
        raise usage_error(
            f"there is no code {quote(str(code))}",
            did_you_mean(str(code), entries, "`ain explain` lists them"),
        )
    return f"{entry.code}: {entry.title}\n\n{entry.text}"
