"""The oracle's transitions as a search is offered them: with the choice of an answer delayed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

from msgspec import structs

from ...ir.agents import CANCEL, ERA, ERROR, PENDING, RESULT
from ...ir.program import Program
from ...oracle import effects, ledger
from ...oracle.distribution import may_be_doubted
from ...oracle.names import child_name
from ...oracle.net import Cell, Net
from ...oracle.relation import enabled_at
from ...oracle.simulation import outcomes_without_value
from ...oracle.transition import AFTER_CANCELLING, Transition
from ..identity import placed
from ..search.weights import Note, either, exactly
from . import persistent
from .undecided import (
    UNDECIDED,
    Alternative,
    Among,
    Decided,
    Postponed,
    Shortcut,
    among_of,
    decide,
    decisions,
    undecided_cell,
)

_ANSWERS = ("EFF-DONE", "EFF-FAIL")
_MOST_REMEMBERED = 10_000

Cancelling: TypeAlias = Literal["exact", "late", "early"]


class Observer(Protocol):
    """What a property asks of a search."""

    reads_outputs: bool

    def sees(self, transition: Transition) -> bool:
        """It is an event that the property names, or a bill that it counts."""

    def minds_order_of(self, net: Net, transition: Transition) -> bool: ...

    def note(self, net: Net, transition: Transition | None) -> Note:
        """Just after it has fired; or, with none, at the start."""


class Offers:
    """With `may_deny`, a call that has a price may always be denied.

    Unless `cancelling` is exact, each call in a cancelled scope may go on as if that were still to come.
    If it is early, a scope counts as cancelled from its start, until it is known that it never will be.
    """

    def __init__(
        self,
        program: Program,
        *,
        delay: bool,
        may_deny: bool = False,
        cancelling: Cancelling = "exact",
        observer: Observer | None = None,
    ) -> None:
        self.observer = observer
        self._program, self._delay, self._may_deny = program, delay, may_deny
        self._is_racy, self._is_early = cancelling != "exact", cancelling == "early"
        self._era_has_rules = any(ERA in pair for pair in program.rules)
        self._has_gap: dict[str, bool] = {}
        self._answers: dict[Cell, list[Transition]] = {}

    def at(self, net: Net, name: int) -> list[Transition]:
        cell = net.cells.get(name)
        if cell and cell.agent.principal and not cell.agent.waiter and not cell.in_flight:
            other = net.arrived(cell.ports[0])
            if other and UNDECIDED in (cell.agent, other.agent):
                return self._look_at(cell, other)
        if cell and cell.agent is PENDING and not (cell.scopes or cell.in_flight or net.packets):
            return [*self._answers_of(net, cell), *effects.cancel(net, cell)]
        offered = enabled_at(net, name)
        if self._is_early and offered and offered[-1].rule in ("STEP/scope", "STEP/unwatch"):
            offered[-1] = _foreseeing(offered[-1])
        if self._is_racy and offered and offered[-1].rule in AFTER_CANCELLING:
            offered[:0] = (
                each for each in enabled_at(_uncancelled(net, offered[-1]), name) if not each.packet
            )
        if cell and cell.agent is PENDING:
            return self._delayed(net, cell, offered)
        if self._may_deny and offered and offered[0].rule == "EFF-REQ" and any(offered[0].price[:2]):
            request, effect = offered[0].cells
            offered.append(effects.deny("EFF-DENY", request, effect, offered[0].price))
        return offered

    def confluent(self, net: Net, offered: Sequence[Transition]) -> Transition | None:
        """Of the transitions of one subject, one that may as well fire now."""
        first = offered[0]
        if len(offered) > 1 and not first.packet:
            return None
        if self.observer and self.observer.minds_order_of(net, first):
            return None
        if self._is_racy and first.rule == "STEP/cancel":
            return first
        if first.rule in _ANSWERS:
            return first if self._delay and self._is_sure_to_end(net, first) else None
        return first if persistent.is_confluent(net, first) else None

    def has_gap(self, pending: Cell) -> bool:
        """One of its op's outcomes has no value. That is a fault, though it may end in another way."""
        label = placed(pending)
        if label not in self._has_gap:
            self._has_gap[label] = bool(outcomes_without_value(self._program, pending))
        return self._has_gap[label]

    def _answers_of(self, net: Net, pending: Cell) -> list[Transition]:
        """Outside all scopes they depend on nothing else, and many states share the cell."""
        if pending not in self._answers:
            if len(self._answers) == _MOST_REMEMBERED:
                self._answers.clear()
            self._answers[pending] = self._delayed(net, pending, list(effects.complete(net, pending)))
        return self._answers[pending]

    def _is_sure_to_end(self, net: Net, end: Transition) -> bool:
        pending = end.cells[0]
        signal = net.arrived(pending.ports[0]) if pending.agent is PENDING else None
        return (
            signal is not None
            and signal.agent is not CANCEL
            and not (persistent.contended(net, end) or persistent.compensates(net, pending))
            and not (may_be_doubted(net, pending) or self.has_gap(pending))
        )

    def _look_at(self, cell: Cell, other: Cell) -> list[Transition]:
        if other.in_flight or other.agent is not UNDECIDED:
            return []
        if cell.agent is UNDECIDED and cell.name > other.name:
            return []
        among = among_of(other)
        is_flat = all(
            len(each.cells) == 1 and each.cells[0].agent is not UNDECIDED for each in among.alternatives
        )
        if cell.agent is not ERA or cell.node != other.node or self._era_has_rules or not is_flat:
            return decisions(cell, other)
        return [
            Shortcut(
                "STEP/erase",
                (cell, other),
                lambda net: net.remove_pair(cell, other),
                records=[Decided(other.name, among.dearest), ("STEP/erase", cell.name, 0)],
                span=among.owed.plus(exactly(interactions=1)),
            )
        ]

    def _delayed(self, net: Net, pending: Cell, offered: list[Transition]) -> list[Transition]:
        """Its answers as one transition, if they differ only in the cell that they leave, and in cost."""
        answers = [each for each in offered if each.rule in _ANSWERS]
        if not self._delay or len(answers) < 2 or _leaves_a_trace(net, pending):
            return offered
        if self.observer and any(map(self.observer.sees, answers)):
            return offered
        name = child_name(pending.name, 1)
        among = Among.of(_alternatives(pending, name, answers))
        cell = undecided_cell(name, among)

        def fire(net: Net) -> None:
            answers[0].fire(net)
            net.cells[name] = cell
            if len(among.alternatives) == 1:
                decide(net, cell, 0)

        one = Shortcut(
            answers[0].rule,
            (pending,),
            fire,
            answers[0].choice,
            records=[Postponed(name, among)],
            span=among.owed if len(among.alternatives) == 1 else exactly(),
        )
        return [one, *(each for each in offered if each.rule not in _ANSWERS)]


