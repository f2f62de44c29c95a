"""Budgets, retries and the amounts in them."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import TypeAlias

from ...arguments import require_at_least, usage_error
from .source import quoted

Amount: TypeAlias = int | float | Decimal


def amount(name: str, value: Amount) -> str:
    number = Decimal(str(value)) if type(value) in (int, float, Decimal) else None
    if number is None or not number.is_finite() or number < 0:
        raise usage_error(f"`{name}` cannot be {value!r}", "give a number of at least 0")
    return format(number.copy_abs(), "f")


def amounts(**given: Amount | None) -> str:
    return ", ".join(f"{name}: {amount(name, value)}" for name, value in given.items() if value is not None)


@dataclass(frozen=True, kw_only=True)
class Budget:
    """A call that would pass a limit fails with "Denied". `wall` is in seconds. `Budget()` is unbounded."""

    usd: Amount | None = None
    tokens: int | None = None
    wall: Amount | None = None

    def __post_init__(self) -> None:
        self.settings()

    def settings(self) -> str:
        return amounts(usd=self.usd, tokens=self.tokens, wall=self.wall)


@dataclass(frozen=True)
class Retry:
    """The wait starts at `backoff` seconds, and doubles. With `on`, only those reasons are retried."""

    attempts: int = 3
    backoff: Amount = 0
    jitter: Amount = 0
    on: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require_at_least(1, attempts=self.attempts)
        if isinstance(self.on, str) or not all(isinstance(each, str) for each in self.on or ()):
            raise usage_error(f"`on` cannot be {self.on!r}", 'list the reasons, as in `on=("busy",)`')
        self.settings()

    def settings(self) -> str:
        waits = amounts(attempts=self.attempts, backoff=self.backoff or None, jitter=self.jitter or None)
        return waits if self.on is None else f"{waits}, retry_on: [{', '.join(map(quoted, self.on))}]"
