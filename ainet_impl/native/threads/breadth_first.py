"""Reducing breadth first, which brings out the work that threads can share."""

from __future__ import annotations

from ...words import COUNTER, DEFERRED_SIZE, STACK_SIZE
from ..assembly import Function
from ..frame import DEFERRED_PAIRS
from ..rule_code import STEP


def spread_text() -> str:
    """`spread` is `reduce` with the stack as a queue, a step for each pair. It returns where the queue starts."""
    code = Function("spread")
    head, tail, counter = code.variable(), code.variable(), code.variable()
    again, step, done = code.label(), code.label(), code.label()
    code.set(head, 0)
    code.set(tail, code.get(code.own(STACK_SIZE)))
    code.set(counter, code.get(code.own(COUNTER)))
    code.jump(again)

    code.start(again)
    code.escape(code.compare("eq", code.get(head), code.get(tail)), done)
    code.escape(code.compare("eq", code.get(code.own(DEFERRED_SIZE)), 2 * DEFERRED_PAIRS), done)
    code.branch(code.compare("slt", code.get(counter), 0), done, step)

    code.start(step)
    for side in (0, 1):
        term = code.get(code.word(code.get(head), side, "%stack"))
        code.set(code.word(code.get(tail), side, "%stack"), term)
    code.set(code.own(STACK_SIZE), 2)
    code.set(code.own(COUNTER), one_step := code.compute("and", code.get(counter), STEP - 1))
    code.call("reduce", stack=code.word(code.get(tail), 0, "%stack"))
    change = code.compute("sub", code.get(code.own(COUNTER)), one_step)
    code.add_to(counter, change)
    code.add_to(head, 2)
    code.add_to(tail, code.get(code.own(STACK_SIZE)))
    code.branch(code.compare("eq", change, 0), done, again)  # the heap may be full

    code.start(done)
    code.set(code.own(STACK_SIZE), code.get(tail))
    code.set(code.own(COUNTER), code.get(counter))
    code.give_back(code.get(head))
    return code.text()
