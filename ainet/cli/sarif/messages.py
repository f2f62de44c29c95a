"""Text as a SARIF message, and the rules that results refer to."""

from __future__ import annotations

import re
from typing import Any

from ainet_semantics.files.diagnostics import printable

from ...codes import VERDICTS, catalogue

Json = dict[str, Any]
_LONGEST_DESCRIPTION = 1024  # GitHub's limit


def message(*lines: str) -> Json:
    """Braces would be placeholders, and `Agent[State](port)` a link (sections 3.11.5 and 3.11.6)."""
    text = "\n".join(map(printable, lines))
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": _with_plain_braces(text)}


def rules(names: list[str]) -> list[Json]:
    entries = catalogue() | VERDICTS
    described = []
    for name, title, text in (entries[name] for name in names):
        summary = message(" ".join(text.split("\n\n")[0].split())[: _LONGEST_DESCRIPTION // 2])
        help = message(*text.split("\n")) | {"markdown": _with_plain_braces(text)}
        described.append(
            {"id": name, "shortDescription": message(title), "fullDescription": summary, "help": help}
        )
    return described


def _with_plain_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
