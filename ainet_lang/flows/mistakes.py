"""Flows that could be lowered, but would not do what they seem to say."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from ainet_semantics.files.diagnostics import did_you_mean, quote

from ..errors import refusal, refuse_repeats
from ..syntax import flow_tree as flow
from ..syntax import tree
from ..syntax.tree import Call, Name, Term


def stages_by_name(items: Iterable[flow.Item]) -> dict[str, flow.Stage]:
    stages = [each for each in items if isinstance(each, flow.Stage)]
    refuse_repeats((each.name for each in stages), "declared")
    return {each.name.name: each for each in stages}


def out_of_place(
    item: flow.Input | flow.Output | flow.Option | flow.Until | tree.Budget | flow.Supervise,
) -> Exception:
    fix = "`input`, `output` and `budget` are a flow's, `until` a loop's, `retry:` a stage's"
    if isinstance(item, flow.Option):
        place = item.name.place
        if item.name.name not in flow.STAGE_OPTIONS:
            fix = did_you_mean(item.name.name, flow.STAGE_OPTIONS, fix)
    else:
        place = item.parameter.name.place if isinstance(item, flow.Input | flow.Output) else item.place
    return refusal(place, "E-FLOW-02", "this cannot stand here", fix)


def refuse_unclear_options(chain: flow.Chain) -> None:
    calls = [each for each in chain.links if not isinstance(each, Name | flow.Join)]
    if chain.options and (len(calls) != 1 or isinstance(calls[0], flow.Par)):
        message = "there is no one call here for this option"
        fix = "make the call a `stage`, and put it after that; or put the calls in a `with` block"
        raise refusal(chain.options[0].name.place, "E-FLOW-02", message, fix)


def refuse_misspelt_stage(unused: Name, stages: Collection[str]) -> None:
    if fix := did_you_mean(unused.name, stages, ""):
        message = f"this arrow leads to no stage, and nothing uses {quote(unused.name)}"
        raise refusal(unused.place, "E-NAME-02", message, fix)


def refuse_raced_values(race: flow.Race) -> None:
    for item in race.items:
        if isinstance(item, flow.Chain) and len(item.links) == 1 and isinstance(name := item.links[0], Name):
            message = f"{quote(name.name)} is made outside the race, which would wait for it and fail with it"
            raise refusal(name.place, "E-FLOW-02", message, "write its call in the race")


def refuse_catching(term: Term, awaited: Sequence[Name]) -> None:
    """A stage that names a failure does not start, so it could never handle it."""
    names = {each.name for each in awaited}
    for part in tree.subterms(term):
        caught = None
        if isinstance(part, Call) and _is_named(part.callee, "Try") and part.arguments:
            caught = part.arguments[0].term
        elif isinstance(part, tree.Match) and any(
            isinstance(arm.pattern, Call) and _is_named(arm.pattern.callee, "Error") for arm in part.arms
        ):
            caught = part.subject
        while isinstance(caught, tree.Field):
            caught = caught.owner
        if isinstance(caught, Name) and caught.name in names:
            message = f"if {quote(caught.name)} fails this stage does not start, so it cannot catch that"
            raise refusal(
                caught.place,
                "E-FLOW-02",
                message,
                "write the call itself here, as in `Try(call(...), handler)`",
            )


def refuse_undeclared_undoing(
    stage: Term, undo: Term, written: Term, effects: Mapping[str, tree.EffectDeclaration]
) -> None:
    """Only `undoes` renews an idempotency key. A retry would send the old one, and so redo nothing."""
    done, undoing = (
        {
            each.name: effects[each.name]
            for each in tree.subterms(term)
            if isinstance(each, Name) and each.name in effects
        }
        for term in (stage, undo)
    )
    keyed = [
        name
        for name, effect in done.items()
        if effect.is_idempotent and not effect.kind and name not in undoing
    ]
    calls = [name for name, effect in undoing.items() if not effect.kind]
    if (
        keyed
        and calls
        and not any(effect.undoes and effect.undoes.name in done for effect in undoing.values())
    ):
        message = f"this does not say what it undoes, so a retry would take {quote(keyed[0])} as still done"
        raise refusal(
            written.place, "E-FLOW-02", message, f"add `undoes {keyed[0]}` to the effect {quote(calls[0])}"
        )


def refuse_restart_all(item: flow.Supervise) -> None:
    for option in item.items:
        if isinstance(option, flow.Option) and tree.spelling(option.value).strip('"') == "restart_all":
            message = "an agent's stages are watched one by one, so they cannot restart together"
            raise refusal(option.value.place, "E-FLOW-02", message, "put the stages inside the `supervise`")


def _is_named(term: Term, name: str) -> bool:
    return isinstance(term, Name) and term.name == name
