"""`ain refine`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click
from msgspec import UNSET

from ainet_semantics.explorer.refinement.comparison import Difference, Refinement
from ainet_semantics.explorer.refinement.observations import Observation
from ainet_semantics.ir.expressions import abridge
from ainet_semantics.ir.values import to_json

from .. import comparing
from ..comparing import OBSERVABLES
from .exploring import bound_options, describe_search
from .reports import abridged, and_more, count, steps_text, trace_json
from .terminal import PATH, Exit, exit_for, json_option, print_json, print_lines, watching

_MOST_OBSERVED, _MOST_INSTEAD = 20, 6
_WIDTH = 160
_VERBS = {"fails": "fails with", "cancelled": "is cancelled", "hangs": "will never answer"}


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@json_option
@click.option(
    "--observe",
    type=click.Choice(OBSERVABLES),
    default=OBSERVABLES[0],
    help="`outcomes` leaves calls unseen.",
)
@click.option("--keep-going", is_flag=True, help="After a difference one way, settle the other way too.")
@click.option("--reduction/--no-reduction", default=True, help="Without it, every state is visited.")
@bound_options
def refine(a: str, b: str, as_json: bool, **options: Any) -> Exit:
    """Say whether two programs can be told apart by their calls and outcomes."""
    with watching(describe_search) as progress:
        result = comparing.refine(a, b, progress=progress, **options)
    if as_json:
        print_json(_json(result))
    else:
        print_lines(_text(result, options["observe"]))
    return exit_for(result.verdict)


def _json(result: Refinement) -> dict[str, Any]:
    names = (
        "verdict",
        "a_refines_b",
        "b_refines_a",
        "complete",
        "endless",
        "cutoff",
        "states",
        "transitions",
    )
    return {name: getattr(result, name) for name in names} | {
        name: each and {"observed": each.observed, "instead": each.instead, **trace_json(each.trace)}
        for name, each in (("only_a", result.only_a), ("only_b", result.only_b))
    }


def _text(result: Refinement, observe: str) -> Iterator[str]:
    yield f"{result.verdict}: {_meaning(result, observe)}"
    yield f"{count(result.states, 'state')}, {count(result.transitions, 'transition')}"
    if result.cutoff:
        yield f"Stopped early: {result.cutoff}."
    elif result.endless:
        yield "Some run can never end. The values on its free ports, and any fault in it, are not compared."
    elif not result.complete:
        yield "Stopped at the first difference; --keep-going settles the other direction."
    for difference, own, other in ((result.only_a, "A", "B"), (result.only_b, "B", "A")):
        if difference:
            yield from _difference_text(difference, own, other)


def _meaning(result: Refinement, observe: str) -> str:
    if result.verdict == "incomplete" and result.endless:
        return "no difference in " + ("their calls, or in " * (observe == "calls")) + "the runs that end"
    if result.verdict == "incomplete":
        return "no difference so far, but the search did not finish"
    if result.verdict == "same":
        return (
            "they can " + "make the same calls in the same orders, and " * (observe == "calls") + "end alike"
        )
    if result.only_a and result.only_b:
        return "each can do what the other cannot"
    wider, narrower = "AB" if result.only_a else "BA"
    return f"{wider} can do what {narrower} cannot" + f"; {narrower} refines {wider}" * result.complete


def _difference_text(difference: Difference, own: str, other: str) -> Iterator[str]:
    *common, last = map(_observation_text, difference.observed)
    instead = sorted(map(_observation_text, difference.instead), key=lambda each: -_shared(each, last))
    yield ""
    if common:
        yield "After this:"
        yield from abridged([f"  {abridge(each, _WIDTH)}" for each in common], _MOST_OBSERVED, "event")
    last_shown, *instead_shown = _where_they_differ([last, *instead[:_MOST_INSTEAD]])
    yield from (f"only in {own}:" if common else f"Only in {own}:", f"  {last_shown}")
    yield from (f"{other} has instead:", *(f"  {each}" for each in instead_shown))
    yield from and_more(len(instead) - _MOST_INSTEAD)
    if last in instead:
        yield "They read alike, but what is wired to their free ports, or the name of a field, differs."
    if difference.trace.steps:
        yield from (f"The run of {own}, replayed on the oracle:", *steps_text(difference.trace))


def _observation_text(seen: Observation) -> str:
    if seen.ports is not UNSET:
        terms = ", ".join(f"{port} = {term}" for port, term in sorted(seen.ports.items()))
        return f"the run ends {seen.status}" + f", with {terms}" * bool(terms)
    if seen.kind == "sticks":
        return "the run is stuck, since an outcome of a call under way has no value"
    if seen.is_last:
        return "the run goes on for ever, with nothing more to see"
    value = "" if seen.value is UNSET else f" {to_json(seen.value)}"
    performed = "is performed, but " * seen.performed
    return f"{seen.op}({to_json(seen.input)}) {performed}{_VERBS.get(seen.kind, seen.kind)}{value}"


def _where_they_differ(lines: Sequence[str]) -> Iterator[str]:
    """Long prompts often differ only near their end, so it is their common start that is cut."""
    cut, head = _shared(lines[0], lines[1]) - _WIDTH // 4, _WIDTH // 4
    for line in lines:
        is_cut = len(line) > _WIDTH and cut > head and line.startswith(lines[0][:cut])
        yield abridge(f"{line[:head]}...{line[cut:]}" if is_cut else line, _WIDTH)


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
