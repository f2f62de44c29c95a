"""The effects that each package asks for. It can call no others: a call needs a port of that type."""

from __future__ import annotations

from collections.abc import Iterator

from ainet_types.notation.syntax import Written

from ..names.symbols import Symbols
from ..syntax import tree
from .modules import Project


def effects_by_package(project: Project, symbols: Symbols) -> dict[str, tuple[str, ...]]:
    asked: dict[str, set[str]] = {package.name: set() for package in project.packages}
    for module in project.modules:
        if module.package:
            asked[module.package.name].update(name for each in module.declarations for name in _names(each))
    for names in asked.values():
        waiting = list(names)
        for name in waiting:
            fresh = set(_mentioned(symbols, name)) - names
            names |= fresh
            waiting += fresh
    return {package: tuple(sorted(names & symbols.effects.keys())) for package, names in asked.items()}


def _mentioned(symbols: Symbols, name: str) -> Iterator[str]:
    """A capability may come in a message, or go to an agent of another package."""
    machine = symbols.machines.get(name)
    signature = machine.start if machine else symbols.agents.get(name)
    for written in [
        symbols.types.get(name),
        *(each.written for each in (signature.members if signature else ())),
    ]:
        yield from _in_type(written)
    if name in symbols.lets:
        yield from _names(symbols.lets[name])


def _names(declaration: tree.Declaration) -> Iterator[str]:
    terms: list[tree.Term | None] = []
    match declaration:
        case tree.AgentDeclaration():
            yield declaration.name.name
        case tree.RuleDeclaration():
            terms = [declaration.left, declaration.right]
            terms += [
                term for case in declaration.cases for each in case.body for term in (each.term, each.other)
            ]
        case tree.NetDeclaration():
            yield from (name for port in declaration.ports for name in _in_type(port.type))
            terms = [term for each in declaration.body for term in (each.term, each.other)]
        case tree.LetDeclaration():
            terms = [declaration.body]
    for term in filter(None, terms):
        yield from (name.name for name in tree.free_names(term))


def _in_type(written: Written | None) -> Iterator[str]:
    waiting = [written] if written else []
    for each in waiting:
        waiting += each.parts
        if each.form == "name":
            yield each.name
