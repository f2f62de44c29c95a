"""The items of a flow, block by block."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir.source import Place

from ..errors import refusal
from ..syntax import flow_tree as flow
from ..syntax import tree
from ..syntax.tree import Call, Name, Parameter, Term
from ..terms.performers import in_stage
from . import building, graphs, mistakes, undoing, wrappers
from .contexts import Context, distinct, entered, flattened, walk
from .graphs import Node

LOOP_MARK, ROUNDS_LEFT = "'loop", "rounds'"  # in the names of a loop's `let`, and of its counter


class Block:
    """`last` is the value of its last item, if that is not given a name."""

    def __init__(self, context: Context, items: Sequence[flow.Item]) -> None:
        self.nodes: list[Node] = []
        self.last: Name | None = None
        self.context = entered(context, items)
        self._arrows: defaultdict[str, list[Name]] = defaultdict(list)
        self._stages = mistakes.stages_by_name(flattened(items))
        for item in items:
            self._add(item)
        for stage in self._stages.values():
            self._stage(
                stage.name, stage.source, stage.options, self._arrows[stage.name.name], stage.name.name
            )
        self.nodes = graphs.in_order(sorted(self.nodes, key=lambda node: node.name.place.span.start))

    @property
    def needs(self) -> list[Name]:
        """From outside."""
        own = {node.name.name for node in self.nodes}
        names = [each for node in self.nodes for each in node.needs] + [self.last] * bool(self.last)
        return distinct(each for each in names if each and each.name not in own)

    def giving(self, names: Sequence[Name], place: Place, receipts: Mapping[str, Term] = {}) -> Term:
        """As one term, whose value is that of the one name, or else a record of them and the receipts."""
        fields = {each.name: each for each in names}
        if names[1:] or receipts:
            return graphs.as_term(self.nodes, building.record({**fields, **receipts}, place), fields)
        return graphs.as_term(self.nodes, names[0] if names else building.unit(place), fields)

    def exports(self, group: flow.With | flow.Supervise | flow.If) -> list[Name]:
        """The names that it gives a value, and that are used outside the group that it is part of."""
        context = self.context
        inside = Counter(part.name for part in walk([group]) if isinstance(part, Name))
        return [
            name
            for name in (node.name for node in self.nodes)
            if name.name in context.outputs or len(context.mentions.get(name.name, ())) > inside[name.name]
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
                raise mistakes.out_of_place(item)

    def _chain(self, chain: flow.Chain) -> None:
        mistakes.refuse_unclear_options(chain)
        context, before = self.context, None
        for link, following in zip(chain.links, (*chain.links[1:], None), strict=True):
            if isinstance(link, flow.Par):
                before = self._par(
                    link, before, is_joined=following is None or isinstance(following, flow.Join)
                )
                continue
            if not isinstance(link, Name):
                name = link.name if isinstance(link, flow.Join) and link.name else context.unnamed(link.place)
                is_only_a_join = isinstance(link, flow.Join)
                title = following.name if isinstance(following, Name) else ""
                link = self._stage(
                    name,
                    link,
                    () if is_only_a_join else chain.options,
                    [before] if before else [],
                    "" if title in self._stages else title,
                )
            elif before is not None and link.name in self._stages:
                self._arrows[link.name].append(before)
            elif before is not None:
                if not (following or context.mentions[link.name][1:] or link.name in context.outputs):
                    mistakes.refuse_misspelt_stage(link, self._stages)
                self.nodes.append(Node(link, before, [before]))
            before = link
        self.last = before

    def _par(self, par: flow.Par, before: Name | None, *, is_joined: bool) -> Name | None:
        """An arrow into it leads into all that it holds."""
        first = len(self.nodes)
        for item in par.items:
            self._add(item)
        if before:
            for stage in (each for each in flattened(par.items) if isinstance(each, flow.Stage)):
                self._arrows[stage.name.name].append(before)
            for node in self.nodes[first:]:
                node.wait_for(before)
        if is_joined:
            return None
        branches = {each.name.name: each.name for each in par.items if isinstance(each, flow.Stage)}
        return self._stage(
            self.context.unnamed(par.place),
            building.record(branches, par.place),
            (),
            [before] if before else [],
        )

    def _stage(
        self,
        name: Name,
        source: flow.Source,
        options: Sequence[flow.Option],
        arrows: Sequence[Name],
        title: str = "",
    ) -> Name:
        """`title` is what the ledger calls it."""
        context, given = self.context, wrappers.by_name(options)
        node = whole = Node(name, building.unit(name.place))
        if isinstance(source, flow.With):
            inner = Block(context, source.items)
            whole, term = self._enclosed(inner, source, node)
            if whole is not node and "core" in given:
                message = "the stages of this block are used outside it, so nothing can take its place"
                raise refusal(given["core"].place, "E-FLOW-02", message, "put `core:` after those stages")
            term = wrappers.with_modifiers(term, source.modifiers, len(inner.nodes) > 1)
        else:
            term = self._source(source, node)
        fed = [each for each in distinct(arrows) if each.name not in {needed.name for needed in whole.needs}]
        term = given.get("core") or self._fed(node, term, fed)
        is_group = "core" not in given and not isinstance(source, Term | flow.Join)
        settings = [given[key] for key in ("retry", "timeout") if key in given]
        parts = settings if is_group else [term, *settings]
        needs = [each for part in parts for each in context.needs(part)]
        whole.waits_for = distinct([*whole.waits_for, *fed, *needs])
        if not is_group:
            mistakes.refuse_catching(term, needs)
        awaited = [each.name for each in whole.waits_for]
        whole.term = building.after(
            awaited, context.in_full(wrappers.with_options(term, given), is_group=is_group)
        )
        if "undo" in given:
            undo = undoing.of_stage(context, node, given["undo"], awaited)
            if context.callees.may_retry:
                mistakes.refuse_undeclared_undoing(whole.term, undo, given["undo"], context.callees.effects)
            node.undos.append(in_stage(undo, title) if title else undo)
        if title:
            whole.term = in_stage(whole.term, title)
        self.nodes.append(node)
        return name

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
            fix = "join them first, as in `join { a, b } -> stage`; or write their calls in a `race`"
            raise refusal([each.place for each in arrows], "E-FLOW-03", message, fix, notes=notes)
        return building.call(term.callee, term.place, *term.arguments, *arrows)

    def _source(self, source: Term | flow.Join | flow.Par | flow.Race | flow.Loop, node: Node) -> Term:
        match source:
            case flow.Join():
                node.waits_for += self.context.needs(source.record)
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
                mistakes.refuse_raced_values(source)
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
            case flow.Loop():
                return self._loop(source, node)
        node.waits_for += self.context.needs(source)
        return source

    def _enclosed(self, inner: Block, group: flow.With | flow.Supervise, node: Node) -> tuple[Node, Term]:
        """The node that is to run the block, and its term.

        That is not `node` if its stages are used, or may be undone, once it has finished.
        """
        exports, place = inner.exports(group), group.place
        own = [inner.last] if inner.last else []
        debts = undoing.debts(self.context, inner.nodes)
        if not exports and not debts:
            node.waits_for += inner.needs
            return node, inner.giving(own, place)
        names = distinct([*exports, *own])
        whole = Node(self.context.unnamed(place), building.unit(place), inner.needs)
        parts = self._export(whole, exports, names, debts)
        node.waits_for.append(whole.name)
        node.term = building.after([whole.name.name], parts[own[0].name] if own else building.unit(place))
        return whole, inner.giving(names, place, {each.field: each.receipt(is_owed=True) for each in debts})

    def _export(
        self, whole: Node, exports: Sequence[Name], names: Sequence[Name], debts: Sequence[undoing.Debt]
    ) -> dict[str, Term]:
        """Returns the part of the inner block's result that each of `names` is."""
        parts: dict[str, Term] = {
            each.name: tree.Field(each.place, 1, whole.name, each.name) if names[1:] or debts else whole.name
            for each in names
        }
        whole.undos += [each.settled_from(whole.name) for each in debts]
        self.nodes += [whole, *(Node(each, parts[each.name], [whole.name]) for each in exports)]
        return parts

    def _supervise(self, item: flow.Supervise) -> None:
        wrap, is_for_each = wrappers.supervisor(item)
        context = self.context
        if is_for_each:  # its stages are then those of this block, with their own waits and compensations
            self.nodes += Block(
                replace(context, supervisors=[*context.supervisors, (None, wrap)]), wrappers.children(item)
            ).nodes
            return
        node = Node(context.unnamed(item.place), building.unit(item.place))
        whole, term = self._enclosed(Block(context, wrappers.children(item)), item, node)
        whole.term = building.after(
            [each.name for each in whole.waits_for], context.callees.supply(wrap(term), context.instances)
        )
        self.nodes.append(node)

    def _if(self, item: flow.If) -> None:
        ways = [Block(self.context, items) for items in (item.then, item.otherwise)]
        defined = [{node.name.name for node in way.nodes} for way in ways]
        for name in defined[0] ^ defined[1]:
            self.context.one_sided.setdefault(name, (item, name in defined[0]))
        exports = [each for each in ways[0].exports(item) if each.name in defined[1]]
        condition = self.context.in_full(item.condition)
        owed = [undoing.debts(self.context, way.nodes) for way in ways]
        debts = [*owed[0], *owed[1]]
        then, otherwise = (
            structs.replace(
                way.giving(
                    exports, item.place, {each.field: each.receipt(is_owed=each in own) for each in debts}
                ),
                place=_first_place(items, item.place),
            )
            for way, items, own in zip(ways, (item.then, item.otherwise), owed, strict=True)
        )
        needs = self.context.needs(item.condition)
        term = building.after(
            [each.name for each in needs], tree.Conditional(item.place, 1, condition, then, otherwise)
        )
        self._export(
            Node(self.context.unnamed(item.place), term, needs, [each for way in ways for each in way.needs]),
            exports,
            exports,
            debts,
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
        outside = distinct(
            each
            for each in (*before.needs, *later.needs, *self.context.needs(condition))
            if each.name not in inside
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
        stop = tree.Operation(condition.place, 1, "or", (self.context.in_full(condition), is_last))
        used = [each.name for each in self.context.needs(condition)]
        choice = building.after(used, tree.Conditional(place, 1, stop, variable, again))
        body = graphs.as_term(before.nodes, choice, used)
        self.context.declare(own, [Parameter(each, None) for each in (variable, left, *outside)], body)
        node.waits_for += [*outside, *self.context.needs(loop.start), *self.context.needs(loop.rounds)]
        first = building.name("first'", place)
        return building.block(
            [(first, self.context.in_full(loop.start))],
            building.after([first.name], building.call(own, place, first, loop.rounds, *outside)),
        )


def _first_place(items: Sequence[flow.Item], otherwise: Place) -> Place:
    match items:
        case [flow.Stage() as stage, *_]:
            return stage.name.place
        case [flow.Chain() as chain, *_]:
            return chain.links[0].place
    return otherwise
