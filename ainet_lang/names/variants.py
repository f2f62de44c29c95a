"""A type with variants is data if it can be. If it recurs or holds a port, each variant is a cell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from ainet_semantics.files.diagnostics import quote
from ainet_types.notation.parsing import written
from ainet_types.notation.syntax import Written
from ainet_types.types.data import TAG

from ..errors import refusal
from ..syntax.tree import TypeDeclaration, Variant

_NOT_DATA = ""


def types_of_data(types: Mapping[str, TypeDeclaration], others: Collection[str]) -> set[str]:
    """`others` are names that are known not to be data."""
    needs = {
        name: {each for each in _mentions(declaration) if each in types or each in others or not each}
        for name, declaration in types.items()
    }
    users = defaultdict(list)
    for name, needed in needs.items():
        for each in needed:
            users[each].append(name)
    found = [name for name, needed in needs.items() if not needed]
    for name in found:
        for user in users[name]:
            needs[user].remove(name)
            if not needs[user]:
                found.append(user)
    return set(found)


def has_form_of_data(type_: Written) -> bool:
    return type_.form in ("record", "text", "response") or (
        type_.form == "applied" and type_.name != "Message"
    )


def as_data(declaration: TypeDeclaration) -> Written:
    return written("applied", declaration.name.place, "OneOf", list(map(_tagged, declaration.variants)))


def as_cells(declaration: TypeDeclaration) -> Written:
    names = [written("name", each.name.place, each.name.name) for each in declaration.variants]
    return written("applied", declaration.name.place, "Message", names)


def _tagged(variant: Variant) -> Written:
    name = variant.name
    fields = {TAG: written("text", name.place, name.name)}
    for field, type_, *_ in variant.fields:
        assert type_
        if field.name in fields:
            why = "tells variants apart" if field.name == TAG else "is listed twice"
            raise refusal(field.place, "E-NAME-01", f"the field {quote(field.name)} {why}", "rename it")
        fields[field.name] = type_
    return written("record", name.place, "", list(fields.values()), list(fields))


def _mentions(declaration: TypeDeclaration) -> Iterator[str]:
    waiting = [field.type for variant in declaration.variants for field in variant.fields]
    waiting += [declaration.type] if declaration.type else []
    for each in waiting:
        if each and has_form_of_data(each):
            waiting += each.parts
        else:
            yield each.name if each and each.form == "name" else _NOT_DATA
