"""What the typed flow found at ports, in words."""

from __future__ import annotations

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.agents import DUP, EFFECT, ERROR, RESULT, Agent
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.source import Path

from ..expressions.inference import advice, brief
from ..findings import Findings, Sketch
from ..flow.analysis import NARROWERS, WAITING, Node
from ..types.data import record
from ..types.messages import CONTINUES, LABEL_PREFIX, Constructor, emits
from ..types.sessions import Type, head
from ..types.subtyping import Mismatch
from .contracts import Contract, Sample, TypedFlow

_WIRE = "wire"


def report(flow: TypedFlow) -> Findings:
    wording = _Wording(flow)
    for one, other, mismatch in flow.mismatches:
        wording.mismatch(one, other, mismatch)
    for contract, cell in flow.breaches:
        wording.breach(contract, cell)
    for pair in flow.stuck.values():
        wording.stuck(*pair)
    if flow.declarations.typed and not flow.is_polymorphic:
        for finding in flow.data.inferred:
            finding.certain = True
    return flow.findings


class _Wording:
    def __init__(self, flow: TypedFlow) -> None:
        self._flow = flow
        self._program = flow.program
        self._partners: dict[Agent, list[Agent]] = {}
        for left, right in flow.program.rules:
            self._partners.setdefault(left, []).append(right)
            self._partners.setdefault(right, []).append(left)
        self._consumers = {left for left, _ in flow.program.rules}

    def mismatch(self, one: Contract, other: Contract, found: Mismatch) -> None:
        trail = (*(one.trail or other.trail), *found.trail)
        first, second = (one, found.one), (other, found.other)
        if one.inward and not other.inward:
            first, second = second, first
        if found.refused and not trail and self._lacks_rule(one, other, found.refused):
            return
        is_session = trail or not found.refused or found.one.kind in ("choose", "offer")
        ends_early = found.refused and any(_continues(port) for port in (found.one, found.other))
        self._flow.findings.add(
            "E-SESSION-01"
            if is_session or (ends_early and str(found.one.payload) == str(found.other.payload))
            else "E-PORT-01",
            self._paths(first[0], second[0]),
            f"{_after(trail)}{self._does(*first)}, but {self._does(*second)}",
            self._mend(first[0], second[0]),
            certain=self._is_certain(one, other),
            notes=[*dict.fromkeys([*self._declared(first[0]), *self._declared(second[0])]), *_refusal(found)],
            **self._involved(first[0], second[0]),
        )

    def breach(self, contract: Contract, cell: Node) -> None:
        is_message = cell.agent not in (DUP, WAITING, *NARROWERS) and cell.agent not in self._consumers
        if is_message and self._lacks_rule(contract, cell, Constructor(cell.agent.name, cell.fields)):
            return
        expected = f"{_after(contract.trail)}{self._does(contract, contract.type)}"
        is_session = contract.trail or contract.type.kind in ("end", "offer")
        code, fix = (
            "E-SESSION-01" if is_session else "E-PORT-01",
            f"give it what it takes: {self._takes(contract.type)}",
        )
        if cell.agent in NARROWERS:
            code, message = "E-LINEAR-02", f"{self._name(contract)} cannot pass through a scope"
            fix = "let only data, functions and capabilities into a scope"
        elif cell.agent is DUP:
            what = "one end of a session" if contract.port or not contract.holder else "an agent"
            code, message = "E-LINEAR-02", f"{self._name(contract)} is {what}, which cannot be copied"
            fix = (
                "copy only data and capabilities; make a second agent, or a second session, for a second use"
            )
            if not emits(contract.type) and contract.port:
                message, fix = (
                    f"{expected}, so there is nothing to copy",
                    "turn the copy round: it needs a value first",
                )
        elif cell.agent is WAITING or cell.agent in self._consumers:
            message = f"{expected}, but {self._cell(cell)} waits to receive too"
            fix = "connect each of them to a port that sends"
        else:
            message = f"{expected}, but is given {self._cell(cell)}"
            if wanted := self._flow.subtyping.repertoire(contract.type).named(cell.agent.name):
                given, declared = record(cell.fields), record(wanted[0].fields)
                is_plain = list(cell.fields) == list(wanted[0].fields) == ["value"]
                fix = (
                    advice(cell.fields["value"], wanted[0].fields["value"])
                    if is_plain
                    else advice(given, declared)
                )
        self._flow.findings.add(
            code,
            self._paths(cell, contract),
            message,
            fix,
            certain=self._is_certain(contract, cell),
            notes=self._declared(contract),
            **self._involved(cell, contract),
        )

    def stuck(self, node: Node, other: Node) -> None:
        if isinstance(node, Sample) or (other.agent in self._consumers and node.agent not in self._consumers):
            node, other = other, node
        sender = other.contract if isinstance(other, Sample) else other
        is_own = (
            isinstance(sender, Contract) and sender.inward and sender.holder is node.agent and not sender.port
        )
        code, paths = "E-PORT-01", self._paths(node, sender)
        if node.agent is WAITING:
            message = f"{self._cell(node)} and {self._cell(other)} may face each other, and both only wait"
            fix = "connect each of them to something that sends"
        elif isinstance(sender, Contract) and not is_own and node.agent not in self._consumers:
            message = f"{self._does(sender, sender.type)}, but {self._cell(node)} is sent the other way"
            fix = "connect it to something that receives, or turn the port round"
        else:
            code, message = (
                "E-STATE-01",
                f"{quote(node.agent.name)} has no rule for {quote(other.agent.name)}",
            )
            fix = f"add a rule for {node.agent.name} and {other.agent.name}"
            paths = [("agents", node.agent.name), *paths[-1:]] if is_own else paths
        partners = [each.name for each in self._partners.get(node.agent, ())]
        self._flow.findings.add(
            code,
            paths,
            message,
            fix,
            certain=is_own or self._is_certain(sender, node),
            pair=frozenset(_owner(each)[0].agent for each in (node, other)),
            notes=[
                *(self._declared(sender) if isinstance(sender, Contract) else []),
                *([f"it has rules only for {listing(partners)}"] if partners else []),
                *(["any call may fail, and its Error goes where its answer would"] * (other.agent is ERROR)),
            ],
            **self._involved(node, other if code == "E-STATE-01" else sender),
        )

    def _lacks_rule(self, one: Node, other: Node, sent: Constructor) -> bool:
        """A first port of type `Message<...>` lists what there are rules for. Reports one that is missing."""
        for listener, sender in ((one, other), (other, one)):
            if not isinstance(listener, Contract) or listener.inward or listener.port or listener.trail:
                continue
            if listener.holder and "".join(self._declaration(listener)[1].split()).startswith("?Message<"):
                name = listener.holder.name
                self._flow.findings.add(
                    "E-STATE-01",
                    self._paths(listener, sender),
                    f"{quote(name)} has no rule for {_message(sent)}",
                    "add a rule for it, or send it to a state that has one",
                    certain=self._is_certain(listener, sender),
                    notes=[f"it takes only {self._takes(listener.type)}"],
                    **self._involved(listener, sender),
                )
                return True
        return False

    def _is_certain(self, one: Node, other: Node) -> bool:
        """A finding that rests on untyped ports may come from confusing two uses of one rule."""
        flow = self._flow
        if flow.wires.are_joined(one.sides[0], other.sides[0]) and not flow.coarse:
            return flow.declarations.typed
        unmet = any(
            isinstance(each, Contract) and not each.is_met and not emits(each.type) for each in (one, other)
        )
        return flow.declarations.typed and (unmet or not flow.is_polymorphic)

    def _name(self, contract: Contract) -> str:
        if contract.holder:
            return quote(f"{contract.holder.name}.{contract.holder.ports[contract.port]}")
        return f"the net's port {quote(self._program.document.net.free[contract.port])}"

    def _does(self, contract: Contract, now: Type) -> str:
        """An inward contract acts as the port's neighbour, but people think of the port itself."""
        if contract.inward and now.payload and now.payload.kind == "capability":
            return f"{self._name(contract)} holds a capability for {quote(now.payload.name)}"
        if contract.inward and now.kind != "end":
            verb, _, rest = head(now.dual).partition(" ")
            return f"{self._name(contract)} must {verb.removesuffix('s')} {rest}"
        return f"{self._name(contract)} {head(now)}"

    def _takes(self, port: Type) -> str:
        if port.kind == "offer":
            return f"one of the labels {listing(port.parts)}"
        return quote(str(port.payload)) if port.payload else "nothing; erase it"

    def _cell(self, node: Node) -> str:
        if node.part_of:
            waiter, port = node.part_of
            return quote(f"{waiter.agent.name}.{waiter.agent.ports[port]}")
        return _message(Constructor(node.agent.name, node.fields))

    def _declaration(self, contract: Contract) -> tuple[Path, str]:
        document = self._program.document
        if contract.holder is None:
            port = document.net.free[contract.port]
            return ("net", "port_types", port), document.net.port_types[port]
        agent, port = contract.holder.name, contract.holder.ports[contract.port]
        return ("agents", agent, "port_types", port), document.agents[agent].port_types[port]

    def _declared(self, contract: Contract) -> list[str]:
        return [f"{self._name(contract)} is declared `{abridge(self._declaration(contract)[1])}`"]

    def _mend(self, kept: Contract, changed: Contract) -> str:
        if kept.trail or changed.trail:
            return "make the two types dual from there on; `ain dual` shows where two types part"
        wanted = kept.type if changed.inward else kept.type.dual
        return f"connect it elsewhere, or declare {self._name(changed)} as `{abridge(str(wanted), 200)}`"

    def _paths(self, *nodes: Node) -> list[Path]:
        """Where each is written; then, where those that are written nowhere are declared."""
        written: list[Path] = []
        declared: list[Path] = []
        for each in nodes:
            node, port = _owner(each)
            agent, port = (node.holder, node.port) if isinstance(node, Contract) else (node.agent, port)
            if node.origin:
                written.append(
                    (*node.origin.path, "ports", port) if node.origin.agent is agent else node.origin.path
                )
            elif isinstance(node, Contract):
                declared.append(self._declaration(node)[0])
            elif node.agent.name in self._program.document.agents:
                declared.append(("agents", node.agent.name))
        return written + declared or [("net",)]

    def _involved(self, *nodes: Node) -> dict[str, list[str] | list[Sketch]]:
        ports: list[str] = []
        cells: list[Sketch] = []
        for each in nodes:
            node, port = _owner(each)
            if not isinstance(node, Contract):
                ports.append(f"{node.agent.name}.{node.agent.ports[port]}")
                cells.append((node.agent, {port: _WIRE}, node.fields))
            elif node.holder:
                ports.append(f"{node.holder.name}.{node.holder.ports[node.port]}")
                cells.append(
                    (node.holder, {node.port: _WIRE}, self._flow.declarations.fields[node.holder.name])
                )
        return {"ports": ports, "cells": cells}


def _owner(node: Node) -> tuple[Node, int]:
    return node.part_of or (node, 0)


def _after(trail: tuple[str, ...]) -> str:
    return f"after {abridge(', '.join(trail[-6:]))}, " if trail else ""


def _continues(port: Type) -> bool:
    return bool(port.payload) and any(
        part.kind != "end" for part in port.parts.values() if part != port.payload
    )


def _message(sent: Constructor) -> str:
    name = sent.agent.removesuffix(CONTINUES)
    if name == RESULT.name:
        text = brief(sent.fields["value"])
    elif name == EFFECT.name:
        text = f"a capability for {quote(str(sent.fields['op']).strip(chr(34)))}"
    else:
        text = f"the label {quote(name[1:])}" if name.startswith(LABEL_PREFIX) else quote(name)
    return text + (" with more to follow" if name != sent.agent else "")


def _refusal(found: Mismatch) -> list[str]:
    return [f"the receiver does not take {_message(found.refused)}"] if found.refused else []
