"""Declared agents, with their types, effect rows and budgets."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import UNSET, UnsetType

from ainet_semantics.files.diagnostics import did_you_mean, listing, quote
from ainet_semantics.ir import document
from ainet_semantics.ir.agents import BUILT_IN_NAMES
from ainet_semantics.ir.expressions import NoValue, evaluate
from ainet_semantics.ir.limits import Cutoff
from ainet_semantics.ir.source import Path, Place
from ainet_semantics.ir.values import Value

from ..emitting.output import AgentDraft
from ..errors import Refusals, refusal
from ..names.signatures import Signature
from ..syntax import tree
from ..terms import evaluation
from ..terms.scope import Scope, Unit


def declare(unit: Unit, refusals: Refusals) -> None:
    """They come first in the document, before the messages and the generated agents."""
    drafts = {}
    for signature in unit.symbols.signatures():
        if signature.name not in BUILT_IN_NAMES and not signature.is_terminal:
            drafts[signature.name] = _draft(unit, signature, refusals)
    unit.output.agents = drafts | unit.output.agents


def budget(unit: Unit, written: tree.Budget | None) -> document.Budget | UnsetType:
    if written is None:
        return UNSET
    if written.limits is None:
        return document.Budget(unbounded=True)
    for key, term in written.limits.items():
        if key not in (*document.BUDGET_LIMITS, "enforced"):
            fix = did_you_mean(
                key, document.BUDGET_LIMITS, f"the limits are {listing(document.BUDGET_LIMITS)}"
            )
            raise refusal(term.place, "E-BUDGET-02", f"a budget cannot limit {quote(key)}", fix)
    return document.Budget(**{key: _constant(unit, term) for key, term in written.limits.items()})  # type: ignore[arg-type]


def _constant(unit: Unit, term: tree.Term) -> Value:
    scope = Scope.of(unit, "")
    with scope.requiring_data(term.place, "a limit"):
        expression = evaluation.data(scope, term).expression
    try:
        return evaluate(expression, {})
    except (NoValue, Cutoff) as error:
        raise refusal(term.place, "E-EXPR-03", str(error), "write a number") from None


def _draft(unit: Unit, signature: Signature, refusals: Refusals) -> AgentDraft:
    declaration = signature.declaration
    row: tuple[str, ...] | UnsetType = UNSET
    limits: document.Budget | UnsetType = UNSET
    places: dict[Path, Place] = {}
    if declaration and declaration.effects is not None:
        with refusals.noting():
            row = tuple(dict.fromkeys(_row(unit, signature, declaration.effects)))
    if declaration and declaration.budget:
        places["budget",] = declaration.budget.place
        limits = document.Budget(unbounded=True)  # so that a faulty budget is not also a missing one
        with refusals.noting():
            limits = budget(unit, declaration.budget)
    typed = {each.name: each.written for each in signature.fields if each.written}
    for written in typed.values():
        unit.symbols.definitions.data(written)
    for each in (*signature.members, *signature.state_fields):
        places["port_types" if each.is_port else "data_types", each.name] = (each.written or each).place
    agent = document.Agent(
        signature.ports,
        tuple(each.name for each in signature.fields),
        bool(declaration and declaration.idle),
        {port: str(signature.types[port]) for port in signature.ports if port in signature.types},
        {name: str(written) for name, written in typed.items()},
        row,
        limits,
    )
    return AgentDraft(agent, signature.place, places)


def _row(unit: Unit, signature: Signature, names: tuple[tree.Name, ...]) -> Iterator[str]:
    """A row names effects, or the ports that hold them."""
    held = {port: op for port, type_ in signature.declared.items() if (op := type_.capability)}
    for name in names:
        if name.name not in held and name.name not in unit.symbols.effects:
            fix = did_you_mean(name.name, [*held, *unit.symbols.effects], "declare the effect")
            raise refusal(name.place, "E-EFFECT-01", f"unknown effect {quote(name.name)}", fix)
        yield held.get(name.name, name.name)
