"""Which cells a type stands for. The compiler writes these cells, and the checker expects them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from ainet_semantics.ir.agents import CANCEL, CANCELLED, DUP, EFFECT, ERROR
from ainet_semantics.ir.document import Agent, Document, Net, Rule

from .data import TEXT, Data, Exactly, Record
from .sessions import NEXT, PAYLOAD, Type, step

APPLY = "Apply"  # (p, argument, result): asks a function for its result
DELEGATE = "Port"  # (p, port): hands over a port
LABEL_PREFIX = "."  # `.more` picks the branch `more`
OPTIONAL_PREFIX = "max_"  # a call may leave out such a field of its input
CONTINUES = "+"  # `Task+` is a `Task` with a last port `next`, on which the session goes on


class Constructor(NamedTuple):
    """A kind of cell that may cross a wire. Each port has the type of whoever takes it over."""

    agent: str
    fields: Mapping[str, Data] = {}
    ports: Mapping[str, Type] = {}
    declared: bool = False  # the agent's own declaration gives its fields and ports


def emits(port: Type) -> bool:
    """Does the next cell leave by this port? A capability or a function stays where it is, and is used."""
    if port.payload and port.payload.kind == "capability":
        return port.kind == "receive"
    if port.payload and port.payload.kind == "function" and port.parts[NEXT].kind == "end":
        return port.kind == "receive"
    return port.kind in ("send", "choose")


def gives(port: Type) -> bool:
    """Is it an output? A port that gives a function is one; a port that uses one, or a capability, is not."""
    return port.kind in ("send", "choose") and not port.capability


def constructors(port: Type, failures: Collection[str] = ()) -> list[Constructor]:
    """What may cross next, either way, besides Era. Any message may be one of the `failures` instead."""
    receiver = port.dual if port.kind in ("send", "choose") else port
    if receiver.kind == "offer":
        found = [
            _continued(Constructor(LABEL_PREFIX + label), rest) for label, rest in receiver.parts.items()
        ]
    elif receiver.kind == "receive":
        payload, rest = receiver.parts[PAYLOAD], receiver.parts[NEXT]
        if payload.kind == "capability":
            return [Constructor(EFFECT.name, {"op": Exactly(payload.name)})]
        if payload.kind == "function" and rest.kind == "end":
            return _uses_of_function(payload)
        found = list(_cells(payload))
        if rest.kind != "end" and any(each.declared or each.ports for each in found):
            found = [Constructor(DELEGATE, ports={"port": as_input(payload)})]
        found = [_continued(each, rest) for each in found]
    else:
        return []
    names = {each.agent for each in found}
    if names == {CANCEL.name}:
        return found
    implied = [Constructor(ERROR.name, {"reason": TEXT}), Constructor(CANCELLED.name)]
    return found + [each for each in implied if each.agent in failures and each.agent not in names]


def failures_of(document: Document) -> set[str]:
    """Whether Error, and whether Cancelled, can arise. What cannot need not be handled."""
    bodies = [case for rule in document.rules if not _passes_failure_on(rule) for case in rule.cases]
    written = {
        cell.agent for cells in (document.net.cells, *(body.cells for body in bodies)) for cell in cells
    }
    return failures_among(
        written,
        [*document.agents.values(), document.net],
        document.types or {},
        has_effects=bool(document.effects),
    )


def _passes_failure_on(rule: Rule) -> bool:
    return (
        rule.implicit
        and rule.right.agent in (ERROR.name, CANCELLED.name)
        and len(rule.cases) == 1
        and all(cell.agent in (rule.right.agent, "Era") for cell in rule.cases[0].cells)
    )


def failures_among(
    written: Set[str], holders: Iterable[Agent | Net], types: Mapping[str, str], *, has_effects: bool
) -> set[str]:
    """`written` are the agents of the program's cells. A port whose type names Cancel may bring one too."""
    texts, unread = [port for each in holders for port in each.port_types.values()], dict(types)
    for text in texts:
        texts += [unread.pop(word) for word in re.findall(r"\w+", text) if word in unread]
    if any(re.search(rf"\b{CANCEL.name}\b", text) for text in texts):
        written = written | {CANCEL.name}
    failures = {ERROR.name, CANCELLED.name} & set(written)
    if has_effects:
        failures |= {ERROR.name, CANCELLED.name} if written & {"Select", CANCEL.name} else {ERROR.name}
    return failures


def fields_of(data: Data) -> dict[str, Data]:
    """The fields of the cell in which a named type of data travels."""
    return data.fields if isinstance(data, Record) else {"value": data}


def as_input(payload: Type) -> Type:
    """The port by which one has such a thing."""
    return (
        payload
        if payload.is_session
        else step("send" if payload.kind == "capability" else "receive", payload)
    )


def _cells(payload: Type) -> Iterator[Constructor]:
    found = {payload.unfolded: None}
    waiting = [payload.unfolded]
    for each in waiting:
        match each.kind:
            case "either":
                fresh = dict.fromkeys(
                    part.unfolded for part in each.parts.values() if part.unfolded not in found
                )
                found |= fresh
                waiting += fresh
            case "value":
                yield Constructor(each.name, fields_of(each.shape.data))
            case "cell":
                yield Constructor(each.name, declared=True)
            case "tuple":
                yield Constructor("Tuple", ports={name: as_input(part) for name, part in each.parts.items()})
            case _:
                yield Constructor(DELEGATE, ports={"port": as_input(each)})


def _uses_of_function(function: Type) -> list[Constructor]:
    argument, result = (as_input(part) for part in function.parts.values())
    provider = step("send", function)
    return [
        Constructor(APPLY, ports={"argument": argument, "result": result.dual}),
        Constructor(DUP.name, ports={"l": provider, "r": provider}),
    ]


def _continued(constructor: Constructor, rest: Type) -> Constructor:
    if rest.kind == "end":
        return constructor
    return constructor._replace(
        agent=constructor.agent + CONTINUES, ports={**constructor.ports, "next": rest}
    )
