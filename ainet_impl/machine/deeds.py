"""Which calls of an idempotent effect are one deed, tried again. Those share an idempotency key."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from ainet_semantics.ir import document
from ainet_semantics.ir.costs import Policy, attempts
from ainet_semantics.ir.values import token

from .cells import Waiter


class Deeds:
    """It follows only the order of starts and ends within scopes, which a log keeps."""

    def __init__(self, effects: Mapping[str, document.Effect], policies: Mapping[int, Policy]) -> None:
        self.counts: Counter[str] = Counter()  # of compensations, and of equal deeds in an attempt
        self.places: dict[str, int] = {}  # of an inner retry's deeds, among those of the attempt around it
        self._effects, self._policies = effects, policies

    def of_new(self, call: Waiter) -> str:
        """The same for the k-th equal call of each attempt, until it is compensated for. Or empty."""
        op = str(call.data[0])
        if not (levels := self._effects[op].idempotent and self._attempts(call)):
            return ""
        outermost, what = next(iter(levels)), f"{op} {token(call.data[1])}"
        what += f" {self.counts[f'{outermost} {op}']} {self.counts[f'{outermost} {what}']}"
        deed = f"call {call.name}"
        for retries, attempt in reversed(levels.items()):
            deed = f"{retries} {what} {0 if attempt is None else self._place(deed, f'{attempt} {what}')}"
        return deed

    def note_success(self, call: Waiter) -> None:
        """A compensation whose effect does not say what it undoes is taken to undo calls of that effect."""
        if not (levels := self._attempts(call)):
            return
        op, outermost = str(call.data[0]), next(iter(levels))
        within = call.scopes[list(call.scopes).index(outermost) :]
        if undone := self._effects[op].undoes or op * any(self._policies[each].shield for each in within):
            self.counts.update([f"{outermost} {undone}", f"{outermost} {op} {token(call.data[1])}"])

    def _place(self, deed: str, equals: str) -> int:
        if deed not in self.places:
            self.places[deed] = self.counts[equals]
            self.counts[equals] += 1
        return self.places[deed]

    def _attempts(self, call: Waiter) -> dict[int, int | None]:
        return attempts(call.scopes, self._policies.__getitem__)
