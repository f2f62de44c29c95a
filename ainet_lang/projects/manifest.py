"""`ainet.toml`."""

from __future__ import annotations

import os
import re
import tomllib
import unicodedata
from decimal import Decimal
from typing import Any, NamedTuple

from ainet_semantics.files import disk
from ainet_semantics.files.diagnostics import InputError, diagnose, did_you_mean, listing, quote
from ainet_semantics.ir.source import Source, Span

MANIFEST = "ainet.toml"
TABLES = ("package", "dependencies", "handlers")
STANDARD_LIBRARY = "ainet-std"
_STANDARD_VERSION = re.compile(r"\*|[\^~=]?\s*0(\.1(\.0)?)?")
_EDITION = "2026"
_PACKAGE_KEYS = ("name", "version", "edition", "description", "authors", "license", "repository")


class Manifest(NamedTuple):
    source: Source
    name: str
    folder: str
    dependencies: dict[str, str]  # from a name to a folder


def read(folder: str) -> Manifest:
    """Raises InputError."""
    source = disk.read(os.path.normpath(os.path.join(folder, MANIFEST)))
    content = parse(source)
    check_keys(source, content, TABLES)
    _table(source, content, "handlers")  # a real run reads what is in it
    package = _table(source, content, "package")
    check_keys(source, package, _PACKAGE_KEYS)
    name = package.get("name")
    if not isinstance(name, str) or not name:
        key = "name" if "name" in package else "package"
        raise error_at(source, key, "the package has no name", 'under `[package]`, write `name = "..."`')
    if not isinstance(package.get("version", ""), str):
        raise error_at(source, "version", "the version is not a text", 'write `version = "0.1.0"`')
    if package.get("edition", _EDITION) not in (_EDITION, int(_EDITION)):
        message = "this release does not know that edition"
        raise error_at(source, "edition", message, f'write `edition = "{_EDITION}"`')
    dependencies = {}
    for key, wanted in _table(source, content, "dependencies").items():
        if (path := _dependency(source, key, wanted)) is not None:
            dependencies[key] = _beside(folder, path.replace("\\", "/"))
    return Manifest(source, name, folder, dependencies)


def error_at(source: Source, key: str, message: str, fix: str, code: str = "E-PROJECT-01") -> InputError:
    """tomllib keeps no positions, so the key is looked for in the text."""
    found = re.search(rf"""^[ \t]*\[?(?:\w+\.)?["']?({re.escape(key)})(?![\w-])""", source.text, re.M)
    return InputError(diagnose(source, [Span(*found.span(1)) if found else Span(0, 0)], code, message, fix))


def _beside(folder: str, path: str) -> str:
    """The short spelling, unless a symbolic link makes it another place."""
    joined = os.path.join(folder, path)
    short = os.path.normpath(joined)
    return short if os.path.realpath(short) == os.path.realpath(joined) else os.path.realpath(joined)


def parse(source: Source) -> dict[str, Any]:
    try:
        return tomllib.loads(source.text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        cause, _, where = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", where) or (source.text.count("\n") + 1, 1))
        offset = sum(len(text) + 1 for text in source.text.split("\n")[: line - 1]) + column - 1
        message = "this is not TOML" + (f": {cause}" if where else "")
        fix = 'write `key = "text"` under a heading such as `[package]`'
        if (found := source.text[offset : offset + 1]) and not found.isascii():
            name = unicodedata.name(found, "an unknown character").lower()
            message, fix = (
                f"this is not TOML: here is U+{ord(found):04X}, {name}",
                "use plain spaces, quotes and signs",
            )
        raise InputError(diagnose(source, [Span(offset, offset + 1)], "E-PROJECT-01", message, fix)) from None


def _table(source: Source, content: dict[str, Any], key: str) -> dict[str, Any]:
    table = content.get(key, {})
    if not isinstance(table, dict):
        raise error_at(source, key, f"{quote(key)} is not a table", f"write `[{key}]` on a line of its own")
    return table


def check_keys(source: Source, table: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            fix = did_you_mean(key, known, f"the keys here are: {listing(known)}")
            raise error_at(source, key, f"unknown key {quote(key)}", fix)


def _dependency(source: Source, key: str, wanted: object) -> str | None:
    """Its path; None for the standard library, which is the prelude."""
    path = wanted.get("path") if isinstance(wanted, dict) else None
    if isinstance(path, str) and "\0" not in path:
        return path
    if key != STANDARD_LIBRARY:
        message = f"{quote(key)} has no path, and there is no registry to fetch it from"
        raise error_at(source, key, message, f'write `{key} = {{ path = "../{key}" }}`', "E-PROJECT-02")
    version = wanted.get("version") if isinstance(wanted, dict) else wanted
    if not isinstance(version, str) or not _STANDARD_VERSION.fullmatch(version):
        message = f"this release has only version 0.1 of {quote(key)}"
        raise error_at(source, key, message, f'write `{key} = "0.1"`', "E-PROJECT-02")
    return None
