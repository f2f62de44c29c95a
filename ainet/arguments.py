"""Checks on the arguments of the public functions."""

from __future__ import annotations

from collections.abc import Collection

from ainet_semantics.files.diagnostics import Diagnostic, InputError, listing


def usage_error(message: str, fix: str) -> InputError:
    return InputError(Diagnostic(code="E-USAGE-01", message=message, help=fix))


def require_at_least(least: int, **arguments: int) -> None:
    for name, value in arguments.items():
        if type(value) is not int or value < least:
            raise usage_error(f"`{name}` cannot be {value!r}", f"give a whole number of at least {least}")


def require_positive(**arguments: float) -> None:
    for name, value in arguments.items():
        if not (isinstance(value, int | float) and value > 0):
            raise usage_error(f"`{name}` cannot be {value!r}", "give a number above 0")


def require_text(**arguments: str) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str) or any("\ud800" <= each <= "\udfff" for each in value):
            raise usage_error(f"`{name}` cannot be {value!r}", "give a text, in UTF-8")


def require_among(name: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise usage_error(f"`{name}` cannot be {value!r}", f"choose among {listing(known)}")
