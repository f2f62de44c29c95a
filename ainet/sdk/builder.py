"""A flow, written out as Flow source item by item."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from msgspec import UNSET, UnsetType

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote

from ..arguments import usage_error
from .agents import Agent
from .datatypes import notation, to_plain
from .effects import Effect
from .limits import Amount, Budget, Retry, amount
from .source import Line, Origin, declare
from .terms import Term, Value, Work, term_of

T = TypeVar("T")
Callee: TypeAlias = Effect[Any, Any] | Agent[Any, Any]


class Builder:
    def __init__(self, name: str, *, budget: Budget | None = None) -> None:
        """A flow that calls needs a budget."""
        self.name, self._origin = name, declare("flow", name)
        self._names = {name: self._origin}
        self._callees: list[Callee] = []
        self._inputs: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}
        self._outputs: dict[str, Term] = {}
        self._items: list[Line] = []
        if budget is not None:
            limits = _limits(budget)
            self._add(self._origin, f"budget {{ {limits} }}" if limits else "budget unbounded")

    def input(self, name: str, type: type[T], *, default: T | UnsetType = UNSET) -> Value[T]:
        """Exploring tries the values that its type implies, whatever the default."""
        origin = declare("input", name)
        written = notation(type, origin.title)
        defaults = {} if default is UNSET else {name: _plain_input(name, default, type)}
        self._add(origin, f"input {name}: {written}", names=[name, f"input_{name}"])
        self._inputs[name] = type
        self._defaults |= defaults
        return Value(Term(name, type, (self,)))

    def stage(
        self,
        name: str,
        work: Work[T],
        *,
        retry: int | Retry | None = None,
        timeout: Amount | None = None,
        budget: Budget | None = None,
        undo: Work[Any] | Callable[[Value[T]], Work[Any]] | None = None,
        after: Iterable[Value[Any]] = (),
    ) -> Value[T]:
        """It starts when the values that it names, and those of `after`, have come.

        `timeout`, in seconds, and `budget` are for each attempt. `undo` may be a function of the result.
        """
        origin = declare("stage", name)
        terms = [_work(origin, work)]
        result: Value[T] = Value(Term(name, work.term.annotation, (self,)))
        limits = _limits(budget) if budget is not None else ""
        text = f"stage {name} = "
        text += f"with budget({limits}) {{ {work.term.text} }}" if limits else work.term.text
        if retry is not None:
            text += f"  retry: {{ {(retry if isinstance(retry, Retry) else Retry(retry)).settings()} }}"
        if timeout is not None:
            text += f"  timeout: {amount('timeout', timeout)}"
        if undo is not None:
            terms.append(_work(origin, undo(result) if callable(undo) else undo))
            text += f"  undo: {terms[-1].text}"
        awaited = [term_of(each) for each in after]
        text += "".join(f"; {each.text} -> {name}" for each in awaited)
        self._add(origin, text, names=[name], terms=[*terms, *awaited])
        return result

    def output(self, name: str, value: Value[T]) -> Value[T]:
        """It may have the name of the stage that gives it."""
        origin, term = declare("output", name), term_of(value)
        text = f"output {name}: {notation(term.annotation, origin.title)}"
        if term.text == name and name not in (*self._outputs, *self._inputs):
            self._add(origin, text, terms=[term])
        else:
            self._add(origin, f"{text}; {term.text} -> {name}", names=[name], terms=[term])
        self._outputs[name] = term
        return Value(Term(name, term.annotation, (self,)))

    def source(self) -> str:
        """As a `.flow` file."""
        return "".join(f"{line.text}\n" for line in self._lines())

    def _lines(self) -> list[Line]:
        if not self._outputs:
            raise usage_error(f"{self._origin.title} has no output", "give it one with `output(name, value)`")
        declarations = [line for callee in self._callees for line in callee.declaration()]
        return [
            *declarations,
            Line(f"flow {self.name} {{", self._origin),
            *self._items,
            Line("}", self._origin),
        ]

    def _add(self, origin: Origin, text: str, names: Iterable[str] = (), terms: Iterable[Term] = ()) -> None:
        """If it is refused, the flow stays as it was."""
        used = [each for term in terms for each in term.uses]
        if any(isinstance(each, Builder) and each is not self for each in used):
            raise usage_error(f"{origin.title} uses a value of another flow", "make it an input of this one")
        callees = _with_needs(each for each in used if isinstance(each, Effect | Agent))
        fresh = [each for each in callees if each not in self._callees]
        claims = [(name, each.origin) for each in fresh for name in _names_of(each)]
        claimed: dict[str, Origin] = {}
        for name, owner in [*claims, *((name, origin) for name in names)]:
            if other := self._names.get(name) or claimed.get(name):
                message = f"{owner.title} needs the name {quote(name)}, but {other.title} has it"
                raise usage_error(message, "rename one")
            claimed[name] = owner
        self._names |= claimed
        self._callees += fresh
        self._items.append(Line(f"  {text};", origin))

    def _plain_inputs(self, given: dict[str, Any]) -> dict[str, Any]:
        for name in given.keys() - self._inputs.keys():
            fix = did_you_mean(str(name), self._inputs, f"its inputs are {listing(self._inputs)}")
            raise usage_error(f"{self._origin.title} has no input {quote(str(name))}", fix)
        if missing := [name for name in self._inputs if name not in given and name not in self._defaults]:
            raise usage_error(f"{self._origin.title} lacks {listing(missing)}", "give a value in `inputs`")
        return self._defaults | {name: _plain_input(name, given[name], self._inputs[name]) for name in given}


def _plain_input(name: str, value: Any, annotation: Any) -> Any:
    try:
        return to_plain(value, annotation)
    except ValueError as error:
        raise usage_error(f"the input {quote(name)} is not of its type", str(error)) from None


def _work(origin: Origin, work: object) -> Term:
    if not isinstance(work, Work):
        raise usage_error(f"{origin.title} cannot run {work!r}", "give it a call, as in `search(query)`")
    return work.term


def _limits(budget: Budget) -> str:
    if not isinstance(budget, Budget):
        raise usage_error(f"`budget` cannot be {budget!r}", "write `sdk.Budget(usd=0.20)`")
    return budget.settings()


def _with_needs(callees: Iterable[Callee]) -> list[Callee]:
    return list(dict.fromkeys(each for callee in callees for each in (*_with_needs(callee.needs), callee)))


def _names_of(callee: Callee) -> list[str]:
    return [callee.op, callee.first_move, callee.loop] if isinstance(callee, Agent) else [callee.name]
