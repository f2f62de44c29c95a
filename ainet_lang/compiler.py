"""From Core to a Program."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import NamedTuple

from msgspec import structs

from ainet_semantics.files import loader
from ainet_semantics.files.diagnostics import CheckError, Diagnostic, InputError, file_error, quote
from ainet_semantics.files.disk import FilePath
from ainet_semantics.ir import document
from ainet_semantics.ir.expressions import Expression
from ainet_semantics.ir.formulas import conditions_in
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.program import Program
from ainet_semantics.ir.source import CompiledSource, Source
from ainet_types.types.messages import failures_among

from . import library
from .declarations import agents, effects, failures, nets, rules
from .declarations.outcomes import Tests
from .emitting.assembly import Assembly
from .emitting.output import Output
from .errors import Refusals, TooManyErrors, refusal
from .flows import lowering as flows
from .names.symbols import Symbols
from .projects import modules, permissions
from .projects.modules import Project
from .syntax import tree
from .terms.scope import Unit


class Terms(NamedTuple):
    """The program as Core, for what is worked out from the source."""

    symbols: Symbols
    declarations: Sequence[tree.Declaration]
    net: tree.NetDeclaration | None


class Compilation(NamedTuple):
    """A rule or net with an error is left empty, so that the rest can still be checked."""

    program: Program
    diagnostics: tuple[Diagnostic, ...]
    effects: Mapping[str, tuple[str, ...]]  # those that each package asks for
    has_net: bool
    terms: Terms


def compile_path(path: FilePath) -> Compilation:
    """Raises InputError if a file cannot be read or parsed, and CheckError if no program can be made."""
    with loader.no_cycle_collection():
        return _compile(modules.from_path(os.fspath(path)))


def compile_source(source: Source) -> Compilation:
    with loader.no_cycle_collection():
        return _compile(modules.from_source(source))


def _compile(project: Project) -> Compilation:
    refusals = Refusals()
    main = project.modules[0]
    assembly = Assembly({module.source: module.title for module in project.modules})
    try:
        standard, declared, net = _declarations(project, refusals)
        packages = {each.source: each.package.name if each.package else "" for each in project.modules}
        symbols = Symbols(declared, standard, packages, refusals)
        unit = Unit(symbols, Output(sum(len(module.source.text) for module in project.modules)))
        written = _with_effects(unit, _document(unit, declared, net, assembly, refusals), assembly, refusals)
        if net:
            written = structs.replace(written, properties=_properties(project, assembly, refusals))
        for type_, message, fix in symbols.definitions.errors:
            refusals.add(refusal(type_.place, "E-TYPE-01", message, fix))
    except TooManyErrors:
        raise CheckError(*refusals.diagnostics) from None
    except Cutoff as limit:
        fix = "give the inner parts of its types names of their own"
        raise file_error(main.source.name, "E-LIMIT-02", str(limit), fix) from None
    if symbols.definitions.errors:
        raise CheckError(*refusals.diagnostics)
    files = [
        *(module.source.name for module in project.modules),
        *(each.source.name for each in project.packages),
    ]
    try:
        program = loader.resolve(written, CompiledSource(main.source, files, assembly.places))
        if symbols.effects:
            program = _implying(program, partial(_with_effects, unit, written, assembly), refusals)
    except InputError as error:
        with suppress(TooManyErrors):
            refusals.add(error)
        raise CheckError(*refusals.diagnostics) from None
    return Compilation(
        program,
        refusals.diagnostics,
        permissions.effects_by_package(project, [*declared, *filter(None, [net])], symbols),
        net is not None,
        Terms(symbols, declared, net),
    )


def _implying(
    program: Program,
    with_effects: Callable[[Refusals, Sequence[Expression]], document.Document],
    refusals: Refusals,
) -> Program:
    """With the outcomes that its properties call for, and able to add those of later ones."""
    stated = conditions_in(program.properties, program.document)  # only a program can read its properties

    def implied_for(required: tuple[Expression, ...]) -> Program:
        source, found = copy(program.source), Refusals()
        source.required, source.implying = required, implied_for
        with suppress(TooManyErrors):
            written = with_effects(found, [*stated, *required])
        if found.diagnostics:
            raise CheckError(*found.diagnostics)
        return loader.resolve(written, source)

    program.source.implying = implied_for
    return loader.resolve(with_effects(refusals, stated), program.source) if stated else program


def _declarations(
    project: Project, refusals: Refusals
) -> tuple[list[tree.Declaration], list[tree.Declaration], tree.NetDeclaration | None]:
    """Those of the library that are used; the program's own, with its flows as Core; and its net."""
    everything = (each for module in project.modules for each in module.declarations)
    own: list[tree.Declaration] = [
        each for each in everything if not isinstance(each, tree.PropertyDeclaration)
    ]
    main = project.modules[0].declarations
    net = _net_of(main, refusals)
    written = [each for each in own if isinstance(each, tree.FlowDeclaration)]
    standard = library.needed_by((module.source.text for module in project.modules), flows.uses(written))
    if written:
        last = [each for each in main if isinstance(each, tree.FlowDeclaration)][-1:] if net is None else []
        lowered, entry = flows.lower(written, last[0] if last else None, [*standard, *own], refusals)
        own, net = own + lowered, net or entry
    return library.reached_from([*own, *filter(None, [net])], standard), own, net


