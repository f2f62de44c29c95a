"""A thin writer of LLVM assembly. llvmlite's own builder would take longer than LLVM does to compile it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import TypeAlias

Operand: TypeAlias = str | int
"""A register's name, or a constant. Everything is a 64-bit word, but for conditions."""

_WORKERS_ARRAYS = ("%heap", "%arena", "%stack")
_OVERFLOWING = ("sadd", "ssub", "smul")
PRELUDE = "\n".join(
    [
        *(f"declare {{i64, i1}} @llvm.{name}.with.overflow.i64(i64, i64)" for name in _OVERFLOWING),
        '!0 = !{!"branch_weights", i32 1, i32 2000}',
        '!1 = !{!"branch_weights", i32 1, i32 8}',
        '!2 = !{!"branch_weights", i32 8, i32 1}',
    ]
)


class Function:
    """By default it takes the heap, and a worker's arena and stack of pairs."""

    def __init__(
        self, name: str, arrays: Iterable[str] = _WORKERS_ARRAYS, numbers: Iterable[str] = ()
    ) -> None:
        parameters = [*(f"ptr noalias {each}" for each in arrays), *(f"i64 {each}" for each in numbers)]
        self._head = [f"define i64 @{name}({', '.join(parameters)}) nounwind {{"]
        self._lines: list[str] = []
        self._numbers = count()

    def text(self) -> str:
        return "\n".join([*self._head, *self._lines, "}"])

    def variable(self) -> str:
        """LLVM keeps it in a register."""
        name = f"%v{next(self._numbers)}"
        self._head.append(f"{name} = alloca i64")
        return name

    def get(self, place: str) -> str:
        return self._value(f"load i64, ptr {place}")

    def set(self, place: str, value: Operand) -> None:
        self._lines.append(f"store i64 {value}, ptr {place}")

    def add_to(self, place: str, amount: Operand) -> str:
        """Returns the sum."""
        self.set(place, total := self.compute("add", self.get(place), amount))
        return total

    def acquire(self, place: str) -> str:
        """What another thread did before it released this value is over."""
        return self._value(f"load atomic i64, ptr {place} acquire, align 8")

    def release(self, place: str, value: Operand) -> None:
        self._lines.append(f"store atomic i64 {value}, ptr {place} release, align 8")

    def own(self, index: Operand, offset: int = 0) -> str:
        """The place of a word in the worker's arena."""
        return self.word(index, offset, "%arena")

    def word(self, index: Operand, offset: int = 0, array: str = "%heap") -> str:
        """The place of a word in an array."""
        place = self._value(f"getelementptr i64, ptr {array}, i64 {index}")
        return self._value(f"getelementptr i64, ptr {place}, i64 {offset}") if offset else place

    def compute(self, instruction: str, left: Operand, right: Operand) -> str:
        return self._value(f"{instruction} i64 {left}, {right}")

    def compute_checked(self, instruction: str, left: Operand, right: Operand) -> tuple[str, str]:
        """The result of `add`, `sub` or `mul`, and whether it overflowed."""
        both = self._value(
            f"call {{i64, i1}} @llvm.s{instruction}.with.overflow.i64(i64 {left}, i64 {right})"
        )
        return self._value(f"extractvalue {{i64, i1}} {both}, 0"), self._value(
            f"extractvalue {{i64, i1}} {both}, 1"
        )

    def compare(self, relation: str, left: Operand, right: Operand) -> str:
        return self.compute(f"icmp {relation}", left, right)

    def logic(self, instruction: str, left: str, right: str) -> str:
        return self._value(f"{instruction} i1 {left}, {right}")

    def select(self, condition: str, yes: Operand, no: Operand, *, sort: str = "i64") -> str:
        return self._value(f"select i1 {condition}, {sort} {yes}, {sort} {no}")

    def call(self, name: str) -> str:
        return self._value(f"call i64 @{name}(ptr %heap, ptr %arena, ptr %stack)")

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def start(self, label: str) -> None:
        self._lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        self._lines.append(f"br label %{label}")

    def branch(self, condition: str, yes: str, no: str, *, likely: bool | None = None) -> None:
        weights = "" if likely is None else f", !prof !{1 + likely}"
        self._lines.append(f"br i1 {condition}, label %{yes}, label %{no}{weights}")

    def escape(self, condition: str, label: str) -> None:
        """Leave for `label` in a rare case, and otherwise go on."""
        onward = self.label()
        self._lines.append(f"br i1 {condition}, label %{label}, label %{onward}, !prof !0")
        self.start(onward)

    def switch(self, value: Operand, labels: Mapping[int, str], otherwise: str) -> None:
        cases = " ".join(f"i64 {case}, label %{label}" for case, label in labels.items())
        self._lines.append(f"switch i64 {value}, label %{otherwise} [{cases}]")

    def give_back(self, value: Operand) -> None:
        self._lines.append(f"ret i64 {value}")

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        inside, after = self.label(), self.label()
        self.branch(condition, inside, after)
        self.start(inside)
        yield
        self.jump(after)
        self.start(after)

    def either(self, condition: str, *, likely: bool | None = None) -> Iterable[bool]:
        """Yields True in the block for which the condition holds, then False in the other."""
        yes, no, after = self.label(), self.label(), self.label()
        self.branch(condition, yes, no, likely=likely)
        for label in (yes, no):
            self.start(label)
            yield label == yes
            self.jump(after)
        self.start(after)

    def _value(self, instruction: str) -> str:
        name = f"%t{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return name
