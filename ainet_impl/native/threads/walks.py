"""The two long walks between rounds, as machine code. Neither changes the heap.

A cell's *tree* is the cell, those that its slots hold, and so on. A slot that holds no cell is *loose*.
"""

from __future__ import annotations

import ctypes
from functools import cache

from ...words import TAG_BITS, TAG_MASK, WAIT
from ..assembly import PRELUDE, Function
from ..compiler import Library

MOST_LOOSE = 1_024  # Python cuts each of their wires


class Walks(Library):
    def __init__(self) -> None:
        assembly = "\n".join([PRELUDE, _survey_text(), _follow_text()])
        super().__init__(assembly, lambda: assembly)
        self.survey = self.function("survey", *[ctypes.c_void_p] * 4, *[ctypes.c_int64] * 3)
        self.follow = self.function("follow", ctypes.c_void_p, *[ctypes.c_int64] * 2)


@cache
def walks() -> Walks:
    return Walks()


def _survey_text() -> str:
    """`survey` counts the slots of trees, and stops past `most` of them or once MOST_LOOSE are loose.

    `pending` starts with `roots` terms, and the count is negative if it needs more than its `room`.
    `slots` is by tag. `loose` gets its length, and then the loose slots.
    """
    code = Function("survey", ("%heap", "%slots", "%pending", "%loose"), ("%roots", "%room", "%most"))
    pending, weight, loose, slot = (code.variable() for _ in range(4))
    next_cell, open_cell, next_slot, look, note, cramped, done = (code.label() for _ in range(7))
    for variable, start in ((pending, "%roots"), (weight, "0"), (loose, "0")):
        code.set(variable, start)
    code.jump(next_cell)

    code.start(next_cell)
    code.branch(code.compare("eq", code.get(pending), 0), done, open_cell)
    code.start(open_cell)
    cell = code.get(code.word(code.add_to(pending, -1), 0, "%pending"))
    node = code.compute("ashr", cell, TAG_BITS)
    slots = code.get(code.word(code.compute("and", cell, TAG_MASK), 0, "%slots"))
    code.escape(code.compare("sgt", code.add_to(weight, slots), "%most"), done)
    code.escape(code.compare("sgt", code.compute("add", code.get(pending), slots), "%room"), cramped)
    code.set(slot, code.compute("add", node, slots))
    code.jump(next_slot)

    code.start(next_slot)
    code.branch(code.compare("eq", code.get(slot), node), next_cell, look)
    code.start(look)
    term = code.get(code.word(code.add_to(slot, -1)))
    tag = code.compute("and", term, TAG_MASK)
    code.escape(code.compare("ule", tag, WAIT), note)
    code.set(code.word(code.get(pending), 0, "%pending"), term)
    code.add_to(pending, code.select(code.compare("eq", code.get(code.word(tag, 0, "%slots")), 0), 0, 1))
    code.jump(next_slot)

    code.start(note)
    code.set(code.word(found := code.add_to(loose, 1), 0, "%loose"), code.get(slot))
    code.branch(code.compare("eq", found, MOST_LOOSE), done, next_slot)

    code.start(cramped)
    code.give_back(code.compute("sub", 0, code.get(weight)))
    code.start(done)
    code.set(code.word(0, 0, "%loose"), code.get(loose))
    code.give_back(code.get(weight))
    return code.text()


def _follow_text() -> str:
    """`follow` gives the node so many links down a free list, or its last; or the head, if it has none."""
    code = Function("follow", ("%heap",), ("%head", "%links"))
    node, left = code.variable(), code.variable()
    again, done = code.label(), code.label()
    code.set(node, "%head")
    code.set(left, "%links")
    code.jump(again)
    code.start(again)
    following = code.get(code.word(code.get(node)))
    code.escape(code.compare("eq", following, 0), done)
    code.set(node, following)
    code.branch(code.compare("eq", code.add_to(left, -1), 0), done, again)
    code.start(done)
    code.give_back(code.get(node))
    return code.text()
