"""Effects, and the ways in which their calls may end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from ainet_semantics.files.diagnostics import listing, quote
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import ERROR
from ainet_semantics.ir.costs import Cost
from ainet_semantics.ir.expressions import Expression
from ainet_types.types.data import ANY

from .. import library
from ..emitting.assembly import Assembly
from ..errors import refusal
from ..syntax.tree import Argument, EffectDeclaration, Term
from ..terms import evaluation, values
from ..terms.scope import Scope, Unit
from ..terms.values import Data
from .outcomes import OWN_REASONS, Tests, implied_outcomes, input_outcomes

FAILURE_RATE = "failure_rate"  # only `ain cost` reads it
_KINDS = ("timer", "clock", "input")


def lower(unit: Unit, effect: EffectDeclaration, tests: Tests, assembly: Assembly) -> document.Effect:
    op, definitions = effect.name.name, unit.symbols.definitions
    path, is_input = ("effects", op), effect.kind is not None and effect.kind.name == "input"
    for key, written in [("input", effect.input), ("output", effect.output)]:
        if written:
            definitions.data(written)
            assembly.places[(*path, key)] = written.place
    output = definitions.data(effect.output) if effect.output else ANY
    outcomes = list(_stated(unit, effect.outcomes or (), "a default" if is_input else "an outcome"))
    assembly.places |= {
        (*path, "outcomes", index): term.place for index, (_, term) in enumerate(effect.outcomes or ())
    }
    omissions = tests.omissions
    has_default = is_input and len(outcomes) == 1 and outcomes[0].ok is not UNSET and not effect.may_hang
    if has_default or (is_input and effect.outcomes is None):
        outcomes = input_outcomes(op.removeprefix(document.INPUT_PREFIX), output, tests, outcomes)
    elif effect.outcomes is None:
        outcomes = implied_outcomes(op, output, tests)
        outcomes += _failures(effect, tests) if outcomes else []
    outcomes += [document.Outcome(hang=True)] if effect.may_hang and outcomes else []
    if effect.undoes:
        assembly.places[(*path, "undoes")] = effect.undoes.place
    if effect.kind and effect.kind.name not in _KINDS:
        raise refusal(
            effect.kind.place,
            "E-EFFECT-02",
            "there is no such kind of effect",
            f"the kinds are {listing(_KINDS)}",
        )
    price = dict(_price(unit, effect.cost or ()))
    price.pop(FAILURE_RATE, None)
    assembly.places |= {(*path, "cost", label.name): term.place for label, term in effect.cost or () if label}
    return document.Effect(
        str(effect.input) if effect.input else UNSET,
        str(effect.output) if effect.output else UNSET,
        tuple(outcomes),
        document.Price(**price) if price else UNSET,
        effect.is_idempotent,
        effect.undoes.name if effect.undoes else UNSET,
        effect.kind.name if effect.kind else "call",  # type: ignore[arg-type]
        has_default,
        tests.omissions > omissions,
        meta=assembly.locate(path, effect.name.place),
    )


def _failures(effect: EffectDeclaration, tests: Tests) -> list[document.Outcome]:
    """A lost reply differs from a plain failure only if it costs something, or must not be repeated."""
    if effect.kind:
        return []
    failed = f"<{effect.name.name} failed>"
    named = [each for each in tests.constants("reason") if type(each) is str and each not in OWN_REASONS]
    reasons = list(dict.fromkeys([failed, *named]))
    # Nothing says that a reason means "not performed", so a retry on it must not pass for safe.
    lost = [failed] * bool(effect.cost) if effect.is_idempotent else reasons
    return [
        *(document.Outcome(error=each) for each in reasons),
        *(document.Outcome(error=each, performed=True) for each in lost),
    ]


def _of_input(unit: Unit, term: Term, what: str) -> Data:
    scope = Scope.of(unit, "")
    scope.names["input"] = values.variable("input")
    scope.in_library = library.holds(term.place)
    with scope.requiring_data(term.place, what):
        return evaluation.data(scope, term)


def _price(unit: Unit, parts: Sequence[Argument]) -> Iterator[tuple[str, Expression]]:
    for label, term in parts:
        if label is None or label.name not in (*Cost._fields, FAILURE_RATE):
            fix = f"a cost has {listing([*Cost._fields, FAILURE_RATE])}"
            raise refusal((label or term).place, "E-EFFECT-02", "this is no part of a cost", fix)
        yield label.name, _of_input(unit, term, "a cost").expression


def _stated(unit: Unit, outcomes: Sequence[Argument], what: str) -> Iterator[document.Outcome]:
    for label, term in outcomes:
        if label and label.name not in ("ok", "error", "lost"):
            message = f"an outcome is `ok`, `error` or `lost`, not {quote(label.name)}"
            raise refusal(label.place, "E-EFFECT-02", message, 'write `outcomes { ok: 1, error: "down" }`')
        data = _of_input(unit, term, what)
        if label is None and data.carrier and data.carrier.agent == ERROR.name:
            yield document.Outcome(error=values.project(data.expression, "reason"))
        elif label is None or label.name == "ok":
            yield document.Outcome(ok=data.expression)
        else:
            yield document.Outcome(error=data.expression, performed=label.name == "lost")
