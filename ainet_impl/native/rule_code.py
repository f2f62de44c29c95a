"""One plan as machine code. It changes nothing until it is sure to finish."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from ainet_semantics.ir.program import End
from ainet_semantics.ir.values import Value

from ..rules import names
from ..rules.formulas import Apply, Field, Formula
from ..rules.kinds import Kind
from ..rules.plans import FIRST_NEW, Branch, NewCell, Plan
from ..words import HALF_NAME_BITS, IMMEDIATE_BITS, INTEGER, LARGEST_EXACT_SIZE, PORT, TAG_BITS, WAIT
from .arithmetic import NATIVE_OPERATORS, Arithmetic, Computed, Integer, Word
from .assembly import Operand
from .frame import Frame, Term
from .layout import Layout, lay_out, rewrites_a_list
from .refill import mark_dead

MOST_CELLS = 64
MOST_BRANCHES = 64
STEP = 2**32
"""The counter holds the steps left times this, plus the change in cells, so that one addition does both."""


def is_native(plan: Plan, branch: Branch) -> bool:
    kinds = [plan.left, plan.right, *(cell.kind for cell in branch.cells)]
    formulas = [branch.guard, *(formula for cell in branch.cells for formula in cell.data)]
    small = len(branch.cells) <= MOST_CELLS and all(kind.size <= LARGEST_EXACT_SIZE for kind in kinds)
    return small and not any(kind.agent.waiter for kind in kinds) and all(map(_may_be_native, formulas))


def _may_be_native(formula: Formula) -> bool:
    if not isinstance(formula, Apply):
        return True
    always_computed = formula.operands[:1] if formula.operator in ("if", "and", "or") else formula.operands
    return formula.operator in NATIVE_OPERATORS and all(map(_may_be_native, always_computed))


class RuleCode:
    def __init__(
        self, frame: Frame, plan: Plan, actors: Collection[int], constant: Callable[[Value], int]
    ) -> None:
        self._frame = frame
        self._code = frame.code
        self._plan = plan
        self._actors = actors
        self._constant = constant
        self._kinds = plan.left, plan.right
        self._old: list[Operand] = []  # the payloads of the left and the right term
        self._exits: defaultdict[str, str] = defaultdict(
            frame.code.label
        )  # each gives the pair back untouched

    def emit(self, entry: str) -> None:
        code, frame = self._code, self._frame
        code.start(entry)
        self._old = list(map(code.get, frame.payloads))
        code.escape(code.compare("slt", code.get(frame.counter), 0), self._exits[frame.suspend])
        if self._plan.lesser_name_is_left:
            swap = code.compare("ugt", self._name(0), self._name(1))
            self._old = [code.select(swap, *self._old[::-1]), code.select(swap, *self._old)]
        arithmetic = Arithmetic(
            code, [*self._fields(0), *self._fields(1)], self._constant, self._exits[frame.defer]
        )
        for branch in self._plan.branches[:MOST_BRANCHES]:
            taken, otherwise = code.label(), code.label()
            code.branch(arithmetic.truth(branch.guard), taken, otherwise)
            code.start(taken)
            if is_native(self._plan, branch):
                self._rewrite(branch, arithmetic)
            else:
                code.jump(self._exits[frame.defer])
            code.start(otherwise)
        code.jump(self._exits[frame.defer])
        for target, label in self._exits.items():
            code.start(label)
            pair = (
                self._pack(code.get(side), kind.tag)
                for side, kind in zip(frame.payloads, self._kinds, strict=True)
            )
            frame.leave_with(next(pair), next(pair), target)

    def _fields(self, side: int) -> list[Computed]:
        kind, payload = self._kinds[side], self._old[side]
        if not kind.size:
            return [Integer(payload, IMMEDIATE_BITS)] * kind.fields
        return [
            Word(self._code.get(self._code.word(payload, index))) for index in range(kind.slots, kind.size)
        ]

    def _name(self, side: int) -> str:
        code, size = self._code, self._kinds[side].size
        low, high = (
            code.compute("lshr", code.get(code.word(self._old[side], size - back)), 2) for back in (2, 1)
        )
        return code.compute("or", low, code.compute("shl", high, HALF_NAME_BITS))

    def _child_name(self, cell: NewCell) -> list[Operand]:
        code = self._code
        name = code.compute("add", self._name(cell.parent), _signed(names.GAMMA * (cell.place + 1)))
        for shift, factor in names.ROUNDS:
            name = code.compute(
                "mul", code.compute("xor", name, code.compute("lshr", name, shift)), _signed(factor)
            )
        halves = code.compute("and", name, 2**HALF_NAME_BITS - 1), code.compute("lshr", name, HALF_NAME_BITS)
        return [code.compute("or", code.compute("shl", half, 2), INTEGER) for half in halves]

    def _rewrite(self, branch: Branch, arithmetic: Arithmetic) -> None:
        code, frame = self._code, self._frame
        layout = lay_out(self._plan, branch, self._actors)
        data = [self._data(cell, arithmetic) for cell in branch.cells]
        payloads = [*self._old, *self._allocate(branch, layout, data)]
        kinds = [*self._kinds, *(cell.kind for cell in branch.cells)]
        onward = None
        for wire in layout.wires:
            terms = [self._term(end, kinds, payloads) for end in wire]
            self._link(terms, wire, payloads, push=wire is not layout.onward)
            onward = terms if wire is layout.onward else onward
        self._store_fields(branch, layout, payloads, data)
        for side in {0, 1} - set(layout.reused.values()):
            self._release(side, branch)
        code.set(frame.counter, code.compute("add", code.get(frame.counter), len(branch.cells) - 2 - STEP))
        if onward:
            frame.go_on_with(*onward)
        else:
            code.jump(frame.pop)

    def _data(self, cell: NewCell, arithmetic: Arithmetic) -> list[Operand]:
        if not cell.kind.size:
            return [arithmetic.integer(formula, IMMEDIATE_BITS) for formula in cell.data]
        return [*map(arithmetic.word, cell.data), *(self._child_name(cell) if cell.kind.named else ())]

    def _allocate(self, branch: Branch, layout: Layout, data: list[list[Operand]]) -> list[Operand]:
        """The payload of each new cell. A list that runs out reads as zeros, so one test covers it."""
        code, frame = self._code, self._frame
        owners = list(enumerate(branch.cells, FIRST_NEW))
        wanted = Counter(
            cell.kind.size for owner, cell in owners if cell.kind.size and owner not in layout.reused
        )
        nodes: dict[int, list[str]] = {}
        for size, count in wanted.items():
            nodes[size] = [code.get(frame.free_lists[size])]
            for _ in range(count):
                nodes[size].append(code.get(code.word(nodes[size][-1])))
            code.escape(code.compare("eq", nodes[size][-2], 0), self._exits[frame.refills[size]])
        for size in wanted:
            code.set(frame.free_lists[size], nodes[size].pop())
        payloads: list[Operand] = []
        for (owner, cell), fields in zip(owners, data, strict=True):
            if owner in layout.reused:
                payloads.append(self._old[layout.reused[owner]])
            else:
                payloads.append(
                    nodes[cell.kind.size].pop(0) if cell.kind.size else fields[0] if fields else 0
                )
        return payloads

    def _term(self, end: End, kinds: Sequence[Kind], payloads: Sequence[Operand]) -> Term:
        code, (owner, port) = self._code, end
        if owner < FIRST_NEW:
            return Term(code.get(code.word(payloads[owner], port - 1)))
        if port:
            return self._pack(code.compute("add", payloads[owner], port - 1), PORT)
        return self._pack(payloads[owner], kinds[owner].tag)

    def _pack(self, payload: Operand, tag: int) -> Term:
        return Term(self._code.compute("or", self._code.compute("shl", payload, TAG_BITS), tag), tag, payload)

    def _link(
        self, terms: list[Term], ends: Sequence[End], payloads: Sequence[Operand], *, push: bool
    ) -> None:
        """The heap's `link`, with the tests left out whose answers are known."""
        code, frame = self._code, self._frame
        if PORT in (terms[0].tag, terms[1].tag):
            for (owner, port), term, other in zip(ends, terms, terms[::-1], strict=True):
                if term.tag == PORT:
                    code.set(code.word(payloads[owner], port - 1), other.operand)
                elif term.tag is None:
                    self._write_back(term, other)
            return
        unknown = [(term, other) for term, other in (terms, terms[::-1]) if term.tag is None]
        pair = [term.operand for term in sorted(terms, key=lambda term: term.tag not in self._actors)]
        if not unknown:
            if push:
                frame.push(*pair)
            return
        # A result usually goes to a slot, and an actor usually finds its input.
        likely = None if len(unknown) == 2 else not any(term.tag in self._actors for term in terms)
        tests = [code.compare("eq", frame.tag(term), PORT) for term, _ in unknown]
        for has_port in code.either(code.logic("or", tests[0], tests[-1]), likely=likely):
            if has_port:
                for term, other in unknown:
                    self._write_back(term, other, surely=len(unknown) == 1)
            elif push:
                frame.push(*pair)

    def _write_back(self, term: Term, other: Term, *, surely: bool = False) -> None:
        code = self._code
        slot = code.compute("lshr", term.operand, TAG_BITS)
        is_slot = "true" if surely else code.compare("ule", self._frame.tag(term), WAIT)
        with code.when(is_slot):
            code.set(code.word(slot), other.operand)

    def _store_fields(
        self, branch: Branch, layout: Layout, payloads: Sequence[Operand], data: list[list[Operand]]
    ) -> None:
        """After the links, since a field may lie where the old cell had a slot."""
        for owner, (cell, words) in enumerate(zip(branch.cells, data, strict=True), FIRST_NEW):
            for index, word in enumerate(words if cell.kind.size else ()):
                offset = cell.kind.slots + index
                if cell.data[index : index + 1] != (self._field_at(layout.reused.get(owner), offset),):
                    self._code.set(self._code.word(payloads[owner], offset), word)

    def _field_at(self, side: int | None, offset: int) -> Field | None:
        """The field that an old node already holds at this offset."""
        if side is None or offset < self._kinds[side].slots:
            return None
        return Field(side * self._plan.left.fields + offset - self._kinds[side].slots)

    def _release(self, side: int, branch: Branch) -> None:
        code, kind, node = self._code, self._kinds[side], self._old[side]
        if rewrites_a_list(kind, branch, self._actors):
            mark_dead(code, node, kind.size)
        elif kind.size:
            head = self._frame.free_lists[kind.size]
            code.set(code.word(node), code.get(head))
            code.set(head, node)


def _signed(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63
