"""The names that a declaration uses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ainet_semantics.ir.source import Source
from ainet_types.notation.syntax import Written

from . import tree


def named_in(declaration: tree.Declaration) -> Iterator[str]:
    parameters: Iterable[tree.Parameter] = ()
    terms: list[tree.Term | None] = []
    types: list[Written | None] = []
    match declaration:
        case tree.TypeDeclaration():
            types = [declaration.type]
            parameters = (field for variant in declaration.variants for field in variant.fields)
        case tree.EffectDeclaration():
            types = [declaration.input, declaration.output]
            terms = [
                declaration.undoes,
                *(each.term for each in (*(declaration.outcomes or ()), *(declaration.cost or ()))),
            ]
        case tree.AgentDeclaration():
            terms = list(declaration.effects or ())
            parameters = (
                *declaration.parameters,
                *(field for state in declaration.states for field in state.fields),
            )
        case tree.RuleDeclaration():
            terms = [declaration.left, declaration.right, *(case.guard for case in declaration.cases)]
            terms += [
                term for case in declaration.cases for each in case.body for term in (each.term, each.other)
            ]
        case tree.NetDeclaration():
            parameters = declaration.ports
            terms = [term for each in declaration.body for term in (each.term, each.other)]
        case tree.LetDeclaration():
            parameters, terms = declaration.parameters, [declaration.body]
    for parameter in parameters:
        types.append(parameter.type)
        terms.append(parameter.default)
    for term in terms:
        if isinstance(term, tree.Name):
            yield term.name
        elif isinstance(term, tree.Field) and isinstance(term.owner, tree.Name):
            yield from (term.owner.name, f"{term.owner.name}.{term.name}")
        elif term:
            types += [term.parameter.type] if isinstance(term, tree.Function) else []
            terms += tree.parts(term)
    for written in types:
        yield from named_in_type(written)


def named_in_type(written: Written | None) -> Iterator[str]:
    waiting = [written] if written else []
    for each in waiting:
        waiting += each.parts
        if each.form in ("name", "response"):
            yield each.name


def source_of(declaration: tree.Declaration) -> Source:
    if isinstance(declaration, tree.RuleDeclaration):
        return declaration.left.place.source
    return (
        declaration if isinstance(declaration, tree.Import | tree.NetDeclaration) else declaration.name
    ).place.source
