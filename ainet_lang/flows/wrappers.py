"""Timeouts, retries, budgets, supervisors and races, as calls of the library."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote

from ..errors import refusal, refuse_repeats
from ..names.signatures import match
from ..syntax import flow_tree as flow
from ..syntax import tree
from ..syntax.tree import Argument, Call, Term
from . import building

Wrap: TypeAlias = Callable[[Term], Term]

LIBRARY_NAMES = (
    "Timeout",
    "Retry",
    "Supervisor",
    "Race",
    "Together",
    "Compensate",
    "Ended",
    "if_owed",
    "as_job",
)
_POLICIES = ("restart_one", "restart_all", "stop", "escalate")
_NEGATIVE = re.compile(r"-\s*[\d.]+\w*")
_SETTINGS = {
    "timeout": ("seconds",),
    "retry": ("attempts", "backoff", "jitter", "retry_on"),
    "budget": ("usd", "tokens", "wall"),
}


def by_name(options: Sequence[flow.Option]) -> dict[str, Term]:
    refuse_repeats((each.name for each in options), "given")
    return {name.name: value for name, value in options}


def with_options(term: Term, options: dict[str, Term]) -> Term:
    """Each attempt has the timeout to itself."""
    modifiers = []
    for name in ("retry", "timeout"):
        if value := options.get(name):
            fields = value.fields.items() if isinstance(value, tree.RecordTerm) else ()
            settings = [building.labelled(*each) for each in fields] or [Argument(None, value)]
            modifiers.append(building.call(building.name(name, value.place), value.place, *settings))
    return with_modifiers(term, modifiers, False)


def with_modifiers(term: Term, modifiers: Sequence[Call], has_several_stages: bool) -> Term:
    for modifier in reversed(modifiers):
        assert isinstance(modifier.callee, tree.Name)
        kind, place = modifier.callee.name, modifier.place
        if kind not in _SETTINGS:
            fix = did_you_mean(kind, _SETTINGS, f"write one of {listing(_SETTINGS)}")
            raise refusal(place, "E-FLOW-02", f"a block cannot be run with {quote(kind)}", fix)
        names = _SETTINGS[kind]
        given = match(kind, names, modifier.arguments, place, optional=names[kind == "timeout" :])
        if isinstance(reasons := given.get("retry_on"), tree.ListTerm | tree.Literal):
            listed = (
                reasons if isinstance(reasons, tree.ListTerm) else tree.ListTerm(reasons.place, 1, (reasons,))
            )
            given["retry_on"] = _among(listed)
        for value in (each for each in given.values() if _NEGATIVE.fullmatch(tree.spelling(each))):
            raise refusal(value.place, "E-FLOW-02", "this cannot be negative", "give a number of at least 0")
        settings = [building.labelled(*each) for each in given.items()]
        if kind == "budget":
            term = building.within_budget(term, settings)
            continue
        if kind == "retry" and has_several_stages:
            term = building.library("Together", place, building.job(term))
        term = building.library(kind.title(), place, building.labelled("job", building.job(term)), *settings)
    return term


def race(entries: Sequence[Term]) -> Term:
    if len(entries) == 1:
        return entries[0]
    halves = race(entries[: len(entries) // 2]), race(entries[len(entries) // 2 :])
    return building.library("Race", entries[0].place, *map(building.job, halves))


def children(item: flow.Supervise) -> list[flow.Item]:
    return [each for each in item.items if not isinstance(each, flow.Option)]


def supervisor(item: flow.Supervise) -> tuple[Wrap, bool]:
    """And whether it is for each stage by itself."""
    options = [Argument(*each) for each in item.items if isinstance(each, flow.Option)]
    names = ("policy", "max_restarts", "window")
    given = match("supervise", names, options, item.place, optional=names)
    policy = tree.spelling(given["policy"]).strip('"') if "policy" in given else _POLICIES[0]
    if policy not in _POLICIES:
        fix = did_you_mean(policy, _POLICIES, f"the policies are {listing(_POLICIES)}")
        raise refusal(given["policy"].place, "E-FLOW-02", f"there is no policy {quote(policy)}", fix)
    given["policy"] = tree.Literal(item.place, 1, policy)
    settings = [building.labelled(*each) for each in given.items()]

    def wrap(term: Term) -> Term:
        return building.library(
            "Supervisor", item.place, building.labelled("job", building.job(term)), *settings
        )

    return wrap, policy == "restart_one"


def _among(reasons: tree.ListTerm) -> Term:
    place, reason = reasons.place, building.name("reason'", reasons.place)
    tests = tuple(tree.Operation(place, 1, "==", (reason, each)) for each in reasons.items)
    body = tree.Operation(place, 1, "or", tests) if tests else tree.Literal(place, 1, False)
    return tree.Function(place, 1, tree.Parameter(reason, None), body)
