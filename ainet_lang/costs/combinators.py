"""Closed forms for what repeats or races. The rest of the library is walked like any other source."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from .. import library
from ..flows.blocks import LOOP_MARK, ROUNDS_LEFT
from ..syntax.tree import LetDeclaration
from . import bills, knowledge
from .bills import ONE, UNBOUNDED, ZERO, Bill, Formula
from .knowledge import UNKNOWN, Known, Moment

if TYPE_CHECKING:
    from .walking import Context, Walk


class _Trial(NamedTuple):
    """One go at a job, from its start."""

    bill: Bill
    success: Formula
    worst: Formula
    usual: Formula


def rule_for(let: LetDeclaration) -> Callable[[Walk, LetDeclaration, Context], Known] | None:
    if library.holds(let.name.place):
        return {"Retry": _retry, "Supervisor": _supervisor, "Timeout": _timeout, "Race": _race}.get(
            let.name.name
        )
    return _loop if LOOP_MARK in let.name.name else None


def _try(walk: Walk, context: Context, go: Callable[[Context], Known]) -> _Trial:
    start = replace(context.start, worst=ZERO, usual=ZERO)
    ends, walk.ends = walk.ends, []
    with walk.apart() as billed:
        result = go(replace(context, start=start)).moment
    ended, walk.ends = knowledge.latest([result, *walk.ends]), ends
    return _Trial(bills.total(billed), result.since(start).success, ended.worst, ended.usual)


def _job(walk: Walk, context: Context, name: str = "job") -> _Trial:
    job = context.names[name]
    closure = job.callable
    if isinstance(closure, knowledge.Closure):  # what it has captured is there when it starts
        names = {
            key: replace(each, moment=replace(each.moment, worst=ZERO, usual=ZERO))
            for key, each in closure.context.names.items()
        }
        job = Known(callable=replace(closure, context=replace(closure.context, names=names)))
    return _try(walk, context, lambda inner: walk.apply(job, UNKNOWN, inner))


def _finish(walk: Walk, context: Context, trial: _Trial) -> Known:
    walk.bills.append(trial.bill)
    captured = (
        each
        for value in context.names.values()
        for closure in value.closures()
        for each in closure.context.names.values()
    )
    start = knowledge.latest(
        [context.start, *(replace(each.moment, chances=frozenset()) for each in captured)]
    )
    walk.ends.append(start.later(trial.success, trial.worst, trial.usual))
    return Known(moment=walk.ends[-1])


def _count(walk: Walk, given: Known, name: str, least: int = 0) -> Formula:
    return (
        UNBOUNDED if given.greatest is None else walk.named.named(name, max(least, math.ceil(given.greatest)))
    )


def _seconds(value: Known) -> Formula:
    return UNBOUNDED if value.greatest is None else bills.exactly(value.greatest)


def _attempts(trial: _Trial, most: Formula, usually: Formula) -> _Trial:
    mean = 1 / trial.success if usually is UNBOUNDED else bills.geometric(1 - trial.success, usually)
    success = ONE if usually is UNBOUNDED else 1 - (1 - trial.success) ** usually
    worst = (
        ZERO if trial.worst == 0 else UNBOUNDED if UNBOUNDED in (most, trial.worst) else most * trial.worst
    )
    return _Trial(trial.bill.repeated(most, mean), success, worst, mean * trial.usual)


def _retry(walk: Walk, let: LetDeclaration, context: Context) -> Known:
    names, once = context.names, _job(walk, context)
    walk.escape([names["retry_on"]], context)
    attempts = _count(walk, names["attempts"], "attempts", 1)
    trial = _attempts(once, attempts, attempts)
    backoff, jitter = _seconds(names["backoff"]), _seconds(names["jitter"])
    if backoff + jitter == 0:
        return _finish(walk, context, trial)
    if UNBOUNDED in (attempts, backoff, jitter):
        return _finish(walk, context, trial._replace(worst=UNBOUNDED))
    failure = 1 - once.success
    worst = backoff * (2 ** (attempts - 1) - 1) + jitter * (attempts - 1)
    usual = failure * (
        backoff * bills.geometric(2 * failure, attempts - 1)
        + jitter / 2 * bills.geometric(failure, attempts - 1)
    )
    return _finish(walk, context, trial._replace(worst=trial.worst + worst, usual=trial.usual + usual))


def _supervisor(walk: Walk, let: LetDeclaration, context: Context) -> Known:
    """Restarts in a window bound nothing."""
    names, once = context.names, _job(walk, context)
    if names["policy"].options in (("stop",), ("escalate",)) or names["max_restarts"].greatest == 0:
        return _finish(walk, context, once)
    attempts = _count(walk, names["max_restarts"], "restarts") + 1
    return _finish(
        walk, context, _attempts(once, attempts if names["window"].greatest == 0 else UNBOUNDED, attempts)
    )


def _timeout(walk: Walk, let: LetDeclaration, context: Context) -> Known:
    trial, seconds = _job(walk, context), _seconds(context.names["seconds"])
    if seconds is not UNBOUNDED:
        trial = trial._replace(
            worst=bills.least(trial.worst, seconds), usual=bills.least(trial.usual, seconds)
        )
    return _finish(walk, context, trial)


def _race(walk: Walk, let: LetDeclaration, context: Context) -> Known:
    """The loser is billed."""
    one, other = (_job(walk, context, name) for name in ("one", "other"))
    success = 1 - (1 - one.success) * (1 - other.success)
    usual = one.usual if one.usual == other.usual else bills.least(one.usual, other.usual)
    return _finish(
        walk,
        context,
        _Trial(bills.total([one.bill, other.bill]), success, bills.greatest(one.worst, other.worst), usual),
    )


def _loop(walk: Walk, let: LetDeclaration, context: Context) -> Known:
    """So many full rounds, each of which may lead to another, and then one that must stop."""
    name = let.name.name
    if name in walk.rounds:
        walk.rounds[name].append(context.weight * context.start.success)
        return Known(moment=context.start.later(ZERO, ZERO, ZERO))
    start = knowledge.latest([context.start, *(each.moment for each in context.names.values())])

    def round_with(left: Known) -> _Trial:
        names = {
            key: Known(callable=each.callable and replace(each.callable))
            for key, each in context.names.items()
        }
        inner = replace(context, names=names | {ROUNDS_LEFT: left}, start=Moment(), weight=ONE)
        return _try(walk, inner, lambda within: walk.value(let.body, within))

    walk.rounds[name] = []
    full, last = round_with(UNKNOWN), round_with(Known((0,)))
    goes_on = sum(walk.rounds.pop(name), ZERO)
    rounds = _count(walk, context.names[ROUNDS_LEFT], "rounds")
    mean = 1 / (1 - goes_on) if rounds is UNBOUNDED else bills.geometric(goes_on, rounds)
    reaches_last = ZERO if rounds is UNBOUNDED else goes_on**rounds
    bill = bills.total([full.bill.repeated(rounds, mean), last.bill.repeated(ONE, reaches_last)])
    worst = UNBOUNDED if UNBOUNDED in (rounds, full.worst) else rounds * full.worst + last.worst
    success, usual = (
        mean * full.success + reaches_last * last.success,
        mean * full.usual + reaches_last * last.usual,
    )
    trial = _Trial(bill.repeated(ONE, context.weight * start.success), success, worst, usual)
    return _finish(walk, replace(context, start=start), trial)
