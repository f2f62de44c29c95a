"""Machine code from a class in a small part of Python, which also runs as it is.

Its fields are integers and arrays of them, as annotated, and its methods take and give integers. A body has
assignments, `if`, `while`, `for` over a `range`, and calls of its own methods and of `mix`. Integers have 64
bits, and no index is checked: tests run the same class in Python, where they are.
"""

from __future__ import annotations

import ast
import ctypes
import inspect
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import count
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Bytes: TypeAlias = "array[int]"
Ints: TypeAlias = "array[int]"
Words: TypeAlias = "array[int]"
_ARRAYS = {"Bytes": ("B", "i8", "zext"), "Ints": ("i", "i32", "sext"), "Words": ("q", "i64", "")}

_OPERATIONS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.LShift: "shl",
    ast.RShift: "ashr",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
}
_COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge"}
_MIX = """
define internal i64 @mix(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %product = mul i128 %x, %y
  %shifted = lshr i128 %product, 64
  %both = xor i128 %product, %shifted
  %low = trunc i128 %both to i64
  ret i64 %low
}"""
_WORD = 2**64


def mix(one: int, other: int) -> int:
    """The halves of their product, exclusive-ored."""
    product = one % _WORD * (other % _WORD)
    return ((product ^ product >> 64) + _WORD // 2) % _WORD - _WORD // 2


def blank(cls: type[T]) -> T:
    """With zeros and empty arrays."""
    instance = cls()
    for name, kind in _fields(cls).items():
        setattr(instance, name, array(_ARRAYS[kind][0]) if kind in _ARRAYS else 0)
    return instance


def sources(cls: type) -> list[str]:
    return [inspect.getsource(sys.modules[each.__module__]) for each in reversed(cls.__mro__[:-1])]


@cache
def compiled(cls: type[T], entries: tuple[str, ...]) -> type[T]:
    """A subclass in which these methods are machine code."""
    from .compiler import Library

    fields = _fields(cls)
    key = "\n".join([*entries, *sources(cls), inspect.getsource(sys.modules[__name__])])
    library = Library(key, lambda: "\n".join(_assembly(cls, entries)), thorough=True)
    arrays = [(index, name) for index, (name, kind) in enumerate(fields.items()) if kind in _ARRAYS]

    def method(name: str) -> Callable[..., int]:
        function = library.function(
            name, *[ctypes.c_int64] * len(inspect.signature(getattr(cls, name)).parameters)
        )

        def call(self: Any, *arguments: int) -> int:
            for index, field in arrays:  # they move when they grow
                self.slots[index] = self.__dict__[field].buffer_info()[0]
            result: int = function(self.slots.buffer_info()[0], *arguments)
            return result

        return call

    def scalar(index: int) -> property:
        return property(
            lambda self: self.slots[index], lambda self, value: self.slots.__setitem__(index, value)
        )

    members: dict[str, object] = {name: method(name) for name in entries}
    members |= {name: scalar(index) for index, (name, kind) in enumerate(fields.items()) if kind == "int"}
    members["__init__"] = lambda self: setattr(self, "slots", array("q", bytes(8 * len(fields))))
    members["library"] = library
    return type(cls.__name__, (cls,), members)


def _fields(cls: type) -> dict[str, str]:
    return {
        name: kind for each in reversed(cls.__mro__) for name, kind in inspect.get_annotations(each).items()
    }


def _assembly(cls: type, entries: Iterable[str]) -> Iterator[str]:
    yield _MIX
    for owner, source in zip(reversed(cls.__mro__[:-1]), sources(cls), strict=True):
        [definition] = (
            each for each in ast.parse(source).body if getattr(each, "name", "") == owner.__name__
        )
        for node in definition.body:  # type: ignore[attr-defined]
            if isinstance(node, ast.FunctionDef):
                function = _Function(_fields(cls), vars(sys.modules[owner.__module__]))
                yield from function.lines(node, "" if node.name in entries else "internal ")


class _Function:
    """Each method emits one kind of node. An expression gives the name of its value."""

    def __init__(self, fields: Mapping[str, str], constants: Mapping[str, Any]) -> None:
        self._fields, self._constants = fields, constants
        self._body: list[str] = []
        self._locals: dict[str, str] = {}
        self._loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self._numbers = count()

    def lines(self, node: ast.FunctionDef, linkage: str) -> Iterator[str]:
        names = [each.arg for each in node.args.args[1:]]
        for name in names:
            self._emit(f"store i64 %{name}, ptr {self._local(name)}")
        self._statements(node.body)
        parameters = ", ".join(["ptr noalias %self", *(f"i64 %{name}" for name in names)])
        yield f"define {linkage}i64 @{node.name}({parameters}) {{"
        yield from (f"{place} = alloca i64" for place in self._locals.values())
        yield from (*self._body, "ret i64 0", "}")

    def _statements(self, nodes: Iterable[ast.stmt]) -> None:
        for node in nodes:
            match node:
                case ast.Expr(value=ast.Constant()):
                    pass
                case ast.Expr(value=value):
                    self._value(value)
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                    for target, result in zip(targets, list(map(self._value, values)), strict=True):
                        self._store(target, result)
                case ast.Assign(targets=[target], value=value):
                    self._store(target, self._value(value))
                case ast.AugAssign(target=target, op=operator, value=value):
                    self._store(target, self._value(ast.BinOp(target, operator, value)))
                case ast.If(test=test, body=body, orelse=otherwise):
                    self._branch(
                        self._value(test), lambda: self._statements(body), lambda: self._statements(otherwise)
                    )
                case ast.While(test=test, body=body):
                    self._loop(test, body, [])
                case ast.For(target=target, iter=ast.Call(args=bounds), body=body):
                    self._range(target, bounds, body)
                case ast.Return(value=value):
                    self._leave(f"ret i64 {self._value(value) if value else 0}")
                case ast.Continue() | ast.Break():
                    self._leave(f"br label %{self._loops[-1][isinstance(node, ast.Break)]}")
                case _:
                    raise SyntaxError(f"cannot compile `{ast.unparse(node)}`")

    def _range(self, target: ast.expr, bounds: list[ast.expr], body: list[ast.stmt]) -> None:
        index, end = ast.Name(self._fresh()), ast.Name(self._fresh())
        self._store(index, self._value(bounds[0]) if bounds[1:] else "0")
        self._store(end, self._value(bounds[-1]))
        test, step = ast.Compare(index, [ast.Lt()], [end]), ast.AugAssign(index, ast.Add(), ast.Constant(1))
        self._loop(test, [ast.Assign([target], index), *body], [step])

    def _loop(self, test: ast.expr, body: list[ast.stmt], step: list[ast.stmt]) -> None:
        head, inside, again, after = (self._fresh() for _ in range(4))
        self._emit(f"br label %{head}", f"{head}:")
        self._emit(f"br i1 {self._truth(self._value(test))}, label %{inside}, label %{after}", f"{inside}:")
        self._loops.append((again, after))
        self._statements(body)
        self._loops.pop()
        self._emit(f"br label %{again}", f"{again}:")
        self._statements(step)
        self._emit(f"br label %{head}", f"{after}:")

    def _branch(self, condition: str, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        yes, no, after = (self._fresh() for _ in range(3))
        self._emit(f"br i1 {self._truth(condition)}, label %{yes}, label %{no}")
        for label, emit in ((yes, then), (no, otherwise)):
            self._emit(f"{label}:")
            emit()
            self._emit(f"br label %{after}")
        self._emit(f"{after}:")

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=int(number)):
                return str(int(number))
            case ast.Name(id=name) if name not in self._locals:
                return str(self._constants[name])
            case ast.Name() | ast.Attribute() | ast.Subscript():
                place, kind, widening = self._place(node)
                loaded = self._new(f"load {kind}, ptr {place}")
                return self._new(f"{widening} {kind} {loaded} to i64") if widening else loaded
            case ast.BinOp(left=left, op=operator, right=right):
                return self._new(
                    f"{_OPERATIONS[type(operator)]} i64 {self._value(left)}, {self._value(right)}"
                )
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._new(f"sub i64 0, {self._value(operand)}")
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self._value(ast.Compare(operand, [ast.Eq()], [ast.Constant(0)]))
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                test = self._new(
                    f"icmp {_COMPARISONS[type(operator)]} i64 {self._value(left)}, {self._value(right)}"
                )
                return self._new(f"zext i1 {test} to i64")
            case ast.BoolOp(op=operator, values=[first, *rest]):
                known, later = self._value(first), rest[0] if len(rest) == 1 else ast.BoolOp(operator, rest)
                ways = (lambda: known), (lambda: self._value(later))
                return self._either(known, *(ways if isinstance(operator, ast.Or) else ways[::-1]))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._either(
                    self._value(test), lambda: self._value(body), lambda: self._value(otherwise)
                )
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name) as callee, args=arguments):
                values = ["ptr %self"] * isinstance(callee, ast.Attribute) + [
                    f"i64 {self._value(each)}" for each in arguments
                ]
                return self._new(f"call i64 @{name}({', '.join(values)})")
        raise SyntaxError(f"cannot compile `{ast.unparse(node)}`")

    def _either(self, condition: str, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        result = ast.Name(self._fresh())
        self._branch(condition, lambda: self._store(result, then()), lambda: self._store(result, otherwise()))
        return self._value(result)

    def _store(self, target: ast.expr, value: str) -> None:
        place, kind, widening = self._place(target)
        self._emit(
            f"store {kind} {self._new(f'trunc i64 {value} to {kind}') if widening else value}, ptr {place}"
        )

    def _place(self, node: ast.expr) -> tuple[str, str, str]:
        """Its address, its type, and how that becomes 64 bits."""
        match node:
            case ast.Name(id=name):
                return self._local(name), "i64", ""
            case ast.Attribute(attr=name):
                return (
                    self._new(f"getelementptr i64, ptr %self, i64 {list(self._fields).index(name)}"),
                    "i64",
                    "",
                )
            case ast.Subscript(value=ast.Attribute(attr=name) as field, slice=index):
                _, kind, widening = _ARRAYS[self._fields[name]]
                start = self._new(f"load ptr, ptr {self._place(field)[0]}")
                return (
                    self._new(f"getelementptr {kind}, ptr {start}, i64 {self._value(index)}"),
                    kind,
                    widening,
                )
        raise SyntaxError(f"cannot compile `{ast.unparse(node)}`")

    def _local(self, name: str) -> str:
        return self._locals.setdefault(name, f"%{name}.place")

    def _truth(self, value: str) -> str:
        return self._new(f"icmp ne i64 {value}, 0")

    def _leave(self, instruction: str) -> None:
        self._emit(instruction, f"{self._fresh()}:")

    def _new(self, instruction: str) -> str:
        name = f"%{self._fresh()}"
        self._emit(f"{name} = {instruction}")
        return name

    def _fresh(self) -> str:
        return f"t.{next(self._numbers)}"

    def _emit(self, *lines: str) -> None:
        self._body += lines
