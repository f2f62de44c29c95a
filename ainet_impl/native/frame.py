"""What the rules of one function share: its variables, its free lists, and the ways between rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..rules.plans import Plan
from ..words import (
    COUNTER,
    DEFERRED,
    DEFERRED_PAIRS,
    DEFERRED_SIZE,
    FREE_LISTS,
    PORT,
    REFILL_SIZE,
    STACK_SIZE,
    TAG_BITS,
    TAG_MASK,
)
from .assembly import Function, Operand

STOP = -1
"""What a function returns to Python. Any other number is the function that has the rule for the top pair."""

_MOST_INLINE_PARTNERS = 4


class Term(NamedTuple):
    operand: Operand
    tag: int | None = None  # if it is known when compiling
    payload: Operand | None = None  # if it is at hand without unpacking


class Frame:
    def __init__(self, name: str, plans: Sequence[Plan], sizes: Sequence[int]) -> None:
        self.code = code = Function(name)
        self._left, self._right = code.variable(), code.variable()
        self.payloads = code.variable(), code.variable()  # a rule knows its tags, and takes only these
        self.counter, self._stack_size = code.variable(), code.variable()
        self.free_lists = {size: code.variable() for size in sizes}
        self.refills = {size: code.label() for size in sizes}
        self.pop, self.defer, self.suspend, self.elsewhere = (code.label() for _ in range(4))
        self._dispatch, self._leave = code.label(), code.label()
        self._result = code.variable()
        self.entries = [code.label() for _ in plans]
        # For each tag and each partner's: the rule, and whether the first tag is its left.
        self._rules: defaultdict[int, dict[int, tuple[str, bool]]] = defaultdict(dict)
        for plan, entry in zip(plans, self.entries, strict=True):
            self._rules[plan.right.tag][plan.left.tag] = (entry, False)
            self._rules[plan.left.tag][plan.right.tag] = (entry, True)
        self._by_tag = {tag: code.label() for tag in self._rules}
        self._saved = {COUNTER: self.counter, STACK_SIZE: self._stack_size}
        self._saved |= {FREE_LISTS + size: head for size, head in self.free_lists.items()}
        for index, variable in self._saved.items():
            code.set(variable, code.get(code.own(index)))
        code.jump(self.pop)

    def tag(self, term: Term) -> Operand:
        return self.code.compute("and", term.operand, TAG_MASK) if term.tag is None else term.tag

    def push(self, one: Operand, other: Operand) -> None:
        self._append("%stack", self._stack_size, one, other)

    def go_on_with(self, one: Term, other: Term) -> None:
        """Straight to the rule for a pair. Each such place gets its own branch, which predicts well."""
        code = self.code
        if one.tag is None:
            one, other = other, one
        if one.tag is not None and (
            other.tag is not None or len(self._rules.get(one.tag, ())) <= _MOST_INLINE_PARTNERS
        ):
            self._choose_partner(one, other)
            return
        tests = [code.compare("eq", self.tag(term), PORT) for term in (one, other)]
        meet = code.label()
        code.branch(code.logic("or", *tests), self.pop, meet)
        code.start(meet)
        self.leave_with(one, other, self._dispatch if one.tag is None else self._by_tag[one.tag])

    def leave_with(self, one: Term, other: Term, label: str) -> None:
        """Hand a pair to one of the shared blocks."""
        self.code.set(self._left, one.operand)
        self.code.set(self._right, other.operand)
        self.code.jump(label)

    def finish(self, *, has_others: bool) -> str:
        """`has_others`: the module has further functions, with other rules."""
        self._emit_pop()
        self._emit_dispatch()
        self._emit_elsewhere(has_others)
        self._emit_defer()
        for size in self.refills:
            self._emit_refill(size)
        self._emit_exits()
        return self.code.text()

    def _choose_partner(self, one: Term, other: Term) -> None:
        assert one.tag is not None
        code, rules = self.code, self._rules.get(one.tag, {})
        rules = {tag: rule for tag, rule in rules.items() if other.tag in (None, tag)}
        labels = {tag: code.label() for tag in rules}
        unmatched = code.label()
        code.switch(self.tag(other), {PORT: self.pop, **labels}, unmatched)
        for tag, (entry, is_left) in rules.items():
            code.start(labels[tag])
            for variable, term in zip(self.payloads, (one, other) if is_left else (other, one), strict=True):
                code.set(
                    variable,
                    code.compute("ashr", term.operand, TAG_BITS) if term.payload is None else term.payload,
                )
            code.jump(entry)
        code.start(unmatched)
        self.leave_with(one, other, self.elsewhere)

    def _append(self, array: str, size: str, one: Operand, other: Operand) -> str:
        code = self.code
        end = code.get(size)
        code.set(code.word(end, 0, array), one)
        code.set(code.word(end, 1, array), other)
        code.set(size, longer := code.compute("add", end, 2))
        return longer

    def _emit_pop(self) -> None:
        code = self.code
        code.start(self.pop)
        code.set(self._result, STOP)
        size = code.get(self._stack_size)
        code.escape(code.compare("eq", size, 0), self._leave)
        code.set(self._stack_size, code.compute("sub", size, 2))
        code.set(self._left, code.get(code.word(size, -2, "%stack")))
        code.set(self._right, code.get(code.word(size, -1, "%stack")))
        code.jump(self._dispatch)

    def _emit_dispatch(self) -> None:
        code = self.code
        code.start(self._dispatch)
        code.switch(self.tag(Term(code.get(self._left))), self._by_tag, self.elsewhere)
        for tag, label in self._by_tag.items():
            code.start(label)
            self._choose_partner(Term(code.get(self._left), tag), Term(code.get(self._right)))

    def _emit_elsewhere(self, has_others: bool) -> None:
        code = self.code
        code.start(self.elsewhere)
        if has_others:
            code.set(code.word(code.get(self._stack_size), 0, "%stack"), code.get(self._left))
            code.set(code.word(code.get(self._stack_size), 1, "%stack"), code.get(self._right))
            code.set(code.own(STACK_SIZE), code.get(self._stack_size))
            code.set(self._result, owner := code.call("route"))
            code.escape(code.compare("eq", owner, STOP), self.defer)
            code.set(self._stack_size, code.compute("add", code.get(self._stack_size), 2))
        code.jump(self._leave if has_others else self.defer)

    def _emit_defer(self) -> None:
        code = self.code
        code.start(self.defer)
        size = self._append(
            code.own(DEFERRED), code.own(DEFERRED_SIZE), code.get(self._left), code.get(self._right)
        )
        code.set(self._result, STOP)
        code.branch(code.compare("eq", size, 2 * DEFERRED_PAIRS), self._leave, self.pop)

    def _emit_refill(self, size: int) -> None:
        """Add to a free list, and try the pair again."""
        code, head = self.code, self.free_lists[size]
        code.start(self.refills[size])
        code.set(code.own(FREE_LISTS + size), code.get(head))
        code.set(code.own(REFILL_SIZE), size)
        has_room = code.compare("ne", code.call("refill"), 0)
        code.set(head, code.get(code.own(FREE_LISTS + size)))
        code.branch(has_room, self._dispatch, self.suspend)

    def _emit_exits(self) -> None:
        code = self.code
        code.start(self.suspend)
        self.push(code.get(self._left), code.get(self._right))
        code.set(self._result, STOP)
        code.jump(self._leave)
        code.start(self._leave)
        for index, variable in self._saved.items():
            code.set(code.own(index), code.get(variable))
        code.give_back(code.get(self._result))
