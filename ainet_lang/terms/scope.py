"""Where a term stands: in which body, and with which names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ainet_semantics.ir.agents import REQUEST
from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.source import Place
from ainet_types.types.messages import gives
from ainet_types.types.sessions import Type

from ..emitting.bodies import Body, CellDraft, Segment
from ..emitting.output import Output
from ..emitting.wires import Wire, Wiring
from ..errors import refusal
from ..names.signatures import Signature
from ..names.symbols import Symbols
from .performers import Performer
from .values import Data, Value

SAME_STATE = "[_]"  # the name under which a rule's own state fields are kept


class NeedsCells(Exception):
    """A term that was tried as plain data is not."""


@dataclass
class Unit:
    """What all the bodies of a program share."""

    symbols: Symbols
    output: Output
    newly_settled: list[Signature] = field(default_factory=list)
    library_agents: set[str] = field(default_factory=set)
    depth: int = 0
    data_only: bool = False
    is_required_data: bool = False  # and not only tried as such


@dataclass(slots=True)
class Scope:
    unit: Unit
    wiring: Wiring
    owner: str  # generated agents are named after it
    names: dict[str, Value] = field(default_factory=dict)
    actor: Signature | None = None
    is_net: bool = False
    is_open: bool = False  # a name that is not known is a new wire
    # Each `let` around here, with its agent if it recurs.
    inlining: Mapping[str, Any] = field(default_factory=dict)
    in_library: bool = False
    node: str | None = None
    performer: Performer = field(default_factory=Performer)
    port_types_at: Callable[[str], Sequence[Type]] = lambda _: ()  # of the ports at which a name is written

    @classmethod
    def of(cls, unit: Unit, owner: str, boundary: Sequence[str] = ()) -> Scope:
        return cls(unit, Wiring(Body(boundary), unit.output.fresh_label), owner)

    @property
    def body(self) -> Body:
        return self.wiring.body

    @property
    def symbols(self) -> Symbols:
        return self.unit.symbols

    def type_of(self, wire: Wire, *, sending: bool = False) -> Type | None:
        """What the wire's next user must do. Inside a body, the port at its other end says so."""
        if wire.origin is not None or wire.steps:
            return wire.type
        far = self.port_types_at(wire.name)
        port = far[0] if len(far) == 1 else next((each for each in far if gives(each) != sending), None)
        return port.dual if port else None

    def fresh_name(self, kind: str, owner: str = "") -> str:
        """For a generated agent."""
        name = self.unit.output.fresh_name((owner or self.owner).replace(".", "_"), kind)
        if self.in_library:
            self.unit.library_agents.add(name)
        return name

    def need_cells(self) -> None:
        if self.unit.data_only:
            raise NeedsCells

    @contextmanager
    def data_only(self) -> Iterator[None]:
        before, self.unit.data_only = self.unit.data_only, True
        try:
            yield
        finally:
            self.unit.data_only = before

    @contextmanager
    def requiring_data(self, place: Place, what: str) -> Iterator[None]:
        before, self.unit.is_required_data = self.unit.is_required_data, True
        try:
            with self.data_only():
                yield
        except NeedsCells:
            fix = "use only fields, constants and operators here; cells and recursion belong in a rule's body"
            raise refusal(place, "E-TERM-01", f"{what} must be plain data", fix) from None
        finally:
            self.unit.is_required_data = before

    def cell(
        self,
        agent: str,
        segments: Sequence[Segment],
        place: Place,
        data: Mapping[str, Expression] = {},
        data_places: Mapping[str, Place] = {},
    ) -> None:
        self.need_cells()
        self.body.cells.append(self.draft(agent, segments, place, data, data_places))

    def draft(
        self,
        agent: str,
        segments: Sequence[Segment],
        place: Place,
        data: Mapping[str, Expression],
        data_places: Mapping[str, Place],
    ) -> CellDraft:
        performer = self.performer.agent or self.performer.stage if agent == REQUEST.name else ""
        return CellDraft(agent, segments, place, data, data_places, self.node, performer)

    def result(
        self, place: Place, type_: Type | None = None, *, adapts: bool = False
    ) -> tuple[Segment, Wire]:
        """A new wire: the end for a cell, and the value that the cell stands for."""
        self.need_cells()
        segment = self.body.segment()
        return segment, self.wiring.add(Wire("", place, segment, type_, adapts=adapts))

    def erased(self, place: Place) -> Segment:
        self.need_cells()
        self.body.erase(segment := self.body.segment(), place, self.node)
        return segment

    def source_names(self) -> dict[str, str]:
        """What the source calls each variable, for the checker's messages."""
        named = ((name, each.expression) for name, each in self.names.items() if isinstance(each, Data))
        return {each["var"]: name for name, each in named if type(each) is dict and "var" in each}

    def finish(self) -> Body:
        self.wiring.finish([*self.names, *self.symbols.own] if self.is_open else ())
        return self.body
