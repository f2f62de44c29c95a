"""Telling Flow v0.1 from what shares its file endings, without a parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from ainet_semantics.files import json_text
from ainet_semantics.ir.source import Source

_TOKEN = re.compile(r'//.*|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|\w+|->|\S')
DEPTH_CHANGE = {"{": 1, "(": 1, "[": 1, "}": -1, ")": -1, "]": -1}
_DECLARATIONS = frozenset(
    ["import", "type", "effect", "idle", "agent", "rule", "let", "service", "net", "property"]
)
# After these, v0.1 has a name, which may well be `stage` or `net`.
_BEFORE_NAMES = frozenset(["->", "=", ":", ".", "flow", "agent", "input"])
_FLOWSPEC_KEYS = re.compile(r'"(?:agents"\s*:\s*\[|edges"\s*:)')


def is_mailbox_flow(text: str, *, may_be_core: bool = False) -> bool:
    """Whether the text has nothing that only the newer Flow has. So a malformed one counts as v0.1.

    If it `may_be_core`, as a `.ain` file may, it must also start with `flow`.
    """
    depth = flows = 0
    for before, word, following, third in _windows(text):
        if may_be_core and not before and word != "flow":
            return False
        if word in ("input", "output") and following.isidentifier() and third == ":":
            return False
        if depth <= 0 and before not in _BEFORE_NAMES:
            flows += word == "flow" and following.isidentifier()
            # A stray brace leaves `agent a = critic` or `net.out -> b` outside, but they declare nothing.
            is_item = following == "." or (word == "agent" and third == "=")
            if flows > 1 or (word in _DECLARATIONS and not is_item):
                return False
        elif word == "stage" and depth == 1 and before not in _BEFORE_NAMES and following.isidentifier():
            return False
        depth += DEPTH_CHANGE.get(word, 0)
    return bool(flows) or not may_be_core


def is_flowspec(source: Source) -> bool:
    """Whether JSON is a FlowSpec, and not a `net.json`. Raises InputError if it is not JSON."""
    if not _FLOWSPEC_KEYS.search(source.text):
        return False
    parsed = json_text.parse(source)
    return isinstance(parsed, dict) and parsed.keys().isdisjoint(["net", "rules"])


def _windows(text: str) -> Iterator[tuple[str, str, str, str]]:
    """Each token, with the one before it and the two after it."""
    tokens = (token[0] for token in _TOKEN.finditer(text) if not token[0].startswith("//"))
    window = ("", "", "", "")
    for token in chain(tokens, ["", ""]):
        window = (*window[1:], token)
        if window[1]:
            yield window
