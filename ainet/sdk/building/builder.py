"""A flow, written out as Flow source item by item."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias, TypedDict, TypeVar

from msgspec import UNSET, UnsetType

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote

from ...arguments import require_at_least, usage_error
from ..agents.declaration import Agent
from ..datatypes import notation, to_plain
from ..effects import Effect
from .blocks import Loop, Policy, Subflow, by_name, supervision
from .limits import Amount, Budget, Retry, amount
from .source import Line, Origin, declare, here
from .terms import Term, Value, Work, combined, term_of, value_or_work

T = TypeVar("T")
Callee: TypeAlias = Effect[Any, Any] | Agent[Any, Any] | Subflow


class Builder:
    def __init__(self, name: str, *, budget: Budget | None = None) -> None:
        """A flow that calls needs a budget."""
        self.name, self._origin = name, declare("flow", name)
        self._names = {name: self._origin}
        self._callees: list[Callee] = []
        self._agents: list[Agent[Any, Any]] = []  # those that its own stages run
        self._inputs: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}
        self._outputs: dict[str, Term] = {}
        self._items: list[Line] = []
        self._blocks: list[Loop[Any] | None] = []  # those that are open; None is a supervisor
        self._subflow: Subflow | None = None
        if budget is not None:
            limits = _limits(budget)
            self._add(self._origin, f"budget {{ {limits} }}" if limits else "budget unbounded")

    def input(self, name: str, type: type[T], *, default: T | UnsetType = UNSET) -> Value[T]:
        """Exploring tries the values that its type implies, whatever the default."""
        origin = declare("input", name)
        self._require_top(origin)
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
        name = self._beside_agents(name, terms)
        result: Value[T] = Value(Term(name, work.term.annotation, (self._owner,)))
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

    @contextmanager
    def loop(self, name: str, start: Work[T] | Value[T] | T, *, rounds: int) -> Iterator[Loop[T]]:
        """Its value is `start` at first, and is replaced by `loop.next` at most `rounds` times."""
        origin, first = declare("loop", name), value_or_work(start)
        require_at_least(0, rounds=rounds)
        name = self._beside_agents(name, [first])
        loop: Loop[T] = Loop(origin, Value(first), lambda text, terms: self._add_to(loop, text, terms))
        loop.value = Value(Term(name, first.annotation, (loop,)))
        head = f"stage {name} = loop {name} = {first.text}, rounds: {rounds} {{"
        try:
            with self._block(origin, head, loop, names=[name], terms=[first]):
                yield loop
                if not loop.has_next:
                    raise usage_error(f"{origin.title} has no next value", "end it with `loop.next(...)`")
        finally:
            loop.is_open = False
        loop.value = Value(Term(name, first.annotation, (self._owner,)))

    @contextmanager
    def supervise(
        self,
        policy: Policy = "restart_one",
        *,
        max_restarts: int | None = None,
        window: Amount | None = None,
    ) -> Iterator[None]:
        """Watches the stages that are added in its block. `window` is in seconds."""
        origin = here("a supervisor")
        with self._block(origin, f"supervise {{ {supervision(policy, max_restarts, window)};", None):
            before = len(self._items)
            yield
            if len(self._items) == before:
                raise usage_error("a supervisor has nothing to watch", "add stages inside its `with` block")

    def output(self, name: str, value: Value[T]) -> Value[T]:
        """It may have the name of the stage that gives it."""
        origin, term = declare("output", name), term_of(value)
        self._require_top(origin)
        text = f"output {name}: {notation(term.annotation, origin.title)}"
        if term.text == name and name not in (*self._outputs, *self._inputs):
            self._add(origin, text, terms=[term])
        else:
            self._add(origin, f"{text}; {term.text} -> {name}", names=[name], terms=[term])
        self._outputs[name] = term
        return Value(Term(name, term.annotation, (self,)))

    def __call__(self, *inputs: object, **named: object) -> Work[Any]:
        """This flow, for a stage of another. Its value is the output, or a dict of them if it has several."""
        given = self._with_defaults(by_name(self._origin.title, list(self._inputs), inputs, named))
        self._subflow = self._subflow or Subflow(
            self.name, self._origin, tuple(self._callees), self._own_lines()
        )
        types = {name: term.annotation for name, term in self._outputs.items()}
        annotation = TypedDict(self.name, types) if len(types) > 1 else next(iter(types.values()))  # type: ignore[operator]
        parts = {name: term_of(given[name]) for name in self._inputs}
        text = f"{self.name}({', '.join(part.text for part in parts.values())})"
        return Work(combined(text, annotation, [*parts.values(), Term("", None, (self._subflow,))]))

    def source(self) -> str:
        """As a `.flow` file."""
        return "".join(f"{line.text}\n" for line in self._lines())

    def _lines(self) -> list[Line]:
        return [*(line for callee in self._callees for line in callee.declaration()), *self._own_lines()]

    def _own_lines(self) -> list[Line]:
        self._require_top(self._origin)
        if not self._outputs:
            raise usage_error(f"{self._origin.title} has no output", "give it one with `output(name, value)`")
        agents = [Line(f"  agent {each.name} = {each.kind};", each.origin) for each in self._agents]
        return [Line(f"flow {self.name} {{", self._origin), *agents, *self._items, Line("}", self._origin)]

    @property
    def _owner(self) -> Builder | Loop[Any]:
        """Where the values that are made now may be used."""
        return next(filter(None, reversed(self._blocks)), self)

    def _require_top(self, origin: Origin) -> None:
        if self._blocks:
            message = f"{origin.title} cannot be inside a loop or a supervisor"
            raise usage_error(message, "move it out of the `with` block")

    def _beside_agents(self, name: str, terms: Iterable[Term]) -> str:
        """A stage may have the name of an agent, but not in the source."""
        agents = [*self._agents, *(each for term in terms for each in term.uses if isinstance(each, Agent))]
        return f"stage_{name}" if any(each.name == name for each in agents) else name

    @contextmanager
    def _block(
        self,
        origin: Origin,
        head: str,
        loop: Loop[Any] | None,
        names: Iterable[str] = (),
        terms: Iterable[Term] = (),
    ) -> Iterator[None]:
        """If an exception leaves it, the flow is as it was before."""
        before = dict(self._names), self._callees[:], self._agents[:], self._items[:]
        self._add(origin, head, names, terms, end="")
        self._blocks.append(loop)
        try:
            yield
        except BaseException:
            self._names, self._callees, self._agents, self._items = before
            raise
        finally:
            self._blocks.pop()
        self._add(origin, "}")

    def _add_to(self, loop: Loop[Any], text: str, terms: Iterable[Term]) -> None:
        if self._blocks[-1] is not loop:
            message = f"the `until` or `next` of {loop.origin.title} is inside another block"
            raise usage_error(message, "move it out of that `with` block")
        self._add(here(loop.origin.title), text, terms=terms)

    def _add(
        self, origin: Origin, text: str, names: Iterable[str] = (), terms: Iterable[Term] = (), end: str = ";"
    ) -> None:
        """If it is refused, the flow stays as it was."""
        if isinstance(loop := self._owner, Loop) and loop.has_next:
            raise usage_error(
                f"{origin.title} comes after the `next` of {loop.origin.title}", "make `next` last"
            )
        used = [each for term in terms for each in term.uses]
        self._require_in_reach(origin, used)
        callees = _with_needs(each for each in used if isinstance(each, Effect | Agent | Subflow))
        agents = [
            each for each in dict.fromkeys(used) if isinstance(each, Agent) and each not in self._agents
        ]
        fresh = [each for each in callees if each not in self._callees]
        claims = [(name, each.origin) for each in fresh for name in _names_of(each)]
        claims += [(each.name, each.origin) for each in agents]
        claimed: dict[str, Origin] = {}
        for name, owner in [*claims, *((name, origin) for name in names)]:
            if other := self._names.get(name) or claimed.get(name):
                message = f"{owner.title} needs the name {quote(name)}, but {other.title} has it"
                raise usage_error(message, "rename one")
            claimed[name] = owner
        self._names |= claimed
        self._callees += fresh
        self._agents += agents
        self._items.append(Line(f"{'  ' * (len(self._blocks) + 1)}{text}{end}", origin))
        self._subflow = None

    def _require_in_reach(self, origin: Origin, used: Iterable[object]) -> None:
        for each in used:
            if isinstance(each, Builder) and each is not self:
                raise usage_error(
                    f"{origin.title} uses a value of another flow", "make it an input of this one"
                )
            if isinstance(each, Loop) and each not in self._blocks:
                message = f"{origin.title} uses a value from inside {each.origin.title}"
                raise usage_error(message, "use the loop's `value`, read after its block")

    def _plain_inputs(self, given: dict[str, Any]) -> dict[str, Any]:
        values = self._with_defaults(given)
        return {name: _plain_input(name, value, self._inputs[name]) for name, value in values.items()}

    def _with_defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        for name in given.keys() - self._inputs.keys():
            fix = did_you_mean(str(name), self._inputs, f"its inputs are {listing(self._inputs)}")
            raise usage_error(f"{self._origin.title} has no input {quote(str(name))}", fix)
        if missing := [name for name in self._inputs if name not in given and name not in self._defaults]:
            raise usage_error(f"{self._origin.title} lacks {listing(missing)}", "give each input a value")
        return {**self._defaults, **given}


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
    return [callee.op, callee.kind, callee.start] if isinstance(callee, Agent) else [callee.name]
