"""One HTML file from a page's data, scripts and styles. It may load nothing, and run nothing else."""

from __future__ import annotations

import json
from base64 import b64encode
from hashlib import sha256
from importlib import resources
from string import Template
from typing import Any

# Each uses only those before it.
_SCRIPTS = (
    "elements",
    "data",
    "playback",
    "folding",
    "layout",
    "net",
    "lists",
    "source",
    "timeline",
    "spend",
    "why",
    "summary",
    "main",
)


def page(data: dict[str, Any]) -> bytes:
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = _asset("page.css")
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no `<`, no text can end the element that holds it.
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    filled = Template(_asset("page.html")).substitute(policy=policy, style=style, script=script, data=text)
    return filled.encode(errors="backslashreplace")  # in JSON, that is the escape of a lone surrogate


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("page", name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
