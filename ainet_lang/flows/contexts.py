"""What the items of a block can name: values, agents and supervisors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.source import Place

from ..errors import refusal
from ..syntax import flow_tree as flow
from ..syntax import tree
from ..syntax.tree import Call, LetDeclaration, Name, Parameter, Term
from . import building, mistakes, wrappers
from .callees import Callees

MAX_NESTING = 24


@dataclass
class Context:
    callees: Callees
    title: str
    values: set[str]  # every name that the flow gives a value, in any block
    mentions: Mapping[str, list[Place]]
    outputs: Sequence[str]
    declare: Callable[[Name, Sequence[Parameter], Term], LetDeclaration]
    instances: Mapping[str, flow.Instance] = field(default_factory=dict)
    supervisors: Sequence[tuple[str | None, wrappers.Wrap]] = ()  # for the stages of an instance, or for all
    one_sided: dict[str, tuple[flow.If, bool]] = field(default_factory=dict)
    numbers: count[int] = field(default_factory=lambda: count(1))

    def in_full(self, term: Term, *, is_group: bool = False) -> Term:
        """With its capabilities and its supervisors. The stages inside a group have had theirs."""
        used = {each.name for each in tree.free_names(term)}
        term = self.callees.supply(term, self.instances)
        makes_calls = any(each.name in self.callees.effects for each in tree.free_names(term))
        for instance, wrap in reversed(self.supervisors):
            if instance in used or (instance is None and makes_calls and not is_group):
                term = self.callees.supply(wrap(term), {})
        return term

    def needs(self, term: Term) -> list[Name]:
        """The values that it names, itself or through the settings of an agent."""
        used = [self.instances[each.name] for each in tree.free_names(term) if each.name in self.instances]
        term = tree.ListTerm(
            term.place, 1, (term, *(each.term for instance in used for each in instance.settings))
        )
        callees = {id(each.callee) for each in tree.subterms(term) if isinstance(each, Call)}
        return distinct(
            name
            for name, is_inner in tree.mentions(term)
            if (name.name in self.values and id(name) not in callees)
            or not (
                is_inner
                or "'" in name.name
                or self.callees.is_global(name.name)
                or name.name in self.instances
            )
        )

    def unnamed(self, place: Place) -> Name:
        return building.name(f"stage'{next(self.numbers)}", place)


def entered(context: Context, items: Sequence[flow.Item]) -> Context:
    instances = dict(context.instances)
    for instance in (each for each in flattened(items) if isinstance(each, flow.Instance)):
        name = instance.name
        if name.name in instances or name.name in context.values:
            raise refusal(name.place, "E-NAME-01", f"{quote(name.name)} is declared twice", "rename one")
        context.callees.check(instance)
        instances[name.name] = instance
    supervisors = list(context.supervisors)
    for item in (each for each in items if isinstance(each, flow.Supervise) and not wrappers.children(each)):
        watched = [
            name
            for name, each in instances.items()
            if item.name and item.name.name in (name, tree.spelling(each.kind))
        ]
        if not watched:
            raise refusal(
                (item.name or item).place,
                "E-FLOW-01",
                "there is nothing here to supervise",
                f"name one of the agents {listing(instances)}, or put stages inside",
            )
        mistakes.refuse_restart_all(item)
        supervisors += [(name, wrappers.supervisor(item)[0]) for name in watched]
    return replace(context, instances=instances, supervisors=supervisors)


def flattened(items: Sequence[flow.Item]) -> Iterable[flow.Item]:
    """The branches of a `par` are stages like any other."""
    for item in items:
        yield item
        for link in item.links if isinstance(item, flow.Chain) else ():
            yield from flattened(link.items) if isinstance(link, flow.Par) else ()


def distinct(names: Iterable[Name]) -> list[Name]:
    found: dict[str, Name] = {}
    for each in names:
        found.setdefault(each.name, each)
    return list(found.values())


def walk(items: Sequence[flow.Item | flow.Source]) -> Iterator[Any]:
    """Every item, group and term."""
    waiting: list[tuple[Any, int]] = [(each, 0) for each in items]
    for part, depth in waiting:
        yield part
        if hasattr(part, "place") and not isinstance(part, Term) and depth > MAX_NESTING:
            message = f"the blocks of this flow are nested deeper than the limit of {MAX_NESTING}"
            raise refusal(part.place, "E-LIMIT-02", message, "make an inner block a flow of its own")
        if isinstance(part, Term):
            waiting += [(each, depth) for each in tree.parts(part)]
        elif isinstance(part, tuple) and not isinstance(part, Place):
            waiting += [(each, depth + hasattr(part, "place")) for each in part]
