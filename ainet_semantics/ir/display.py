"""How a value shows in a notebook. Pictures are a layer above this one, so the drawing is handed in."""

from __future__ import annotations

from collections.abc import Callable

_draw: Callable[[object], str | None] | None = None


class Displayed:
    __slots__ = ()

    @staticmethod
    def draw_with(draw: Callable[[object], str | None]) -> None:
        global _draw
        _draw = draw

    def _repr_svg_(self) -> str | None:
        """With None, a notebook shows the text."""
        return _draw(self) if _draw else None
