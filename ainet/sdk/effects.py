"""What a flow or an agent may ask of the world."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from .building.limits import Amount, amounts
from .building.source import Line, declare
from .building.terms import Term, Value, Work, argument
from .datatypes import notation

In = TypeVar("In")
Out = TypeVar("Out")


class Effect(Generic[In, Out]):
    """`usd`, `tokens` and `latency` are the most that one call costs."""

    def __init__(
        self,
        name: str,
        input: type[In],
        output: type[Out],
        *,
        usd: Amount | None = None,
        tokens: int | None = None,
        latency: Amount | None = None,
        idempotent: bool = False,
        may_hang: bool = False,
        undoes: Effect[Any, Any] | None = None,
    ) -> None:
        self.origin = declare("effect", name)
        self.name, self.input, self.output, self.undoes = name, input, output, undoes
        self.input_type = notation(input, self.origin.title)
        cost = amounts(usd=usd, tokens=tokens, latency=latency)
        self._clauses = [
            f"input {self.input_type}",
            f"output {notation(output, self.origin.title)}",
            *[f"cost {{ {cost} }}"] * bool(cost),
            *["idempotent"] * bool(idempotent),
            *["may hang"] * bool(may_hang),
            *([f"undoes {undoes.name}"] if undoes else []),
        ]

    def __call__(self, *input: In | Value[In], **fields: object) -> Work[Out]:
        """A call for a stage to make. An agent calls through its context."""
        given = argument(input, fields)
        return Work(Term(f"{self.name}.call({given.text})", self.output, (*given.uses, self)))

    def __repr__(self) -> str:
        return f"<Effect {self.name}>"

    @property
    def needs(self) -> tuple[Effect[Any, Any], ...]:
        """The effects that its declaration names."""
        return (self.undoes,) if self.undoes else ()

    def declaration(self) -> list[Line]:
        return [Line(f"effect {self.name} {{ {'; '.join(self._clauses)} }}", self.origin)]