def _net_of(declarations: Sequence[tree.Declaration], refusals: Refusals) -> tree.NetDeclaration | None:
    """That of the main file. The net of a file that is imported is left out."""
    found = [each for each in declarations if isinstance(each, tree.NetDeclaration)]
    if found[1:]:
        places = [found[1].place, found[0].place]
        refusals.add(
            refusal(places, "E-NET-01", "a file has only one net", "move this one to a file of its own")
        )
    return found[0] if found else None


def _properties(project: Project, assembly: Assembly, refusals: Refusals) -> dict[str, str]:
    """An imported file with a net or a flow of its own has them about that, so they are left out."""
    main, *imported = (module.declarations for module in project.modules)
    entries = tree.NetDeclaration, tree.FlowDeclaration
    files = [main, *(file for file in imported if not any(isinstance(each, entries) for each in file))]
    stated: dict[str, str] = {}
    for title, place in (
        each for file in files for each in file if isinstance(each, tree.PropertyDeclaration)
    ):
        name = title.name
        if name in stated:
            places = [place, assembly.places["properties", name]]
            refusals.add(
                refusal(places, "E-NAME-01", f"there are two properties {quote(name)}", "rename one")
            )
        stated[name] = place.source.text[place.span.start : place.span.end].strip()
        assembly.places["properties", name] = place
    return stated


def _document(
    unit: Unit,
    declared: Sequence[tree.Declaration],
    net: tree.NetDeclaration | None,
    assembly: Assembly,
    refusals: Refusals,
) -> document.Document:
    symbols, output = unit.symbols, unit.output
    rules.lower(unit, [each for each in declared if isinstance(each, tree.RuleDeclaration)], refusals)
    initial = document.Net()
    if net:
        with refusals.noting():
            initial = nets.lower(unit, net).assemble(assembly)
        rules.finish_generated(unit, refusals)
    agents.declare(unit, refusals)
    bodies = (case.body for rule in output.rules.values() for case in rule.cases)
    cells = {cell.agent for cell in initial.cells} | {cell.agent for body in bodies for cell in body.cells}
    types = {name: str(written) for name, written in symbols.types.items()}
    failures.forward(
        unit,
        failures_among(
            cells,
            [initial, *(each.agent for each in output.agents.values())],
            types,
            has_effects=bool(symbols.effects),
        ),
    )
    assembly.places |= {("types", name): written.place for name, written in symbols.types.items()}
    return document.Document(
        version=document.FORMAT_VERSION,
        service=bool(net and net.service),
        types=types,
        agents=assembly.agents(output),
        rules=assembly.rules(output),
        net=initial,
    )


def _with_effects(
    unit: Unit,
    written: document.Document,
    assembly: Assembly,
    refusals: Refusals,
    claimed: Sequence[Expression] = (),
) -> document.Document:
    """`claimed` are the conditions in properties, which call for outcomes as the program's own tests do."""
    symbols = unit.symbols
    tests = Tests(written.rules if symbols.effects else (), written.net, unit.library_agents, claimed)
    lowered = dict.fromkeys(symbols.effects, document.Effect())
    for op, effect in symbols.effects.items():
        with refusals.noting():
            lowered[op] = effects.lower(unit, effect, tests, assembly)
    return structs.replace(written, effects=lowered)
