"""The standard library, which is written in Core. A program gets the declarations that it uses."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from importlib import resources

from ainet_semantics.ir.source import Place, Source

from ..names.symbols import LIBRARY
from ..syntax.parser import parse
from ..syntax.tree import Declaration, LetDeclaration, Named, TypeDeclaration
from ..syntax.uses import named_in

FOLDER = "<library>/"

_WORD = re.compile(r"\w+")
_COMMENT_OR_TEXT = re.compile(r'//[^\n]*|"(?:[^"\\\n]|\\.)*"')
_DECLARATION = re.compile(r"^(let|type|effect) (\w+).*(?:\n[ }].*)*", re.MULTILINE)


def needed_by(texts: Iterable[str], more: Collection[str] = ()) -> list[Declaration]:
    """Only these are parsed, which takes longer than finding them by their words."""
    index = _index()
    wanted = dict.fromkeys(word for word in (*more, *_words(" ".join(texts))) if word in index)
    waiting = list(wanted)
    for word in waiting:
        for source, span in index[word]:
            fresh = [each for each in _words(source.text[span]) if each in index and each not in wanted]
            wanted |= dict.fromkeys(fresh)
            waiting += dict.fromkeys(fresh)
    spans = {(source, span.start, span.stop) for word in wanted for source, span in index[word]}
    return [
        each
        for source, *span in sorted(spans, key=lambda each: (each[0].name, each[1]))
        for each in _parsed(source, *span)
    ]


def holds(place: Place) -> bool:
    return place.source.name.startswith(FOLDER)


def reached_from(own: Sequence[Declaration], candidates: Sequence[Declaration]) -> list[Declaration]:
    """Those that the program needs: an effect that it does not use must not seem able to fail."""
    declared = {each.name.name for each in own if isinstance(each, Named)}
    by_name: dict[str, Declaration] = {}
    for each in (each for each in candidates if isinstance(each, Named)):
        variants = each.variants if isinstance(each, TypeDeclaration) else ()
        by_name |= dict.fromkeys([each.name.name, *(variant.name.name for variant in variants)], each)
    declared |= {
        variant.name.name for each in own if isinstance(each, TypeDeclaration) for variant in each.variants
    }
    waiting, found = list(own), {}
    for declaration in waiting:
        for name in named_in(declaration):
            needed = by_name.get(name.removeprefix(LIBRARY))
            if (
                needed
                and id(needed) not in found
                and (name not in declared or isinstance(needed, LetDeclaration))
            ):
                found[id(needed)] = needed
                waiting.append(needed)
    return [each for each in candidates if id(each) in found]


def _words(text: str) -> list[str]:
    return _WORD.findall(_COMMENT_OR_TEXT.sub(" ", text))


@cache
def _parsed(source: Source, start: int, stop: int) -> Sequence[Declaration]:
    return parse(Source(source.name, "\n" * source.text.count("\n", 0, start) + source.text[start:stop]))


@cache
def _index() -> Mapping[str, list[tuple[Source, slice]]]:
    """From each name to the declarations that come with it: its variants' type and its methods."""
    index: dict[str, list[tuple[Source, slice]]] = {}
    for file in sorted(resources.files(__name__).iterdir(), key=lambda each: each.name):
        if file.name.endswith(".ain"):
            source = Source(FOLDER + file.name, file.read_text("utf-8"))
            for found in _DECLARATION.finditer(source.text):
                variants = (
                    re.findall(r"[=|]\s*([A-Z]\w*)", found[0])
                    if found[1] == "type" and "|" in found[0]
                    else []
                )
                for name in (found[2], *variants):
                    index.setdefault(name, []).append((source, slice(*found.span())))
    return index
