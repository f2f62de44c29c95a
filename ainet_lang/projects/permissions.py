"""The effects that each package asks for. It can call no others: a call needs a port of that type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..names.symbols import Symbols
from ..syntax.tree import Declaration, EffectDeclaration, TypeDeclaration
from ..syntax.uses import named_in, named_in_type, source_of
from .modules import Project


def effects_by_package(
    project: Project, declared: Sequence[Declaration], symbols: Symbols
) -> dict[str, tuple[str, ...]]:
    asked: dict[str, set[str]] = {package.name: set() for package in project.packages}
    for module in project.modules:
        if module.package:
            held = (each for each in declared if not isinstance(each, TypeDeclaration | EffectDeclaration))
            own = (each for each in held if source_of(each) is module.source)
            asked[module.package.name].update(name for each in own for name in named_in(each))
    for names in asked.values():
        waiting = list(names)
        for name in waiting:
            fresh = set(_mentioned(symbols, name)) - names
            names |= fresh
            waiting += fresh
    granted = {op for op, effect in symbols.effects.items() if not effect.kind or effect.kind.name != "input"}
    return {package: tuple(sorted(names & granted)) for package, names in asked.items()}


def _mentioned(symbols: Symbols, name: str) -> Iterator[str]:
    """A capability may come in a message, or go to an agent of another package."""
    machine = symbols.machines.get(name)
    signature = machine.start if machine else symbols.agents.get(name)
    for written in [
        symbols.types.get(name),
        *(each.written for each in (signature.members if signature else ())),
    ]:
        yield from named_in_type(written)
    if name in symbols.lets:
        yield from named_in(symbols.lets[name])
