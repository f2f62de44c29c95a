"""Credentials are read from the environment when they are needed. A handler holds only their names."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote

from ainet_impl.runtime.handlers import Failure

from .settings import SettingError

HIDDEN = "[credential]"
# A shorter one is a placeholder, such as "none" for a local server. To hide it would spoil honest answers.
_SHORTEST_IN_ANSWERS = 8


def variable(key: str, name: object) -> str:
    """Only capitals are allowed, so that a credential is unlikely to pass for a name, and be shown."""
    if not isinstance(name, str) or not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
        fix = "give its name, in capitals, such as `API_KEY`; never the credential itself"
        raise SettingError(key, "does not name an environment variable", fix)
    return name


def is_set(name: str) -> bool:
    return bool(os.environ.get(name, "").strip())


def read(name: str) -> str:
    if not is_set(name):
        raise Failure(f"the environment variable {name} is not set")
    return os.environ[name].strip()


def read_for_header(name: str) -> str:
    credential = read(name)
    if not (credential.isascii() and credential.isprintable()):
        raise Failure(f"the environment variable {name} has a character that a header cannot hold")
    return credential


def hide_in_reason(names: Iterable[str], reason: str) -> str:
    hidden: str = _without(_spellings(names, 1), reason)
    return hidden


def hide_in_answer(names: Iterable[str], value: Any) -> Any:
    known = _spellings(names, _SHORTEST_IN_ANSWERS)
    return _without(known, value) if known else value


def hiding_in_pieces(names: Iterable[str], show: Callable[[str], None]) -> Callable[[str], None]:
    """A stream cuts a credential into tokens, so what may be the start of one waits for the next piece."""
    known, held = _spellings(names, _SHORTEST_IN_ANSWERS), ""
    longest = max(map(len, known), default=0)

    def take(piece: str) -> None:
        nonlocal held
        text = _without(known, held + piece)
        starts = range(max(0, len(text) - longest), len(text))
        cut = next((at for at in starts if any(each.startswith(text[at:]) for each in known)), len(text))
        held = text[cut:]
        show(text[:cut])

    return take


def _spellings(names: Iterable[str], shortest: int) -> list[str]:
    """As they are, as JSON and URLs write them, and line by line. The longest come first."""
    found = set()
    for credential in (read(name) for name in names if is_set(name)):
        if len(credential) >= shortest:
            escaped = json.dumps(credential)[1:-1]
            found |= {
                credential,
                escaped,
                escaped.replace("/", r"\/"),
                quote(os.fsencode(credential), safe=""),
            }
            found |= {
                line for line in map(str.strip, credential.splitlines()) if len(line) >= _SHORTEST_IN_ANSWERS
            }
    return sorted(found, key=len, reverse=True)


def _without(known: Sequence[str], value: Any) -> Any:
    if isinstance(value, str):
        for credential in known:
            value = value.replace(credential, HIDDEN)
    elif isinstance(value, list):
        return [_without(known, item) for item in value]
    elif isinstance(value, dict):
        return {_without(known, name): _without(known, part) for name, part in value.items()}
    return value
