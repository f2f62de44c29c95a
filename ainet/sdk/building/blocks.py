"""The parts of a flow that hold stages: loops, supervisors and other flows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar, get_args

from ainet_semantics.files.diagnostics import listing

from ...arguments import require_among, require_at_least, usage_error
from .limits import Amount, amount
from .source import Line, Origin
from .terms import Term, Value, Work, term_of, value_or_work

if TYPE_CHECKING:
    from .builder import Callee

T = TypeVar("T")
Policy: TypeAlias = Literal["restart_one", "restart_all", "escalate", "stop"]


class Loop(Generic[T]):
    """Made by `flow.loop`. Inside its block, `value` is that of the round; after it, the loop's result."""

    def __init__(self, origin: Origin, value: Value[T], add: Callable[[str, Iterable[Term]], None]) -> None:
        self.origin, self.value = origin, value
        self.is_open, self.has_next = True, False
        self._add, self._has_test = add, False

    def until(self, condition: Value[bool]) -> None:
        """The loop ends here if this holds, or if it has had its rounds."""
        self._require_open()
        if self._has_test:
            raise usage_error(f"{self.origin.title} has two `until`s", "combine them with `|`")
        term = term_of(condition)
        self._add(f"until {term.text}", [term])
        self._has_test = True

    def next(self, value: Work[T] | Value[T] | T) -> None:
        """The value for the next round. This comes last."""
        self._require_open()
        term = value_or_work(value)
        self._add(term.text, [term])
        self.has_next = True

    def _require_open(self) -> None:
        if not self.is_open:
            raise usage_error(f"{self.origin.title} has ended", "do this inside its `with` block")


def supervision(policy: Policy, max_restarts: int | None, window: Amount | None) -> str:
    require_among("policy", policy, get_args(Policy))
    settings = [f"policy: {policy}"]
    if max_restarts is not None:
        require_at_least(0, max_restarts=max_restarts)
        settings.append(f"max_restarts: {max_restarts}")
    if window is not None:
        settings.append(f"window: {amount('window', window)}")
    return "; ".join(settings)


@dataclass(frozen=True, eq=False)
class Subflow:
    """A flow as it was when it was called."""

    name: str
    origin: Origin
    needs: tuple[Callee, ...]
    lines: Sequence[Line]

    def declaration(self) -> list[Line]:
        return list(self.lines)


def by_name(title: str, names: Sequence[str], given: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
    """A flow's inputs, matched as Python matches arguments."""
    ordered = dict(zip(names, given, strict=False))
    if len(given) > len(names) or ordered.keys() & named.keys():
        raise usage_error(f"{title} is given too many inputs", f"give each of {listing(names)} once")
    return ordered | named
