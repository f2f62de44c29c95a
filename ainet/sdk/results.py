"""What exploring and running a flow give back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, overload

from msgspec import Struct

from ainet_semantics.explorer import results
from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.agents import ERROR
from ainet_semantics.ir.results import Run

from .agents.context import Failed
from .agents.declaration import Agent
from .building.terms import Term, Value, term_of
from .datatypes import to_python

T = TypeVar("T")


class Opaque(Struct, frozen=True):
    """An agent whose Python was not explored, and what stood in for it."""

    agent: str
    effects: tuple[str, ...]
    max_calls: int
    enforced: tuple[str, ...]  # in every run, whatever the code does
    assumed: tuple[str, ...]  # the verdict holds only if these do

    def __str__(self) -> str:
        lines = [f"The Python code of the agent {quote(self.agent)} is opaque to the explorer."]
        lines += [f"  enforced: {each}" for each in self.enforced]
        return "\n".join(lines + [f"  assumed: {each}" for each in self.assumed])


def opaque(agent: Agent[Any, Any]) -> Opaque:
    effects = tuple(each.name for each in agent.needs)
    calls = f"it calls only {listing(effects)}, one at a time, {agent.max_calls} at most in all"
    return Opaque(
        agent.name,
        effects,
        agent.max_calls,
        enforced=(calls if effects else "it makes no calls", "it fails, or returns a value of its type"),
        assumed=(
            *["it always comes to its next call, or to its end"] * (not agent.may_hang),
            "it acts and spends only through its context",
            "the values that its types imply stand for all that it may send or return",
        ),
    )


class Exploration(results.Exploration, frozen=True, kw_only=True):
    opaque: tuple[Opaque, ...]

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.states:,} states" + (f"; {self.cutoff}" if self.cutoff else "")]
        lines += self.counterexample.explanation if self.counterexample else ()
        if self.counterexample and self.opaque:
            lines.append("An agent may make any move in this run, even one that its code never would.")
        return "\n".join([*lines, *map(str, self.opaque)])


class Result:
    """`result[output]` is its value as a Python object. It raises Failed if the output has none."""

    def __init__(self, run: Run, outputs: Mapping[str, Term]) -> None:
        self.run = run
        self._outputs = dict(outputs)

    @overload
    def __getitem__(self, output: Value[T]) -> T: ...
    @overload
    def __getitem__(self, output: str) -> Any: ...
    def __getitem__(self, output: Value[T] | str) -> Any:
        name = output if isinstance(output, str) else term_of(output).text
        if name not in self._outputs:
            raise KeyError(f"there is no output {quote(name)}; the flow has {listing(self._outputs)}")
        annotation, cell = self._outputs[name].annotation, self.run.cell(name)
        if cell and cell.agent == ERROR.name:
            raise Failed(cell.data["reason"])
        if cell is None or cell.agent != "Result":
            raise Failed(f"the output {quote(name)} has no value: the run is {self.run.status}")
        return to_python(cell.data["value"], annotation)

    def __repr__(self) -> str:
        return f"<Result {self.run.status}: {self.run.terms(width=200)}>"
