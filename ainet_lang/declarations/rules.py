"""Rules. Those for one pair of agents become the cases of one rule, in the order written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from ainet_semantics.files.diagnostics import CheckError, Diagnostic, quote
from ainet_semantics.ir.agents import CANCELLED, ERROR, RESULT
from ainet_semantics.ir.source import Place, Span
from ainet_types.notation.parsing import written

from ..emitting.output import CaseDraft, RuleDraft
from ..errors import Refusals, refusal
from ..names.signatures import Signature
from ..names.symbols import Symbols
from ..syntax import tree
from ..syntax.tree import Name, RuleDeclaration, Term
from ..terms import cells, patterns, statements
from ..terms.patterns import Pattern
from ..terms.scope import Scope, Unit


class _Entry(NamedTuple):
    """A rule as it applies to one state of its agent."""

    own: Term
    other: Term
    cases: Sequence[tree.Case]
    partner: Signature | None  # the state on the other side, if that has states too
    is_fallback: bool


def lower(unit: Unit, declared: Iterable[RuleDeclaration], refusals: Refusals) -> None:
    entries = _by_agent(unit.symbols, declared, refusals)
    for signature in unit.symbols.signatures():
        signature.is_terminal = bool(signature.machine) and signature not in entries
        _listen(unit.symbols, signature, entries.get(signature, ()))
    # A state's ports have the types that the way into it leaves, so follow each agent from its start.
    starts = [machine.start for machine in unit.symbols.machines.values()]
    for first in (*starts, *unit.symbols.signatures()):
        unit.newly_settled.append(first)
        while unit.newly_settled:
            signature = unit.newly_settled.pop()
            cells.settle(signature)
            for entry in sorted(entries.pop(signature, ()), key=lambda each: each.is_fallback):
                with refusals.noting():
                    _lower(unit, signature, entry)
                finish_generated(unit, refusals)


def finish_generated(unit: Unit, refusals: Refusals) -> None:
    while unit.output.unfinished:
        rule, finish = unit.output.unfinished.popleft()
        was_broken, rule.is_broken = rule.is_broken, True
        with refusals.noting():
            finish()
            rule.is_broken = was_broken


def _by_agent(
    symbols: Symbols, declared: Iterable[RuleDeclaration], refusals: Refusals
) -> dict[Signature, list[_Entry]]:
    sides = []
    for left, right, cases in declared:
        with refusals.noting():
            own, other = (right, left) if _rank(symbols, right) > _rank(symbols, left) else (left, right)
            if not _rank(symbols, own):
                raise _no_agent(symbols, left, right)
            sides.append((own, other, cases, _named(symbols, own), _named(symbols, other)))
    named = {state for *_, one, two in sides for state in (*one, *two) if len(one) == 1 or state in two}
    entries: dict[Signature, list[_Entry]] = defaultdict(list)
    for own, other, cases, states, partners in sides:
        live = [state for state in states if state in named] or states
        for partner in partners:
            entries[partner] += []
        for state in live:
            is_fallback = len(states) > 1 or tree.is_wildcard(other)
            facing: Sequence[Signature | None] = partners or [None]
            entries[state] += [_Entry(own, other, cases, each, is_fallback) for each in facing]
    return entries


def _agent_name(term: Term) -> str:
    callee, _ = tree.as_call(term)
    name = callee.owner if isinstance(callee, tree.Index) else callee
    return name.name if isinstance(name, Name) else ""


def _rank(symbols: Symbols, term: Term) -> int:
    """The rule belongs to the side that waits."""
    name = _agent_name(term)
    if name in symbols.agents:
        return 2 if symbols.agents[name].declaration else 1
    return 2 if name in symbols.machines else 0


def _named(symbols: Symbols, term: Term) -> list[Signature]:
    """The agent, or its states. `_` is each state that has a rule of its own; failing that, all."""
    callee, name = tree.as_call(term)[0], _agent_name(term)
    machine = symbols.machines.get(name)
    if machine is None:
        if name in symbols.agents and isinstance(callee, tree.Index):
            raise refusal(
                callee.index.place, "E-STATE-02", f"{quote(name)} has no states", "remove the brackets"
            )
        return [symbols.agents[name]] if name in symbols.agents else []
    if not isinstance(callee, tree.Index):
        fix = f"write `{name}[{next(iter(machine.states))}]`, or `{name}[_]` for any state"
        raise refusal(
            callee.place, "E-STATE-02", f"this rule does not say in which state {quote(name)} is", fix
        )
    return (
        list(machine.states.values())
        if tree.is_wildcard(callee.index)
        else [cells.state_of(machine, callee.index)]
    )


def _no_agent(symbols: Symbols, left: Term, right: Term) -> CheckError:
    if _agent_name(left) not in symbols.constructors:
        return patterns.unknown(symbols, tree.as_call(left)[0])
    message = "both sides of this rule are messages"
    return refusal([left.place, right.place], "E-RULE-02", message, "make one side an `agent`")


def _listen(symbols: Symbols, signature: Signature, entries: Sequence[_Entry]) -> None:
    """Work out the type of a first port that is declared `?Message`, or is reused in a later state."""
    if signature.ports[0] not in signature.declared:
        return
    named = [patterns.named_type(symbols, each.other) for each in entries if not tree.is_wildcard(each.other)]
    types = {str(each): each for each in named if each}
    ordinary = [each for each in types.values() if each.name not in (ERROR.name, CANCELLED.name)]
    if types and all(named) and not any(tree.is_wildcard(each.other) for each in entries):
        options = ordinary or list(types.values())
        signature.listens_to = symbols.port(written("applied", signature.place, "Message", options))


def _lower(unit: Unit, signature: Signature, entry: _Entry) -> None:
    own = patterns.of_agent(signature, entry.own)
    if entry.partner:
        cells.settle(entry.partner)
    others = [patterns.of_agent(entry.partner, entry.other)] if entry.partner else []
    if own.principal is None:
        raise refusal(
            own.place, "E-RULE-02", "both sides of this rule are messages", "make one side an `agent`"
        )
    port = signature.types.get(signature.ports[0])
    for other in others or patterns.of_message(unit, entry.other, port, own.principal):
        left = own.side()
        rule = unit.output.rule(
            left, other.side(left), Place(own.place.source, _span(own.place, other.place))
        )
        is_settled = not rule.is_broken and bool(rule.cases) and rule.cases[-1].when is True
        if is_settled and entry.is_fallback:
            continue
        if is_settled or len(rule.boundary) != len(own.ports) + len(other.ports):
            raise _second_rule(rule, other)
        was_broken, rule.is_broken = rule.is_broken, True
        pair = (own, other) if rule.left.agent == own.agent else (other, own)
        errors: list[Diagnostic] = []
        for case in entry.cases:
            try:
                rule.cases.append(_case(unit, rule, pair, signature, case))
            except CheckError as error:
                errors += [structs.replace(each, net=each.net or rule.sketch()) for each in error.diagnostics]
        if errors:
            raise CheckError(*errors)
        rule.is_broken = was_broken


def _span(one: Place, other: Place) -> Span:
    return Span(min(one.span.start, other.span.start), max(one.span.end, other.span.end))


def _case(
    unit: Unit, rule: RuleDraft, pair: Sequence[Pattern], actor: Signature, case: tree.Case
) -> CaseDraft:
    scope = Scope.of(unit, actor.name, rule.boundary)
    scope.actor = actor
    split, boundary = len(rule.left.aux), scope.body.boundary
    tests = patterns.bind(scope, pair[0], rule.left.variable, boundary[:split])
    tests += patterns.bind(scope, pair[1], rule.right.variable, boundary[split:])
    _check_principals(scope, pair)
    when = patterns.guard_of(scope, tests, case.guard, rule.place)
    ports = [port for pattern in pair for port in pattern.ports]
    results = [index for index, port in enumerate(ports) if port.pattern is None]
    if len(results) > 1:
        raise refusal(rule.place, "E-CELL-02", "both sides leave out a port", "name one of them")
    place = case.body[0].place
    if not results:
        statements.build_into(scope, case.body)
    elif not statements.build_into(scope, case.body, results[0], cells.dual(ports[results[0]].type)):
        name = ports[results[0]].name
        fix = "name that port in the pattern, or end the rule with a value for it"
        raise refusal(
            rule.place,
            "E-LINEAR-01",
            f"port {quote(name)} is never used",
            fix,
            ports=(f"{actor.name}.{name}",),
        )
    return CaseDraft(scope.finish(), place, when, (case.guard or rule).place, scope.source_names())


def _check_principals(scope: Scope, pair: Sequence[Pattern]) -> None:
    """The first port is consumed. Its name is free for a new wire, or for what follows in a session."""
    continued = [port.pattern for pattern in pair for port in pattern.ports]
    for name in (pattern.principal for pattern in pair if pattern.principal):
        if not isinstance(name, Name):
            message = "the first port is where the message arrives, so only a name can stand here"
            raise refusal(name.place, "E-RULE-06", message, "match the message on the other side of `<>`")
        if name.name in scope.names and not any(name is each for each in continued):
            raise refusal(
                name.place, "E-NAME-01", f"{quote(name.name)} is named twice in this rule", "rename one"
            )


def _second_rule(rule: RuleDraft, other: Pattern) -> CheckError:
    message = f"an earlier rule takes every {quote(other.agent)} that {quote(rule.left.agent)} meets"
    notes = ("all answers travel as `Result`, so a state can wait for only one kind",) * (
        other.agent == RESULT.name
    )
    fix = "remove one, guard the first, or wait for the second in another state"
    return refusal([other.place, rule.place], "E-RULE-01", message, fix, notes=notes)
