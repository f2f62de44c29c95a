"""Named wires, and their linearity.

Sends and calls take a wire in turn, from the left. Any other use gets what they leave.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from msgspec import structs

from ainet_semantics.files.diagnostics import MAX_DIAGNOSTICS, CheckError, Diagnostic, did_you_mean, quote
from ainet_semantics.ir.agents import DUP
from ainet_semantics.ir.source import Place
from ainet_types.types.messages import CONTINUES, DELEGATE, constructors, gives
from ainet_types.types.sessions import END, NEXT, Type

from ..errors import refusal
from .bodies import Body, CellDraft, Segment

Role: TypeAlias = Literal[
    "plain",
    "waiter",  # like a Send, it leaves nothing for the successor
    "successor",  # the next state of the rule's own agent: it may hold a port that has ended
    "drop",
]


class Use(NamedTuple):
    segment: Segment
    place: Place
    role: Role = "plain"
    type: Type | None = None


class Step(NamedTuple):
    place: Place
    taken: Segment
    left: Segment | None
    is_loan: bool = False  # it takes a copy, and leaves the wire at once


@dataclass(eq=False)
class Wire:
    name: str
    place: Place
    origin: Segment | None = None  # None if both its ends are among the uses
    type: Type | None = None  # what its next user must do
    port: str = ""  # `Agent.port`, if it comes from the boundary
    may_copy: bool = False
    may_drop: bool = False
    adapts: bool = False  # it carries plain data that has no name of its own yet
    is_ambient: bool = False  # each mention of it is a copy of its own
    is_left_over: bool = False  # nothing uses what its last step leaves
    steps: list[Step] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.first_type = self.type

    @property
    def has_ended(self) -> bool:
        return bool(self.steps) and self.steps[-1].left is None

    @property
    def is_awaited(self) -> bool:
        return bool(self.port) and any(use.role == "waiter" for use in self.uses)


class Wiring:
    """The wires of one body."""

    def __init__(self, body: Body, fresh_label: Callable[[], int]) -> None:
        self.body = body
        self._fresh_label = fresh_label
        self._wires: list[Wire] = []

    def add(self, wire: Wire) -> Wire:
        self._wires.append(wire)
        return wire

    def use(self, wire: Wire, place: Place, role: Role = "plain", type_: Type | None = None) -> Segment:
        wire.uses.append(Use(self.body.segment(wire.name, place), place, role, type_))
        return wire.uses[-1].segment

    def step(self, wire: Wire, place: Place, rest: Type) -> Step:
        if wire.has_ended:
            return Step(place, self.use(wire, place), None)  # one use too many
        self._lend_to_earlier_uses(wire)
        left = None if rest.kind == "end" else self.body.segment(wire.name)
        wire.steps.append(Step(place, self.body.segment(wire.name, place), left))
        wire.type = END if left is None else rest
        return wire.steps[-1]

    def lend(self, wire: Wire, place: Place) -> Segment:
        self._lend_to_earlier_uses(wire)
        wire.steps.append(
            Step(place, self.body.segment(wire.name, place), self.body.segment(wire.name), True)
        )
        return wire.steps[-1].taken

    def copy(
        self, original: Segment, copies: Sequence[Segment], place: Place, node: str | None = None
    ) -> None:
        """A balanced tree of Dups, with a label of its own."""
        data = {"label": self._fresh_label()}
        waiting = [(original, copies)]
        for segment, ends in waiting:
            if len(ends) == 1:
                self.body.link(segment, ends[0])
                continue
            halves = [
                (self.body.segment(), half) for half in (ends[: len(ends) // 2], ends[len(ends) // 2 :])
            ]
            ports = [segment, *(fork for fork, _ in halves)]
            self.body.cells.append(CellDraft(DUP.name, ports, place, data, node=node))
            waiting += halves

    def finish(self, known: Iterable[str]) -> None:
        """`known` are the names that a wire with one end may have been meant for."""
        errors: list[Diagnostic] = []
        for wire in self._wires:
            try:
                self._connect(wire, known)
            except CheckError as error:
                segments = [*(use.segment for use in wire.uses), *(step.taken for step in wire.steps[-1:])]
                net = self.body.sketch(segments, wire.name) if segments[1:] else None
                errors += [structs.replace(each, net=net) for each in error.diagnostics]
            if len(errors) >= MAX_DIAGNOSTICS:
                break
        if errors:
            raise CheckError(*errors)

    def _lend_to_earlier_uses(self, wire: Wire) -> None:
        """A later call may wait for what they give, so they get a copy of the capability before it."""
        if wire.origin is not None and wire.type and wire.type.capability:
            wire.steps += [
                Step(use.place, use.segment, self.body.segment(wire.name), True) for use in wire.uses
            ]
            wire.uses.clear()

    def _connect(self, wire: Wire, known: Iterable[str]) -> None:
        uses, end = list(wire.uses), wire.origin
        if end is None:
            if not uses and not wire.steps:
                return
            if not uses or (len(uses) == 1 and not wire.steps and not wire.may_drop):
                raise _one_end(wire, known)
            far = wire.first_type.dual if wire.first_type else None
            first = next((use for use in uses if far and use.type == far), uses[0])
            uses.remove(first)
            end = first.segment
        for step in wire.steps:
            assert end is not None
            if step.is_loan and step is wire.steps[-1] and not uses:
                self.body.link(end, step.taken)
                return
            if step.is_loan and step.left is not None:
                self.copy(end, [step.taken, step.left], step.place)
            else:
                self.body.link(end, step.taken)
            end = step.left
        if end is None or wire.is_awaited:
            for use in [
                use for use in uses if use.role == "successor" or (use.role == "drop" and end is None)
            ]:
                uses.remove(use)
                self.body.erase(use.segment, use.place)
        if end is None:
            if uses:
                raise _used_twice(wire, [uses[0].place, wire.steps[-1].place])
        elif len(uses) == 1:
            self.body.link(end, uses[0].segment)
        elif uses and wire.may_copy:
            self.copy(end, [use.segment for use in uses], wire.place)
        elif uses:
            raise _used_twice(
                wire, [use.place for use in (uses if wire.origin is not None else wire.uses)][::-1]
            )
        elif wire.may_drop or (
            wire.type and (wire.type.kind == "end" or (wire.steps and wire.type.capability))
        ):
            wire.is_left_over = True
            self.body.erase(end, wire.place)
        else:
            raise _unused(wire)


def _used_twice(wire: Wire, places: Sequence[Place]) -> CheckError:
    name, port = wire.name, wire.first_type
    if wire.origin is None and not wire.steps:
        message = f"the wire {quote(name)} has {len(places)} ends"
    else:
        message = f"{'port' if wire.port else 'wire'} {quote(name)} is used twice"
    if wire.has_ended and port and port.payload and port.parts[NEXT].kind == "end":
        twice = f"!{port.payload}.!{port.payload}"
        fix = f"it takes one message: send one that holds both, add a second port, or declare it `{twice}`"
    elif wire.has_ended:
        fix = "nothing may follow its last message: remove this use, or extend its type"
    elif port and (gives(port) or any(_is_session(each.agent) for each in constructors(port))):
        fix = f"`{port}` cannot be copied: give each use a port of its own"
    else:
        copies = ", ".join(
            f"{name}{number}" for number in range(1, max(3, len(wire.uses) + bool(wire.origin is not None)))
        )
        fix = f"copy it with `dup({name}) as {copies}`, and use each copy once"
    return _linearity(wire, places, message, fix)


def _is_session(agent: str) -> bool:
    return agent.endswith(CONTINUES) or agent == DELEGATE


def _unused(wire: Wire) -> CheckError:
    if wire.steps:
        message = f"the session on {quote(wire.name)} is left unfinished: `{wire.type}` is still to come"
        fix = f"go on with it, hand it to an agent, or abandon it with `drop({wire.name})`"
        return _linearity(wire, [wire.steps[-1].place], message, fix)
    message = f"{'port' if wire.port else 'wire'} {quote(wire.name)} is never used"
    verb = "send on it" if wire.type and gives(wire.type) else "pass it on"
    return _linearity(wire, [wire.place], message, f"{verb}, or erase it: start with `drop({wire.name}) |`")


def _one_end(wire: Wire, known: Iterable[str]) -> CheckError:
    fix = did_you_mean(
        wire.name, known, "a wire joins two places: name it once more, or write `_` to erase it"
    )
    message = f"{quote(wire.name)} is not declared, and occurs only once"
    return _linearity(wire, [wire.place], message, fix)


def _linearity(wire: Wire, places: Sequence[Place], message: str, fix: str) -> CheckError:
    return refusal(places, "E-LINEAR-01", message, fix, ports=(wire.port or wire.name,))
