"""A stack of pairs and an arena, on which machine code runs a slice at a time."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..fairness import Turns
from ..machine.heap import Heap
from ..words import (
    COUNTER,
    DEFERRED,
    DEFERRED_PAIRS,
    DEFERRED_SIZE,
    LIMIT,
    MAIN,
    REFILL_SIZE,
    STACK_SIZE,
    TOP,
)
from .refill import chunk_words
from .rule_code import STEP

if TYPE_CHECKING:
    from .compiler import MachineCode

Pair: TypeAlias = tuple[int, int]

SLICE = 2**16
_STACK_ROOM = 2**18
_REGIONS_TO_A_HEAP = 32  # each ends a round when it is used up, so they grow with the heap


class Reducer(NamedTuple):
    code: MachineCode
    most_pushes: int  # of pairs, in one step
    most_growth: int  # in cells


class Worker:
    def __init__(self, heap: Heap, arena: int) -> None:
        self.arena = arena
        self._heap, self._words = heap, heap.words
        self._size = arena + STACK_SIZE
        self._stack = array("q")
        self._turns = Turns(SLICE)

    @property
    def pairs(self) -> int:
        return self._words[self._size] // 2

    @property
    def bytes_held(self) -> int:
        return 8 * len(self._stack)

    @property
    def room_wanted(self) -> int:
        """Words enough for the refill that ended the last slice, if one did."""
        return 4 * chunk_words(max(4, self._words[self.arena + REFILL_SIZE]))

    def push(self, one: int, other: int) -> None:
        size = self._reserve_stack()
        self._stack[size], self._stack[size + 1] = one, other
        self._words[self._size] = size + 2

    def pair_at(self, depth: int) -> Pair:
        """Counted from the bottom."""
        return self._stack[2 * depth], self._stack[2 * depth + 1]

    def remove(self, depths: Iterable[int]) -> None:
        """They ascend. The other pairs keep their order."""
        kept, start = array("q"), 0
        for depth in (*depths, self.pairs):
            kept += self._stack[start : 2 * depth]
            start = 2 * depth + 2
        self._replace_stack(kept)

    def take_all(self) -> list[Pair]:
        return self._take(self._stack, 0, self._size)

    def take_deferred(self) -> list[Pair]:
        """The pairs that machine code has left to Python."""
        return self._take(self._words, self.arena + DEFERRED, self.arena + DEFERRED_SIZE)

    def reserve_memory(self) -> None:
        """The heap may move."""
        _reserve(self._heap, self.arena, self.room_wanted)

    def run(self, reducer: Reducer, fuel: int, cells: int) -> tuple[int, int, bool]:
        """The steps taken, the change in `cells`, and whether it can go on as it is.

        It writes only to what is this worker's, so others may run meanwhile.
        """
        words, arena = self._words, self.arena
        size = self._reserve_stack()
        fuel = min(fuel, ((len(self._stack) - size) // 2 - 2) // reducer.most_pushes)
        words[arena + COUNTER] = (fuel - 1) * STEP + STEP // 2
        heap = words.buffer_info()[0]
        reducer.code.reduce(heap, heap + 8 * arena, self._stack.buffer_info()[0])
        fuel_left, growth = divmod(words[arena + COUNTER], STEP)
        steps = fuel - 1 - fuel_left
        growth -= STEP // 2
        size = words[self._size]
        if size and self._turns.is_due(steps, size, cells + growth):
            self._turn_stack_over()
        can_go_on = steps == fuel and size > 0 and words[arena + DEFERRED_SIZE] < 2 * DEFERRED_PAIRS
        return steps, growth, can_go_on

    def _take(self, terms: array[int], start: int, size_at: int) -> list[Pair]:
        size, self._words[size_at] = self._words[size_at], 0
        return pairs_of(terms[start : start + size]) if size else []

    def _turn_stack_over(self) -> None:
        turned = self._stack[: self._words[self._size]]
        turned.reverse()
        self._replace_stack(turned)

    def _replace_stack(self, terms: array[int]) -> None:
        self._stack[: len(terms)], self._words[self._size] = terms, len(terms)

    def _reserve_stack(self) -> int:
        size = self._words[self._size]
        if len(self._stack) - size < _STACK_ROOM // 2:
            self._stack.frombytes(bytes(8 * (_STACK_ROOM + size // 8)))
        return size


def terms_of(pairs: Iterable[Pair]) -> list[int]:
    return [term for pair in pairs for term in pair]


def pairs_of(terms: Sequence[int]) -> list[Pair]:
    return list(zip(terms[::2], terms[1::2], strict=True))


def refill(reducer: Reducer, heap: Heap, size: int, arena: int) -> None:
    """Add to an arena's free list, perhaps nothing."""
    _reserve(heap, arena, chunk_words(size))
    heap.words[arena + REFILL_SIZE] = size
    start = heap.words.buffer_info()[0]
    reducer.code.refill(start, start + 8 * arena, None)


def _reserve(heap: Heap, arena: int, room: int) -> None:
    """The main arena takes new words from the end of the heap, and any other from a region of its own."""
    words = heap.words
    if arena == MAIN:
        heap.reserve(room)
    elif words[arena + TOP] + room > words[arena + LIMIT]:
        size = max(2 * room, len(words) // _REGIONS_TO_A_HEAP)
        words[arena + TOP] = start = heap.set_aside(size)
        words[arena + LIMIT] = start + size