def _foreseeing(transition: Transition) -> Transition:
    is_opening, name = transition.rule == "STEP/scope", transition.cells[0].name
    scope = child_name(name, 0) if is_opening else name

    def fire(net: Net) -> None:
        transition.fire(net)
        net.accounts[scope] = structs.replace(net.accounts[scope], cancelled=is_opening)

    return structs.replace(transition, fire=fire)


def _uncancelled(net: Net, transition: Transition) -> Net:
    scopes = transition.cells[-1].scopes
    return structs.replace(
        net, accounts={each: structs.replace(net.accounts[each], cancelled=False) for each in scopes}
    )


def _leaves_a_trace(net: Net, pending: Cell) -> bool:
    """Which answer it gets matters to a budget or a monitor."""
    effect = net.world.program.document.effects[str(pending.data["op"])]
    is_retried = any(net.accounts[scope].policy.retries for scope in pending.scopes)
    return (
        bool(effect.cost and ledger.budgets(net, pending.scopes))
        or persistent.compensates(net, pending)
        or (is_retried and pending.data["op"] in net.world.program.unrepeatable_ops)
    )


def _alternatives(pending: Cell, name: int, answers: Sequence[Transition]) -> list[Alternative]:
    found: dict[str, Alternative] = {}
    for transition in answers:
        assert transition.answer
        agent = RESULT if transition.answer.ok else ERROR
        data = {agent.fields[0]: transition.answer.value}
        cell = Cell(name, agent, data, pending.node, ((name, 0),), pending.origin)
        new = Alternative(placed(cell), [cell], {}, [transition.identity], exactly(transition.answer.cost))
        old = found.get(new.key, new)
        dearer = max(old, new, key=lambda each: each.span.most[:2])
        found[new.key] = new if old is new else structs.replace(dearer, span=either([old.span, new.span]))
    return list(found.values())
