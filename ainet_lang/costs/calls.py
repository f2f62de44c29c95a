"""What a call costs, and what a cell may lead to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ainet_semantics.ir.values import Number

from .. import library
from ..declarations.effects import FAILURE_RATE
from ..syntax import tree
from ..syntax.tree import Call, Name, Term
from . import bills, branching, knowledge
from .bills import ONE, UNBOUNDED, ZERO, Amounts, Bill, Formula
from .knowledge import UNKNOWN, Capability, Closure, Known

if TYPE_CHECKING:
    from .walking import Context, Walk


def call(walk: Walk, holder: Known, request: Call, context: Context) -> Known:
    given = {label.name if label else None: walk.value(term, context) for label, term in request.arguments}
    walk.is_ordered &= "reply" not in given
    fields = {name: each for name, each in given.items() if name not in ("reply", "cancel")}
    capability = holder.callable
    if not isinstance(capability, Capability):  # it has come in a message, so it may be any
        _charge(walk, Amounts(UNBOUNDED, UNBOUNDED, UNBOUNDED), ONE, request, context)
        return UNKNOWN
    effect = walk.symbols.effects[capability.op]
    order = list(effect.input.labels) if effect.input and effect.input.form == "record" else []
    if len(request.arguments) - ("reply" in given) - ("cancel" in given) > 1 and None in given and order:
        fields = {}  # several arguments with no names: nothing is assumed of them
    request_input = fields.get(None) or Known(parts=fields)
    start = knowledge.latest(
        [
            context.start,
            holder.moment,
            replace(capability.free, chances=frozenset()),
            *(each.moment for each in given.values()),
        ]
    )
    price, success = _price(walk, effect, request_input, context)
    _charge(walk, price, start.success, request, context)
    capability.free = start.later(success, UNBOUNDED if effect.may_hang else price.busy, price.busy)
    walk.ends.append(capability.free)
    return Known(moment=capability.free)


def _charge(walk: Walk, price: Amounts, started: Formula, request: Call, context: Context) -> None:
    """A call that fails is counted in full, as its reply may only have been lost."""
    bill = Bill(price, price.times(context.weight * started))
    place = context.site if context.site and library.holds(request.place) else request.place
    walk.bills.append(bill._replace(stages={context.stage or f"line {place.line}": bill}))


def _price(
    walk: Walk, effect: tree.EffectDeclaration, request: Known, context: Context
) -> tuple[Amounts, Formula]:
    op = effect.name.name
    if effect.kind:
        waits = (
            [request.part(key).greatest for key in ("seconds", "jitter")]
            if effect.kind.name == "timer"
            else []
        )
        return Amounts(
            busy=sum((UNBOUNDED if each is None else bills.exactly(each) for each in waits), ZERO)
        ), ONE
    stated = {label.name: term for label, term in effect.cost or () if label}
    if not stated.keys() - {FAILURE_RATE}:
        walk.unpriced[op] = None
    priced = replace(context, names={"input": request}, site=None)

    def symbol(key: str) -> Formula:
        if key not in stated:
            return walk.named.named(f"fail_{op}", 0) if key == FAILURE_RATE else ZERO
        read = [each.name for each in tree.subterms(stated[key]) if isinstance(each, tree.Field)]
        texts = [option for name in read for option in request.part(name).options if isinstance(option, str)]
        name = "_".join(["fail" if key == FAILURE_RATE else key, op, *texts[:1]])
        return walk.named.named(name, walk.value(stated[key], priced).greatest)

    return Amounts(symbol("usd"), symbol("tokens"), symbol("latency")), 1 - symbol(FAILURE_RATE)


def cell(walk: Walk, name: str, written: Call, arguments: Sequence[Known], context: Context) -> Known:
    symbols = walk.symbols
    moment = knowledge.latest(each.moment for each in arguments)
    by_term = {id(term): each for (_, term), each in zip(written.arguments, arguments, strict=True)}
    labelled = {label.name: by_term[id(term)] for label, term in written.arguments if label}
    limits: dict[str, Number | None]
    if name == "Scope" and isinstance(closure := arguments[0].callable, Closure):
        limits = {key: labelled[key].greatest for key in ("usd", "tokens") if key in labelled}
        known: dict[str, Formula] = {
            key: bills.exactly(limit) for key, limit in limits.items() if limit is not None
        }
        return replace(arguments[0], callable=replace(closure, limits={**closure.limits, **known}))
    if name == "Scope":
        return arguments[0]
    if constructor := symbols.constructors.get(name):
        is_whole = constructor.takes_whole(written.arguments, written.braces)
        return arguments[0] if is_whole else Known(parts=labelled, tag=name, moment=moment)
    signature = symbols.agents.get(name)
    if signature and signature.is_variant:
        given = signature.match(written.arguments, written.place)
        return Known(parts={key: by_term[id(term)] for key, term in given.items()}, tag=name)
    walk.escape(arguments, context)
    if name not in symbols.machines and not signature:
        walk.is_ordered &= bool(written.arguments) or name == tree.WILDCARD or context.site is not None
        return Known(moment=moment)
    with walk.apart() as billed:
        _rules(walk, name, written, replace(context, start=knowledge.latest([context.start, moment])))
    bill = bills.total(billed)
    declaration = (signature or symbols.machines[name].start).declaration
    if declaration and declaration.budget and declaration.budget.limits:
        limits = {
            key: walk.value(term, replace(context, names={})).greatest
            for key, term in declaration.budget.limits.items()
        }
        bill = bill.capped(
            {
                key: bills.exactly(limit)
                for key, limit in limits.items()
                if limit is not None and key != "wall"
            }
        )
    walk.bills.append(bill)
    walk.ends.append(ended := moment.later(ONE, bill.worst.busy, bill.expected.busy))
    return Known(moment=ended)


def _rules(walk: Walk, name: str, written: Call, context: Context) -> None:
    """One of an agent's rules will fire. Nothing is known of its message."""
    machine = walk.symbols.machines.get(name)
    signature = machine.start if machine else walk.symbols.agents[name]
    state = _state(written.callee) or (next(iter(machine.states)) if machine else "")
    if state == tree.WILDCARD:
        state = str(context.names["[_]"].options[0]) if "[_]" in context.names else state

    def fire(own: Term, case: tree.Case, inner: Context) -> Known:
        given = signature.match(tree.as_call(own)[1], own.place, all_fields=False)
        names = {"[_]": Known((state,))}
        for port, term in given.items():
            op = signature.declared[port].capability if port in signature.declared else None
            if op and isinstance(term, Name):
                names[term.name] = Known(callable=Capability(op))
        is_ordered = walk.is_ordered
        walk.escape([walk.body(case.body, replace(inner, names=names))], inner)
        walk.is_ordered = is_ordered
        return UNKNOWN

    cases = [
        partial(fire, own, case)
        for own, rule in walk.rules[name]
        if _state(tree.as_call(own)[0]) in (state, tree.WILDCARD) or state == tree.WILDCARD
        for case in rule.cases
    ]
    if cases:
        walk.guarded(
            name, state, lambda: branching.one_of(walk, [(ONE / len(cases), each) for each in cases], context)
        )


def _state(callee: Term) -> str:
    return tree.spelling(tree.as_call(callee.index)[0]) if isinstance(callee, tree.Index) else ""
