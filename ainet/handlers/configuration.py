"""Handlers from the `[handlers.OP]` tables of a TOML file."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Sequence

from ainet_impl.runtime.handlers import Handler
from ainet_lang.projects import manifest
from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError, diagnose, did_you_mean, listing, quote
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir.source import Source, Span

from .. import handlers
from . import settings
from .settings import SettingError

_KINDS = {"model": "Model", "http": "Http", "mcp": "Mcp", "command": "Command", "human": "Human"}
_PATHS = {"directory", "ca_file"}  # they start at the folder of the file


def configured(path: FilePath) -> dict[str, Handler]:
    """A handler for each op that the file names. Raises InputError."""
    source = disk.read(path)
    content = manifest.parse(source)
    manifest.check_keys(source, content, manifest.TABLES)
    tables = content.get("handlers", {})
    if not isinstance(tables, dict):
        raise _error(source, [], "`handlers` is not a table", "write `[handlers.OP]` for each effect")
    return {op: _handler(source, op, table) for op, table in tables.items()}


def _handler(source: Source, op: str, table: object) -> Handler:
    if not isinstance(table, dict):
        fix = f"write `[handlers.{op}]` on a line of its own"
        raise _error(source, [op], f"the handler of {quote(op)} is not a table", fix)
    given = dict(table)
    kind = given.pop("kind", None)
    if not isinstance(kind, str) or kind not in _KINDS:
        fix = did_you_mean(str(kind or ""), _KINDS, f"set `kind` to one of {listing(_KINDS)}")
        cause = "has no `kind`" if kind is None else "is of an unknown kind"
        raise _error(
            source, [op] if kind is None else [op, "kind"], f"the handler of {quote(op)} {cause}", fix
        )
    make = getattr(handlers, _KINDS[kind])
    parameters = inspect.signature(make).parameters
    for key in given:
        if key not in parameters:
            fix = did_you_mean(key, parameters, f"the keys here are: {listing(['kind', *parameters])}")
            raise _error(source, [op, key], f"unknown key {quote(key)}", fix)
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in given:
            fix = f"a handler of the kind {quote(kind)} needs it"
            raise _error(source, [op], f"the handler of {quote(op)} has no {quote(key)}", fix)
    try:
        if "directory" in parameters:
            given.setdefault("directory", ".")
        for key in given.keys() & _PATHS:
            given[key] = os.path.join(os.path.dirname(source.name), settings.text(key, given[key]))
        handler: Handler = make(**given)
    except SettingError as error:
        (fault,) = error.diagnostics
        raise _error(source, [op, error.key], fault.message, fault.help) from None
    return handler


def _error(source: Source, keys: Sequence[str], message: str, fix: str) -> InputError:
    """tomllib keeps no positions, so each key is looked for after the one before it."""
    span = Span(0, 0)
    for key in ("handlers", *keys):
        pattern = rf"""(?:^|[\[.{{,])[ \t]*["']?({re.escape(key)})["']?[ \t]*(?=[\].=])"""
        if found := re.compile(pattern, re.M).search(source.text, span.end):
            span = Span(*found.span(1))
    # The line is shown only as far as the key: its value may be a credential, written there by mistake.
    shown = Source(source.name, source.text[: span.end])
    return InputError(diagnose(shown, [span], "E-HANDLER-01", message, fix))
