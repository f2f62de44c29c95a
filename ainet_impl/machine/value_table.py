"""Values that do not fit in a word. Equal values share a handle, so comparing words compares values."""

from __future__ import annotations

from collections.abc import Iterable

from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.values import Value, size_of, token

from ..words import HANDLE, INTEGER, INTEGER_BITS

MAX_HELD_SIZE = 2**31
_INTEGERS = range(-(2 ** (INTEGER_BITS - 1)), 2 ** (INTEGER_BITS - 1))
_ENTRY_SIZE = 200  # what an entry costs beyond its value, in bytes
_LEAST_GARBAGE = 2**24


class ValueTable:
    def __init__(self) -> None:
        self._values: dict[int, Value] = {}  # by word
        self._words: dict[str, int] = {}  # by token
        self._pinned: set[int] = set()
        self._handles = 0
        self._held_size = 0
        self._size_after_sweep = 0
        for value in (None, False, True):
            self.constant(value)

    def encode(self, value: Value) -> int:
        if type(value) is int and value in _INTEGERS:
            return value << 2 | INTEGER
        key = token(value)
        word = self._words.get(key)
        if word is None:
            word = self._words[key] = self._handles << 2 | HANDLE
            self._handles += 1
            self._values[word] = value
            self._held_size += _ENTRY_SIZE + size_of(value)
        return word

    def constant(self, value: Value) -> int:
        """A word that machine code may hold for good."""
        word = self.encode(value)
        self._pinned.add(word)
        return word

    def decode(self, word: int) -> Value:
        return word >> 2 if word & 3 == INTEGER else self._values[word]

    def decode_all(self, words: Iterable[int]) -> list[Value]:
        values = self._values
        return [word >> 2 if word & 3 == INTEGER else values[word] for word in words]

    def held(self) -> list[tuple[int, Value]]:
        return sorted(self._values.items())

    def restore(self, held: Iterable[tuple[int, Value]]) -> None:
        """In the order of their words."""
        for word, value in held:
            if word not in self._values:
                self._handles = word >> 2
                self.encode(value)

    def is_due(self, heap_words: int) -> bool:
        """A sweep reads the whole heap and table, so it waits until as much garbage may have come."""
        return self._held_size > min(
            MAX_HELD_SIZE, 2 * self._size_after_sweep + _LEAST_GARBAGE + 8 * heap_words
        )

    def sweep(self, heap: Iterable[int]) -> None:
        """Machine code drops handles without a word. Keep those that any word of the heap looks like."""
        kept = (self._values.keys() & heap) | (self._values.keys() & self._pinned)
        self._values = {word: self._values[word] for word in kept}
        self._words = {key: word for key, word in self._words.items() if word in kept}
        self._held_size = self._size_after_sweep = sum(
            _ENTRY_SIZE + size_of(each) for each in self._values.values()
        )
        if self._held_size > MAX_HELD_SIZE // 2:
            raise Cutoff(f"the net's values have more than {MAX_HELD_SIZE // 2:,} characters and parts")
