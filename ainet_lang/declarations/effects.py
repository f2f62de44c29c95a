"""Effects, and the ways in which their calls may end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from ainet_semantics.files.diagnostics import quote
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import ERROR
from ainet_types.types.data import ANY

from ..emitting.assembly import Assembly
from ..errors import refusal
from ..syntax.tree import Argument, EffectDeclaration
from ..terms import evaluation, values
from ..terms.scope import Scope, Unit
from .outcomes import Tests, implied_outcomes


def lower(unit: Unit, effect: EffectDeclaration, tests: Tests, assembly: Assembly) -> document.Effect:
    op, definitions = effect.name.name, unit.symbols.definitions
    path = ("effects", op)
    for key, written in [("input", effect.input), ("output", effect.output)]:
        if written:
            definitions.data(written)
            assembly.places[(*path, key)] = written.place
    if effect.outcomes is None:
        outcomes = implied_outcomes(op, definitions.data(effect.output) if effect.output else ANY, tests)
    else:
        outcomes = list(_stated(unit, effect.outcomes))
        assembly.places |= {
            (*path, "outcomes", index): term.place for index, (_, term) in enumerate(effect.outcomes)
        }
    return document.Effect(
        str(effect.input) if effect.input else UNSET,
        str(effect.output) if effect.output else UNSET,
        tuple(outcomes),
        meta=assembly.locate(path, effect.name.place),
    )


def _stated(unit: Unit, outcomes: Sequence[Argument]) -> Iterator[document.Outcome]:
    scope = Scope.of(unit, "")
    scope.names["input"] = values.variable("input")
    for label, term in outcomes:
        if label and label.name not in ("ok", "error"):
            message = f"an outcome is `ok` or `error`, not {quote(label.name)}"
            raise refusal(label.place, "E-EFFECT-02", message, 'write `outcomes { ok: 1, error: "down" }`')
        with scope.requiring_data(term.place, "an outcome"):
            data = evaluation.data(scope, term)
        if label is None and data.carrier and data.carrier.agent == ERROR.name:
            yield document.Outcome(error=values.project(data.expression, "reason"))
        else:
            yield document.Outcome(**{label.name if label else "ok": data.expression})
