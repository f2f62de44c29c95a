"""The types of ports. A recursive type is a graph with a cycle, and so an infinite tree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ainet_semantics.ir.limits import Cutoff

from ..notation.syntax import MAX_DEPTH, SIGNS, Written
from .data import ANY, Data

Kind: TypeAlias = Literal[
    "alias",  # a name or a `rec`: the same as its one part
    "end",
    "send",
    "receive",
    "choose",
    "offer",
    # The rest are payloads.
    "value",  # data, in a cell of the agent `name`
    "cell",  # a cell of the declared agent `name`
    "either",
    "tuple",
    "function",
    "capability",  # for the op `name`
    "untyped",
]

PAYLOAD, NEXT = "<payload>", "<next>"
_OPPOSITE: dict[Kind, Kind] = {"send": "receive", "receive": "send", "choose": "offer", "offer": "choose"}
_MAX_SPELLED = 100_000


@dataclass(eq=False)
class Shape:
    """A node of the graph."""

    kind: Kind
    name: str = ""
    parts: dict[str, Type] = field(default_factory=dict)
    data: Data = ANY
    written: Written | None = None
    steps: dict[tuple[Kind, bool, Type], Type] = field(default_factory=dict, repr=False)  # that carry it


class Type(NamedTuple):
    """A shape, or its dual. Duality flips directions, and leaves payloads as they are."""

    shape: Shape
    flipped: bool = False

    @property
    def dual(self) -> Type:
        return Type(self.shape, not self.flipped)

    @property
    def unfolded(self) -> Type:
        shape, flipped = self
        while shape.kind == "alias":
            shape, flip = shape.parts[NEXT]
            flipped ^= flip
        return Type(shape, flipped and shape.kind in _OPPOSITE)

    @property
    def kind(self) -> Kind:
        shape, flipped = self.unfolded
        return _OPPOSITE[shape.kind] if flipped else shape.kind

    @property
    def name(self) -> str:
        return self.unfolded.shape.name

    @property
    def parts(self) -> dict[str, Type]:
        shape, flipped = self.unfolded
        return {
            label: part.dual if flipped and label != PAYLOAD else part for label, part in shape.parts.items()
        }

    @property
    def is_session(self) -> bool:
        return self.kind == "end" or self.kind in _OPPOSITE

    @property
    def payload(self) -> Type | None:
        return self.unfolded.shape.parts.get(PAYLOAD)

    @property
    def is_typed(self) -> bool:
        """`?Message` gives a direction and nothing else."""
        return (self.payload or self).kind != "untyped"

    @property
    def capability(self) -> str | None:
        """The op, if the port holds a capability."""
        payload = self.payload
        return payload.name if payload and payload.kind == "capability" and self.kind == "send" else None

    def __str__(self) -> str:
        """Text that means this type wherever its named types are known."""
        return _spell(self, {}, 0)


END = Type(Shape("end"))
UNTYPED = Type(Shape("untyped"))


def step(kind: Kind, payload: Type, rest: Type = END) -> Type:
    """Equal steps are one shape, so that unfolding a type comes to an end."""
    steps = payload.shape.steps if payload.shape not in (END.shape, UNTYPED.shape) else {}
    key = kind, payload.flipped, rest
    if key not in steps:
        steps[key] = Type(Shape(kind, parts={PAYLOAD: payload, NEXT: rest}))
    return steps[key]


def head(port: Type) -> str:
    """What a port does next, in words."""
    if port.kind in ("choose", "offer"):
        verb = "chooses among" if port.kind == "choose" else "offers"
        return f"{verb} {', '.join(f'`{label}`' for label in sorted(port.parts))}"
    if port.payload and port.payload.kind == "capability":
        return f"{'needs' if port.kind == 'send' else 'is'} a capability for `{port.payload.name}`"
    if port.payload:
        return f"{port.kind}s `{port.payload}`"
    return "has ended" if port.kind == "end" else f"is `{port}`"


def _spell(spelled: Type, binders: dict[Type, str], depth: int) -> str:
    shape, flipped = spelled
    if depth > 3 * MAX_DEPTH:
        raise Cutoff("a type is too deep to write out")
    if spelled in binders:
        return binders[spelled]
    if shape.kind == "alias" and shape.name:
        return f"~{shape.name}" if flipped else shape.name
    if shape.kind == "alias":
        assert shape.written
        variable = shape.written.name + "_" * len(binders)
        body = shape.parts[NEXT]
        text = _spell(body.dual if flipped else body, binders | {spelled: variable}, depth + 1)
        return f"rec {variable}. {text}"
    if shape.kind in ("end", "untyped"):
        return "end" if shape.kind == "end" else "Message"
    parts = {label: _spell(part, binders, depth + 1) for label, part in spelled.parts.items()}
    if sum(map(len, parts.values())) > _MAX_SPELLED:
        raise Cutoff("a type is too large to write out")
    match spelled.kind:
        case "send" | "receive" as kind:
            rest = "" if parts[NEXT] == "end" else "." + parts[NEXT]
            return SIGNS[kind] + _operand(shape.parts[PAYLOAD], parts[PAYLOAD]) + rest
        case "choose" | "offer" as kind:
            return f"{SIGNS[kind]}{{{', '.join(f'{label}: {part}' for label, part in parts.items())}}}"
        case "tuple":
            return f"({', '.join(parts.values())})"
        case "function":
            return f"({_operand(shape.parts['argument'], parts['argument'])} -> {parts['result']})"
    if shape.kind == "either" and shape.written and shape.written.name == "Message":
        return f"Message<{', '.join(parts.values())}>"
    return str(shape.written or shape.name)


def _operand(payload: Type, text: str) -> str:
    return f"({text})" if payload.is_session and not text.isidentifier() else text
