"""Typed programs whose agents follow random protocols, in a line or in a ring. A ring may deadlock."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from ..build import Json, case, cell, program, rule, var
from ..chance import Chance
from .protocols import END, Protocol, dual_of, mutated, protocol, unfolded, unrolled

_VALUES = {"Nat": 1, "Bool": True, "Text": "a"}
# Each has no value on data of another type, so a wrong payload sticks.
_USES = {
    "Nat": {"+": [var("m.value"), 1]},
    "Bool": {"not": [var("m.value")]},
    "Text": {"cat": [var("m.value")]},
}
_FUEL = var("s.fuel")
_MOST_STATES = 12  # past so many, an agent leaves its second session to another
_DETOURS = [
    [cell("Barrier session0 out")],
    [cell("Join session0 out")],
    [cell("Dup session0 out spare", label=0), cell("Era spare")],
    [cell("Select session0 out spare"), cell("Era spare")],
    [cell("Amb session0 rival out spare"), cell("Result rival", value=1), cell("Era spare")],
]


class _End(NamedTuple):
    wire: str
    session: Protocol


def conversation(chance: Chance, *, faulty: bool = False) -> Json:
    """Well typed, unless `faulty`.

    Then one end follows another protocol, and may lie about it; or a rule is missing; or a session passes
    through a built-in cell. Some declarations may be missing too.
    """
    writer = _Writer(chance)
    agents = 2 + chance.below(2)
    held: list[list[_End]] = [[] for _ in range(agents)]
    fault = chance.pick(["protocol", "protocol", "declaration", "rule", "detour"]) if faulty else None
    for index in range(agents - chance.below(2)):
        session = protocol(chance, 3 if index == 0 else 2)
        other = unrolled(chance, dual_of(session), 1)
        if fault in ("protocol", "declaration") and index == 0:
            honest, other = other, mutated(chance, other)
            if fault == "declaration":
                writer.lies[unfolded(other)] = honest
        held[index].append(_End(f"session{index}", session))
        far = "out" if fault == "detour" and index == 0 else f"session{index}"
        held[(index + 1) % agents].append(_End(far, other))
    cells = [each for ends in held for each in writer.follow(ends, 4)]
    writer.finish()
    if fault == "rule" and writer.rules:
        writer.rules.pop(chance.below(len(writer.rules)))
    if fault == "detour":
        cells += copy.deepcopy(chance.pick(_DETOURS))
    if faulty and chance.one_in(3):
        for agent in writer.agents.values():
            agent["port_types"] = {
                port: text for port, text in agent.get("port_types", {}).items() if chance.one_in(2)
            }
    return program(*cells, free="", rules=writer.rules) | {"types": {}, "agents": writer.agents}


class _Writer:
    """There is an agent for each list of sessions that one party may hold. It acts on the first."""

    def __init__(self, chance: Chance) -> None:
        self.chance = chance
        self.agents: Json = {}
        self.rules: list[Json] = []
        self.lies: dict[Protocol, Protocol] = {}
        self._states: dict[tuple[Protocol, ...], str] = {}
        self._unwritten: list[tuple[Protocol, ...]] = []
        self._wires = (f"w{number}" for number in count())

    def follow(self, ends: Sequence[_End], fuel: Any) -> list[Json]:
        """Cells that take these ends over. Each send burns fuel, so every run ends."""
        ends = [_End(wire, unfolded(session)) for wire, session in ends]
        cells = [cell(f"Era {end.wire}") for end in ends if end.session == END]
        ends = self.chance.shuffled([end for end in ends if end.session != END])
        together = 2 if len(self._states) < _MOST_STATES else 1
        for first in range(0, len(ends), together):
            wires, state = zip(*ends[first : first + together], strict=True)
            if state not in self._states:
                self._states[state] = f"State{len(self._states)}"
                self._unwritten.append(state)
            if state[0].form in "!+":
                wires = (next(self._wires), *wires)
                cells.append(cell(f"Result {wires[0]}", value=None))
            cells.append(cell(f"{self._states[state]} {' '.join(wires)}", fuel=fuel))
        return cells

    def finish(self) -> None:
        for state in self._unwritten:
            name, sends = self._states[state], state[0].form in "!+"
            ends = [_End(*each) for each in zip(("here", "there"), state, strict=False)]
            types = {"go": "?Unit"} if sends else {}
            types |= {wire: str(self.lies.get(session, session)) for wire, session in ends}
            self.agents[name] = {
                "ports": list(types),
                "port_types": types,
                "data": ["fuel"],
                "data_types": {"fuel": "Nat"},
            }
            left = " ".join([f"s:{name}", *list(types)[1:]])
            self.rules += [self._sending(left, ends)] if sends else self._receiving(left, ends)

    def _sending(self, left: str, ends: Sequence[_End]) -> Json:
        (wire, session), *others = ends
        cases = [case(*(cell(f"Era {end.wire}") for end in ends), when={"==": [_FUEL, 0]})]
        messages = self._messages(session)
        for index, (agent, payload, rest) in enumerate(messages, 1):
            kept = [*others, *[_End("next", rest)] * (rest != END)]
            cells = []
            if payload and payload.form != "data":
                passed = next((end for end in others if end.session == unfolded(payload)), None)
                if passed:
                    kept.remove(passed)
                else:
                    kept.append(_End("port", dual_of(payload)))
                cells.append(cell(f"{agent} {wire} {passed.wire if passed else 'port'}{_next(rest)}"))
            else:
                data: Json = {"value": _VALUES[str(payload)]} if payload else {}
                cells.append(cell(f"{agent} {wire}{_next(rest)}", **data))
            turn = index == len(messages) or {"==": [{"mod": [_FUEL, len(messages)]}, index]}
            cases.append(case(*cells, *self.follow(kept, {"-": [_FUEL, 1]}), when=turn))
        return rule(left, "Result", *cases)

    def _receiving(self, left: str, ends: Sequence[_End]) -> list[Json]:
        (_, session), *others = ends
        rules = []
        for agent, payload, rest in self._messages(session):
            gained = [_End("port", payload)] if payload and payload.form != "data" else []
            gained += [_End("next", rest)] * (rest != END)
            cells = self.follow([*others, *gained], _FUEL)
            if payload and payload.form == "data":
                cells += [cell("Result used", value=_USES[str(payload)]), cell("Era used")]
            rules.append(rule(left, " ".join([f"m:{agent}", *(end.wire for end in gained)]), case(*cells)))
        return rules

    def _messages(self, session: Protocol) -> list[tuple[str, Protocol | None, Protocol]]:
        """The agent of each cell that may cross next, its payload, and what follows."""
        options: list[tuple[str, Protocol | None, Protocol]]
        if session.form in "+&":
            options = [
                (f".{label}", None, rest) for label, rest in zip(session.names, session.parts, strict=True)
            ]
        else:
            payload, rest = session.parts
            options = [("Result" if payload.form == "data" else "Port", payload, rest)]
        messages = []
        for stem, carried, rest in options:
            rest = unfolded(rest)
            agent = stem + "+" * (rest != END)
            if agent != "Result":
                ports = ["p", *["port"] * (stem == "Port"), *_next(rest).split()]
                self.agents[agent] = {"ports": ports, "data": ["value"] * (stem == "Result")}
            messages.append((agent, carried, rest))
        return messages


def _next(rest: Protocol) -> str:
    return " next" * (rest != END)
