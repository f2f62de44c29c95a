"""The checks on a handler's settings, which are the same in Python and in `ainet.toml`.

No message quotes a setting's value, since a credential may have been put there by mistake.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ainet_semantics.files.diagnostics import Diagnostic, InputError, listing, quote


class SettingError(InputError):
    def __init__(self, key: str, cause: str, fix: str) -> None:
        super().__init__(Diagnostic(code="E-HANDLER-01", message=f"{quote(key)} {cause}", help=fix))
        self.key = key


def unfit(op: str, cause: str, fix: str) -> InputError:
    """For `Handler.check`."""
    message = f"the handler of {quote(op)} cannot serve it: {cause}"
    return InputError(Diagnostic(code="E-HANDLER-02", message=message, help=fix))


def text(key: str, value: object) -> str:
    if not _is_text(value) or not value:
        raise SettingError(key, "is not a text, or is empty", f'write `{key} = "..."`')
    return str(value)


def path(key: str, value: object) -> str:
    return os.path.abspath(text(key, os.fspath(value) if isinstance(value, os.PathLike) else value))


def choice(key: str, value: object, known: tuple[str, ...]) -> str:
    if value not in known:
        raise SettingError(key, "has a value that is not known", f"write one of {listing(known)}")
    return str(value)


def flag(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise SettingError(key, "is not a Boolean", f"write `{key} = true` or `{key} = false`")
    return value


def count(key: str, value: object) -> int:
    if type(value) is not int or not 0 < value < 2**63:
        raise SettingError(key, "is not a whole number above 0", "write one, with no quotes and no unit")
    return value


def optional_count(key: str, value: object) -> int | None:
    return None if value is None else count(key, value)


def seconds(key: str, value: object) -> float:
    if not 0 < (number := _decimal(value)) < 10**9:
        raise SettingError(key, "is not a number of seconds above 0", f"write `{key} = 30`")
    return float(number)


def money(key: str, value: object) -> Decimal:
    if not 0 <= (number := _decimal(value)) < 10**9:
        raise SettingError(key, "has an amount that is not a number of at least 0", "write it as in `0.15`")
    return number


def texts(key: str, value: object) -> list[str]:
    if not isinstance(value, list | tuple) or not all(map(_is_text, value)):
        raise SettingError(key, "is not a list of texts", f'write `{key} = ["...", "..."]`')
    return list(value)


def table(key: str, value: object) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(map(_is_text, value)):
        raise SettingError(key, "is not a table", f"write `{key} = {{ name = ... }}`")
    return dict(value)


def text_table(key: str, value: object) -> dict[str, str]:
    entries = table(key, value)
    if not all(map(_is_text, entries.values())):
        raise SettingError(key, "has an entry that is not a text", f'write `{key} = {{ name = "..." }}`')
    return entries


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _decimal(value: object) -> Decimal:
    """-1 for what is not a finite number. A float stands for the digits with which it was written."""
    number = Decimal(str(value)) if type(value) in (int, float, Decimal) else Decimal(-1)
    return number if number.is_finite() else Decimal(-1)
