"""Of several branches, the worst case takes the dearest, and the expected case each by its chance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from .. import library
from ..syntax import tree
from ..syntax.tree import Name, Term
from . import bills, knowledge
from .bills import ONE, ZERO, Formula
from .knowledge import Known, Moment

if TYPE_CHECKING:
    from .walking import Context, Walk

Branch = tuple[Formula, Callable[["Context"], Known]]
_FAILURES = ("Error", "Cancelled", "Denied", "TimedOut")


def conditional(walk: Walk, term: tree.Conditional, context: Context) -> Known:
    condition = walk.value(term.condition, context)
    context = replace(context, start=knowledge.latest([context.start, condition.moment]))
    if len(condition.options) == 1:
        return walk.value(term.then if condition.options[0] else term.otherwise, context).at(context.start)
    chance = walk.named.named(
        f"if_line_{(context.site if _is_standard(term) and context.site else term.place).line}",
        Decimal("0.5"),
    )
    return one_of(
        walk,
        [(chance, partial(walk.value, term.then)), (1 - chance, partial(walk.value, term.otherwise))],
        context,
    )


def matching(walk: Walk, term: tree.Match, context: Context) -> Known:
    subject = walk.value(term.subject, context)
    taken: list[tuple[tree.Arm, dict[str, Known], bool]] = []
    is_settled = False
    for arm in term.arms:
        callee = tree.as_call(arm.pattern)[0]
        is_failure = isinstance(callee, Name) and callee.name in _FAILURES
        names: dict[str, Known] = {}
        seen = Known(moment=replace(subject.moment, chances=frozenset())) if is_failure else subject
        fits = _fits(walk, arm.pattern, seen, names, context)
        guard = (
            walk.value(arm.guard, replace(context, names={**context.names, **names})).options
            if arm.guard and fits is not False
            else (True,)
        )
        if fits is not False and guard != (False,) and (is_failure or not is_settled):
            taken.append((arm, names, is_failure))
            is_settled |= not is_failure and fits is True and guard == (True,)

    def way(arm: tree.Arm, names: dict[str, Known], inner: Context) -> Known:
        return walk.value(arm.body, replace(inner, names={**inner.names, **names}))

    failures = sum(is_failure for *_, is_failure in taken)
    if not failures:
        context = replace(context, start=knowledge.latest([context.start, subject.moment]))
        branches = [(ONE / len(taken), partial(way, arm, names)) for arm, names, _ in taken]
        return (
            branches[0][1](context).at(context.start) if len(taken) == 1 else one_of(walk, branches, context)
        )
    success = subject.moment.since(context.start).success
    arrived = replace(subject.moment, chances=context.start.chances)
    branches = [
        (
            (1 - success) / failures if is_failure else success / (len(taken) - failures),
            partial(way, arm, {name: replace(each, moment=arrived) for name, each in names.items()}),
        )
        for arm, names, is_failure in taken
    ]
    return one_of(walk, branches, replace(context, start=knowledge.latest([context.start, arrived])))


def one_of(walk: Walk, branches: Sequence[Branch], context: Context) -> Known:
    """Each branch has its chance, and a function that walks it."""
    billed, results, endings, earlier = [], [], [], walk.ends
    for chance, way in branches:
        walk.ends = []
        with walk.apart() as own:
            results.append(way(replace(context, weight=context.weight * chance)).at(context.start))
        billed.append(bills.total(own))
        endings.append(knowledge.latest([results[-1].moment, *walk.ends]))
    walk.bills.append(bills.total(billed, bills.greatest))
    walk.escape(results, context)
    start, chances = context.start, [chance for chance, _ in branches]
    moments = [each.moment.since(start) for each in results]
    succeeds = [
        ZERO if result.tag in _FAILURES else each.success
        for result, each in zip(results, moments, strict=True)
    ]
    success = _mean(chances, succeeds)

    def merged(ways: Sequence[Moment]) -> Moment:
        usual = start.usual + _mean(chances, [each.usual - start.usual for each in ways])
        return replace(knowledge.latest(ways), chances=start.chances, usual=usual).later(ONE, ZERO, ZERO)

    moment = merged(moments).later(success, ZERO, ZERO)
    is_all = all(one.past == other.past for one, other in zip(moments, endings, strict=True))
    walk.ends = [*earlier, moment if is_all else merged(endings)]
    return Known(knowledge.either(results), moment=moment)


def _mean(chances: Sequence[Formula], values: Sequence[Formula]) -> Formula:
    if len(set(values)) == 1:
        return values[0]
    return sum((chance * value for chance, value in zip(chances, values, strict=True)), ZERO)


def _fits(walk: Walk, pattern: Term, value: Known, names: dict[str, Known], context: Context) -> bool | None:
    """None if that is not known. Either way, the pattern's names get what is known of them."""
    callee, arguments = tree.as_call(pattern)
    unknown = Known(moment=value.moment)
    if isinstance(pattern, Name) and not pattern.name[0].isupper() and pattern.name not in walk.symbols.lets:
        names[pattern.name] = value
        return True
    variant = walk.symbols.agents.get(callee.name) if isinstance(callee, Name) else None
    if variant and value.tag in walk.symbols.agents:
        if value.tag != variant.name:
            return False
        given = variant.match(arguments, pattern.place, all_fields=False)
        fitting = [_fits(walk, part, value.part(key), names, context) for key, part in given.items()]
        return all(fitting) or None
    if isinstance(pattern, tree.ListTerm) and value.tag == "[]" and value.parts is not None:
        if len(value.parts) != len(pattern.items):
            return False
        fitting = [
            _fits(walk, part, value.part(key), names, context) for key, part in enumerate(pattern.items)
        ]
        return all(fitting) or None
    walk.escape([value], context)
    names |= {name.name: unknown for name in tree.free_names(pattern) if not name.name[0].isupper()}
    return None


def _is_standard(term: Term) -> bool:
    return library.holds(term.place)
