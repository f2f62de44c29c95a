"""Pieces as text. Extra space is kept only where it lines a piece up with one on a line beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate

from ainet_semantics.files.diagnostics import columns_of

from .indenting import indents, may_hang
from .pieces import CLOSERS, OPENERS, Piece
from .spacing import spaces_before

_Position = tuple[int, int]  # a line, and a piece on it


def lay_out(pieces: Sequence[Piece]) -> str:
    page = _Page(pieces)
    # Closing one gap moves what follows it, which may leave another with nothing to line up with.
    while stray := set(page.stray_gaps()):
        page.close(stray)
    return page.text()


class _Page:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.lines: list[list[Piece]] = []
        self.usual: list[list[int]] = []
        self.wide: dict[_Position, int] = {}
        for piece, usual in zip(pieces, spaces_before(pieces), strict=True):
            if is_first := bool(piece.breaks or not self.lines):
                self.lines.append([])
                self.usual.append([])
            if may_hang(piece) if is_first else piece.spaces > usual > 0:
                self.wide[len(self.lines) - 1, len(self.lines[-1])] = piece.spaces
            self.lines[-1].append(piece)
            self.usual[-1].append(usual)

    def close(self, positions: set[_Position]) -> None:
        self.wide = {position: width for position, width in self.wide.items() if position not in positions}

    def gaps(self) -> list[list[int]]:
        hanging = {row: width for (row, index), width in self.wide.items() if index == 0}
        return [
            [indent, *(self.wide.get((row, index), usual[index]) for index in range(1, len(usual)))]
            for row, (indent, usual) in enumerate(zip(indents(self.lines, hanging), self.usual, strict=True))
        ]

    def stray_gaps(self) -> Iterator[_Position]:
        gaps = self.gaps()
        starts = list(map(_starts, self.lines, gaps))
        stops = [
            {column for column, gap in zip(columns[1:], row[1:], strict=True) if gap}
            for columns, row in zip(starts, gaps, strict=True)
        ]
        for row, index in self.wide:
            if index:
                is_kept = any(starts[row][index] in stops[other] for other in self._neighbours(row))
            else:
                is_kept = any(
                    self._hangs(row, other, starts) for other in self._neighbours(row) if other < row
                )
            if not is_kept:
                yield row, index

    def _hangs(self, row: int, above: int, starts: Sequence[Sequence[int]]) -> bool:
        """As an `else` may stand under its `if`, and a `|` under a `=`."""
        return any(
            column == starts[row][0] and (may_hang(piece) or piece.text in ("=", "=>"))
            for index, (piece, column) in enumerate(zip(self.lines[above], starts[above], strict=True))
            if index or (above, 0) in self.wide
        )

    def _neighbours(self, row: int) -> Iterator[int]:
        """The nearest line of code on each side, unless a blank line comes first."""
        for step in (-1, 1):
            other = row + step
            while 0 <= other < len(self.lines) and not self._follows_a_blank(max(other, other - step)):
                if not all(piece.is_comment for piece in self.lines[other]):
                    yield other
                    break
                other += step

    def _follows_a_blank(self, row: int) -> bool:
        first = self.lines[row][0]
        is_at_an_edge = row == 0 or first.text in CLOSERS or self.lines[row - 1][-1].text in OPENERS
        return first.breaks > 1 and not is_at_an_edge

    def text(self) -> str:
        return "".join(
            "\n" * self._follows_a_blank(row)
            + "".join(" " * gap + piece.text for gap, piece in zip(gaps, self.lines[row], strict=True))
            + "\n"
            for row, gaps in enumerate(self.gaps())
        )


def _width(text: str) -> int:
    return len(text) if text.isascii() else columns_of(text)


def _starts(line: Sequence[Piece], gaps: Sequence[int]) -> list[int]:
    """The column of each piece, as an editor shows it."""
    steps = (_width(left.text) + gap for left, gap in zip(line, gaps[1:], strict=False))
    return list(accumulate(steps, initial=gaps[0]))
