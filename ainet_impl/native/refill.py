"""Refilling a free list, with nodes in the order of their addresses.

Taking the last node freed would scatter a list that is rewritten again and again, and each step along it
would miss the cache. So machine code only marks such links as dead. The chunks of each size form a ring,
and a sweep goes round it. The ring grows while the sweep has met more live nodes than dead ones, which
keeps it at a few times the live nodes, and the sweep's cost for each node constant.

Each arena has its own rings, but another thread may be using a node in them. So a sweep writes only to dead
nodes, and a node's first word is marked last.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..words import CREDITS, CURSORS, DEAD, FREE_LISTS, INTEGER, LIMIT, REFILL_SIZE, SCRATCH, TOP
from .assembly import Function, Operand

CHUNK_NODES = 4_096  # long enough for the processor to see that it should read ahead
_MOST_CREDIT = 2**26


def chunk_words(size: int) -> int:
    return 1 + CHUNK_NODES * size


def mark_dead(code: Function, node: Operand, size: int) -> None:
    for offset in range(1, size):  # its fields too, or they would keep their values alive
        code.set(code.word(node, offset), DEAD)
    code.release(code.word(node), DEAD)


def refill_text(swept_sizes: Iterable[int]) -> str:
    """`refill` adds to the list of size REFILL_SIZE, perhaps nothing. It returns 0 if the heap is full."""
    code = Function("refill")
    size = code.get(code.own(REFILL_SIZE))
    cursor, credit = code.own(size, CURSORS), code.own(size, CREDITS)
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
    chunk = code.get(code.own(TOP))
    end = code.compute("add", chunk, code.compute("add", code.compute("mul", size, CHUNK_NODES), 1))
    code.escape(code.compare("sgt", end, code.get(code.own(LIMIT))), full)
    code.set(code.own(TOP), end)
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
    code.set(head, code.get(code.own(size, FREE_LISTS)))
    code.set(node, code.compute("add", first, code.compute("mul", size, CHUNK_NODES)))
    code.set(found, 0)
    again, done = code.label(), code.label()
    code.jump(again)
    code.start(again)
    code.set(node, here := code.compute("sub", code.get(node), size))
    is_free = code.compare("eq", code.acquire(code.word(here)), DEAD) if only_dead else "true"
    code.set(code.select(is_free, code.word(here), code.own(SCRATCH), sort="ptr"), code.get(head))
    code.set(head, code.select(is_free, here, code.get(head)))
    code.set(found, code.compute("add", code.get(found), code.select(is_free, 1, 0)))
    code.branch(code.compare("eq", here, first), done, again)
    code.start(done)
    code.set(code.own(size, FREE_LISTS), code.get(head))
    return code.get(found)
