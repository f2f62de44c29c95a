"""Strict JSON with exact numbers: no duplicate keys, no NaN, and bounded nesting."""

from __future__ import annotations

import decimal
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import msgspec

from ..ir import values
from ..ir.limits import MAX_DIGITS, MAX_NESTING, Cutoff
from ..ir.source import Source, Span
from .diagnostics import Diagnostic, InputError, diagnose, quote

# The closing quote is optional so that an unclosed text is scanned once, not once for each quote in it.
_TEXT = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_TOKEN = re.compile(rf'{_TEXT}|[\[\]{{}}:,]|[^\s\[\]{{}}:,"]+')
_NOT_MARKS = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class _Refused(ValueError):
    """Raised inside the parser, which gives no place. `_find_refused` then looks for it."""


def parse(source: Source) -> Any:
    _check_nesting(source)
    try:
        with _long_integers():
            parsed = json.loads(
                source.text, object_pairs_hook=_object, parse_float=_decimal, parse_constant=_constant
            )
            if _SURROGATE.search(source.text) or not source.text.isascii():
                encode(parsed)  # refuses half of a surrogate pair
    except json.JSONDecodeError as error:
        raise _syntax_error(source, error) from None
    except ValueError:
        raise _find_refused(source) from None
    return parsed


def encode(data: Any, *, as_expressions: bool = False, sort_keys: bool = False) -> bytes:
    """Compact JSON. Lists and records that a run has made may be nested to any depth."""

    def compound(value: values.Value) -> msgspec.Raw:
        return msgspec.Raw(values.to_json(value, as_expression=as_expressions))

    encoder = msgspec.json.Encoder(
        enc_hook=compound, decimal_format="number", order="deterministic" if sort_keys else None
    )
    with _long_integers():
        return encoder.encode(data)


def from_python(data: Any) -> str:
    """JSON text for a caller's own data. A float is taken as the decimal that Python prints for it."""
    # Not `encode`, which would turn NaN into null. `parse` refuses it, and shows where it is.
    marker = os.urandom(16).hex()  # json cannot write a Decimal as a number

    def unusual(value: Any) -> Any:
        if isinstance(value, decimal.Decimal):
            return f"{marker}{value}{marker}"
        raise TypeError(f"a {type(value).__name__}")

    try:
        with _long_integers():
            text = json.dumps(data, ensure_ascii=False, default=unusual)
    except (TypeError, ValueError, RecursionError) as error:
        fix = "use only dicts, lists, texts, numbers, Booleans and None"
        raise InputError(
            Diagnostic(code="E-JSON-01", message=f"this is not JSON: {error}", help=fix)
        ) from None
    return text.replace(f'"{marker}', "").replace(f'{marker}"', "")


@contextmanager
def _long_integers() -> Iterator[None]:
    """Python refuses to convert an integer of more than 4,300 digits, unless told otherwise."""
    before = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(MAX_DIGITS)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(before)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _Refused
    return members


def _decimal(text: str) -> values.Number:
    try:
        return values.number(decimal.Decimal(text))
    except (Cutoff, decimal.DecimalException):
        raise _Refused from None


def _constant(text: str) -> None:
    raise _Refused


def _check_nesting(source: Source) -> None:
    # Only brackets outside texts count. Dropping escapes, other characters and empty texts is quick.
    marks = source.text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = marks.translate(None, _NOT_MARKS).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    if max(accumulate(map(_DEPTH_CHANGE.__getitem__, brackets.decode())), default=0) <= MAX_NESTING:
        return
    depth = 0
    for token in _TOKEN.finditer(source.text):
        depth += _DEPTH_CHANGE.get(token[0], 0)
        if depth > MAX_NESTING:
            message = f"lists and objects are nested more than {MAX_NESTING} deep"
            raise _error(source, token, "E-LIMIT-02", message, "build deep structures from cells and wires")


def _find_refused(source: Source) -> InputError:
    open_objects: list[dict[str, re.Match[str]]] = []
    previous = None
    for token in _TOKEN.finditer(source.text):
        text = token[0]
        if text == "{":
            open_objects.append({})
        elif text == "}":
            open_objects.pop()
        elif text == ":" and previous:
            name = json.loads(previous[0])
            first = open_objects[-1].setdefault(name, previous)
            if first is not previous:
                spans = [Span(*previous.span()), Span(*first.span())]
                message = f"key {quote(name)} occurs twice in one object"
                return InputError(diagnose(source, spans, "E-JSON-02", message, "merge them, or remove one"))
        elif refusal := _why_refused(text):
            return _error(source, token, *refusal)
        previous = token
    raise AssertionError("the parser refused a file that has nothing to refuse")


def _why_refused(token: str) -> tuple[str, str, str] | None:
    if token.startswith(("NaN", "Infinity", "-Infinity")):
        return "E-JSON-01", f"{quote(token)} is not a JSON number", "write a finite number, or a text"
    if token[0] == '"' and re.search("[\ud800-\udfff]", json.loads(token)):
        return "E-JSON-01", "this text holds half of a surrogate pair", "write the character itself"
    if number := re.match(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", token):
        try:
            _decimal(number[0])
        except _Refused:
            return "E-LIMIT-03", f"this number has more than {MAX_DIGITS:,} digits", "write it as a text"
    return None


def _syntax_error(source: Source, error: json.JSONDecodeError) -> InputError:
    offset = error.pos
    before, here = source.text[:offset].rstrip(), source.text[offset : offset + 20]
    message = f"this is not JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"
    if not source.text.strip():
        message, fix = "the file is empty", 'the smallest net is {"version": 1, "net": {}}'
    elif not here:
        message, fix, offset = "the file ends too soon", "close each `[` and `{`", len(before)
    elif re.match(r",\s*[\]}]", here) or (before.endswith(",") and here[0] in "]}"):
        offset = offset if here[0] == "," else len(before) - 1
        message, fix = "JSON allows no comma before a closing bracket", "remove this comma"
    else:
        slips = ((cause, fix) for start, cause, fix in _SLIPS if re.match(start, here))
        message, fix = next(slips, (message, _general_fix(error.msg)))
    return InputError(diagnose(source, [Span(offset, offset + 1)], "E-JSON-01", message, fix))


# What stands at the error, its cause, and the fix.
_SLIPS = [
    ("//|/\\*|#", "JSON has no comments", 'put notes under a "meta" key'),
    ("['\u2018\u2019\u201c\u201d\u201e\u00ab]", "JSON has no such quotes", "use straight double quotes"),
    ("True|False|None", "this is Python, not JSON", "write `true`, `false` or `null`"),
    ("[\u00a0\u200b\u202f\u3000\ufeff]", "there is an invisible character here", "use a plain space"),
    ("[\uff0c\uff1a]", "this is a full-width mark", "use the ASCII `,` or `:`"),
    ("```", "the JSON is inside a Markdown fence", "remove the fence"),
]


def _general_fix(parser_message: str) -> str:
    if "control character" in parser_message or "Unterminated" in parser_message:
        return "close the text on its own line; inside it, write a line break as \\n and a tab as \\t"
    if "escape" in parser_message:
        return "write a backslash as \\\\"
    if "Extra data" in parser_message:
        return "the file must hold one object: remove what follows it"
    return "look for a missing comma, colon, quote or bracket here or just before"


def _error(source: Source, token: re.Match[str], code: str, message: str, fix: str) -> InputError:
    return InputError(diagnose(source, [Span(*token.span())], code, message, fix))
