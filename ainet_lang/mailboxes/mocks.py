"""The mock `llm` and `search`. They are outcomes of the net, so a run and a search get the same answers."""

from __future__ import annotations

from decimal import Decimal

from ainet_semantics.ir import document
from ainet_semantics.ir.expressions import Expression

from .notation import plus, text, var

DEFAULT_MODEL = "mock-fast"
_USD_FOR_A_TOKEN = Decimal("0.000001")
_USD_FOR_A_SEARCH = Decimal("0.00005")
_CHARACTERS_IN_A_TOKEN = 4
# An answer quotes only so much of its request, or it would grow with each agent that it passes.
_QUOTED = 200


def _start_of(path: str) -> Expression:
    return {"ain.slice": [var(path), 0, _QUOTED]}


_COMPLETION = text("[", var("input.model"), "] ", _start_of("input.prompt"))
_CHARACTERS = plus({"ain.len": [var("input.prompt")]}, {"ain.len": [_COMPLETION]})
_TOKENS = {"div": [plus(_CHARACTERS, _CHARACTERS_IN_A_TOKEN - 1), _CHARACTERS_IN_A_TOKEN]}

EFFECTS = {
    "llm": document.Effect(
        outcomes=(document.Outcome(ok=_COMPLETION),),
        cost=document.Price(usd={"*": [_TOKENS, _USD_FOR_A_TOKEN]}, tokens=_TOKENS),
        idempotent=True,
    ),
    "search": document.Effect(
        outcomes=(document.Outcome(ok=[text("A mock source on ", _start_of("input.query"))]),),
        cost=document.Price(usd=_USD_FOR_A_SEARCH),
        idempotent=True,
    ),
}
