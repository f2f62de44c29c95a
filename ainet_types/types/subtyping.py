"""May two ports be joined? A sender may use fewer messages than its receiver takes, with narrower data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from .data import Data, fits
from .messages import CONTINUES, Constructor, constructors, emits
from .sessions import Type


class Mismatch(NamedTuple):
    trail: tuple[str, ...]  # the messages that cross before it
    one: Type
    other: Type
    refused: Constructor | None = None  # if the directions agree


class Repertoire:
    """The constructors of a type, by agent."""

    def __init__(self, found: Iterable[Constructor]) -> None:
        self._by_agent: defaultdict[str, list[Constructor]] = defaultdict(list)
        for each in found:
            self._by_agent[each.agent].append(each)

    def __contains__(self, agent: str) -> bool:
        return agent in self._by_agent

    def named(self, agent: str) -> list[Constructor]:
        return self._by_agent.get(agent, [])

    def accepting(self, agent: str, fields: Mapping[str, Data], ports: Collection[str]) -> Constructor | None:
        for wanted in self.named(agent):
            if wanted.declared or (
                wanted.ports.keys() == set(ports)
                and all(name in fields and fits(fields[name], data) for name, data in wanted.fields.items())
            ):
                return wanted
        return None


class Subtyping:
    def __init__(self, failures: Collection[str]) -> None:
        self._failures = failures
        self._repertoires: dict[Type, Repertoire] = {}
        self._compatible: set[tuple[Type, Type]] = set()

    def repertoire(self, port: Type) -> Repertoire:
        port = port.unfolded
        if port not in self._repertoires:
            self._repertoires[port] = Repertoire(constructors(port, self._failures))
        return self._repertoires[port]

    def mismatch(self, one: Type, other: Type) -> Mismatch | None:
        """The earliest point at which the two ends of a wire disagree."""
        pairs = [(one.unfolded, other.unfolded)]
        came_by: dict[tuple[Type, Type], tuple[tuple[Type, Type], str] | None] = {pairs[0]: None}
        for pair in pairs:
            one, other = pair
            if pair in self._compatible or one == other.dual.unfolded or one.kind == other.kind == "end":
                continue
            if "end" in (one.kind, other.kind) or emits(one) == emits(other):
                return Mismatch(_trail(came_by, pair), one, other)
            sender, receiver = pair if emits(one) else (other, one)
            for sent in constructors(sender, self._failures):
                taken = self.repertoire(receiver).accepting(sent.agent, sent.fields, sent.ports)
                if taken is None:
                    return Mismatch(_trail(came_by, pair), one, other, sent)
                for name, port in sent.ports.items():
                    ends = port.dual.unfolded, taken.ports[name].unfolded
                    child = ends if sender is one else (ends[1], ends[0])
                    if child not in came_by:
                        came_by[child] = pair, step_name(sent, name)
                        pairs.append(child)
        self._compatible.update(pairs)
        return None


def step_name(crossed: Constructor, port: str) -> str:
    """A step of a trail: past a message, or into one of its parts."""
    name = crossed.agent.removesuffix(CONTINUES)
    message = str(crossed.fields["value"]) if name == "Result" else name
    return message if port == "next" else f"{port} of {message}"


def _trail(
    came_by: Mapping[tuple[Type, Type], tuple[tuple[Type, Type], str] | None], pair: tuple[Type, Type]
) -> tuple[str, ...]:
    steps = []
    while previous := came_by[pair]:
        pair, step = previous
        steps.append(step)
    return tuple(reversed(steps))
