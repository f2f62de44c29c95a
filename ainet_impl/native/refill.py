"""Refilling a free list, with nodes in the order of their addresses.

Taking the last node freed would scatter a list that is rewritten again and again, and each step along it
would miss the cache. So machine code only marks such links as dead. The chunks of each size form a ring,
and a sweep goes round it. The ring grows while the sweep has met more live nodes than dead ones, which
keeps it at a few times the live nodes, and the sweep's cost for each node constant.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..words import CREDITS, CURSORS, DEAD, FREE_LISTS, INTEGER, LIMIT, REFILL_SIZE, TOP
from .assembly import Function, Operand

CHUNK_NODES = 4_096  # long enough for the processor to see that it should read ahead
_MOST_CREDIT = 2**26


def refill_text(swept_sizes: Iterable[int]) -> str:
    """`refill` adds to the list of size REFILL_SIZE, perhaps nothing. It returns 0 if the heap is full."""
    code = Function("refill")
    size = code.get(code.word(REFILL_SIZE))
    cursor, credit = code.word(size, CURSORS), code.word(size, CREDITS)
    sweep, grow, full = code.label(), code.label(), code.label()
    may_sweep = code.label()
    code.switch(size, dict.fromkeys(swept_sizes, may_sweep), grow)
    code.start(may_sweep)
    code.branch(code.compare("sgt", code.get(credit), 0), sweep, grow)

    code.start(sweep)
    chunk = code.compute("lshr", code.get(code.word(code.get(cursor))), 2)
    code.set(cursor, chunk)
    found = _thread(code, chunk, size, only_dead=True)
    balance = code.compute(
        "add", code.get(credit), code.compute("sub", code.compute("shl", found, 1), CHUNK_NODES)
    )
    code.set(credit, code.select(code.compare("slt", balance, _MOST_CREDIT), balance, _MOST_CREDIT))
    code.give_back(1)

    code.start(grow)
    chunk = code.get(code.word(TOP))
    end = code.compute("add", chunk, code.compute("add", code.compute("mul", size, CHUNK_NODES), 1))
    code.escape(code.compare("sgt", end, code.get(code.word(LIMIT))), full)
    code.set(code.word(TOP), end)
    _join_ring(code, chunk, cursor)
    code.set(credit, code.compute("add", code.get(credit), _thread(code, chunk, size, only_dead=False)))
    code.give_back(1)

    code.start(full)
    code.give_back(0)
    return code.text()


def _join_ring(code: Function, chunk: str, cursor: str) -> None:
    """A chunk's first word names the next, as an integer value, so that no scan takes it for a term."""
    link = code.compute("or", code.compute("shl", chunk, 2), INTEGER)
    code.set(code.word(chunk), link)
    last = code.select(code.compare("eq", code.get(cursor), 0), chunk, code.get(cursor))
    code.set(code.word(chunk), code.get(code.word(last)))
    code.set(code.word(last), link)
    code.set(cursor, chunk)


def _thread(code: Function, chunk: str, size: Operand, *, only_dead: bool) -> str:
    """Put a chunk's nodes on the free list, last first, with no branch to mispredict. Returns how many."""
    head, node, found = code.variable(), code.variable(), code.variable()
    first = code.compute("add", chunk, 1)
    code.set(head, code.get(code.word(size, FREE_LISTS)))
    code.set(node, code.compute("add", first, code.compute("mul", size, CHUNK_NODES)))
    code.set(found, 0)
    again, done = code.label(), code.label()
    code.jump(again)
    code.start(again)
    code.set(node, here := code.compute("sub", code.get(node), size))
    word = code.get(code.word(here))
    is_free = code.compare("eq", word, DEAD) if only_dead else "true"
    code.set(code.word(here), code.select(is_free, code.get(head), word))
    code.set(head, code.select(is_free, here, code.get(head)))
    code.set(found, code.compute("add", code.get(found), code.select(is_free, 1, 0)))
    code.branch(code.compare("eq", here, first), done, again)
    code.start(done)
    code.set(code.word(size, FREE_LISTS), code.get(head))
    return code.get(found)
