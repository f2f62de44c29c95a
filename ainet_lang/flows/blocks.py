"""The items of a flow, block by block."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.source import Place

from ..errors import refusal
from ..syntax import flow_tree as flow
from ..syntax import tree
from ..syntax.tree import Call, LetDeclaration, Name, Parameter, Term
from . import building, graphs, wrappers
from .callees import Callees
from .graphs import Node

LOOP_MARK, ROUNDS_LEFT = "'loop", "rounds'"  # in the names of a loop's `let`, and of its counter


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


class Block:
    """`last` is the value of its last item, if that is not given a name."""

    def __init__(self, context: Context, items: Sequence[flow.Item]) -> None:
        self.nodes: list[Node] = []
        self.last: Name | None = None
        self.context = _entered(context, items)
        self._arrows: defaultdict[str, list[Name]] = defaultdict(list)
        self._stages = {each.name.name: each for each in _flattened(items) if isinstance(each, flow.Stage)}
        for item in items:
            self._add(item)
        for stage in self._stages.values():
            self._stage(stage.name, stage.source, stage.options, self._arrows[stage.name.name])
        self.nodes = graphs.in_order(sorted(self.nodes, key=lambda node: node.name.place.span.start))

    @property
    def needs(self) -> list[Name]:
        """From outside."""
        own = {node.name.name for node in self.nodes}
        names = [each for node in self.nodes for each in node.needs] + [self.last] * bool(self.last)
        return _distinct(each for each in names if each and each.name not in own)

    def giving(self, names: Sequence[Name], place: Place) -> Term:
        """As one term, whose value is that of the one name, or a record of several."""
        fields = {each.name: each for each in names}
        result = (
            names[0] if len(names) == 1 else building.record(fields, place) if names else building.unit(place)
        )
        return graphs.as_term(self.nodes, result, fields)

    def exports(self, place: Place) -> list[Name]:
        """The names that it gives a value, and that are used outside this place."""
        context, span = self.context, place.span
        return [
            node.name
            for node in self.nodes
            if node.name.name in context.outputs
            or any(
                not span.start <= each.span.start < span.end
                for each in context.mentions.get(node.name.name, ())
            )
        ]

    def _add(self, item: flow.Item) -> None:
        self.last = None
        match item:
            case flow.Chain():
                self._chain(item)
            case flow.If():
                self._if(item)
            case flow.Supervise() if wrappers.children(item):
                self._supervise(item)
            case flow.Stage():
                self.last = item.name
            case flow.Instance() | flow.Supervise():
                pass
            case _:
                place = (
                    item.parameter.name.place
                    if isinstance(item, flow.Input | flow.Output)
                    else item.name.place
                    if isinstance(item, flow.Option)
                    else item.place
                )
                fix = "`input`, `output` and `budget` are a flow's, `until` a loop's, `retry:` a stage's"
                raise refusal(place, "E-FLOW-02", "this cannot stand here", fix)

    def _chain(self, chain: flow.Chain) -> None:
        before: Name | None = None
        options = chain.options
        for link in chain.links:
            if isinstance(link, Name) and before is not None and link.name in self._stages:
                self._arrows[link.name].append(before)
            elif isinstance(link, Name) and before is not None:
                self.nodes.append(Node(link, before, [before]))
            elif isinstance(link, flow.Par):
                for item in link.items:
                    self._add(item)
                branches = {each.name.name: each.name for each in link.items if isinstance(each, flow.Stage)}
                is_joined = link is chain.links[-1] or isinstance(
                    chain.links[chain.links.index(link) + 1], flow.Join
                )
                before = (
                    None
                    if is_joined
                    else self._stage(self._unnamed(link.place), building.record(branches, link.place), (), ())
                )
                continue
            elif not isinstance(link, Name):
                name = link.name if isinstance(link, flow.Join) and link.name else self._unnamed(link.place)
                link, options = self._stage(name, link, options, [before] if before else []), ()
            before = link
        if options:
            raise refusal(
                options[0].name.place,
                "E-FLOW-02",
                "there is no call here for this option",
                "put it after a stage",
            )
        self.last = before

    def _stage(
        self, name: Name, source: flow.Source, options: Sequence[flow.Option], arrows: Sequence[Name]
    ) -> Name:
        node = Node(name, building.unit(name.place))
        term = self._source(source, node)
        fed = [each for each in _distinct(arrows) if each.name not in {needed.name for needed in node.needs}]
        term = self._fed(node, term, fed)
        node.waits_for += fed
        given = wrappers.by_name(options)
        if "core" in given:
            term = given["core"]
            node.waits_for += self._needs(term)
        used = {each.name for each in tree.free_names(term)}
        term = wrappers.with_options(term, given)
        for instance, wrap in reversed(self.context.supervisors):
            if instance in used or (instance is None and isinstance(source, Call)):
                term = wrap(term)
        node.waits_for = (
            _distinct([*node.waits_for, *self._needs(term)])
            if isinstance(source, Term) or options
            else _distinct(node.waits_for)
        )
        awaited = [each.name for each in node.waits_for]
        node.term = building.after(awaited, self.context.callees.supply(term, self.context.instances))
        if "undo" in given:
            node.undo = self._undo(node, given["undo"], awaited)
        self.nodes.append(node)
        return name

    def _undo(self, node: Node, term: Term, awaited: Sequence[str]) -> Term:
        """It runs once the stage has ended, in any way: a call that failed may have been performed."""
        needs = self._needs(term)
        node.may_use += [each for each in needs if each.name != node.name.name]
        undo = building.after(
            [each.name for each in needs], self.context.callees.supply(term, self.context.instances)
        )
        ended = building.library("Ended", term.place, building.name(node.name.name, term.place))
        arm = tree.Arm(building.name(tree.WILDCARD, term.place), None, undo)
        return building.after(awaited, tree.Match(term.place, 1, ended, (arm,)))

    def _fed(self, node: Node, term: Term, arrows: Sequence[Name]) -> Term:
        """Arrows give a call the inputs that it lacks. Any others only say what it waits for."""
        lacking = self.context.callees.lacking(term, self.context.instances) if arrows else []
        if not lacking or not isinstance(term, Call):
            return term
        if len(arrows) > len(lacking):
            sources = listing(
                each.name if each.name.isidentifier() else tree.spelling(each) for each in arrows
            )
            message = f"{sources} all lead into {node.title}, which takes only {listing(lacking)}"
            notes = ("it would run once for each of them, and be paid for each time",)
            fix = "join them first, as in `join { a, b } -> stage`; or `race` them"
            raise refusal([each.place for each in arrows], "E-FLOW-03", message, fix, notes=notes)
        return building.call(term.callee, term.place, *term.arguments, *arrows)

    def _source(self, source: flow.Source, node: Node) -> Term:
        match source:
            case flow.Join():
                node.waits_for += self._needs(source.record)
                return source.record
            case flow.Par():
                inner = Block(self.context, source.items)
                node.waits_for += inner.needs
                return graphs.as_term(
                    inner.nodes,
                    building.record(
                        {each: building.name(each, source.place) for each in inner._stages}, source.place
                    ),
                    inner._stages,
                )
            case flow.Race():
                entries = [Block(self.context, [item]) for item in source.items]
                if not entries or not all(each.last for each in entries):
                    raise refusal(
                        source.place,
                        "E-FLOW-02",
                        "each entry of a race must have a value",
                        "list calls, or `with` blocks",
                    )
                node.waits_for += [each for entry in entries for each in entry.needs]
                return wrappers.race(
                    [entry.giving([entry.last], source.place) for entry in entries if entry.last]
                )
            case flow.With():
                inner = Block(self.context, source.items)
                return self._enclosed(
                    inner,
                    source.place,
                    node,
                    lambda term: wrappers.with_modifiers(term, source.modifiers, len(inner.nodes) > 1),
                )
            case flow.Loop():
                return self._loop(source, node)
        node.waits_for += self._needs(source)
        return source

    def _enclosed(self, inner: Block, place: Place, node: Node, wrap: wrappers.Wrap) -> Term:
        """A block whose stages can be used outside it. They all get their values when it has finished."""
        exports = inner.exports(place)
        own = [inner.last] if inner.last else []
        if not exports:
            node.waits_for += inner.needs
            return wrap(inner.giving(own, place))
        names = _distinct([*exports, *own])
        term = self.context.callees.supply(wrap(inner.giving(names, place)), self.context.instances)
        whole = Node(
            self._unnamed(place), building.after([each.name for each in inner.needs], term), inner.needs
        )
        self._export(whole, exports, names)
        node.waits_for.append(whole.name)
        return _part(whole.name, own[0], names) if own else building.unit(place)

    def _export(self, whole: Node, exports: Sequence[Name], names: Sequence[Name]) -> None:
        self.nodes.append(whole)
        self.nodes += [Node(each, _part(whole.name, each, names), [whole.name]) for each in exports]

    def _supervise(self, item: flow.Supervise) -> None:
        wrap, is_for_each = wrappers.supervisor(item)
        context = replace(
            self.context, supervisors=[*self.context.supervisors, *[(None, wrap)] * is_for_each]
        )
        inner = Block(context, wrappers.children(item))
        node = Node(self._unnamed(item.place), building.unit(item.place))
        term = self._enclosed(inner, item.place, node, (lambda term: term) if is_for_each else wrap)
        node.term = building.after(
            [each.name for each in node.waits_for], self.context.callees.supply(term, self.context.instances)
        )
        self.nodes.append(node)

    def _if(self, item: flow.If) -> None:
        ways = [Block(self.context, items) for items in (item.then, item.otherwise)]
        defined = [{node.name.name for node in way.nodes} for way in ways]
        for name in defined[0] ^ defined[1]:
            self.context.one_sided.setdefault(name, (item, name in defined[0]))
        everywhere = Place(
            item.place.source,
            item.place.span._replace(
                end=max(
                    [
                        item.place.span.end,
                        *(node.name.place.span.end for node in ways[1].nodes),
                        *(each.place.span.end for node in ways[1].nodes for each in node.needs),
                    ]
                )
            ),
        )
        exports = [each for each in ways[0].exports(everywhere) if each.name in defined[1]]
        condition = self.context.callees.supply(item.condition, self.context.instances)
        then, otherwise = (
            way.giving(exports, place)
            for way, place in zip(
                ways,
                (_first_place(item.then, item.place), _first_place(item.otherwise, item.place)),
                strict=True,
            )
        )
        needs = self._needs(item.condition)
        term = building.after(
            [each.name for each in needs], tree.Conditional(item.place, 1, condition, then, otherwise)
        )
        self._export(
            Node(self._unnamed(item.place), term, needs, [each for way in ways for each in way.needs]),
            exports,
            exports,
        )

    def _loop(self, loop: flow.Loop, node: Node) -> Term:
        """A recursive `let`, which is given all that the loop uses from outside."""
        place, variable = loop.place, loop.variable
        tests = [index for index, item in enumerate(loop.items) if isinstance(item, flow.Until)]
        until = loop.items[tests[0]] if tests else None
        before = Block(self.context, loop.items[: tests[0]] if tests else ())
        later = Block(before.context, loop.items[tests[0] + 1 :] if tests else loop.items)
        if later.last is None:
            raise refusal(
                place,
                "E-FLOW-02",
                f"this loop does not say what {quote(variable.name)} is next",
                "end it with a call, or a name",
            )
        condition = until.condition if isinstance(until, flow.Until) else tree.Literal(place, 1, False)
        inside = {variable.name, *(each.name.name for each in before.nodes)}
        outside = _distinct(
            each for each in (*before.needs, *later.needs, *self._needs(condition)) if each.name not in inside
        )
        own, left = (
            building.name(f"{self.context.title}{LOOP_MARK}{next(self.context.numbers)}", place),
            building.name(ROUNDS_LEFT, place),
        )
        fewer = tree.Operation(place, 1, "-", (left, tree.Literal(place, 1, 1)))
        following = building.name("next'", place)
        again = building.block(
            [(following, later.giving([later.last], place))],
            building.after([following.name], building.call(own, place, following, fewer, *outside)),
        )
        is_last = tree.Operation(place, 1, "<=", (left, tree.Literal(place, 1, 0)))
        stop = tree.Operation(condition.place, 1, "or", (condition, is_last))
        used = [each.name for each in self._needs(condition)]
        choice = building.after(used, tree.Conditional(place, 1, stop, variable, again))
        body = graphs.as_term(before.nodes, choice, used)
        self.context.declare(own, [Parameter(each, None) for each in (variable, left, *outside)], body)
        node.waits_for += [*outside, *self._needs(loop.start), *self._needs(loop.rounds)]
        first = building.name("first'", place)
        return building.block(
            [(first, loop.start)],
            building.after([first.name], building.call(own, place, first, loop.rounds, *outside)),
        )

    def _needs(self, term: Term) -> list[Name]:
        context = self.context
        callees = {id(each.callee) for each in tree.subterms(term) if isinstance(each, Call)}
        return _distinct(
            name
            for name, is_inner in tree.mentions(term)
            if (name.name in context.values and id(name) not in callees)
            or not (
                is_inner
                or "'" in name.name
                or context.callees.is_global(name.name)
                or name.name in context.instances
            )
        )

    def _unnamed(self, place: Place) -> Name:
        return building.name(f"stage'{next(self.context.numbers)}", place)


def _entered(context: Context, items: Sequence[flow.Item]) -> Context:
    instances = dict(context.instances)
    for instance in (each for each in _flattened(items) if isinstance(each, flow.Instance)):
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
        supervisors += [(name, wrappers.supervisor(item)[0]) for name in watched]
    return replace(context, instances=instances, supervisors=supervisors)


def _flattened(items: Sequence[flow.Item]) -> Iterable[flow.Item]:
    """The branches of a `par` are stages like any other."""
    for item in items:
        yield item
        for link in item.links if isinstance(item, flow.Chain) else ():
            yield from _flattened(link.items) if isinstance(link, flow.Par) else ()


def _part(whole: Name, name: Name, names: Sequence[Name]) -> Term:
    return tree.Field(name.place, 1, whole, name.name) if names[1:] else whole


def _first_place(items: Sequence[flow.Item], otherwise: Place) -> Place:
    first = items[0] if items else None
    return (
        first.name.place
        if isinstance(first, flow.Stage)
        else first.links[0].place
        if isinstance(first, flow.Chain)
        else otherwise
    )


def _distinct(names: Iterable[Name]) -> list[Name]:
    found: dict[str, Name] = {}
    for each in names:
        found.setdefault(each.name, each)
    return list(found.values())
