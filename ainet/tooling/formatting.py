"""The text of a program, laid out in the one style."""

from __future__ import annotations

from contextlib import suppress

import msgspec

from ainet_lang.formatting.layout import lay_out
from ainet_lang.formatting.pieces import pieces_of
from ainet_lang.mailboxes import dialect
from ainet_semantics.files import disk, json_text, writer
from ainet_semantics.files.diagnostics import InputError, file_error
from ainet_semantics.ir.source import Source

from ..arguments import require_text
from .discovery import SOURCE_ENDINGS


def format_text(text: str, *, name: str | None = None) -> str:
    """Format source or a net, keeping its kind of line ending. Raises InputError for a syntax error.

    `name` gives the language, as for `loads`. Without it, text that starts with `{` is JSON.
    """
    require_text(text=text)
    mark = "\ufeff" * text.startswith("\ufeff")
    name = name or name_for(text, "<text>")
    disk.check_size(name, len(text))
    source = Source(name, text)
    formatted = (
        _formatted_source(source) if name.lower().endswith(SOURCE_ENDINGS) else _formatted_json(source)
    )
    return mark + formatted.replace("\n", _line_ending(text))


def name_for(text: str, stem: str) -> str:
    return stem if text.removeprefix("\ufeff").lstrip().startswith("{") else f"{stem}.ain"


def _line_ending(text: str) -> str:
    first, newline, _ = text.partition("\n")
    if not newline:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if first.endswith("\r") else "\n"


def _formatted_source(source: Source) -> str:
    before = pieces_of(source)
    formatted = lay_out(before)
    if formatted == source.text:
        return formatted
    with suppress(InputError):
        after = pieces_of(Source(source.name, formatted))
        if [(each.kind, each.text) for each in after] == [(each.kind, each.text) for each in before]:
            return formatted
    raise _would_change(source)


def _formatted_json(source: Source) -> str:
    before = json_text.parse(source)
    if not (isinstance(before, dict) and ("net" in before or dialect.is_flowspec(source))):
        message = "this JSON is neither a net nor a FlowSpec"
        raise file_error(source.name, "E-FORMAT-02", message, "a net has the keys `version` and `net`")
    # From the text and not from its values, so that each number keeps its spelling.
    formatted = writer.layout(msgspec.Raw(msgspec.json.format(source.text.encode(), indent=-1)))
    if json_text.encode(json_text.parse(Source(source.name, formatted))) != json_text.encode(before):
        raise _would_change(source)
    return formatted


def _would_change(source: Source) -> InputError:
    message = "formatting would change what this file means, so it is left as it is"
    return file_error(source.name, "E-FILE-01", message, "this is a bug in Ainet: please report it")
