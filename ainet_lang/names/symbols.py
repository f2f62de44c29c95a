"""The declarations of all files, in one namespace."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir.agents import BUILT_IN_NAMES, CANCEL, CANCELLED, CON, ERA, ERROR, RESULT
from ainet_semantics.ir.source import Place, Source
from ainet_types.notation.syntax import Written
from ainet_types.types.data import Record
from ainet_types.types.definitions import BUILT_IN_TYPES, Definitions, cell_of
from ainet_types.types.messages import APPLY, CONTINUES, DELEGATE, as_input, constructors
from ainet_types.types.sessions import UNTYPED, Type

from ..errors import Refusals, refusal, refuse_repeats
from ..syntax import tree
from ..syntax.tree import (
    AgentDeclaration,
    EffectDeclaration,
    LetDeclaration,
    Name,
    Parameter,
    TypeDeclaration,
)
from . import variants
from .signatures import PLAIN, Carrier, DataConstructor, Machine, Member, Signature, Traffic

FUNCTIONS = {"text": 1, "len": 1, "pluck": 2, "append": 2, "slice": 3}  # and how many arguments each takes
LIBRARY = "std."  # a name with this prefix is the library's, whatever the program declares
SIZED_WAITER = re.compile(r"(Join|Select|Barrier)([1-9][0-9]{0,5})?")
_RESERVED = frozenset(
    [*BUILT_IN_NAMES, *BUILT_IN_TYPES, APPLY, DELEGATE, "Send", "Scope", "drop", "dup", tree.WILDCARD]
)
_UNWRITTEN = (
    "Request",
    "Effect",
    "Pending",
)  # Core has no use for these cells, so a type may have their names
_NOWHERE_DATA = frozenset([ERROR.name, CANCEL.name, CANCELLED.name, "Message"])


class Symbols:
    def __init__(
        self,
        declared: Iterable[tree.Declaration],
        library: Sequence[tree.Declaration],
        packages: Mapping[Source, str],
        refusals: Refusals,
    ) -> None:
        self._refusals = refusals
        self._traffic: dict[Type, Traffic] = {}
        self.own: dict[str, Place] = {}  # the names that the program itself declares
        named = [each for each in declared if isinstance(each, tree.Named) and self._claim(each)]
        self._packages = packages
        self._library = {each.name.name: each for each in library if isinstance(each, LetDeclaration)}
        own = dict(self.own)
        standard = (each for each in library if isinstance(each, tree.Named) and each.name.name not in own)
        named += [each for each in standard if not isinstance(each, LetDeclaration) and self._claim(each)]
        self.own = own
        self.effects = {each.name.name: each for each in named if isinstance(each, EffectDeclaration)}
        self.lets = {each.name.name: each for each in named if isinstance(each, LetDeclaration)}
        types = {each.name.name: each for each in named if isinstance(each, TypeDeclaration)}
        agents = {each.name.name: each for each in named if isinstance(each, AgentDeclaration)}
        variant_names = [variant.name.name for each in types.values() for variant in each.variants]

        self._not_data = {*self.effects, *agents, *variant_names, *_NOWHERE_DATA} - types.keys()
        data = variants.types_of_data(types, self._not_data)
        self._not_data |= types.keys() - data
        self.types: dict[str, Written] = {}
        for each in types.values():
            with refusals.noting():
                self._add_type(each, is_data=each.name.name in data)
        cells = [variant for name, each in types.items() if name not in data for variant in each.variants]
        self.definitions = Definitions(
            self.types,
            {op: effect.output for op, effect in self.effects.items()},
            {variant.name.name for variant in cells} | {name for name in agents if not agents[name].states},
        )

        self.constructors = {each.name: each for each in _signals()}
        self.carriers = {name: each.carrier for name, each in self.constructors.items()} | {
            RESULT.name: PLAIN
        }
        for name, written in self.types.items():
            if self.definitions.is_data(written):
                self._add_constructors(types[name], written)
        self.agents = {each.name: each for each in _kernel_cells()}
        self.machines: dict[str, Machine] = {}
        for variant in cells:
            self.agents[variant.name.name] = self._signature(variant.name, variant.fields, is_variant=True)
        for agent in agents.values():
            with refusals.noting():
                self._add_agent(agent)
        self._states = {state for machine in self.machines.values() for state in machine.states}

    def signatures(self) -> Iterable[Signature]:
        yield from self.agents.values()
        for machine in self.machines.values():
            yield from machine.states.values()

    def let(self, name: Name, *, in_library: bool) -> LetDeclaration | None:
        standard = self._library.get(name.name.removeprefix(LIBRARY))
        if in_library or (standard and self.is_standard(name, in_library=False)):
            return standard
        return self.lets.get(name.name)

    def is_standard(self, name: Name, *, in_library: bool) -> bool:
        """A program's own meaning for a name of the library holds only in the package that gives it."""
        own = self.own.get(name.name)
        return (
            in_library
            or own is None
            or self._packages.get(own.source) != self._packages.get(name.place.source)
        )

    def is_declared(self, name: str) -> bool:
        tables = (self.agents, self.machines, self.constructors, self.effects, self.lets, self._states)
        return any(name in table for table in tables) or is_built_in(name)

    def spellings(self) -> list[str]:
        return [
            *self.agents,
            *self.machines,
            *self.constructors,
            *self.lets,
            *self._library,
            *FUNCTIONS,
            *sorted(_RESERVED),
        ]

    def port(self, written: Written) -> Type | None:
        """A type with no direction, such as that of a list of cells, is received."""
        meaning = self.definitions.payload(written) if written.form not in ("send", "receive") else None
        port = self.definitions.port(written) if meaning is None else as_input(meaning)
        return None if UNTYPED in (port, meaning) else port

    def traffic(self, port: Type | None) -> Traffic:
        if port is None or not port.is_typed:
            return Traffic()
        port = port.unfolded
        if port not in self._traffic:
            messages = {each.agent.removesuffix(CONTINUES): each for each in constructors(port)}
            named = (
                name
                for name in messages
                if name in self.carriers and (name == PLAIN.agent or self.carriers[name].type)
            )
            self._traffic[port] = Traffic(messages, {name: self.carriers[name] for name in named})
        return self._traffic[port]

    def _claim(self, declaration: tree.Named) -> bool:
        names = [declaration.name]
        if isinstance(declaration, TypeDeclaration):
            listed = [variant.name for variant in declaration.variants]
            names = listed if [each.name for each in listed] == [names[0].name] else names + listed
        for name in names:
            is_message = (
                isinstance(declaration, TypeDeclaration) and declaration.type and name.name in _UNWRITTEN
            )
            if is_built_in(name.name) and not is_message:
                error = refusal(
                    name.place, "E-AGENT-01", f"the name {quote(name.name)} is built in", "rename it"
                )
            elif (earlier := self.own.setdefault(name.name, name.place)) is not name.place:
                message = f"{quote(name.name)} is declared twice"
                notes = (f"the first is at {earlier.source.name}:{earlier.line}",)
                error = refusal([name.place, earlier], "E-NAME-01", message, "rename one", notes=notes)
            else:
                continue
            self._refusals.add(error)
            return False
        return True

    def _add_type(self, declaration: TypeDeclaration, *, is_data: bool) -> None:
        name = declaration.name.name
        if declaration.type:
            self.types[name] = declaration.type
        elif is_data:
            self.types[name] = variants.as_data(declaration)
        elif declaration.variants[0].name.name != name:  # or else the name of the cell is its type
            self.types[name] = variants.as_cells(declaration)

    def _add_constructors(self, declaration: TypeDeclaration, written: Written) -> None:
        name, data = declaration.name.name, self.definitions.data(written)
        fields = tuple(data.fields) if isinstance(data, Record) else None
        carrier = Carrier(cell_of(name), fields or ("value",) * (fields is None), fields is None, name)
        self.carriers[carrier.agent] = carrier
        self.constructors[name] = DataConstructor(name, carrier, fields)
        for variant in declaration.variants:
            tag = variant.name.name
            own_fields = tuple(field.name.name for field in variant.fields)
            self.constructors[tag] = DataConstructor(tag, carrier, own_fields, tag)

    def _add_agent(self, agent: AgentDeclaration) -> None:
        name = agent.name.name
        whole = self._signature(agent.name, agent.parameters)
        whole.declaration = agent
        if not whole.ports:
            fix = f"give it a port to wait on, as in `agent {name}(inbox: ?Text)`"
            raise refusal(agent.name.place, "E-AGENT-02", f"{quote(name)} has no port", fix)
        if not agent.states:
            self.agents[name] = whole
            return
        machine = Machine(name)
        refuse_repeats([state.name for state in agent.states], "listed")
        for state, fields in agent.states:
            refuse_repeats([each.name for each in (*agent.parameters, *fields)], "listed")
            machine.states[state.name] = Signature(
                f"{name}[{state.name}]",
                state.place,
                whole.members,
                whole.declared,
                agent,
                state_fields=[Member(each.name.name, each.name.place, False, each.type) for each in fields],
                machine=machine,
            )
        self.machines[name] = machine

    def _signature(
        self, name: Name, parameters: Sequence[Parameter], *, is_variant: bool = False
    ) -> Signature:
        with self._refusals.noting():
            refuse_repeats([each.name for each in parameters], "listed")
        members = {
            each.name.name: Member(each.name.name, each.name.place, self._is_port(each), each.type)
            for each in parameters
        }
        return Signature(
            name.name, name.place, list(members.values()), self._port_types(members), is_variant=is_variant
        )

    def _port_types(self, members: Mapping[str, Member]) -> dict[str, Type]:
        typed = {name: each.written for name, each in members.items() if each.is_port and each.written}
        return {name: port for name, written in typed.items() if (port := self.port(written))}

    def _is_port(self, parameter: Parameter) -> bool:
        written = parameter.type
        if parameter.must_be_port or written is None:
            return True
        return (
            written.name in self._not_data
            if written.form == "name"
            else not variants.has_form_of_data(written)
        )


def is_built_in(name: str) -> bool:
    return name in _RESERVED or bool(SIZED_WAITER.fullmatch(name))


def _signals() -> Iterable[DataConstructor]:
    for agent in (RESULT, ERROR, CANCEL, CANCELLED):
        yield DataConstructor(agent.name, Carrier(agent.name, agent.fields, False), agent.fields, agent.name)


def _kernel_cells() -> Iterable[Signature]:
    """Those that are written and matched like any agent."""
    for agent in (ERA, CON):
        yield Signature(agent.name, tree.NOWHERE, [Member(port, tree.NOWHERE, True) for port in agent.ports])
