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


VERDICTS = {
    entry.code: entry
    for entry in [
        Entry(
            "stuck",
            "cells meet and cannot fire",
            "In some run no rule fits a pair of cells, or a call never answers. "
            "Add the rule or the case that is missing, often one for an Error; or give the call a timeout.",
        ),
        Entry(
            "deadlock",
            "cells wait for ever",
            "In some run cells wait for one another in a ring. Let one of them go on without the others.",
        ),
        Entry(
            "starved",
            "an output never gets its value",
            "Some run ends with a hole in an output. Give it a value on every branch, failures included.",
        ),
        Entry(
            "livelock",
            "a run can no longer end",
            "Some run comes to a state from which it never ends. Bound the loop, or give it a budget.",
        ),
        Entry(
            "violation",
            "a property fails",
            "A stated property does not hold; or a call is repeated, or never compensated for; "
            "or a cell comes to life twice. The counterexample shows how.",
        ),
        Entry(
            "incomplete",
            "the search did not finish, so a fault may remain",
            "A bound or an interruption ended the search before it had a verdict. "
            "Raise --max-seconds, --max-states or --max-memory, or go on from a --checkpoint.",
        ),
    ]
}
"""Those of `explore` but `ok`, for the formats that want help with each finding."""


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
